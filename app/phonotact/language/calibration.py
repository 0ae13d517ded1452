"""Turn scores into calibrated log likelihoods."""

from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray, checked_kernel


def evidence(size: FloatArray, saturation: float) -> FloatArray:
    """The factor on the log likelihood of `size` windows of speech. It is 1 for one window.

    It grows less than linearly: noise from window to window averages out, but that of the speaker
    and the channel stays.
    """
    return np.asarray(size * (1 + saturation) / (1 + saturation * size))


@dataclass(frozen=True)
class Calibration:
    """log likelihood = evidence(size) * (gain * score + offset)."""

    gain: float
    offsets: FloatArray
    saturation: float
    unknown_below: float
    """Speech whose best calibrated score is under this is taken to be in an unknown language."""

    def per_window(self, scores: FloatArray) -> FloatArray:
        """Shape (n, n_languages). Enrolled languages, which come last, have no offset."""
        calibrated = self.gain * scores
        calibrated[:, : len(self.offsets)] += self.offsets
        return calibrated

    def __call__(self, scores: FloatArray, size: FloatArray) -> FloatArray:
        """Log likelihoods in nats, from `scores` (n, n_languages) and `size` (n,) in windows."""
        return evidence(size, self.saturation)[:, None] * self.per_window(scores)


def detection_llr(log_likelihood: FloatArray) -> FloatArray:
    """Each language's log likelihood, less the log of the mean likelihood of the others.

    Both arrays are in nats, with shape (..., n_languages).
    """
    rows = np.ascontiguousarray(log_likelihood, np.float64).reshape(-1, log_likelihood.shape[-1])
    return _against_rivals(rows).reshape(log_likelihood.shape)


@checked_kernel
def _against_rivals(log_likelihood: FloatArray) -> FloatArray:
    """`detection_llr` of shape (n, n_languages), with two languages or more."""
    n_rows, n_languages = log_likelihood.shape
    llr = np.empty((n_rows, n_languages))
    for k, row in enumerate(log_likelihood):
        best, second = (0, 1) if row[0] >= row[1] else (1, 0)
        for j in range(2, n_languages):
            if row[j] > row[second]:
                best, second = (j, best) if row[j] > row[best] else (best, j)
        # The best language's rivals are summed apart, since subtracting it would cancel them away.
        rivals_of_best = 0.0
        for j in range(n_languages):
            rivals_of_best += np.exp(row[j] - row[second]) if j != best else 0.0
        total = 1 + rivals_of_best * np.exp(row[second] - row[best])
        for j in range(n_languages):
            rivals = max(total - np.exp(row[j] - row[best]), 1.0)
            llr[k, j] = row[j] - row[best] - np.log(rivals / (n_languages - 1))
        llr[k, best] = row[best] - row[second] - np.log(rivals_of_best / (n_languages - 1))
    return llr
