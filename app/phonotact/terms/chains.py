"""Scoring a phrase by its words' hits.

A chain is a run of hits, one of each word, that follow one another closely. Its score needs no
lattice, so an archive can rank a phrase's chains from its postings alone. The lattice then says
whether the words were a path, and exactly when.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.lattice.spans import Spans
from phonotact.network import Network
from phonotact.terms.hits import MIN_WORD_SCORE, Hits

MAX_SLACK_S = 1.02
"""The longest pause, and as much again since a cluster's best member may not be the nearest."""

_HALF_MS = 0.0005


class Chains(NamedTuple):
    """For each hit of a phrase's last word, the best chain that ends there. In order of time."""

    start_s: FloatArray
    end_s: FloatArray
    total: FloatArray
    """The sum of the words' log scores."""
    weakest: FloatArray
    """The lowest of those log scores."""
    input_code: IntArray

    @classmethod
    def of(cls, words: Sequence[Hits]) -> "Chains":
        """From each word's hits, in order of time. O(n_hits)."""
        rows = [np.flatnonzero(hits.score >= MIN_WORD_SCORE) for hits in words]
        last, kept = words[0], rows[0]
        start_s, total = last.start_s[kept], np.log(last.score[kept])
        weakest = total
        for word, candidates in zip(words[1:], rows[1:], strict=True):
            before = _best_before(
                last.start_s[kept],
                last.end_s[kept],
                total,
                last.slack_s[kept],
                word.start_s[candidates],
                word.end_s[candidates],
            )
            last, kept, before = word, candidates[before >= 0], before[before >= 0]
            log_score = np.log(word.score[kept])
            start_s, total = start_s[before], total[before] + log_score
            weakest = np.minimum(weakest[before], log_score)
        return cls(start_s, last.end_s[kept], total, weakest, last.input_code[kept])

    def features(self, n_words: int) -> FloatArray:
        """What the phrase scorer sees, shape (n_chains, 3)."""
        length = np.full(len(self.total), min(n_words, 3))
        return np.column_stack([self.total, self.weakest, length])

    def scores(self, scorer: Network, n_words: int) -> FloatArray:
        return scorer.probability(self.features(n_words))

    def covering(self, spans: Spans) -> IntArray:
        """For each of the phrase's spans, the best chain that covers its middle, or -1."""
        middle_s, n = (spans.start_s + spans.end_s) / 2, len(self.total)
        if not n:
            return np.full(len(middle_s), -1)
        # Only the few chains that end next can cover a moment.
        near = np.searchsorted(self.end_s, middle_s)[:, None] + np.arange(4)
        exists, near = near < n, np.minimum(near, n - 1)
        covers = exists & (self.start_s[near] <= middle_s[:, None])
        best = np.where(covers, self.total[near], -np.inf).argmax(axis=1)
        return np.where(covers.any(axis=1), near[np.arange(len(near)), best], -1)


def phrase_scores(posterior: FloatArray, chain: IntArray, chain_score: FloatArray) -> FloatArray:
    """The score of each span of a phrase, from its `posterior` and the `chain` that covers it.

    It is the chain's score, or the posterior where that is NaN for want of a scorer. A span with
    no chain has a word that scored under `MIN_WORD_SCORE`.
    """
    score = np.where(chain >= 0, np.append(chain_score, 0)[chain], posterior * MIN_WORD_SCORE)
    return np.where(np.isnan(score), posterior, score)


@kernel
def _best_before(
    start_a: FloatArray,
    end_a: FloatArray,
    total: FloatArray,
    slack_a: FloatArray,
    start_b: FloatArray,
    end_b: FloatArray,
) -> IntArray:
    """For each hit b, the best hit a that it can follow, or -1. A word's hits do not overlap."""
    best = np.full(len(start_b), -1)
    low = 0
    for b in range(len(start_b)):
        while low < len(end_a) and end_a[low] < start_b[b] - 2 * MAX_SLACK_S:
            low += 1
        for a in range(low, len(end_a)):
            if start_a[a] + end_a[a] >= start_b[b] + end_b[b]:
                break
            is_near = abs(start_b[b] - end_a[a]) <= slack_a[a] + _HALF_MS
            if is_near and (best[b] < 0 or total[a] > total[best[b]]):
                best[b] = a
    return best
