"""What a model knows of words, and the terms that it makes of what users type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise, product

import numpy as np

from phonotact import limits
from phonotact.arrays import FloatArray, batched
from phonotact.errors import InputError, LimitError, quoted
from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Flat, Lexicon, Pronunciation, WordTable, flatten
from phonotact.lattice.phones import UNKNOWN
from phonotact.lazy import lazy
from phonotact.terms.g2p import G2P
from phonotact.terms.tolerance import STRICT, Tolerance
from phonotact.text.pattern import Pattern
from phonotact.text.words import SIGNS, word_keys

UNSEEN = -18.0
"""The log frequency of a word that the recognizer cannot write."""

_KEPT_TERMS, _KEPT_CHARACTERS = 1024, 40
"""One list of terms is usually sought in call after call, so its spellings are worked out once.

Long terms and numbers have too many spellings to keep.
"""

_MAX_GUESSES = 4
_MAX_JOINS = 64
_LONGEST_WORD = 40
_REDUCED = [
    *({"AH", vowel} for vowel in ("IH", "EH", "AE", "AA", "UH", "UW")),
    *({"IH", "IY"}, {"IH", "EH"}, {"AA", "AO"}),
]
"""ARPAbet vowels that a word may have alone, and when it is part of a compound."""


@dataclass(frozen=True)
class Term:
    text: str
    """As the user typed it."""
    pattern: Pattern
    """The ways to write it."""
    tolerance: Tolerance
    pronunciations: tuple[Pronunciation, ...]
    """With `EMPTY` between words, where a pause may fall."""
    unknown_words: tuple[str, ...]
    """Its words that are outside the recognizer's vocabulary."""
    log_frequency: float
    """The log frequency of its rarest word."""
    letters: bytes = b""
    """Its CTC units, where the model takes posteriors."""
    language: str | None = None
    """Its hits count only in speech of this language."""

    @property
    def words(self) -> tuple[str, ...]:
        return self.pattern.words


@dataclass(frozen=True, eq=False)
class Dictionary:
    lexicon: Lexicon
    g2p: G2P | None
    unigrams: WordTable
    """The natural log of each word's frequency in the recognizer's language model. May be empty."""

    def knows(self, word: str) -> bool:
        """Whether the recognizer can write this word, as far as the model can tell."""
        if len(self.unigrams.values):
            return word in self.unigrams
        return word in self.lexicon or not len(self.lexicon.words)

    def log_frequencies(self, words: Sequence[str]) -> FloatArray:
        return self.unigrams.look_up(words, UNSEEN)

    def main(self, words: Sequence[str]) -> Flat:
        """One pronunciation for each word. It is empty if none can be had."""
        known = self.lexicon.main(words)
        missing = [k for k in np.flatnonzero(np.diff(known.offsets) == 0).tolist() if words[k]]
        if not missing or self.g2p is None:
            return known
        phones = known.phones.tobytes()
        said = [phones[first:stop] for first, stop in pairwise(known.offsets.tolist())]
        for k, guesses in zip(missing, self._guess([words[k] for k in missing]), strict=True):
            said[k] = guesses[0] if guesses else b""
        return flatten(said)

    def sounds_alike(self, parts: Sequence[str], whole: str) -> bool | None:
        """Whether words in a row sound like one word. None unless the lexicon has them all."""
        if not (wholes := self.lexicon[whole]):
            return None
        if parts[0] == "a" and len(parts) == 2 and len(parts[1]) > 1:
            return False  # `a part` and `a way` only sound like the adverbs
        if not all(variants := [self.lexicon[part] for part in parts]):
            return None
        ours = {self._names(b"".join(said)) for said in islice(product(*variants), _MAX_JOINS)}
        return any(
            len(a) == len(b)
            and all(x == y or {x, y} in _REDUCED for x, y in zip(a, b, strict=True))
            for a, b in product(ours, map(self._names, wholes))
        )

    def term(
        self,
        text: str,
        pronunciations: Sequence[str] = (),
        *,
        forms: bool = False,
        is_strict: bool = False,
    ) -> Term:
        """`pronunciations` are strings of phones, and replace the dictionary's own."""
        is_small = len(text) <= _KEPT_CHARACTERS and not any(map(str.isdigit, text))
        make = self._kept_term if is_small and not pronunciations else self._new_term
        return make(text, tuple(pronunciations), forms, is_strict)

    @lazy
    def _kept_term(self) -> Callable[[str, tuple[str, ...], bool, bool], Term]:
        return lru_cache(_KEPT_TERMS)(self._new_term)

    def _new_term(
        self, text: str, pronunciations: tuple[str, ...], forms: bool, is_strict: bool
    ) -> Term:
        pattern = Pattern(text, self.sounds_alike, has_forms=forms, whole_words=is_strict)
        if not (words := tuple(word for word in pattern.words if word not in SIGNS)):
            raise InputError(f"the term {quoted(text)} has no letters or digits")
        if len(words) > limits.PHRASE_WORDS:
            raise LimitError(f"the term {quoted(text)} has over {limits.PHRASE_WORDS} words")
        welded = tuple(filter(None, ("".join(word_keys(part)) for part in text.split())))
        best = next((s for s in (words, welded) if all(map(self.knows, s))), words)
        said = [self._parse(given) for given in pronunciations] or self._pronounce(best)
        # The groups of a long number may be as far apart as the words of a long phrase.
        long_break = Tolerance.of(max(pattern.length, pattern.n_digits / 2)).long_break
        tolerance = Tolerance.of(pattern.length)._replace(long_break=long_break)
        return Term(
            text,
            pattern,
            STRICT if is_strict else tolerance,
            tuple(dict.fromkeys(said)),
            tuple(word for word in best if not self.knows(word)),
            min(self.log_frequencies(best).tolist()),
        )

    def _names(self, said: Pronunciation) -> tuple[str, ...]:
        """The names of the phones. A doubled consonant, as in `can not`, counts once.

        A doubled vowel is two syllables: `B each` is not `beach`.
        """
        names = [self.lexicon.phone_set.phones[phone - 1] for phone in said]
        return tuple(b for a, b in pairwise(["", *names]) if a != b or b[0] in "AEIOU")

    def _guess(self, words: Sequence[str]) -> list[list[Pronunciation]]:
        if self.g2p is None:
            return [[] for _ in words]
        batches = batched((word if len(word) <= _LONGEST_WORD else "" for word in words), 2000)
        return [guesses for batch in batches for guesses in self.g2p.guess(batch)]

    def _pronounce(self, words: Sequence[str]) -> list[Pronunciation]:
        variants = [self.lexicon[word] or self._guess([word])[0] for word in words]
        said = (bytes([EMPTY]).join(choice) for choice in islice(product(*variants), _MAX_GUESSES))
        return [phones for phones in said if len(phones) <= limits.PRONUNCIATION_PHONES]

    def _parse(self, pronunciation: str) -> Pronunciation:
        phone_set, symbols = self.lexicon.phone_set, pronunciation.split()
        numbers = [phone_set.number(symbol) for symbol in symbols]
        if UNKNOWN in numbers:
            raise InputError(
                f"{quoted(symbols[numbers.index(UNKNOWN)])} in a pronunciation is not one of the "
                f"model's phones: {' '.join(phone_set.phones) or 'it has none'}"
            )
        if len(numbers) > limits.PRONUNCIATION_PHONES:
            raise LimitError(f"a pronunciation has over {limits.PRONUNCIATION_PHONES} phones")
        if not any(numbers):
            raise InputError("a pronunciation needs at least one phone")
        return bytes([EMPTY]).join(filter(None, bytes(numbers).split(bytes([EMPTY]))))
