"""Fitting fusion weights and calibrations by multiclass logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from phonotact.arrays import FloatArray, IntArray, log_sum_exp
from phonotact.language.calibration import Calibration, evidence

KNOWN_REJECTED = 0.03
"""The share of long development trials in known languages that may be called unknown."""

_CLEAR = 0.75
"""The threshold for `unknown` is at least this fraction below a known language's median score."""

# Strengths of L2 penalties, against a loss that is summed over trials. Without them a few hundred
# trials overfit, and separable ones diverge.
_OFFSET_PRIOR = 15.0
_EQUAL_WEIGHTS_PRIOR, _UNEQUAL_WEIGHTS_PRIOR = 60.0, 3.0
_SMALL_WEIGHTS_PRIOR = 0.3
_SATURATION_PRIOR = 1.0
_TYPICAL_SATURATION = 0.4


@dataclass(frozen=True)
class Trials:
    """Development trials. Each array has shape (n_trials,)."""

    language: IntArray
    size: FloatArray
    """The trial's speech, in windows."""
    weight: FloatArray
    """Sums to the number of independent trials."""


@dataclass(frozen=True)
class Fit:
    weights: FloatArray
    offsets: FloatArray
    saturation: float
    loss: float
    """Cross-entropy in nats."""


def fit_fusion(scores: FloatArray, trials: Trials, *, are_alike: bool = True) -> Fit:
    """Fit weights for `scores`, whose shape is (n_streams, n_trials, n_languages).

    Streams that `are_alike` are expected to be worth about the same.
    """
    n_streams, n_trials, n_languages = scores.shape
    scores = scores - scores.mean(axis=2, keepdims=True)
    spread = np.sqrt(np.einsum("snl,n->s", scores**2, trials.weight / trials.weight.sum()))
    spread = spread / np.sqrt(n_languages) + 1e-12
    flat = (scores / spread[:, None, None]).reshape(n_streams, -1)
    truth = np.arange(n_trials), trials.language
    size, weight = trials.size, trials.weight
    equality = _EQUAL_WEIGHTS_PRIOR if are_alike else _UNEQUAL_WEIGHTS_PRIOR

    def objective(parameters: FloatArray) -> tuple[float, FloatArray]:
        weights, offsets, log_ratio = np.split(parameters, [n_streams, -1])
        saturation = _TYPICAL_SATURATION * np.exp(log_ratio[0])
        fused = (weights @ flat).reshape(n_trials, n_languages) + offsets
        worth = evidence(size, saturation)
        log_p = worth[:, None] * fused
        log_p -= log_sum_exp(log_p)[:, None]
        error = np.exp(log_p)
        error[truth] -= 1
        error *= weight[:, None]
        slope = saturation * size * (1 - size) / (1 + saturation * size) ** 2
        penalty_gradient = np.concatenate(
            [
                equality * (weights - weights.mean()) + _SMALL_WEIGHTS_PRIOR * weights,
                _OFFSET_PRIOR * offsets,
                _SATURATION_PRIOR * log_ratio,
            ]
        )
        scaled = error * worth[:, None]
        gradient = [flat @ scaled.ravel(), scaled.sum(0), [slope @ (error * fused).sum(1)]]
        return penalty_gradient @ parameters / 2 - weight @ log_p[truth], np.concatenate(
            gradient
        ) + penalty_gradient

    start = np.r_[np.full(n_streams, 1 / n_streams), np.zeros(n_languages + 1)]
    bounds = [(0, None)] * n_streams + [(None, None)] * n_languages + [(-2, 3)]
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    weights, offsets, log_ratio = np.split(best.x, [n_streams, -1])
    saturation = _TYPICAL_SATURATION * float(np.exp(log_ratio[0]))
    return Fit(
        weights=weights / spread,
        offsets=offsets,
        saturation=saturation,
        loss=float(best.fun / weight.sum()),
    )


def fit_calibration(scores: FloatArray, trials: Trials) -> tuple[Calibration, float]:
    """Calibrate scores of shape (n_trials, n_languages). Also gives the cross-entropy in nats."""
    fit = fit_fusion(scores[None], trials)
    gain = float(fit.weights[0])
    best = (gain * scores + fit.offsets).max(axis=1)
    # Noise lifts the best score of a short trial, so the longest say how low a known one can be.
    longest = trials.size >= np.quantile(trials.size, 0.75)
    low, typical = np.quantile(best[longest], [KNOWN_REJECTED, 0.5])
    below = min(low, typical - _CLEAR * abs(typical))
    return Calibration(
        gain=gain, offsets=fit.offsets, saturation=fit.saturation, unknown_below=float(below)
    ), fit.loss
