"""Fitting the published pipeline."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

from phonotact.arrays import BoolArray, FloatArray
from phonotact.language.counts import BLOCK_SHIFT, Rows
from phonotact.language.features import Linear, Vocabulary, totals
from phonotact.language.published import Mixtures, Published
from phonotact.language.training.examples import Table, speaker_folds

TARGET_COMPONENTS = 64
COMPETITOR_COMPONENTS = 512
"""The paper's sizes, for 12,000 segments a language. Less data gets fewer, in proportion."""

_WINDOWS_A_COMPONENT = 188
_MAX_WINDOWS = 6000
"""A GMM is fitted to a sample of this size, so that its cost does not grow as data squared."""

_FOLDS = 4
_SVM_COST = 0.3


def fit_published(table: Table, streams: Sequence[str], n_languages: int, seed: int) -> Published:
    """Fit the SVMs, and the GMMs on the outputs of SVMs that did not see the speaker."""
    bigrams = {stream: _bigrams(table.counts(stream)) for stream in streams}
    blocks = [table.matrix(s, vocabulary, sized=False) for s, vocabulary in bigrams.items()]
    features = sparse.hstack(blocks, format="csr")
    everything = np.ones(features.shape[0], np.bool_)
    fold = speaker_folds(table.language, table.speaker, table.example, _FOLDS)
    held_out = np.empty((features.shape[0], n_languages * (n_languages - 1) // 2))
    for k in np.unique(fold):
        svms = _pairwise(features, table, fold != k, n_languages, seed)
        held_out[fold == k] = features[fold == k] @ svms.weights + svms.bias
    svms = _pairwise(features, table, everything, n_languages, seed)
    parts = np.split(svms.weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    weight, rng = table.weights(everything), np.random.default_rng(seed)
    in_language = [table.language == language for language in range(n_languages)]
    return Published(
        bigrams,
        {s: Linear(part, svms.bias / len(parts)) for s, part in zip(bigrams, parts, strict=True)},
        _stack([_mixture(held_out, weight * rows, TARGET_COMPONENTS, rng) for rows in in_language]),
        _stack(
            [_mixture(held_out, weight * ~rows, COMPETITOR_COMPONENTS, rng) for rows in in_language]
        ),
    )


def _bigrams(counts: Iterable[Rows]) -> Vocabulary:
    codes, total = totals(counts)
    kept = codes >> BLOCK_SHIFT == 0
    return Vocabulary(codes[kept], ((total[kept] + 1) ** -0.5).astype(np.float32), compress=False)


def _pairwise(
    features: sparse.csr_array, table: Table, used: BoolArray, n_languages: int, seed: int
) -> Linear:
    """A linear SVM for each pair of languages: weights of shape (n_features, n_pairs)."""
    weight = table.weights(used)
    pairs = list(combinations(range(n_languages), 2))
    weights, bias = np.zeros((features.shape[1], len(pairs)), np.float32), np.zeros(len(pairs))
    for k, pair in enumerate(pairs):
        rows = np.flatnonzero(np.isin(table.language, pair) & (weight > 0))
        is_first = table.language[rows] == pair[0]
        if 0 < is_first.sum() < len(rows):
            svm = LinearSVC(C=_SVM_COST, dual=True, tol=0.01, random_state=seed)
            svm.fit(features[rows], is_first, sample_weight=weight[rows] / weight[rows].mean())
            weights[:, k], bias[k] = svm.coef_[0], svm.intercept_[0]
    return Linear(weights, bias)


def _mixture(
    outputs: FloatArray, weight: FloatArray, max_components: int, rng: np.random.Generator
) -> GaussianMixture:
    """A diagonal GMM of `outputs` (n_windows, n_pairs), sampled by `weight` (n_windows,)."""
    n_windows = int(np.count_nonzero(weight))
    n_components = min(max(min(n_windows, _MAX_WINDOWS) // _WINDOWS_A_COMPONENT, 1), max_components)
    sample = rng.choice(len(outputs), min(4 * n_windows, _MAX_WINDOWS), p=weight / weight.sum())
    mixture = GaussianMixture(
        n_components,
        covariance_type="diag",
        reg_covar=0.5 * float(outputs.var(axis=0).mean()) + 1e-9,
        max_iter=10,
        init_params="k-means++",
        random_state=int(rng.integers(2**31)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(outputs[sample])


def _stack(mixtures: Sequence[GaussianMixture]) -> Mixtures:
    width, n_dimensions = max(m.n_components for m in mixtures), mixtures[0].means_.shape[1]
    weights = np.zeros((2 * n_dimensions, len(mixtures), width), np.float32)
    bias = np.full((len(mixtures), width), -1e30)
    for k, m in enumerate(mixtures):
        linear, quadratic = m.means_ * m.precisions_, -m.precisions_ / 2
        weights[:, k, : m.n_components] = np.hstack([linear, quadratic]).T
        constant = np.log(m.precisions_ / (2 * np.pi)) - m.means_**2 * m.precisions_
        bias[k, : m.n_components] = np.log(m.weights_) + constant.sum(axis=1) / 2
    return Mixtures(weights, bias)
