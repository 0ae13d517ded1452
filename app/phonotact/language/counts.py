"""The bag of sounds: what is counted in each window of speech.

Counts come in streams, which are modelled apart and fused. Each stream has several blocks.

| Stream | Blocks |
| --- | --- |
| `NAME/ngrams` | Bigrams, trigrams, and pairs with one phone between |
| `NAME/durations` | Phones by length, and bigrams by the length of their second phone |
| `aligned` | For each two recognizers, the phones that they give at once, and 80 ms apart |
| `NAME/vectors` | Not counts, but the mean of an acoustic model's vectors |
| `NAME/middle` | The same for the vectors of its middle layers |
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.decoded.phones import PhoneLattice
from phonotact.language.inputs import LONGEST_PHONE_S, NUDGE_S, LidInput, Windows

ALIGNED, NGRAMS, DURATIONS = "aligned", "ngrams", "durations"
VECTORS, MIDDLE = "vectors", "middle"
EMBEDDED = (VECTORS, MIDDLE)

BLOCK_SHIFT = 30
"""A code is `block << BLOCK_SHIFT | item`, which leaves room for trigrams of 1,023 phones."""

MAX_PHONES = 1023

_LENGTH_EDGES_S = (0.045, 0.065, 0.095, 0.135, 0.195)
_LAGS_S = (-0.08, 0.0, 0.08)
_OVERLAP_S = 0.067
"""An overlap this long counts as one occurrence."""


class Rows(NamedTuple):
    """A sparse matrix with a row for each window: row i is `offsets[i]:offsets[i + 1]`."""

    offsets: IntArray
    column: IntArray
    value: FloatArray


def recognizer_of(stream: str) -> str:
    return stream.rpartition("/")[0]


def vectors_of(speech: LidInput, stream: str) -> FloatArray:
    """A stream of embeddings, shape (n_windows, width)."""
    embedded = speech.embeddings[recognizer_of(stream)]
    vectors = embedded.middle if stream.endswith(MIDDLE) else embedded.vectors
    assert vectors is not None
    return vectors


def count(speech: LidInput, windows: Windows, stream: str) -> Rows:
    """The stream's counts in each window. Columns are codes, and those that repeat add up."""
    inner_s = windows.edges_s[1:-1]
    if stream.endswith(EMBEDDED):
        embedded = speech.embeddings[recognizer_of(stream)]
        means = embedded.means(
            vectors_of(speech, stream), windows.edges_s / speech.stretch(embedded)
        )
        n, width = means.shape
        return Rows(
            np.arange(n + 1) * width, np.tile(np.arange(width), n), means.astype(np.float32).ravel()
        )
    if stream == ALIGNED:
        return Rows(*_aligned(list(speech.tracks.values()), inner_s))
    track = speech.tracks[recognizer_of(stream)]
    lattice, durations = track.lattice, stream.endswith(DURATIONS)
    arcs, inner_s = (lattice.start_s, lattice.end_s), inner_s / speech.stretch(lattice)
    return Rows(*_sequential(*track.trigrams, *arcs, track.phone_set.size, durations, inner_s))


_RowArrays = tuple[IntArray, IntArray, FloatArray]
"""The fields of `Rows`, as a kernel gives them."""


def _aligned(tracks: list[PhoneLattice], inner_s: FloatArray) -> _RowArrays:
    paths = [track.best for track in tracks]
    return _overlaps(
        np.concatenate([path.phone for path in paths]),
        np.concatenate([path.lattice.start_s for path in paths]),
        np.concatenate([path.lattice.end_s for path in paths]),
        np.array([0, *accumulate(len(path.phone) for path in paths)]),
        inner_s,
    )


@kernel
def _sequential(
    trigram: IntArray,
    count: FloatArray,
    arc: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    n: int,
    durations: bool,
    inner_s: FloatArray,
) -> _RowArrays:
    n_blocks = 2 if durations else 3
    codes = np.empty(len(arc) * n_blocks, np.int64)
    counts, times_s = np.empty(len(codes), np.float32), np.empty(len(codes))
    for k in range(len(arc)):
        start, end, code = start_s[arc[k]], end_s[arc[k]], trigram[k]
        if durations:
            length = 0
            for edge_s in _LENGTH_EDGES_S:
                length += end - start > edge_s + NUDGE_S
            items = (code % n * 6 + length, code % (n * n) * 2 + (length > 2), 0)
        else:
            items = (code % (n * n), code, code // (n * n) * n + code % n)
        for block in range(n_blocks):
            at = k * n_blocks + block
            codes[at] = block << BLOCK_SHIFT | items[block]
            counts[at], times_s[at] = count[k], (start + end) / 2
    return _by_window(codes, counts, times_s, inner_s)


@kernel
def _overlaps(
    phone: IntArray, start_s: FloatArray, end_s: FloatArray, first: IntArray, inner_s: FloatArray
) -> _RowArrays:
    """Path k is the arcs `first[k]:first[k + 1]`."""
    n_paths = len(first) - 1
    codes = np.empty(len(_LAGS_S) * (n_paths - 1) * len(phone), np.int64)
    counts, times_s = np.empty(len(codes), np.float32), np.empty(len(codes))
    n = block = 0
    for one in range(n_paths):
        for other in range(one + 1, n_paths):
            for lag_s in _LAGS_S:
                a, b = first[one], first[other]
                while a < first[one + 1] and b < first[other + 1]:
                    start = max(start_s[a], start_s[b] + lag_s)
                    end = min(end_s[a], end_s[b] + lag_s)
                    codes[n] = block << BLOCK_SHIFT | phone[a] * (MAX_PHONES + 1) + phone[b]
                    counts[n] = min(end - start, LONGEST_PHONE_S) * (1 / _OVERLAP_S)
                    times_s[n] = (start + end) / 2
                    # Sums in place of branches, which the processor could not predict.
                    n += (end - start > 1e-4) & (phone[a] | phone[b] != 0)
                    ends_first = end_s[a] <= end_s[b] + lag_s
                    a, b = a + ends_first, b + (not ends_first)
                block += 1
    return _by_window(codes[:n], counts[:n], times_s[:n], inner_s)


@kernel
def _by_window(
    codes: IntArray, counts: FloatArray, times_s: FloatArray, inner_s: FloatArray
) -> _RowArrays:
    """A counting sort. Each occurrence's window is sought from that of the one before.

    The first three have an entry for each occurrence. `inner_s` has the edges between windows,
    shape (n_windows - 1,).
    """
    offsets = np.zeros(len(inner_s) + 2, np.int64)
    if not len(inner_s):
        offsets[1] = len(codes)
        return offsets, codes, counts
    windows, window = np.empty(len(codes), np.int32), 0
    for k in range(len(codes)):
        while window < len(inner_s) and times_s[k] - NUDGE_S > inner_s[window]:
            window += 1
        while window > 0 and times_s[k] - NUDGE_S <= inner_s[window - 1]:
            window -= 1
        windows[k] = window
        offsets[window + 1] += 1
    offsets = np.cumsum(offsets)
    slot, sorted_codes, sorted_counts = offsets.copy(), np.empty_like(codes), np.empty_like(counts)
    for k in range(len(codes)):
        at = slot[windows[k]]
        sorted_codes[at], sorted_counts[at], slot[windows[k]] = codes[k], counts[k], at + 1
    return offsets, sorted_codes, sorted_counts
