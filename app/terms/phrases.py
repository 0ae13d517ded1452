"""Phrases: their exact posteriors in a lattice, and the chains of word hits that score them."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import FloatArray, IntArray, kernel
from app.lattice import EMPTY, Lattice
from app.lattice.spans import Spans, cluster, merge

LONGEST_PAUSE_S = 0.5
_GAP_S = LONGEST_PAUSE_S + 1e-6
_NEGLIGIBLE = 1e-7
"""A partial match under this posterior is dropped, which bounds the work."""

_SLACK_S = 0.5
"""A cluster's members may lie this much nearer to the next word than its best one does."""


def phrase_spans(lattice: Lattice, labels: Sequence[int]) -> Spans:
    """One span for each cluster of the phrase's overlapping hypotheses.

    A hypothesis is a run of arcs with these labels and only pauses between, each of at most
    `LONGEST_PAUSE_S`. Its posterior is the total of the paths that hold it.
    """
    start_s, end_s, posterior = _extend(
        np.flatnonzero(lattice.label == labels[0]),
        np.array(labels),
        lattice.first_arc,
        lattice.target,
        lattice.label,
        lattice.start_s,
        lattice.end_s,
        lattice.posterior,
        lattice.node_posterior,
    )
    found = Spans(np.zeros(len(start_s), np.int32), start_s, end_s, posterior)
    return cluster(merge(found).spans).spans if len(start_s) else found


@kernel
def _extend(
    openers: IntArray,
    labels: IntArray,
    first_arc: IntArray,
    target: IntArray,
    label: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    posterior: FloatArray,
    node_posterior: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    # A partial match is (node, words matched, its start, its last word's end, posterior). The heap
    # yields them in topological order, with those that differ only in posterior side by side.
    heap = [(np.int64(target[a]), 1, start_s[a], end_s[a], posterior[a]) for a in openers]
    heapq.heapify(heap)
    starts, ends, masses = [0.0], [0.0], [0.0]
    while heap:
        node, n_matched, begin, last, mass = heapq.heappop(heap)
        while heap and heap[0][:4] == (node, n_matched, begin, last):
            mass += heapq.heappop(heap)[4]
        if n_matched == len(labels):
            starts.append(begin)
            ends.append(max(last, begin))
            masses.append(mass)
            continue
        for arc in range(first_arc[node], first_arc[node + 1]):
            is_next = label[arc] == labels[n_matched] and start_s[arc] - last <= _GAP_S
            if is_next or (label[arc] == EMPTY and end_s[arc] - last <= _GAP_S):
                onward = mass * posterior[arc] / node_posterior[node]
                if onward > _NEGLIGIBLE:
                    reach = end_s[arc] if is_next else last
                    heapq.heappush(
                        heap, (np.int64(target[arc]), n_matched + is_next, begin, reach, onward)
                    )
    return np.array(starts)[1:], np.array(ends)[1:], np.array(masses)[1:]


class Chains(NamedTuple):
    """For each hit of a phrase's last word, the best run of hits of its words that ends there."""

    start_s: FloatArray
    end_s: FloatArray
    total: FloatArray
    """The sum of the words' log scores."""
    weakest: FloatArray
    """The least of them."""


def chains(words: Sequence[tuple[FloatArray, FloatArray, FloatArray]]) -> Chains:
    """`words` has each word's hits as (start, end, score), in order of time."""
    start_s, end_s, score = words[0]
    last_start_s, found = start_s, Chains(start_s, end_s, np.log(score), np.log(score))
    for start_s, end_s, score in words[1:]:
        before = _best_before(last_start_s, found.end_s, found.total, start_s, end_s)
        linked = np.flatnonzero(before >= 0)
        before, log_score, last_start_s = before[linked], np.log(score[linked]), start_s[linked]
        found = Chains(
            found.start_s[before],
            end_s[linked],
            found.total[before] + log_score,
            np.minimum(found.weakest[before], log_score),
        )
    return found


@kernel
def _best_before(
    start_a: FloatArray,
    end_a: FloatArray,
    total: FloatArray,
    start_b: FloatArray,
    end_b: FloatArray,
) -> IntArray:
    """For each hit b, the best hit a that it can follow, or -1. A word's hits do not overlap."""
    best = np.full(len(start_b), -1)
    low = 0
    for b in range(len(start_b)):
        while low < len(end_a) and end_a[low] < start_b[b] - _GAP_S - _SLACK_S:
            low += 1
        for a in range(low, len(end_a)):
            if start_a[a] + end_a[a] >= start_b[b] + end_b[b]:
                break
            if best[b] < 0 or total[a] > total[best[b]]:
                best[b] = a
    return best
