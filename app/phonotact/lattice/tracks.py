"""A lattice's hypotheses summed over time: one value, or one for each phone, at each frame."""

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice.lattice import EMPTY, FINE_FRAMES_PER_S
from phonotact.lattice.spans import LONGEST_FINE_FRAMES, Spans

FRAME_S = 0.03
"""The frame of a posteriorgram: the shortest phone that a three-state model allows."""

_LONGEST_FRAMES = LONGEST_FINE_FRAMES / FINE_FRAMES_PER_S / FRAME_S


def coverage(first: IntArray, stop: IntArray, weight: FloatArray | None, n: int) -> FloatArray:
    """At each of `n` frames, the summed weight of the spans `first[i]:stop[i]` that cover it."""
    change = np.bincount(first, weight, n + 1)[:n] - np.bincount(stop, weight, n + 1)[:n]
    return np.asarray(np.cumsum(change, dtype=np.float64))


def n_frames(duration_s: float) -> int:
    return int(duration_s / FRAME_S) + 1


def to_frames(
    start_s: FloatArray, end_s: FloatArray, n: int | IntArray
) -> tuple[IntArray, IntArray]:
    """The first of `n` 30 ms frames that each span covers, and the one after its last."""
    first = np.minimum(start_s * (1 / FRAME_S) + 0.5, n - 1).astype(np.int64)
    return first, np.maximum(np.minimum(end_s * (1 / FRAME_S) + 0.5, n).astype(np.int64), first + 1)


def mean_over(track: FloatArray | IntArray, first: IntArray, stop: IntArray) -> FloatArray:
    """The mean of `track` (n_frames,) over each span of frames `first[i]:stop[i]`."""
    total = np.concatenate([[0.0], np.cumsum(track, dtype=np.float64)])
    return np.asarray((total[stop] - total[first]) / (stop - first))


def moving_mean(tracks: FloatArray, weight: FloatArray, width: int) -> FloatArray:
    """The weighted mean of `tracks` (n_frames, n_tracks) over a centred window of `width` frames.

    `weight` has shape (n_frames,). A window with no weight gives 0.
    """
    weighted = np.column_stack([tracks * weight[:, None], weight])
    total = np.cumsum(np.pad(weighted, [(width // 2 + 1, width // 2), (0, 0)]), axis=0)
    sums = total[width | 1 :] - total[: -(width | 1)]
    return np.asarray(sums[:, :-1] / (sums[:, -1:] + 1e-3))


def runs(flag: BoolArray) -> tuple[IntArray, IntArray]:
    """The first index of each run of True, and the one after its last."""
    edges = np.flatnonzero(np.diff(flag, prepend=False, append=False))
    return edges[::2], edges[1::2]


def posteriorgram(
    spans: Spans, phones: ByteArray, offsets: IntArray, n_phones: int, n: int
) -> FloatArray:
    """Phone posteriors by 30 ms frame, shape (n, n_phones). Column `EMPTY` takes what is left.

    Label k is pronounced `phones[offsets[k]:offsets[k + 1]]`, which share its span evenly.
    """
    return _spread(*spans, phones, offsets, n_phones, n)


@kernel
def _spread(
    label: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    posterior: FloatArray,
    phones: ByteArray,
    offsets: IntArray,
    n_phones: int,
    n: int,
) -> FloatArray:
    gram = np.zeros((n, n_phones), np.float32)
    for span in range(len(label)):
        first, count = offsets[label[span]], offsets[label[span] + 1] - offsets[label[span]]
        length = min((end_s[span] - start_s[span]) / FRAME_S, _LONGEST_FRAMES) / max(count, 1)
        for k in range(count):
            begin = start_s[span] / FRAME_S + k * length
            for frame in range(int(begin), min(int(begin + length) + 1, n)):
                overlap = min(begin + length, frame + 1) - max(begin, frame)
                gram[frame, phones[first + k]] += posterior[span] * overlap
    for frame in range(n):
        gram[frame, EMPTY] = 0.0
        gram[frame, EMPTY] = max(1.0 - gram[frame].sum(), 0.0)
    return gram
