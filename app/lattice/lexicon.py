"""What is known of words: their pronunciations, and numbers such as their frequencies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

import numpy as np

from app.arrays import ByteArray, FloatArray, IntArray
from app.lattice.phones import PhoneSet
from app.lazy import lazy

Pronunciation = bytes
"""A phone number in each byte."""

MOST_PHONES = 254
_NEXT_WORD, _NEXT_VARIANT = b"\xff", b"\x00"


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words and their pronunciations, packed so that 100,000 load in a few milliseconds."""

    phone_set: PhoneSet
    words: ByteArray
    pronunciations: ByteArray

    @classmethod
    def of(cls, phone_set: PhoneSet, entries: Mapping[str, Iterable[Pronunciation]]) -> "Lexicon":
        packed = _NEXT_WORD.join(_NEXT_VARIANT.join(variants) for variants in entries.values())
        return cls(phone_set, _pack(entries), np.frombuffer(packed, np.uint8))

    @lazy
    def _entries(self) -> dict[str, bytes]:
        pronunciations = self.pronunciations.tobytes().split(_NEXT_WORD)
        return dict(zip(_unpack(self.words), pronunciations, strict=False))

    def __contains__(self, word: str) -> bool:
        return word in self._entries

    def __getitem__(self, word: str) -> list[Pronunciation]:
        """The word's pronunciations, the main one first. An unknown word has none."""
        packed = self._entries.get(word)
        return packed.split(_NEXT_VARIANT) if packed else []

    def items(self) -> Iterable[tuple[str, list[Pronunciation]]]:
        return ((word, self[word]) for word in self._entries)

    @lru_cache(maxsize=4)  # noqa: B019 - the gate and the search ask for the same words in turn
    def main(self, words: tuple[str, ...]) -> tuple[Pronunciation, ...]:
        """Each word's main pronunciation, which is empty for an unknown word."""
        found = map(self._entries.get, words, repeat(b""))
        return tuple([variants.partition(_NEXT_VARIANT)[0] for variants in found])


@dataclass(frozen=True, eq=False)
class WordTable:
    """A number for each of some words."""

    words: ByteArray
    values: FloatArray

    @classmethod
    def of(cls, entries: Mapping[str, float]) -> "WordTable":
        return cls(_pack(entries), np.array(list(entries.values()), np.float16))

    @lazy
    def entries(self) -> dict[str, float]:
        return dict(zip(_unpack(self.words), self.values.tolist(), strict=True))

    def look_up(self, words: Sequence[str], default: float) -> FloatArray:
        return np.fromiter(map(self.entries.get, words, repeat(default)), np.float64, len(words))


def _pack(words: Iterable[str]) -> ByteArray:
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def _unpack(words: ByteArray) -> list[str]:
    return words.tobytes().decode().split("\n") if len(words) else []


def flatten(pronunciations: Sequence[Pronunciation]) -> tuple[ByteArray, IntArray]:
    """All the phones, and offsets: pronunciation i is `phones[offsets[i]:offsets[i + 1]]`."""
    offsets = np.zeros(len(pronunciations) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, pronunciations), np.int64, len(pronunciations)), out=offsets[1:])
    return np.frombuffer(b"".join(pronunciations), np.uint8), offsets
