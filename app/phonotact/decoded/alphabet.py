"""A taught language's CTC units: the letters of its own spelling, in any script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_lowercase

from anyascii import anyascii

from phonotact.decoded.ctc import ANY, BOUNDARY
from phonotact.lazy import lazy
from phonotact.text.words import is_unspaced

FIRST_LETTER = BOUNDARY + 1
_MAX_LETTERS = ANY - FIRST_LETTER
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Alphabet:
    language: str
    letters: str
    """Unit `FIRST_LETTER + k` is letter k. An accent or a tone mark is a letter of its own, so that
    it is learned from all the vowels that bear it."""

    @classmethod
    def of(cls, language: str, words: Iterable[str]) -> "Alphabet":
        """Where a script has more characters than a byte can number, the rarest are romanised."""
        counts = Counter(unicodedata.normalize("NFD", "".join(words)))
        letters = {letter for letter, _ in counts.most_common(_MAX_LETTERS)}
        if len(counts) > _MAX_LETTERS:
            commonest = counts.most_common(_MAX_LETTERS - len(ascii_lowercase))
            letters = {*ascii_lowercase, *(letter for letter, _ in commonest)}
        return cls(language, "".join(sorted(letters)))

    @property
    def n_units(self) -> int:
        return FIRST_LETTER + len(self.letters)

    def units(self, word: str) -> bytes:
        """Of one of `word_keys`. A letter that it lacks is romanised, or else passed over.

        A number has none. A digit among letters may be a tone or a glottal stop, and is a letter.
        """
        if is_number(word):
            return b""
        unit, letters = self._unit_of, unicodedata.normalize("NFD", word)
        near = "".join(c if c in unit else anyascii(c).lower() for c in letters)
        found = bytes(unit[letter] for letter in near if letter in unit)
        has_lost_digit = any(letter.isdigit() and letter not in unit for letter in letters)
        return b"" if has_lost_digit or 4 * len(found) < 3 * len(near) else found

    def spell(self, words: Sequence[str]) -> bytes:
        """With boundaries between the words, except in a script that is written without spaces.

        There are no units unless every word has some.
        """
        spelt = list(map(self.units, words))
        if not spelt or not all(spelt):
            return b""
        gaps = (b"" if self.runs_on(*pair) else bytes([BOUNDARY]) for pair in pairwise(spelt))
        return spelt[0] + b"".join(gap + units for gap, units in zip(gaps, spelt[1:], strict=True))

    def runs_on(self, before: bytes, after: bytes) -> bool:
        return before[0] in self.unspaced and after[0] in self.unspaced

    def text(self, units: bytes) -> str:
        spelt = ("" if k < BOUNDARY else f" {self.letters}"[k - BOUNDARY] for k in units)
        return unicodedata.normalize("NFC", "".join(spelt))

    @lazy
    def unspaced(self) -> frozenset[int]:
        """The units that are each a word by themselves."""
        return frozenset(unit for letter, unit in self._unit_of.items() if is_unspaced(letter))

    @lazy
    def _unit_of(self) -> dict[str, int]:
        return {letter: unit for unit, letter in enumerate(self.letters, FIRST_LETTER)}


def is_number(word: str) -> bool:
    """Whether it is in figures, or a sign such as `%`, and so does not show how it was said."""
    return not (_LETTER.search(word) or is_unspaced(word)) or word.isdecimal()
