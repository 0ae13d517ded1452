"""Words and terms as sequences of CTC units."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from phonotact.decoded.ctc import BOUNDARY, LETTERS, N_LETTER_UNITS, letter_units
from phonotact.terms.dictionary import UNSEEN, Dictionary, Term

_UNIT_OF_PHONE = bytes([*range(1, 256), 0])
"""A pronunciation's `EMPTY` becomes `BOUNDARY`."""

_LETTER_OF_UNIT = bytes.maketrans(bytes(range(BOUNDARY, N_LETTER_UNITS)), f" {LETTERS}".encode())


class Target(NamedTuple):
    """It may have no letters, as `1995` has none, or no phones."""

    letters: bytes
    phones: tuple[bytes, ...]
    commonness: float
    """From 0, outside the dictionary, towards 1."""

    @classmethod
    def of(cls, term: Term) -> "Target":
        phones = tuple(said.translate(_UNIT_OF_PHONE) for said in term.pronunciations)
        return cls(term.letters, phones, 1 - term.log_frequency / UNSEEN)


def letters_of(words: Sequence[str]) -> bytes:
    """With boundaries between the words. There are none unless every word has some."""
    spelt = [letter_units(word) for word in words]
    return bytes([BOUNDARY]).join(spelt) if all(spelt) else b""


def as_text(letters: bytes) -> str:
    return letters.translate(_LETTER_OF_UNIT).decode()


def word_targets(words: Sequence[str], dictionary: Dictionary) -> list[Target]:
    main, commonness = dictionary.main(words), 1 - dictionary.log_frequencies(words) / UNSEEN
    phones, spans = main.phones.tobytes().translate(_UNIT_OF_PHONE), pairwise(main.offsets.tolist())
    return [
        Target(letter_units(word), (phones[first:stop],) * (first < stop), common)
        for word, (first, stop), common in zip(words, spans, commonness.tolist(), strict=True)
    ]
