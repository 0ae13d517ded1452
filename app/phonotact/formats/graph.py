"""The checks and the ordering that turn a reader's arcs into a `Lattice`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from phonotact import limits
from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.errors import FormatError, LimitError
from phonotact.lattice import EMPTY, Lattice, Origin
from phonotact.lattice.labels import is_marker
from phonotact.lattice.posteriors import CycleError, forward_backward, topological_arcs
from phonotact.lazy import lazy

NOMINAL_S = 0.09
"""The length given to a label that has no times: the mean phone in the benchmark's CTM files."""


def intern(spellings: Iterable[str]) -> tuple[IntArray, tuple[str, ...]]:
    """Labels and symbols for these spellings. Markers such as `!NULL` become `EMPTY`."""
    spellings = list(spellings)
    number, symbols = dict.fromkeys(spellings, EMPTY), [""]
    for spelling in number:
        if spelling[:1].isalnum() or (spelling and not is_marker(spelling)):
            number[spelling] = len(symbols)
            symbols.append(spelling)
    return np.fromiter(map(number.__getitem__, spellings), np.int32, len(spellings)), tuple(symbols)


def check_times(start_s: FloatArray, end_s: FloatArray, line: Sequence[int] | IntArray) -> None:
    if (arc := _first_bad_span(start_s, end_s, limits.RECORDING_S)) >= 0:
        span = f"the span from {start_s[arc]:g} s to {end_s[arc]:g} s"
        at = int(line[arc]) or None if len(line) else None
        if 0 <= start_s[arc] <= end_s[arc]:
            hours = limits.RECORDING_S / 3600
            raise LimitError(f"{span} is past the limit of {hours:g} hours", line=at)
        raise FormatError(f"{span} is negative or runs backwards", line=at)


@kernel
def _first_bad_span(start_s: FloatArray, end_s: FloatArray, latest_s: float) -> int:
    for arc in range(len(start_s)):
        if not 0 <= start_s[arc] <= end_s[arc] <= latest_s:
            return arc
    return -1


def check_size(n_arcs: int) -> None:
    if n_arcs > limits.ARCS:
        raise LimitError(
            f"the lattice has over {limits.ARCS:,} arcs. Prune it, or send it in parts"
        )


