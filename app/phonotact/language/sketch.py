"""Short signatures of feature vectors, from which the cosine of any two can be estimated.

A count sketch takes the vector to `BITS` numbers, a cosine transform spreads each of those over
all, and the signs are kept. The share of signs that differ is the angle over pi (Charikar 2002).
"""

from collections.abc import Callable

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel, sum_by
from phonotact.language.counts import Rows

BITS = 1024
"""The estimate of a cosine near 0 then has a standard error of 0.05."""

_HALF_A_SAMPLE = np.exp(-0.5j * np.pi * np.arange(BITS) / BITS)
"""The delay that turns a zero-padded Fourier transform into the DCT-II."""


class Sketch:
    """The count sketch of one stream's features, less what the languages' means explain.

    `centre` and `path_drift` have shape (n_features,), and `means` (n_features, n_languages).
    `whiten`, if given, is first applied to vectors that are columns.
    """

    def __init__(
        self,
        centre: FloatArray,
        path_drift: FloatArray,
        means: FloatArray,
        whiten: Callable[[FloatArray], FloatArray] | None,
    ) -> None:
        self._whiten = whiten
        # Signatures are stored, so this is plain arithmetic rather than a seeded generator.
        mixed = np.arange(len(centre), dtype=np.uint64) + np.uint64(len(centre) << 32)
        for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(factor)
        self._bucket = ((mixed >> np.uint64(32)) % np.uint64(BITS)).astype(np.int64)
        self._sign = np.where(mixed >> np.uint64(63), -1, 1).astype(np.float32)
        self._centre, drift = self._of_dense(np.array([centre, path_drift]))
        self._path_centre = self._centre + drift
        _, lengths, directions = np.linalg.svd(self._of_dense(means.T), full_matrices=False)
        # Where the means span much of the space, as of short vectors, nothing would be left.
        self._explained = directions[lengths > 1e-3 * lengths[0]][: len(centre) // 16]

    def __call__(self, rows: Rows, first: IntArray, is_path: bool) -> FloatArray:
        """Of the mean of each group of rows, `first[k]:first[k + 1]`: shape (n_groups, BITS)."""
        if self._whiten:
            n_groups, width = len(first) - 1, len(self._sign)
            group = np.repeat(np.arange(n_groups), np.diff(rows.offsets[first]))
            totals = sum_by(group * width + rows.column, rows.value, n_groups * width)
            means: FloatArray = self._of_dense(totals.reshape(n_groups, width))
            means /= np.diff(first)[:, None]
        else:
            means = _mean_sketches(*rows, first, self._bucket, self._sign)
        centred = means - (self._path_centre if is_path else self._centre)
        return np.asarray(centred - (centred @ self._explained.T) @ self._explained)

    def _of_dense(self, vectors: FloatArray) -> FloatArray:
        """From (n, n_features) to (n, BITS)."""
        vectors = self._whiten(vectors.T).T if self._whiten else vectors
        return np.array([sum_by(self._bucket, row * self._sign, BITS) for row in vectors])


@kernel
def _mean_sketches(
    offsets: IntArray,
    column: IntArray,
    value: FloatArray,
    first: IntArray,
    bucket: IntArray,
    sign: FloatArray,
) -> FloatArray:
    """The count sketch of each group's mean row, from the arrays of `Rows`: (n_groups, BITS)."""
    sums = np.zeros((len(first) - 1, BITS))
    for group in range(len(sums)):
        for k in range(offsets[first[group]], offsets[first[group + 1]]):
            sums[group, bucket[column[k]]] += value[k] * sign[column[k]]
        for j in range(BITS):
            sums[group, j] /= first[group + 1] - first[group]
    return sums


def signatures(sketches: FloatArray) -> ByteArray:
    """From (n, BITS) to (n, BITS / 8)."""
    cosine_transform = (np.fft.rfft(sketches, 2 * BITS)[:, :BITS] * _HALF_A_SAMPLE).real
    return np.packbits(cosine_transform > 0, axis=-1)


def cosines(ours: ByteArray, theirs: ByteArray) -> FloatArray:
    """The cosine of the vectors behind two arrays of signatures, which broadcast."""
    n_different = np.bitwise_count(ours.view(np.uint64) ^ theirs.view(np.uint64)).sum(axis=-1)
    return np.asarray(np.cos(np.pi / BITS * n_different))
