"""Expected counts of phone n-grams, with their times."""

from typing import NamedTuple

import numpy as np

from phonotact import limits
from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.errors import LimitError
from phonotact.lattice.lattice import EMPTY, Lattice

COUNT_FLOOR = 0.002
"""Histories that bring an arc less than this count are dropped, which bounds the work."""


class Ngrams(NamedTuple):
    """One entry for each occurrence of an n-gram of the highest order.

    `code` spells it in base `n_phones`, the latest phone last, so `code % n_phones**k` is its
    k-gram. Pauses count as one phone however many arcs they take, and pad the beginning.
    """

    code: IntArray
    expected: FloatArray
    arc: IntArray
    """The arc of its latest phone."""


def expected_ngrams(
    lattice: Lattice, phone: IntArray, n_phones: int, order: int, floor: float = COUNT_FLOOR
) -> Ngrams:
    """The n-grams on all paths, each with the posterior of its occurrence, in O(n_arcs / floor).

    `phone` numbers each arc's label below `n_phones`. Mass that pruning or confidences left
    unaccounted for at a node is shared among the arcs that remain.
    """
    found = Ngrams(
        *_propagate(
            lattice.source,
            lattice.target,
            phone,
            lattice.start_s,
            lattice.end_s,
            lattice.posterior,
            lattice.node_posterior,
            n_phones,
            n_phones ** (order - 1),
            floor,
            limits.NGRAMS,
        )
    )
    if len(found.code) >= limits.NGRAMS:
        raise LimitError(
            f"the phone lattice holds over {limits.NGRAMS:,} trigrams. Send it in parts"
        )
    return found


@kernel
def _propagate(
    source: IntArray,
    target: IntArray,
    phone: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    posterior: FloatArray,
    node_posterior: FloatArray,
    n_phones: int,
    n_histories: int,
    floor: float,
    max_ngrams: int,
) -> tuple[IntArray, FloatArray, IntArray]:
    # Each node has a linked list of the histories that reach it, with their mass.
    n_nodes = len(node_posterior)
    head = np.full(n_nodes, -1, np.int64)
    history, mass, following = [0], [0.0], [-1]
    arriving, leaving = np.zeros(n_nodes), np.zeros(n_nodes)
    for arc in range(len(source)):
        leaving[source[arc]] += posterior[arc]
    codes, counts, arcs = [0], [0.0], [0]
    for arc in range(len(source)):
        if len(codes) > max_ngrams:
            break
        node, after = source[arc], target[arc]
        weight = posterior[arc] * node_posterior[node] / leaving[node]
        if not weight > floor:
            continue
        entry = max(head[node], 0)  # entry 0 is the padding, for a node that nothing reached
        while entry >= 0:
            count = weight * (mass[entry] / arriving[node] if entry else 1.0)
            seen = history[entry]
            entry = following[entry]
            if count <= floor:
                continue
            is_pause = end_s[arc] > start_s[arc] and seen % n_phones != EMPTY
            if phone[arc] != EMPTY or is_pause:
                codes.append(seen * n_phones + phone[arc])
                counts.append(count)
                arcs.append(arc)
                seen = codes[-1] % n_histories
            twin = head[after]
            while twin >= 0 and history[twin] != seen:
                twin = following[twin]
            if twin < 0:
                twin = len(history)
                history.append(seen)
                mass.append(0.0)
                following.append(head[after])
                head[after] = twin
            mass[twin] += count
            arriving[after] += count
    return np.array(codes)[1:], np.array(counts)[1:], np.array(arcs)[1:]