@dataclass(frozen=True)
class Graph:
    """Arcs in the order of the file, between nodes numbered below `n_nodes`."""

    source: IntArray
    target: IntArray
    n_nodes: int
    label: IntArray
    symbols: tuple[str, ...]
    line: IntArray
    """Where each arc was read; 0 in a binary file."""

    def __post_init__(self) -> None:
        check_size(len(self.source))

    def refuse(self, wrong: BoolArray, cause: str) -> None:
        """Raise for the first arc that is `wrong`, if there is one."""
        if wrong.any():
            raise FormatError(cause, line=int(self.line[wrong.argmax()]) or None)

    @lazy
    def order(self) -> IntArray:
        try:
            return topological_arcs(self.source, self.target, self.n_nodes)
        except CycleError as cycle:
            cause = "this arc is part of a cycle, and a lattice cannot have one"
            raise FormatError(cause, line=int(self.line[cycle.arc]) or None) from None

    @lazy
    def has_choices(self) -> bool:
        return bool(np.bincount(self.source).max(initial=0) > 1)

    def posteriors(self, log_weight: FloatArray, first: int, last: int) -> FloatArray:
        """Each arc's posterior among the paths from node `first` to node `last`."""
        self.refuse(~(log_weight < 1e15), "the score is not a number, or too large to be one")
        posterior = forward_backward(
            self.source, self.target, log_weight, self.order, self.n_nodes, (first, last)
        )
        if len(posterior) and not posterior.any():
            raise FormatError("no path leads from the start to the end. Is the file cut short?")
        return posterior

    def depths(self, length: FloatArray) -> FloatArray:
        """For each node, the greatest sum of `length` on a path that leads to it."""
        return _longest(self.source, self.target, length, self.order, self.n_nodes, True)

    def nominal_times(self) -> tuple[FloatArray, FloatArray]:
        length = NOMINAL_S * (self.label != EMPTY)
        start_s = self.depths(length)[self.source]
        return start_s, start_s + length

    def lattice(
        self,
        times: tuple[FloatArray, FloatArray],
        posterior: FloatArray,
        origin: Origin,
        node_posterior: FloatArray | None = None,
        acoustic: FloatArray | None = None,
        *,
        speaker: IntArray | None = None,
    ) -> Lattice:
        """The sorted lattice of the arcs with a posterior above 0. `times` is (start_s, end_s)."""
        start_s, end_s = times
        source, target, order, n_nodes = self.source, self.target, self.order, self.n_nodes
        check_times(start_s, end_s, self.line)
        if node_posterior is None:
            node_posterior = np.maximum(
                np.bincount(source, posterior, n_nodes), np.bincount(target, posterior, n_nodes)
            ).astype(np.float64)
        node_s = _longest(source, target, end_s, order, n_nodes, False)
        number, arcs = _renumber(source, target, start_s, posterior, order, node_s)
        kept = np.flatnonzero(number >= 0)
        mass = np.empty(len(kept))
        mass[number[kept]] = node_posterior[kept]
        return Lattice(
            source=number[source[arcs]],
            target=number[target[arcs]],
            label=self.label[arcs],
            start_s=start_s[arcs],
            end_s=end_s[arcs],
            posterior=posterior[arcs],
            node_posterior=mass,
            symbols=self.symbols,
            origin=origin,
            acoustic=acoustic[arcs] if acoustic is not None and acoustic.any() else None,
            speaker=None if speaker is None else speaker[arcs],
        )


@kernel
def _longest(
    source: IntArray, target: IntArray, value: FloatArray, order: IntArray, n: int, add: bool
) -> FloatArray:
    """For each of `n` nodes, the greatest sum (if `add`) or maximum of `value` on a path to it."""
    longest = np.zeros(n)
    for arc in order:
        before = longest[source[arc]]
        through = before + value[arc] if add else max(before, value[arc])
        longest[target[arc]] = max(longest[target[arc]], through)
    return longest


def _renumber(
    source: IntArray,
    target: IntArray,
    start_s: FloatArray,
    posterior: FloatArray,
    order: IntArray,
    node_s: FloatArray,
) -> tuple[IntArray, IntArray]:
    """New node numbers, by time and then topologically, and the live arcs by their new source."""
    live = order[posterior[order] > 0]
    # A node's rank is that of the last arc into it, which comes before any arc out of it.
    rank = np.full(len(node_s), -2)
    rank[source[live]] = -1
    np.maximum.at(rank, target[live], np.arange(len(live)))
    # A node that pruning left with no way in takes its place in time from the arcs that leave it.
    orphaned = live[rank[source[live]] == -1]
    node_s = node_s.copy()
    node_s[source[orphaned]] = np.inf
    np.minimum.at(node_s, source[orphaned], start_s[orphaned])
    used = np.flatnonzero(rank > -2)
    number = np.full(len(node_s), -1, np.int32)
    number[used[np.lexsort((rank[used], node_s[used]))]] = np.arange(len(used))
    return number, live[_by_ends(number[source[live]], number[target[live]], len(used))]


@kernel
def _by_ends(source: IntArray, target: IntArray, n_nodes: int) -> IntArray:
    """The stable order by source and then target: two counting sorts."""
    order = np.arange(len(source))
    for node in (target, source):
        next_free = np.zeros(n_nodes + 1, np.int64)
        for arc in order:
            next_free[node[arc] + 1] += 1
        next_free, before = np.cumsum(next_free), order.copy()
        for arc in before:
            order[next_free[node[arc]]] = arc
            next_free[node[arc]] += 1
    return order
