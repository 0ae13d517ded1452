"""The gate's smoother against a sum over every path of its two-state chain."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phonotact.gate import model


def enumerated_log_odds(log_odds, switch):
    """`switch[t]` is the probability that frame t's state differs from the one before."""
    is_target = np.array(list(product([False, True], repeat=len(log_odds))))
    changes = is_target[:, 1:] != is_target[:, :-1]
    weight = np.where(changes, switch[1:], 1 - switch[1:]).prod(1) * np.exp(is_target @ log_odds)
    return np.log((weight @ is_target) / (weight @ ~is_target))


@pytest.mark.parametrize("n_frames", [1, 2, 5, 11])
def test_forward_backward_equals_the_sum_over_paths(n_frames):
    rng = np.random.default_rng(n_frames)
    log_odds, switch = rng.normal(0, 2, n_frames), 10 ** rng.uniform(-4, -0.3, n_frames)
    found = np.log(model._forward_backward(np.exp(log_odds), switch))
    assert_allclose(found, enumerated_log_odds(log_odds, switch), atol=1e-9)


def test_smoothing_ignores_the_odds_in_a_pause_and_switches_there():
    speech = np.array([1, 1, 1, 0.5, 0, 0, 0, 0, 0, 1, 1, 1])
    log_odds = np.array([9, 3, 2, 1, 5, 5, 5, 5, 5, -1, -2, -9.0])
    pause = np.array([1 - speech[max(t - 3, 0) : t + 4].mean() for t in range(len(speech))])
    switch = model._SWITCH_IN_SPEECH + model._SWITCH_IN_PAUSE * pause**4
    bounded = log_odds.clip(-model._MAX_LOG_ODDS, model._MAX_LOG_ODDS)
    expected = enumerated_log_odds(model._FRAME_WORTH * speech * bounded, switch)
    assert_allclose(model.smooth(log_odds, speech), expected, atol=1e-4)
