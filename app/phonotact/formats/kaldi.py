"""Kaldi's `Lattice` and `CompactLattice` archives: from a table of arcs to a `Lattice`.

`kaldi_text` and `kaldi_binary` fill the table.
Weights are costs, and a state's time is the number of transition-ids on any path to it.
"""

from collections.abc import Sequence

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.errors import FormatError
from phonotact.formats.graph import Graph, intern
from phonotact.formats.options import ReadOptions
from phonotact.lattice import EMPTY, Lattice, Origin

# A row is an arc, or a final weight, whose TARGET is FINAL. LABEL indexes a list of spellings.
SOURCE, TARGET, LABEL, GRAPH_COST, ACOUSTIC_COST, FRAMES, LINE = range(7)
FINAL = -1

_ALIGNMENT = "A Kaldi lattice's word times are right only if it went through lattice-align-words."


def to_lattice(
    key: str,
    table: FloatArray,
    spellings: Sequence[str],
    start: int,
    options: ReadOptions,
    *,
    compact: bool,
) -> Lattice:
    """`table` has shape (n_columns, n_rows), and `start` is the start state."""
    is_final = table[TARGET] == FINAL
    if len(is_final) and not is_final.any():
        cause = "the lattice has no final state. Is the file cut short?"
        raise FormatError(cause, line=int(table[LINE, -1]) or None)
    # Final weights become arcs to one last node. States may be numbered with gaps.
    last = max(table[:LABEL].max(initial=0), start) + 1
    ends = np.concatenate([table[SOURCE], np.where(is_final, last, table[TARGET]), [start, last]])
    if last > 2 * len(ends):
        ends = np.unique(ends, return_inverse=True)[1]
    source, target, (first, last) = np.split(ends.astype(np.int32), [len(is_final), -2])
    labels, symbols = intern(spellings)
    label = np.where(is_final, EMPTY, np.append(labels, EMPTY)[table[LABEL].astype(np.int64)])
    graph = Graph(
        source, target, last + 1, label.astype(np.int32), symbols, table[LINE].astype(np.int64)
    )
    amounts = table[GRAPH_COST : FRAMES + 1]
    if not compact:
        graph, amounts = _join_frames(graph, amounts, is_final)
    graph_cost, acoustic_cost, frames = amounts

    scale = options.need_acoustic_scale() if acoustic_cost.any() and graph.has_choices else 0.0
    possible = np.isfinite(graph_cost + acoustic_cost)
    acoustic = np.where(possible, -acoustic_cost, 0.0)
    graph.refuse(np.isnan(graph_cost + acoustic_cost), "a cost is not a number")
    posterior = graph.posteriors(
        np.where(possible, scale * acoustic - graph_cost, -np.inf), first, last
    )
    if not frames.any():
        return graph.lattice(graph.nominal_times(), posterior, Origin(key, timed=not len(frames)))
    frame = graph.depths(frames)
    late = (frame[graph.target] != frame[graph.source] + frames) & (graph.target != last)
    graph.refuse(
        late & (posterior > 0), "paths to this arc's end differ in length, so it has no time"
    )
    start_s = frame[graph.source] * options.need_frame_shift()
    times = start_s, (frame[graph.source] + frames) * options.need_frame_shift()
    return graph.lattice(times, posterior, Origin(key, notes=(_ALIGNMENT,)), acoustic=acoustic)


def _join_frames(
    graph: Graph, amounts: FloatArray, is_final: BoolArray
) -> tuple[Graph, FloatArray]:
    """Merge each unbranched run of wordless arcs into the arc before it.

    A non-compact `Lattice` has an arc for each frame. `amounts`, shape (3, n_arcs), holds the graph
    costs, acoustic costs and frame counts, which are summed.
    """
    source, target, n = graph.source, graph.target, graph.n_nodes
    is_inner = (np.bincount(source, minlength=n) == 1) & (np.bincount(target, minlength=n) == 1)
    is_inner[source[(graph.label != EMPTY) | is_final]] = False
    # When Kaldi expands a CompactLattice, it numbers the states within words after all the others.
    # That tells a word's own frames from those of a pause that follows it.
    back = target < source
    if back.any() and target[back].max() < source[back].min():
        is_inner[: target[back].max() + 1] = False
    head = _run_heads(source, target, graph.order, is_inner)
    kept = np.flatnonzero(head == np.arange(len(head)))
    closing = np.flatnonzero(~is_inner[target])
    end = np.empty_like(target)
    end[head[closing]] = target[closing]
    sums = np.array([np.bincount(head, amount, len(head))[kept] for amount in amounts], np.float64)
    joined = Graph(source[kept], end[kept], n, graph.label[kept], graph.symbols, graph.line[kept])
    return joined, sums


@kernel
def _run_heads(
    source: IntArray, target: IntArray, order: IntArray, is_inner: BoolArray
) -> IntArray:
    head, entered_by = np.empty(len(source), np.int64), np.zeros(len(is_inner), np.int64)
    for arc in order:
        head[arc] = entered_by[source[arc]] if is_inner[source[arc]] else arc
        entered_by[target[arc]] = head[arc]
    return head
