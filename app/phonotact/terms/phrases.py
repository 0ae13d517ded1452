"""The exact posterior of a phrase in a lattice."""

import heapq
from collections.abc import Sequence

import numpy as np

from phonotact import limits
from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.errors import LimitError
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import Spans, cluster, merge

LONGEST_PAUSE_S = 0.5
_GAP_S = LONGEST_PAUSE_S + 1e-6
_NEGLIGIBLE = 1e-7
"""A partial match under this posterior is dropped."""

_BEAM = 16
"""How many partial matches of one length go on from a node. They share the others' posterior.

Without this, a word that is repeated, with optional pauses, has a match for every start and end.
"""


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
    """The clusters of several lattices' `hypotheses`. A span's label is its index in `found`."""
    label = np.repeat(np.arange(len(found), dtype=np.int32), [table.shape[1] for table in found])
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
    max_steps: int,
) -> tuple[FloatArray, int]:
    # A partial match is (node, words matched, its start, its last word's end, posterior). The heap
    # yields them in topological order, with those that differ only in posterior side by side.
    openers = np.flatnonzero(label == labels[0])
    heap = [(np.int64(target[a]), 1, start_s[a], end_s[a], posterior[a]) for a in openers]
    heapq.heapify(heap)
    found, rivals, n_steps = [(0.0, 0.0, 0.0)], [(0.0, 0.0, 0.0)], 0
    while heap and n_steps <= max_steps:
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
