"""The bag of sounds: what is counted in each piece of speech.

Counts come in streams, which are modelled apart and fused. Each stream has several blocks.

| Stream | Blocks |
| --- | --- |
| `NAME/ngrams` | Bigrams, trigrams, and pairs with one phone between |
| `NAME/durations` | Phones by length, and bigrams by the length of their second phone |
| `aligned` | For each two recognizers, the phones that they hear at once, and 80 ms apart |
| `NAME/vectors` | Not counts, but the mean of an acoustic model's vectors |
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from app.arrays import FloatArray, IntArray, kernel
from app.language.speech import LONGEST_PHONE_S, Pieces, Speech, Track

ALIGNED, NGRAMS, DURATIONS, VECTORS = "aligned", "ngrams", "durations", "vectors"

BLOCK_SHIFT = 30
"""A code is `block << BLOCK_SHIFT | item`, which leaves room for trigrams of 1,023 phones."""

MOST_PHONES = 1023

_CODE_SHIFT = 38
_LENGTH_EDGES_S = np.array([0.045, 0.065, 0.095, 0.135, 0.195])
_LAG_S = 0.08
_OVERLAP_S = 0.067
"""An overlap this long counts as one occurrence."""


class Rows(NamedTuple):
    """A sparse matrix with a row for each piece: row i is `offsets[i]:offsets[i + 1]`."""

    offsets: IntArray
    column: IntArray
    value: FloatArray


def recognizer_of(stream: str) -> str:
    return stream.rpartition("/")[0]


def count(speech: Speech, pieces: Pieces, stream: str) -> Rows:
    """The stream's counts in each piece. Columns are codes, ascending within a row."""
    inner_s = pieces.edges_s[1:-1]
    if stream.endswith(VECTORS):
        windows = speech.windows[recognizer_of(stream)]
        means = windows.means(windows.vectors, pieces.edges_s / speech.stretch(windows))
        n, width = means.shape
        return Rows(
            np.arange(n + 1) * width, np.tile(np.arange(width), n), means.astype(np.float32).ravel()
        )
    if stream == ALIGNED:
        keys, counts = _aligned(list(speech.tracks.values()), inner_s)
    else:
        track = speech.tracks[recognizer_of(stream)]
        keys, counts = _sequential(
            *track.trigrams,
            track.lattice.start_s,
            track.lattice.end_s,
            inner_s / speech.stretch(track.lattice),
            track.phone_set.size,
            stream.endswith(DURATIONS),
        )
    return Rows(*_tally(keys, counts, keys.argsort(), pieces.n_pieces))


def _aligned(tracks: list[Track], inner_s: FloatArray) -> tuple[IntArray, FloatArray]:
    paths = [(t.best.phone, t.best.lattice.start_s, t.best.lattice.end_s) for t in tracks]
    blocks = [
        _overlaps(*one, *other, inner_s, 3 * pair)
        for pair, (one, other) in enumerate(combinations(paths, 2))
    ]
    return np.concatenate([b[0] for b in blocks]), np.concatenate([b[1] for b in blocks])


@kernel
def _sequential(
    trigram: IntArray,
    count: FloatArray,
    arc: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    inner_s: FloatArray,
    n: int,
    durations: bool,
) -> tuple[IntArray, FloatArray]:
    n_blocks = 2 if durations else 3
    keys, counts = np.empty(len(arc) * n_blocks, np.int64), np.empty(len(arc) * n_blocks)
    for k in range(len(arc)):
        start, end, code = start_s[arc[k]], end_s[arc[k]], trigram[k]
        if durations:
            length = np.searchsorted(_LENGTH_EDGES_S, end - start)
            items = (code % n * 6 + length, code % (n * n) * 2 + (length > 2), 0)
        else:
            items = (code % (n * n), code, code // (n * n) * n + code % n)
        piece = np.searchsorted(inner_s, (start + end) / 2)
        for block in range(n_blocks):
            keys[k * n_blocks + block] = piece << _CODE_SHIFT | block << BLOCK_SHIFT | items[block]
            counts[k * n_blocks + block] = count[k]
    return keys, counts


@kernel
def _overlaps(
    phone_a: IntArray,
    start_a: FloatArray,
    end_a: FloatArray,
    phone_b: IntArray,
    start_b: FloatArray,
    end_b: FloatArray,
    inner_s: FloatArray,
    first_block: int,
) -> tuple[IntArray, FloatArray]:
    most = 3 * (len(phone_a) + len(phone_b))
    keys, counts, n = np.empty(most, np.int64), np.empty(most), 0
    for step in range(3):
        lag_s = (step - 1) * _LAG_S
        a = b = 0
        while a < len(phone_a) and b < len(phone_b):
            start, end = max(start_a[a], start_b[b] + lag_s), min(end_a[a], end_b[b] + lag_s)
            if end - start > 1e-4 and (phone_a[a] or phone_b[b]):
                piece = np.searchsorted(inner_s, (start + end) / 2)
                item = phone_a[a] * (MOST_PHONES + 1) + phone_b[b]
                keys[n] = piece << _CODE_SHIFT | (first_block + step) << BLOCK_SHIFT | item
                counts[n] = min(end - start, LONGEST_PHONE_S) / _OVERLAP_S
                n += 1
            if end_a[a] <= end_b[b] + lag_s:
                a += 1
            else:
                b += 1
    return keys[:n], counts[:n]


@kernel
def _tally(
    keys: IntArray, counts: FloatArray, order: IntArray, n_pieces: int
) -> tuple[IntArray, IntArray, FloatArray]:
    offsets = np.zeros(n_pieces + 1, np.int64)
    codes, totals = np.empty(len(keys), np.int64), np.empty(len(keys), np.float32)
    n, last = 0, -1
    for k in order:
        if keys[k] != last:
            last = keys[k]
            codes[n], totals[n] = last & ((1 << _CODE_SHIFT) - 1), 0.0
            offsets[(last >> _CODE_SHIFT) + 1] += 1
            n += 1
        totals[n - 1] += counts[k]
    for piece in range(n_pieces):
        offsets[piece + 1] += offsets[piece]
    return offsets, codes[:n].copy(), totals[:n].copy()
