"""Topological order, forward-backward and the best path."""

import math

import numpy as np

from phonotact.arrays import FloatArray, IntArray, group_offsets, kernel
from phonotact.lattice.lattice import Lattice


class CycleError(ValueError):
    """The graph is not acyclic. `arc` lies on a cycle."""

    def __init__(self, arc: int) -> None:
        super().__init__(arc)
        self.arc = arc


def topological_arcs(source: IntArray, target: IntArray, n_nodes: int) -> IntArray:
    """Arc indices such that each arc follows all those that enter its source, in O(n_arcs)."""
    order = _kahn(source, target, group_offsets(source, n_nodes))
    if len(order) < len(source):
        raise CycleError(_arc_on_cycle(source, target, order))
    return order


def forward_backward(
    source: IntArray,
    target: IntArray,
    log_weight: FloatArray,
    order: IntArray,
    n_nodes: int,
    ends: tuple[int, int],
) -> FloatArray:
    """Posterior of each arc, in O(n_arcs). Arcs on no path between `ends` get 0.

    A path's likelihood is exp(sum of `log_weight`). `order` comes from `topological_arcs`.
    """
    first, last = ends
    alpha = _accumulate(source, target, log_weight, order, n_nodes, first)
    beta = _accumulate(target, source, log_weight, order[::-1].copy(), n_nodes, last)
    if not np.isfinite(alpha[last]):
        return np.zeros(len(source))
    return np.asarray(
        np.exp(np.minimum(alpha[source] + log_weight + beta[target] - alpha[last], 0))
    )


def rescored(lattice: Lattice, sharpness: float, acoustic_weight: float) -> FloatArray:
    """Arc posteriors when a path weighs P(path) ** sharpness * P(audio | path) ** acoustic_weight.

    A lattice without acoustic scores, or one that pruning has cut apart, keeps its own.
    """
    if lattice.acoustic is None or not acoustic_weight or not lattice.n_arcs:
        return lattice.posterior
    log_transition = np.log(lattice.posterior / lattice.node_posterior[lattice.source])
    log_weight = sharpness * log_transition + acoustic_weight * lattice.acoustic
    order, ends = np.arange(lattice.n_arcs), (0, lattice.n_nodes - 1)
    posterior = forward_backward(
        lattice.source, lattice.target, log_weight, order, lattice.n_nodes, ends
    )
    return posterior if posterior.any() else lattice.posterior


def best_arcs(lattice: Lattice) -> IntArray:
    """The arcs of the most probable path, in order.

    Where pruning has cut the lattice apart, the best paths of its parts are joined.
    """
    transition = lattice.posterior / np.maximum(lattice.node_posterior[lattice.source], 1e-300)
    cost = -np.log(np.maximum(transition, 1e-300))
    return _viterbi(lattice.source, lattice.target, cost, lattice.n_nodes)


@kernel
def _kahn(source: IntArray, target: IntArray, first_arc: IntArray) -> IntArray:
    n_nodes = len(first_arc) - 1
    waiting = np.zeros(n_nodes, np.int32)
    leaving = np.empty(len(source), np.int64)
    next_free = first_arc.copy()
    for arc in range(len(source)):
        waiting[target[arc]] += 1
        leaving[next_free[source[arc]]] = arc
        next_free[source[arc]] += 1
    order = np.empty(len(source), np.int64)
    n_done = n_queued = 0
    for arc in range(len(source)):
        if waiting[source[arc]] == 0:
            order[n_queued] = arc
            n_queued += 1
    while n_done < n_queued:
        node = target[order[n_done]]
        n_done += 1
        waiting[node] -= 1
        if waiting[node] == 0:
            for k in range(first_arc[node], first_arc[node + 1]):
                order[n_queued] = leaving[k]
                n_queued += 1
    return order[:n_done]


def _arc_on_cycle(source: IntArray, target: IntArray, sorted_arcs: IntArray) -> int:
    # Every arc left over has another left-over arc before it, so walking back must loop.
    left = np.setdiff1d(np.arange(len(source)), sorted_arcs)
    entering = dict(zip(target[left].tolist(), left.tolist(), strict=True))
    arc, seen = int(left[0]), set()
    while arc not in seen:
        seen.add(arc)
        arc = entering[int(source[arc])]
    return arc


@kernel
def _accumulate(
    tail: IntArray, head: IntArray, log_weight: FloatArray, order: IntArray, n: int, origin: int
) -> FloatArray:
    # A node's total is exp(peak) * scaled, which takes one exp for an arc and one log for a node.
    peak, scaled = np.full(n, -np.inf), np.ones(n)
    peak[origin] = 0.0
    for arc in order:
        node, after = tail[arc], head[arc]
        if scaled[node] != 1:
            peak[node], scaled[node] = peak[node] + math.log(scaled[node]), 1.0
        new = peak[node] + log_weight[arc]
        if new > peak[after]:
            peak[after], scaled[after] = new, scaled[after] * math.exp(peak[after] - new) + 1
        elif new > -np.inf:
            scaled[after] += math.exp(new - peak[after])
    return np.asarray(peak + np.log(scaled))


@kernel
def _viterbi(source: IntArray, target: IntArray, cost: FloatArray, n_nodes: int) -> IntArray:
    # A path may jump from a node to the next in time, at a cost that no real arc reaches.
    jump = 1000.0
    best = np.full(n_nodes, np.inf)
    best[:1] = 0.0
    entered_by = np.full(n_nodes, -1, np.int64)
    arc = 0
    for node in range(n_nodes):
        if node and best[node - 1] + jump < best[node]:
            best[node] = best[node - 1] + jump
            entered_by[node] = -1
        while arc < len(source) and source[arc] == node:
            if best[node] + cost[arc] < best[target[arc]]:
                best[target[arc]] = best[node] + cost[arc]
                entered_by[target[arc]] = arc
            arc += 1
    path = np.empty(n_nodes, np.int64)
    node, at = n_nodes - 1, n_nodes
    while node > 0:
        if entered_by[node] < 0:
            node -= 1
        else:
            at -= 1
            path[at] = entered_by[node]
            node = source[path[at]]
    return path[at:]
