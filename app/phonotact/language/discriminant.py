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
from phonotact.language.sketch import Sketch
from phonotact.lazy import lazy

PRIOR_WINDOWS = 60.0
"""References weigh as much as the training data at this many independent windows of a language.

Best of 30 to 240 on speaker folds of train and dev, with VoxLingua107 as the new channel.
"""

PATH_WORTH = 0.35
"""The weight of a best-path reference, where a lattice weighs 1, in a stream of lattices."""

_CHANNEL_SHIFT = 3.0
"""How far a new channel may move a language's mean, in the variances among its speakers."""

_UNSHIFTED = 0.5
"""Shrinks the estimated channel shift toward 0, as would this many languages with no shift."""


@dataclass(frozen=True)
class Means:
    """Each language's mean feature vector, and what it was averaged over."""

    vectors: FloatArray
    """Shape (n_features, n_languages), less the stream's centre."""
    per_window: FloatArray
    """1 / number of windows; in general, the sum of their squared weights."""
    per_speaker: FloatArray
    """The sum of each speaker's squared share."""


class Scorer(NamedTuple):
    """Each language's log likelihood against the centre, up to a factor, by the kind of input."""

    lattice: Linear
    path: Linear
    unit: FloatArray
    """The scale of each language's score, (n_languages,): about twice what its own speech gets."""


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
    """The fraction of a vector's component along each of those that whitening removes: (rank,)."""
    window_variance: float
    speaker_variance: float
    """Whitened variance among one speaker's windows, and among one language's speakers."""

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
        return self.window_variance * means.per_window + self.speaker_variance * means.per_speaker

    def relative_distance(self, features: FloatArray, size: float) -> float:
        """The squared distance of `features` from the centre, over that of ordinary speech.

        `features` is the mean of `size` windows, shape (n_features,).
        """
        offset = features - self.centre
        usual = self.window_variance / min(size, 4) + self.speaker_variance + self._signal
        return float(offset @ self.whiten(offset[:, None])[:, 0]) / usual

    @lazy
    def _white_means(self) -> FloatArray:
        return self.whiten(self.means.vectors)

    @lazy
    def _signal(self) -> float:
        """The typical squared distance from the centre to a language's true mean, whitened."""
        energy = np.einsum("fl,fl->l", self.means.vectors, self._white_means)
        return max(
            float(np.mean(energy - self.noise(self.means))), 0.1 * float(energy.mean()), 1e-9
        )

    @lazy
    def scorer(self) -> Scorer:
        linear, unit = self._linear(self.means.vectors, self._white_means, self.noise(self.means))
        return self._for_both(linear, unit)

    @lazy
    def sketch(self) -> Sketch:
        # Embeddings vary mostly in a few directions, in which unrelated clips would look alike.
        whiten = None if self.vocabulary.mean is None else self.whiten
        return Sketch(self.centre, self.path_drift, self.means.vectors, whiten)

    def adapted(self, references: Means, weight: FloatArray, path_share: FloatArray) -> Scorer:
        """The scorer once each language's mean has moved toward that of its references.

        Columns past the model's own are new languages. `weight` has the references' total in
        windows, and `path_share` the share of it that came as best paths: both (n_languages,).
        """
        n_new = len(weight) - len(self.means.per_window)
        is_new, has_references = np.arange(len(weight)) >= len(weight) - n_new, weight > 0
        trained, white = (
            np.pad(means, [(0, 0), (0, n_new)]) for means in (self.means.vectors, self._white_means)
        )
        trained_noise = np.pad(self.noise(self.means), (0, n_new))
        moved = np.asarray((references.vectors - trained) * has_references, np.float32)
        white_moved = self.whiten(moved)

        # References that lie further off than chance and a channel explain are not independent
        # examples of the language. The excess counts as noise, so fifty copies weigh as one.
        excess = np.einsum("fl,fl->l", moved, white_moved) - trained_noise
        excess -= _CHANNEL_SHIFT * self.speaker_variance
        reference_noise = np.maximum(self.noise(references), excess * ~is_new)
        worth = 1 - (1 - PATH_WORTH) * path_share * self.path_drift.any()
        prior_noise = worth * self.window_variance / PRIOR_WINDOWS
        share = prior_noise / (prior_noise + reference_noise + 1e-12)
        share = np.minimum(share, weight / (weight + PRIOR_WINDOWS))
        witness, share = share * ~is_new, np.where(is_new, has_references, share)

        noise = (1 - share) ** 2 * trained_noise + share**2 * reference_noise
        step = share.astype(np.float32)
        linear, unit = self._linear(trained + moved * step, white + white_moved * step, noise)
        # Where the references of the other languages all score high for a language, the channel
        # is the cause. Without this, references in a few languages pull every query toward those.
        witnesses = witness[:, None] * (1 - np.eye(len(share)))
        shift = (witnesses * (moved.T @ linear.weights)).sum(0) / (witnesses.sum(0) + _UNSHIFTED)
        return self._for_both(Linear(linear.weights, linear.bias - shift), unit)

    def _for_both(self, linear: Linear, unit: FloatArray) -> Scorer:
        for_paths = Linear(linear.weights, linear.bias - self.path_drift @ linear.weights)
        return Scorer(linear, for_paths, unit)

    def _linear(
        self, means: FloatArray, white_means: FloatArray, noise: FloatArray
    ) -> tuple[Linear, FloatArray]:
        """The LDA scorer of `means` (n_features, n_languages), each shrunk by its `noise`.

        Also gives `Scorer.unit`: the geometric mean of each language's squared distance from the
        centre and the typical language's.
        """
        distance = np.maximum(np.einsum("fl,fl->l", means, white_means) - noise, 0)
        trust = self._signal / (self._signal + noise)
        bias = -trust * (self.centre @ white_means + distance / 2)
        unit = np.sqrt(self._signal * np.maximum(trust * distance, 0.3 * self._signal))
        return Linear(white_means * trust.astype(np.float32), bias), unit
