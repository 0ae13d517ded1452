"""Turn scores into log likelihoods that mean what they say."""

from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray


def evidence(size: FloatArray, saturation: float) -> FloatArray:
    """The factor on the log likelihood of `size` chunks of speech. It is 1 for one chunk.

    It grows less than linearly: noise from chunk to chunk averages out, but that of the speaker and
    the channel stays.
    """
    return np.asarray(size * (1 + saturation) / (1 + saturation * size))


@dataclass(frozen=True)
class Calibration:
    """log likelihood = evidence(size) * (gain * score + offset)."""

    gain: float
    offsets: FloatArray
    saturation: float
    unknown_below: float
    """Where no language's calibrated score reaches this, the speech is in none of them."""

    def per_chunk(self, scores: FloatArray) -> FloatArray:
        """Shape (n, n_languages). Enrolled languages, which come last, have no offset."""
        calibrated = self.gain * scores
        calibrated[:, : len(self.offsets)] += self.offsets
        return calibrated

    def __call__(self, scores: FloatArray, size: FloatArray) -> FloatArray:
        """Log likelihoods in nats, from `scores` (n, n_languages) and `size` (n,) in chunks."""
        return evidence(size, self.saturation)[:, None] * self.per_chunk(scores)


def detection_llr(log_likelihood: FloatArray) -> FloatArray:
    """Each language's log likelihood, less the log of the mean likelihood of the others.

    Both arrays are in nats, with shape (..., n_languages).
    """
    n_languages = log_likelihood.shape[-1]
    ranked = np.sort(log_likelihood, axis=-1)
    best, second = ranked[..., -1:], ranked[..., -2:-1]
    odds = np.exp(log_likelihood - best)
    # The best language's rivals are summed apart, since subtracting it would cancel them away.
    rivals_of_best = second + np.log(np.exp(ranked[..., :-1] - second).sum(-1, keepdims=True))
    rivals = best + np.log(np.maximum(odds.sum(-1, keepdims=True) - odds, 1.0))
    rivals = np.where(log_likelihood == best, rivals_of_best, rivals)
    return np.asarray(log_likelihood - rivals + np.log(n_languages - 1))
