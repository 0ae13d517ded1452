"""What is known of words: their pronunciations, and numbers such as their frequencies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice.phones import PhoneSet
from phonotact.lattice.wordlist import ABSENT, WordList, pack_words
from phonotact.lazy import lazy

Pronunciation = bytes
"""A phone number in each byte."""

MAX_PHONES = 254
_NEXT_WORD, _NEXT_VARIANT = b"\xff", b"\x00"


class Flat(NamedTuple):
    """Pronunciation i is `phones[offsets[i]:offsets[i + 1]]`."""

    phones: ByteArray
    offsets: IntArray


def flatten(pronunciations: Sequence[Pronunciation]) -> Flat:
    offsets = np.zeros(len(pronunciations) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, pronunciations), np.int64, len(pronunciations)), out=offsets[1:])
    return Flat(np.frombuffer(bytearray().join(pronunciations), np.uint8), offsets)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words and their pronunciations, packed so that 100,000 load in a few milliseconds."""

    phone_set: PhoneSet
    words: ByteArray
    pronunciations: ByteArray

    @classmethod
    def of(cls, phone_set: PhoneSet, entries: Mapping[str, Iterable[Pronunciation]]) -> "Lexicon":
        packed = _NEXT_WORD.join(_NEXT_VARIANT.join(variants) for variants in entries.values())
        return cls(phone_set, pack_words(entries), np.frombuffer(packed, np.uint8))

    @lazy
    def _list(self) -> WordList:
        return WordList(self.words)

    @lazy
    def _edges(self) -> IntArray:
        """Word i's variants are `pronunciations[edges[i] : edges[i + 1] - 1]`."""
        breaks = np.flatnonzero(self.pronunciations == ord(_NEXT_WORD))
        return np.concatenate([[0], breaks + 1, [len(self.pronunciations) + 1]])

    def __contains__(self, word: str) -> bool:
        return word in self._list

    def __getitem__(self, word: str) -> list[Pronunciation]:
        """The word's pronunciations, the main one first. An unknown word has none."""
        row = self._list.place_of(word)
        return [] if row == ABSENT else self._variants(row)

    def items(self) -> Iterable[tuple[str, list[Pronunciation]]]:
        return ((word, self._variants(row)) for row, word in enumerate(self._list.words()))

    def main(self, words: Sequence[str]) -> Flat:
        """Each word's main pronunciation, which is empty for an unknown word."""
        return Flat(*_first_variants(self.pronunciations, self._edges, self._list.find(words)))

    def _variants(self, row: int) -> list[Pronunciation]:
        packed = self.pronunciations[self._edges[row] : self._edges[row + 1] - 1].tobytes()
        return packed.split(_NEXT_VARIANT) if packed else []


@kernel
def _first_variants(
    packed: ByteArray, edges: IntArray, rows: IntArray
) -> tuple[ByteArray, IntArray]:
    max_phones = (edges[rows + 1] - edges[rows])[rows != ABSENT].sum()
    phones, offsets, n = np.empty(max_phones, np.uint8), np.zeros(len(rows) + 1, np.int64), 0
    for k, row in enumerate(rows):
        for at in range(edges[row], edges[row + 1] - 1 if row != ABSENT else 0):
            if not packed[at]:
                break
            phones[n] = packed[at]
            n += 1
        offsets[k + 1] = n
    return phones[:n], offsets


@dataclass(frozen=True, eq=False)
class WordTable:
    """A number for each of some words."""

    words: ByteArray
    values: FloatArray

    @classmethod
    def of(cls, entries: Mapping[str, float]) -> "WordTable":
        return cls(pack_words(entries), np.array(list(entries.values()), np.float16))

    @lazy
    def _list(self) -> WordList:
        return WordList(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._list

    def look_up(self, words: Sequence[str], default: float) -> FloatArray:
        """Each word's value, or `default` if it has none: shape (n_words,)."""
        rows, found = self._list.find(words), np.full(len(words), default)
        found[rows != ABSENT] = self.values[rows[rows != ABSENT]]
        return found
