"""Metrics of any detector: trials with a score, each a target or not."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray


class Curve(NamedTuple):
    """Error rates when scores of at least `threshold` are accepted, strictest first."""

    threshold: FloatArray
    miss: FloatArray
    false_alarm: FloatArray

    @property
    def equal_error_rate(self) -> float:
        """Where the two rates meet, by linear interpolation."""
        return float(np.interp(0.0, self.false_alarm - self.miss, self.false_alarm))


def det_curve(score: FloatArray, is_target: BoolArray, weight: FloatArray | None = None) -> Curve:
    """The DET curve of these trials. Each argument has shape (n_trials,)."""
    order = np.argsort(-score, kind="stable")
    score, is_target = score[order], is_target[order]
    weight = np.ones(len(score)) if weight is None else weight[order]
    last_of_tie = np.append(score[1:] != score[:-1], True)[: len(score)]
    hits, alarms = (
        np.r_[0, np.cumsum(weight * side)[last_of_tie]] for side in (is_target, ~is_target)
    )
    return Curve(
        np.r_[np.inf, score[last_of_tie]],
        1 - hits / max(hits[-1], 1e-300),
        alarms / max(alarms[-1], 1e-300),
    )


def equal_error_rate(
    score: FloatArray, is_target: BoolArray, weight: FloatArray | None = None
) -> float:
    return det_curve(score, is_target, weight).equal_error_rate


def cllr(llr: FloatArray, is_target: BoolArray, weight: FloatArray | None = None) -> float:
    """(mean log2(1 + e^-llr) on targets + mean log2(1 + e^llr) on the others) / 2, in bits."""
    weight = np.ones(len(llr)) if weight is None else weight
    cost = np.logaddexp(0, np.where(is_target, -llr, llr)) / np.log(2)
    sides = [np.average(cost[side], weights=weight[side]) for side in (is_target, ~is_target)]
    return float(np.mean(sides))
