"""Hypotheses as labelled spans of time, with the paths between them forgotten."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, as_rows, kernel, sum_by
from phonotact.lattice.lattice import FINE_FRAMES_PER_S, Lattice, to_fine_frames

LONGEST_FINE_FRAMES = 10 * FINE_FRAMES_PER_S
"""Work that is done frame by frame covers this much of a word, which bounds its cost."""


class Spans(NamedTuple):
    """Parallel arrays, each of shape (n_spans,)."""

    label: IntArray
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray

    @property
    def fine_frames(self) -> tuple[IntArray, IntArray]:
        """Each span's first 10 ms frame, and the one after its last. Each has at least one."""
        first = to_fine_frames(self.start_s)
        return first, np.clip(to_fine_frames(self.end_s), first + 1, first + LONGEST_FINE_FRAMES)

    def take(self, rows: IntArray | BoolArray) -> "Spans":
        rows = as_rows(rows)
        return Spans(*(column[rows] for column in self))  # type: ignore[arg-type]


class Grouped(NamedTuple):
    """One span for each group, and in `member_of` the group of each original span."""

    spans: Spans
    member_of: IntArray

    def total(self, values: FloatArray) -> FloatArray:
        """Sum a value of the members over each group."""
        return sum_by(self.member_of, values, len(self.spans.label))


def spans_of(lattice: Lattice) -> Spans:
    """The arcs, in their own order."""
    return Spans(lattice.label, lattice.start_s, lattice.end_s, lattice.posterior)


def merge(spans: Spans) -> Grouped:
    """Sort by label and time, and sum the posteriors of those with the same label and frames."""
    first, stop = spans.fine_frames
    key = spans.label.astype(np.int64) << 36 | first.astype(np.int64) << 10 | stop - first
    order = key.argsort()
    is_new = np.diff(key[order], prepend=-1) != 0
    member_of = np.empty(len(key), np.int64)
    member_of[order] = np.cumsum(is_new) - 1
    merged = Grouped(spans.take(order[is_new]), member_of)
    return Grouped(merged.spans._replace(posterior=merged.total(spans.posterior)), member_of)


def cluster(merged: Spans) -> Grouped:
    """One span for each cluster of a label's overlapping spans: the best, with their sum.

    From the best down, a span that overlaps no cluster's best starts a cluster. Every other span
    joins the one that it overlaps most. So a weak span cannot weld two occurrences into one.
    The spans must be sorted by label and then by start.
    """
    head = _heads(merged.label, *merged.fine_frames, _best_first(merged.posterior))
    is_head = head == np.arange(len(head))
    clusters = Grouped(merged.take(is_head), (np.cumsum(is_head) - 1)[head])
    posterior = np.minimum(clusters.total(merged.posterior), 1.0)
    return Grouped(clusters.spans._replace(posterior=posterior), clusters.member_of)


def cluster_by_speaker(spans: Spans, speaker: IntArray) -> tuple[Grouped, IntArray]:
    """`merge` and `cluster` for each speaker apart, and each cluster's speaker.

    The members are the `spans` themselves. Clusters are sorted by label and then by time.
    """
    n_speakers = int(speaker.max(initial=0)) + 1
    pairs, pair = np.unique(
        spans.label.astype(np.int64) * n_speakers + speaker, return_inverse=True
    )
    merged = merge(spans._replace(label=pair))
    clusters = cluster(merged.spans)
    label, speaker = np.divmod(pairs[clusters.spans.label], n_speakers)
    order = np.lexsort((clusters.spans.fine_frames[0], label))
    member_of = order.argsort()[clusters.member_of[merged.member_of]]
    return Grouped(clusters.spans._replace(label=label).take(order), member_of), speaker[order]


def _best_first(values: FloatArray) -> IntArray:
    """A stable argsort, made of two unstable sorts, which NumPy does several times as fast."""
    order = np.argsort(-values)
    ranked = values[order]
    rank = np.cumsum(np.concatenate([ranked[:1], ranked[:-1]]) != ranked)
    return np.asarray(np.sort(rank << 32 | order) & 2**32 - 1)


@kernel
def _heads(label: IntArray, first: IntArray, stop: IntArray, best_first: IntArray) -> IntArray:
    head_of = np.empty(len(label), np.int64)
    if not len(label):
        return head_of
    # Spans that are chained by overlaps form a group. Sort each group's spans best first.
    group, next_free = np.empty(len(label), np.int64), np.empty(len(label), np.int64)
    begin = reach = longest = 0
    for span in range(len(label)):
        if span == 0 or label[span] != label[begin] or first[span] >= reach:
            begin, reach, next_free[span] = span, 0, span
        group[span], reach = begin, max(reach, stop[span])
        longest = max(longest, reach - first[begin])
    order = np.empty(len(label), np.int64)
    for span in best_first:
        order[next_free[group[span]]] = span
        next_free[group[span]] += 1
    owner = np.full(longest, -1, np.int32)  # of each frame, counted from its group's first
    for position in range(len(order)):
        span = order[position]
        chosen, max_overlap, frame, origin = span, 0, first[span], first[group[span]]
        while frame < stop[span]:
            head = owner[frame - origin]
            if head >= group[span]:
                overlap = min(stop[head], stop[span]) - frame
                if overlap > max_overlap:
                    chosen, max_overlap = head, overlap
                frame = stop[head]
            else:
                frame += 1
        if chosen == span:
            owner[first[span] - origin : stop[span] - origin] = span
        head_of[span] = chosen
    return head_of
