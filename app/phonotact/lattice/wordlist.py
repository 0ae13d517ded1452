"""A packed list of words, in which a lattice's thousand symbols are looked up at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from phonotact.arrays import ByteArray, IntArray, kernel, wrapping_product

ABSENT = -1
_NEWLINE = ord("\n")
_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325 - 2**64, 0x100000001B3


def pack_words(words: Iterable[str]) -> ByteArray:
    return np.frombuffer(bytearray("\n".join(words), "utf-8", "replace"), np.uint8)


class WordList:
    """Words are known by 64-bit digests, which spares a lookup a trip to their letters.

    Against a dict, 124,000 words load 13 times as fast, and a lattice's 950 symbols are found 2.8
    times as fast. A single word takes longer than in a dict, so ask for many at once.
    """

    def __init__(self, packed: ByteArray) -> None:
        self._packed = packed
        self._digests = _digests(packed)[: len(packed)]
        self._table = np.full(1 << (2 * len(self._digests)).bit_length(), ABSENT, np.int32)
        _probe(self._table, self._digests, self._digests, True)

    def words(self) -> list[str]:
        return self._packed.tobytes().decode().split("\n") if len(self._packed) else []

    def __contains__(self, word: str) -> bool:
        return self.place_of(word) != ABSENT

    def place_of(self, word: str) -> int:
        """As `find`, for one word."""
        return _place_of(self._table, self._digests, pack_words([word]))

    def find(self, words: Sequence[str]) -> IntArray:
        """Each word's place in the list, or `ABSENT`, shape (n_words,). None may hold a newline."""
        return _probe(self._table, self._digests, _digests(pack_words(words))[: len(words)], False)


@kernel
def _digests(packed: ByteArray) -> IntArray:
    """FNV-1a of each line."""
    digests, n = np.full(np.count_nonzero(packed == _NEWLINE) + 1, _FNV_BASIS), 0
    for byte in packed:
        if byte == _NEWLINE:
            n += 1
        else:
            digests[n] = wrapping_product(digests[n] ^ byte, _FNV_PRIME)
    return digests


@kernel
def _probe(table: IntArray, known: IntArray, asked: IntArray, insert: bool) -> IntArray:
    slots = (asked ^ asked >> 32) & (len(table) - 1)
    found: IntArray = table[slots]  # fetching them all first lets the cache misses overlap
    for word, slot in enumerate(slots):
        while table[slot] != ABSENT and known[table[slot]] != asked[word]:
            slot = (slot + 1) & (len(table) - 1)
        if insert:
            table[slot] = word
        found[word] = table[slot]
    return found


@kernel
def _place_of(table: IntArray, known: IntArray, word: ByteArray) -> int:
    return _probe(table, known, _digests(word), False)[0]  # type: ignore[no-any-return]
