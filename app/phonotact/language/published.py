"""The published scorer: pairwise SVMs on phone bigrams, then two GMMs for each language."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray, log_sum_exp
from phonotact.language.counts import Rows
from phonotact.language.features import Linear, Vocabulary


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Diagonal GMMs, stacked so that one product scores them all.

    Component c of mixture m gives [y, y * y] @ weights[:, m, c] + bias[m, c]. Mixtures with fewer
    components are padded with a very low bias.
    """

    weights: FloatArray
    bias: FloatArray

    def log_likelihood(self, outputs: FloatArray) -> FloatArray:
        """Shape (n_outputs, n_mixtures)."""
        joint = np.tensordot(np.hstack([outputs, outputs**2]), self.weights, 1) + self.bias
        return log_sum_exp(joint)


@dataclass(frozen=True, eq=False)
class Published:
    bigrams: dict[str, Vocabulary]
    svms: dict[str, Linear]
    """Each stream's part of the decision values of the M(M-1)/2 SVMs."""
    targets: Mixtures
    competitors: Mixtures

    def outputs(self, counts: Mapping[str, Rows]) -> FloatArray:
        """The SVMs' decision values, shape (n_windows, n_pairs)."""
        parts = [svm(self.bigrams[s].rows(counts[s])) for s, svm in self.svms.items()]
        return np.asarray(np.sum(parts, axis=0))

    def scores(self, outputs: FloatArray) -> FloatArray:
        """log p(y | language) - log p(y | its competitors), shape (n_outputs, n_languages)."""
        return self.targets.log_likelihood(outputs) - self.competitors.log_likelihood(outputs)
