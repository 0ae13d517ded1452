"""Fitting one stream's discriminant."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phonotact.arrays import BoolArray, FloatArray, IntArray, sum_by
from phonotact.language.counts import Rows
from phonotact.language.discriminant import Discriminant, Means
from phonotact.language.features import Vocabulary, totals
from phonotact.language.training.examples import Table

# Each of these was chosen on speaker folds of the benchmark's train and dev sets.
MAX_RANK = 100
MAX_RANK_OF_VECTORS = 250
MIN_TOTAL = 2.0
RARITY = 0.25
"""A count is weighted by its training total to the power of minus this."""

MAX_FEATURES = 60_000
_POWER_STEPS = 2
_ROWS_AT_ONCE = 250


def fit_vocabulary(counts: Iterable[Rows]) -> Vocabulary:
    codes, total = totals(counts)
    common = np.sort(np.argsort(-total, kind="stable")[:MAX_FEATURES])
    kept = common[total[common] >= min(MIN_TOTAL, total.max(initial=0))]
    return Vocabulary(codes[kept], ((total[kept] + 5) ** -RARITY).astype(np.float32), compress=True)


def fit_standardiser(vectors: Iterable[Rows], width: int) -> Vocabulary:
    """Makes the mean 0, and the variances equal with a sum of 1."""
    values = np.concatenate([rows.value for rows in vectors]).reshape(-1, width)
    deviation = values.std(axis=0)
    weight = (deviation > 0) / np.maximum(deviation * np.float32(width**0.5), 1e-20)
    return Vocabulary(np.arange(width), weight.astype(np.float32), False, values.mean(axis=0))


@dataclass(frozen=True)
class Spread:
    """The within-language covariance: its principal directions, and its trace."""

    directions: FloatArray
    """Orthonormal, shape (n_features, rank)."""
    variances: FloatArray
    """Along each direction, shape (rank,)."""
    total: float
    between_speakers: FloatArray
    """The variance due to speakers along each direction, and then in all: shape (rank + 1,)."""


@dataclass(frozen=True)
class Stream:
    """One stream's features for the windows of a table."""

    table: Table
    vocabulary: Vocabulary
    features: sparse.csr_array
    n_languages: int
    path_drift: FloatArray

    def _weights(self, used: BoolArray) -> FloatArray:
        return self.table.weights(used & (np.diff(self.features.indptr) > 0))

    def _by_language(self, weight: FloatArray) -> sparse.csr_array:
        rows = np.arange(len(weight))
        shape = self.n_languages, len(weight)
        return sparse.csr_array((weight.astype(np.float32), (self.table.language, rows)), shape)

    def spread(self, used: BoolArray, seed: int, max_rank: int = 0) -> Spread:
        """Subspace iteration on the within-language covariance, in O(nonzeros * rank)."""
        x, language = self.features, self.table.language
        x = x if self.vocabulary.mean is None else x.toarray()
        weight = self._weights(used)
        average = self._by_language(weight)
        weight = (weight / max(weight.sum(), 1e-12)).astype(np.float32)[:, None]
        max_rank = max_rank or (MAX_RANK if self.vocabulary.mean is None else MAX_RANK_OF_VECTORS)
        rank = max(1, min(max_rank, int(np.count_nonzero(weight)) // 20, x.shape[1]))

        def centred(values: FloatArray) -> FloatArray:
            return np.asarray(values - (average @ values)[language])

        probes: FloatArray = np.random.default_rng(seed).standard_normal(
            (x.shape[0], rank + 10), np.float32
        )
        for _ in range(_POWER_STEPS + 1):
            probes = centred(x @ (x.T @ (centred(probes) * weight)))
            probes = probes @ _principal(probes * np.sqrt(weight), rank + 10)[1]
        image = x.T @ (probes * weight)
        deviations, basis = _principal(image, rank)
        # Half precision is what the model folder keeps, so what is measured is what is served.
        directions = (image @ basis).astype(np.float16)
        along = centred(x @ directions.astype(np.float32))
        return Spread(directions, deviations**2, *self._shares(along, average, weight[:, 0]))

    def _shares(
        self, along: FloatArray, average: sparse.csr_array, weight: FloatArray
    ) -> tuple[float, FloatArray]:
        """The total variance, and the covariance of nearby windows of one speaker.

        `along`, shape (n_windows, rank), is each centred window's projection on the directions.
        """
        x, table = self.features, self.table
        means = (x.T @ average.T.toarray()).T
        to_mean = (x @ means.T)[np.arange(x.shape[0]), table.language]
        length = (means**2).sum(axis=1)[table.language]
        every = np.arange(x.shape[0])
        total = float(weight @ (_row_products(x, every, every) - 2 * to_mean + length))
        order = np.flatnonzero(weight * ~table.is_copy)  # a copy shares its words too
        order = order[np.lexsort((table.language[order], table.speaker[order]))]
        # Windows that touch may share a window's embedding.
        lag = 1 if self.vocabulary.mean is None else 2
        a, b = order[:-lag], order[lag:]
        same = (table.speaker[a] == table.speaker[b]) & (table.language[a] == table.language[b])
        a, b = a[same], b[same]
        whole = _row_products(x, a, b) - to_mean[a] - to_mean[b] + length[a]
        products = np.column_stack([along[a] * along[b], whole])
        return total, weight[a] @ products / max(weight[a].sum(), 1e-12)

    def means(self, used: BoolArray) -> tuple[FloatArray, Means]:
        """The centre (n_features,), which is the mean of the languages' means; and those means."""
        table, n = self.table, self.n_languages
        weight = self._weights(used)
        vectors = self.features.T @ self._by_language(weight).T.toarray()
        has_data = np.bincount(table.language, weight, n) > 0
        centre = vectors.sum(axis=1) / np.float32(max(has_data.sum(), 1))
        voices, voice = np.unique(table.speaker * n + table.language, return_inverse=True)
        per_speaker = sum_by(voices % n, sum_by(voice, weight, len(voices)) ** 2, n)
        per_window = sum_by(table.language, weight**2 / table.size, n)
        return centre, Means((vectors - centre[:, None]) * has_data, per_window, per_speaker)

    def discriminant(
        self, spread: Spread, means: tuple[FloatArray, Means], isotropic: float
    ) -> Discriminant:
        """`isotropic` is the variance assumed in every direction: the regularisation."""
        damping = (spread.variances / (spread.variances + isotropic)).astype(np.float32)
        whitened = spread.total - float(damping @ spread.variances)
        shared = float(spread.between_speakers[-1] - damping @ spread.between_speakers[:-1])
        shared = min(max(shared, 0.01 * whitened), whitened / 2)
        centre, by_language = means
        return Discriminant(
            vocabulary=self.vocabulary,
            path_drift=self.path_drift,
            centre=centre,
            means=by_language,
            nuisance=spread.directions,
            damping=damping,
            window_variance=whitened - shared,
            speaker_variance=shared,
        )


def _row_products(x: sparse.csr_array, a: IntArray, b: IntArray) -> FloatArray:
    """The dot product of rows `a[k]` and `b[k]` for each k, without a copy of the matrix."""
    products = np.empty(len(a), x.dtype)
    for first in range(0, len(a), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        products[some] = x[a[some]].multiply(x[b[some]]).sum(axis=1)
    return products


def _principal(columns: FloatArray, rank: int) -> tuple[FloatArray, FloatArray]:
    """The top singular values of `columns`, and B such that `columns @ B` is orthonormal."""
    squares, basis = np.linalg.eigh(columns.T.astype(np.float64) @ columns)
    kept = np.flatnonzero(squares > max(squares[-1] * 1e-9, 1e-30))[::-1][:rank]
    singular = np.sqrt(squares[kept])
    return singular, (basis[:, kept] / singular).astype(np.float32)
