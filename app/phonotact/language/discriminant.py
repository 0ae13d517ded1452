"""The default scorer of one stream: linear discriminant analysis with a low-rank covariance.

Every language is a Gaussian. They share a covariance that is isotropic but for the directions in
which speakers and channels vary most. All that the scorer knows of a language is then its mean,
so a reference is learned by adding it to a sum and forgotten by subtracting it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.language.features import Linear, Vocabulary
from phonotact.lazy import lazy

PRIOR_CHUNKS = 60.0
"""References weigh as much as the training data at this many independent chunks of a language.

Best of 30 to 240 on speaker folds of train and dev, with VoxLingua107 as the new channel.
"""

PATH_WORTH = 0.35
"""The weight of a best-path reference, where a lattice weighs 1, in a stream of lattices."""

_UNSHIFTED = 0.5
"""Shrinks the estimated channel shift toward 0, as would this many languages with no shift."""


@dataclass(frozen=True)
class Means:
    """Each language's mean feature vector, and what it was averaged over."""

    vectors: FloatArray
    """Shape (n_features, n_languages), less the stream's centre."""
    per_chunk: FloatArray
    """1 / number of chunks; in general, the sum of their squared weights."""
    per_speaker: FloatArray
    """The sum of each speaker's squared share."""


class Scorer(NamedTuple):
    """Each language's log likelihood against the centre, up to a factor, by the kind of input."""

    lattice: Linear
    path: Linear


@dataclass(frozen=True, eq=False)
class Discriminant:
    vocabulary: Vocabulary
    path_drift: FloatArray
    """How the features of a best path differ, on average, from those of its lattice."""
    centre: FloatArray
    means: Means
    nuisance: FloatArray
    """Orthonormal directions of greatest variance within languages: (n_features, rank)."""
    damping: FloatArray
    """The part of each direction that whitening removes."""
    chunk_variance: float
    speaker_variance: float
    """Whitened variance among one speaker's chunks, and among one language's speakers."""

    @lazy
    def _directions(self) -> FloatArray:
        return self.nuisance.astype(np.float32)

    def whiten(self, vectors: FloatArray) -> FloatArray:
        """The inverse covariance times `vectors` (n_features, n), up to a constant factor.

        By Woodbury's identity, in O(n_features * rank * n).
        """
        along = self._directions.T @ vectors.astype(np.float32, copy=False)
        return np.asarray(vectors - self._directions @ (self.damping[:, None] * along), np.float32)

    def noise(self, means: Means) -> FloatArray:
        """The expected squared error of each mean, whitened: shape (n_languages,)."""
        return self.chunk_variance * means.per_chunk + self.speaker_variance * means.per_speaker

    @lazy
    def _signal(self) -> float:
        """The typical squared distance from the centre to a language's true mean, whitened."""
        energy = np.einsum("fl,fl->l", self.means.vectors, self.whiten(self.means.vectors))
        return max(
            float(np.mean(energy - self.noise(self.means))), 0.1 * float(energy.mean()), 1e-9
        )

    @lazy
    def scorer(self) -> Scorer:
        return self._for_both(self._linear(self.means.vectors, self.noise(self.means)))

    def adapted(self, references: Means, path_share: FloatArray) -> Scorer:
        """The scorer once each language's mean has moved toward that of its references.

        Columns past the model's own are new languages. `per_chunk` is infinite for a language
        with no references. `path_share`, shape (n_languages,), is the share of each language's
        reference speech that came as best paths.
        """
        n_new = references.vectors.shape[1] - self.means.vectors.shape[1]
        trained = np.pad(self.means.vectors, [(0, 0), (0, n_new)])
        reference_noise = self.noise(references)
        has_references = np.isfinite(references.per_chunk)
        reference_noise[~has_references] = 0.0
        worth = 1 - (1 - PATH_WORTH) * path_share * self.path_drift.any()
        prior_noise = worth * self.chunk_variance / PRIOR_CHUNKS
        share = has_references * prior_noise / (prior_noise + reference_noise + 1e-12)
        is_new = np.arange(len(share)) >= len(share) - n_new
        witness, share = share * ~is_new, np.where(is_new, has_references, share)
        moved = np.asarray(references.vectors - trained, np.float32)
        noise = (1 - share) ** 2 * np.pad(self.noise(self.means), (0, n_new))
        noise += share**2 * reference_noise
        scorer = self._linear(trained + moved * share.astype(np.float32), noise)
        # Where the references of the other languages all score high for a language, the channel
        # is the cause. Without this, references in a few languages pull every query toward those.
        witnesses = witness[:, None] * (1 - np.eye(len(share)))
        shift = (witnesses * (moved.T @ scorer.weights)).sum(0) / (witnesses.sum(0) + _UNSHIFTED)
        return self._for_both(Linear(scorer.weights, scorer.bias - shift))

    def _for_both(self, linear: Linear) -> Scorer:
        return Scorer(
            linear, Linear(linear.weights, linear.bias - self.path_drift @ linear.weights)
        )

    def _linear(self, means: FloatArray, noise: FloatArray) -> Linear:
        """The LDA scorer of `means` (n_features, n_languages), each shrunk by its `noise`."""
        weights = self.whiten(means)
        distance = np.maximum(np.einsum("fl,fl->l", means, weights) - noise, 0)
        trust = self._signal / (self._signal + noise)
        bias = -trust * (self.centre @ weights + distance / 2)
        return Linear(weights * trust.astype(np.float32), bias)
