"""The low-rank discriminant against dense linear discriminant analysis."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from phonotact.language.features import Vocabulary
from phonotact.language.training.discriminant import Stream
from phonotact.language.training.examples import Example, Table

N_LANGUAGES, N_WINDOWS, WIDTH = 3, 300, 12
LANGUAGE = np.arange(N_WINDOWS) % N_LANGUAGES
EVERY_WINDOW = np.ones(N_WINDOWS, np.bool_)


@pytest.fixture(scope="module")
def features():
    """Three Gaussians with a full covariance in common: shape (N_WINDOWS, WIDTH)."""
    rng = np.random.default_rng(0)
    rotation, _ = np.linalg.qr(rng.normal(size=(WIDTH, WIDTH)))
    noise = (rng.normal(size=(N_WINDOWS, WIDTH)) * np.geomspace(0.5, 3, WIDTH)) @ rotation
    return (rng.normal(1, 0.4, (N_LANGUAGES, WIDTH))[LANGUAGE] + noise).astype(np.float32)


def fit(features, isotropic, rank):
    """Each row is one window by a speaker of its own, so all weigh the same."""
    one_window = SimpleNamespace(cut=lambda _: SimpleNamespace(n_windows=1, size=np.ones(1)))
    examples = [Example(one_window, language, k) for k, language in enumerate(LANGUAGE)]
    table = Table(examples, lambda _: ())
    vocabulary = Vocabulary(np.arange(WIDTH), np.ones(WIDTH, np.float32), compress=False)
    stream = Stream(table, vocabulary, sparse.csr_array(features), N_LANGUAGES, np.zeros(WIDTH))
    spread = stream.spread(EVERY_WINDOW, 0, rank)
    return stream.discriminant(spread, stream.means(EVERY_WINDOW), isotropic)


def scores(discriminant, features):
    linear = discriminant.scorer.lattice
    return features @ linear.weights + linear.bias


def centred(scores):
    return scores - scores.mean(axis=1, keepdims=True)


def dense_model(features, isotropic, rank):
    """The means less their centre, the centre, and the inverse covariance in `isotropic` units."""
    means = np.array([features[k == LANGUAGE].mean(axis=0) for k in range(N_LANGUAGES)])
    variances, directions = np.linalg.eigh(np.cov((features - means[LANGUAGE]).T, bias=True))
    variances[:-rank] = 0
    covariance = directions * variances @ directions.T + isotropic * np.eye(WIDTH)
    return means - means.mean(axis=0), means.mean(axis=0), isotropic * np.linalg.inv(covariance)


def test_at_full_rank_with_exact_means_it_is_scikit_learns_lda(features):
    # Shrinkage by a half averages the covariance with its mean variance in every direction.
    lda = LinearDiscriminantAnalysis("lsqr", shrinkage=0.5).fit(features, LANGUAGE)
    isotropic = np.trace(lda.covariance_) / WIDTH
    exact = replace(fit(features, isotropic, WIDTH), window_variance=0.0, speaker_variance=0.0)
    expected = centred(lda.decision_function(features))
    assert_allclose(centred(scores(exact, features)) * 2 / isotropic, expected, atol=0.005)


@pytest.mark.parametrize("rank", [3, WIDTH])
def test_it_equals_dense_lda_with_means_shrunk_by_their_noise(features, rank):
    isotropic = 0.5
    discriminant = fit(features, isotropic, rank)
    means, centre, precision = dense_model(features, isotropic, rank)
    residuals = features - centre - means[LANGUAGE]
    noise = np.mean((residuals @ precision * residuals).sum(axis=1)) / (N_WINDOWS / N_LANGUAGES)
    distance = (means @ precision * means).sum(axis=1) - noise
    trust = distance.mean() / (distance.mean() + noise)
    expected = trust * ((features - centre) @ precision @ means.T - distance / 2)
    assert_allclose(scores(discriminant, features), expected, atol=0.005)
