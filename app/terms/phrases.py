"""Phrases: their exact posteriors in a lattice, and the chains of word hits that score them."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app import limits
from app.arrays import BoolArray, FloatArray, IntArray, kernel
from app.errors import LimitError
from app.lattice import EMPTY, Lattice
from app.lattice.spans import Spans, cluster, merge

LONGEST_PAUSE_S = 0.5
_GAP_S = LONGEST_PAUSE_S + 1e-6
_NEGLIGIBLE = 1e-7
"""A partial match under this posterior is dropped."""

_BEAM = 16
"""At a node, the partial matches of one length that go on. They take over the others' posterior.

Without this, a word that is repeated, with optional pauses, has a match for every start and end.
"""

MOST_SLACK_S = 1.02
"""The longest pause, and as much again since a cluster's best member may not be the nearest."""

_HALF_MS = 0.0005


def phrase_spans(lattice: Lattice, labels: Sequence[int]) -> Spans:
    """One span for each cluster of the phrase's overlapping hypotheses."""
    return clustered([hypotheses(lattice, labels)])


def hypotheses(lattice: Lattice, labels: Sequence[int]) -> FloatArray:
    """The start, end and posterior of each hypothesis of a phrase, shape (3, n).

    A hypothesis is a run of arcs with these labels and only pauses between, each of at most
    `LONGEST_PAUSE_S`. Its posterior is the total of the paths that hold it.
    """
    found, n_steps = _extend(
        np.array(labels),
        lattice.first_arc,
        lattice.target,
        lattice.label,
        lattice.start_s,
        lattice.end_s,
        lattice.posterior,
        lattice.node_posterior,
        limits.PARTIAL_MATCHES,
    )
    if n_steps > limits.PARTIAL_MATCHES:
        raise LimitError(
            f"a phrase has over {limits.PARTIAL_MATCHES:,} partial matches in this lattice. "
            "Send it in parts, or prune it"
        )
    return found


def clustered(found: Sequence[FloatArray]) -> Spans:
    """The clusters of several lattices' `hypotheses`. A span's label says whose it is."""
    label = np.repeat(np.arange(len(found), dtype=np.int32), [own.shape[1] for own in found])
    spans = Spans(label, *np.concatenate(found, axis=1))
    return cluster(merge(spans).spans).spans if len(label) else spans


@kernel
def _extend(
    labels: IntArray,
    first_arc: IntArray,
    target: IntArray,
    label: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    posterior: FloatArray,
    node_posterior: FloatArray,
    most_steps: int,
) -> tuple[FloatArray, int]:
    # A partial match is (node, words matched, its start, its last word's end, posterior). The heap
    # yields them in topological order, with those that differ only in posterior side by side.
    openers = np.flatnonzero(label == labels[0])
    heap = [(np.int64(target[a]), 1, start_s[a], end_s[a], posterior[a]) for a in openers]
    heapq.heapify(heap)
    found, rivals, n_steps = [(0.0, 0.0, 0.0)], [(0.0, 0.0, 0.0)], 0
    while heap and n_steps <= most_steps:
        node, n_matched = heap[0][:2]
        rivals.clear()
        while heap and heap[0][:2] == (node, n_matched):
            _, _, begin, last, mass = heapq.heappop(heap)
            if rivals and rivals[-1][1:] == (begin, last):
                mass += rivals.pop()[0]
            rivals.append((mass, begin, last))
        if n_matched == len(labels):
            found.extend([(begin, max(last, begin), mass) for mass, begin, last in rivals])
            continue
        gain = _narrow(rivals) / node_posterior[node]
        for arc in range(first_arc[node], first_arc[node + 1]):
            if label[arc] != labels[n_matched] and label[arc] != EMPTY:
                continue
            is_next = label[arc] != EMPTY
            for mass, begin, last in rivals:
                onward = mass * gain * posterior[arc]
                n_steps += 1
                if onward > _NEGLIGIBLE and (start_s if is_next else end_s)[arc] - last <= _GAP_S:
                    reach = end_s[arc] if is_next else last
                    heapq.heappush(
                        heap, (np.int64(target[arc]), n_matched + is_next, begin, reach, onward)
                    )
    table = np.empty((3, len(found) - 1))
    for k in range(1, len(found)):
        table[0, k - 1], table[1, k - 1], table[2, k - 1] = found[k]
    return table, n_steps


@kernel
def _narrow(rivals: list[tuple[float, float, float]]) -> float:
    """Keep the `_BEAM` of greatest posterior. Gives the factor that makes up for the others."""
    total = kept = 0.0
    for rival in rivals:
        total += rival[0]
    if len(rivals) <= _BEAM or not total:
        return 1.0
    heapq.heapify(rivals)
    while len(rivals) > _BEAM:
        heapq.heappop(rivals)
    for rival in rivals:
        kept += rival[0]
    return total / kept


class Links(NamedTuple):
    """One word's hits, in order of time."""

    start_s: FloatArray
    end_s: FloatArray
    score: FloatArray
    slack_s: FloatArray
    """How far from the hit's end that of the next word may start, up to `MOST_SLACK_S`."""

    def take(self, rows: slice | BoolArray) -> "Links":
        return Links(*(column[rows] for column in self))


class Chains(NamedTuple):
    """For each hit of a phrase's last word, the best run of hits of its words that ends there."""

    start_s: FloatArray
    end_s: FloatArray
    total: FloatArray
    """The sum of the words' log scores."""
    weakest: FloatArray
    """The least of them."""


def chains(words: Sequence[Links]) -> Chains:
    last = words[0]
    found = Chains(last.start_s, last.end_s, np.log(last.score), np.log(last.score))
    for word in words[1:]:
        before = _best_before(*last._replace(score=found.total), word.start_s, word.end_s)
        last, before = word.take(before >= 0), before[before >= 0]
        log_score = np.log(last.score)
        total = found.total[before] + log_score
        weakest = np.minimum(found.weakest[before], log_score)
        found = Chains(found.start_s[before], last.end_s, total, weakest)
    return found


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
        while low < len(end_a) and end_a[low] < start_b[b] - 2 * MOST_SLACK_S:
            low += 1
        for a in range(low, len(end_a)):
            if start_a[a] + end_a[a] >= start_b[b] + end_b[b]:
                break
            is_near = abs(start_b[b] - end_a[a]) <= slack_a[a] + _HALF_MS
            if is_near and (best[b] < 0 or total[a] > total[best[b]]):
                best[b] = a
    return best
