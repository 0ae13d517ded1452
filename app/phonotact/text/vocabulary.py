"""The words that some speech holds, found by their folded forms."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, takewhile
from typing import Protocol

from phonotact.lazy import lazy
from phonotact.text.clitics import hosts
from phonotact.text.folding import fold, folds, likeness


def lookup_keys(word: str) -> set[str]:
    """The keys under which a vocabulary lists a word. Databases store them."""
    keys = folds(word)
    for host in hosts(word) or hosts(fold(word)):
        keys |= folds(host)
    return keys


def weight_of(typed: str, written: str, *, whole_words: bool) -> float:
    """How far a written word stands for a typed one, from 0 to 1."""
    weight = likeness(typed, written)
    if weight or whole_words:
        return weight
    held = hosts(written) or hosts(fold(written))
    return max((min(likeness(typed, host), share) for host, share in held.items()), default=0.0)


class Vocabulary(Protocol):
    def words_under(self, keys: Collection[str]) -> Mapping[str, Sequence[str]]:
        """The words listed under each of these `lookup_keys`. It may hold other keys too."""

    def keys_from(self, prefix: str, limit: int) -> Mapping[str, Sequence[str]]:
        """The same for the keys that begin so. It may stop once it has over `limit` words."""

    def may_follow(self, first: Collection[str], second: Collection[str]) -> bool | None:
        """False only if no word of `second` ever comes straight after one of `first`.

        None for lattices, whose pairs of words are not listed.
        """


class WordSet:
    """The `Vocabulary` of one lattice."""

    def __init__(self, words: Iterable[str], *, is_transcript: bool) -> None:
        self._is_transcript = is_transcript
        self._by_key: dict[str, list[str]] = {}
        for word in words:
            for key in (word,) if word.isascii() and "'" not in word else lookup_keys(word):
                self._by_key.setdefault(key, []).append(word)

    def words_under(self, keys: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self._by_key

    def keys_from(self, prefix: str, limit: int) -> Mapping[str, Sequence[str]]:
        later = islice(self._sorted_keys, bisect_left(self._sorted_keys, prefix), None)
        return {key: self._by_key[key] for key in takewhile(lambda k: k.startswith(prefix), later)}

    def may_follow(self, first: Collection[str], second: Collection[str]) -> bool | None:
        return True if self._is_transcript else None

    @lazy
    def _sorted_keys(self) -> list[str]:
        return sorted(self._by_key)
