"""A recognizer's output against transcripts whose utterances have times, but whose words do not."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from phonotact.arrays import IntArray, kernel
from phonotact.text.words import is_unspaced

Words = tuple[str, ...]
H = TypeVar("H", bound=Hashable)

_WORD_LETTERS, _PAIR_LETTERS, _UNSPACED_RUN = 5, 9, 5
"""People look for words and pairs of words of at least about this many letters."""


def n_errors(said: Sequence[Hashable], written: Sequence[Hashable]) -> int:
    """The fewest substitutions, insertions and deletions, in O(len(said) * len(written))."""
    number = {item: k for k, item in enumerate({*said, *written})}
    return _distance(*(np.array([number[x] for x in side], np.int64) for side in (said, written)))


@kernel
def _distance(a: IntArray, b: IntArray) -> int:
    row = np.arange(len(b) + 1)
    for i in range(len(a)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(b)):
            best = min(row[j + 1] + 1, row[j] + 1, diagonal + (a[i] != b[j]))
            diagonal, row[j + 1] = row[j + 1], best
    return int(row[-1])


def likely_terms(words: Words) -> Iterator[Words]:
    """Each occurrence in an utterance of what someone might look for."""
    yield from ((word,) for word in words if len(word) >= _WORD_LETTERS)
    yield from (pair for pair in pairwise(words) if len("".join(pair)) >= _PAIR_LETTERS)
    runs = (words[k : k + _UNSPACED_RUN] for k in range(len(words) - _UNSPACED_RUN + 1))
    yield from (run for run in runs if all(map(is_unspaced, run)))


def drawn_terms(terms: Iterable[Words], most: int, rng: np.random.Generator) -> list[Words]:
    """Different ones at random, with no more phrases than words where there are words."""
    distinct = sorted(set(terms))
    shuffled = [distinct[k] for k in rng.permutation(len(distinct))]
    words, phrases = [t for t in shuffled if not t[1:]], [t for t in shuffled if t[1:]]
    return words[: most // 2] + phrases[: min(max(len(words), most // 5), most // 2)]


def are_real(hits: Iterable[H], said: Counter[H]) -> list[bool]:
    """For hits as (utterance, term), best first. Each occurrence in `said` makes one real."""
    taken = Counter[H]()
    marks = []
    for hit in hits:
        taken[hit] += 1
        marks.append(taken[hit] <= said[hit])
    return marks
