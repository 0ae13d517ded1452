"""The runs of a timeline: Viterbi against every sequence of languages, and the use of context."""

from itertools import product

import numpy as np
import pytest

from phonotact.language.audio_weights import TimelineWeights
from phonotact.language.runs import best_path, viterbi


@pytest.mark.parametrize(("n_steps", "n_languages"), [(1, 3), (4, 1), (10, 2), (7, 3), (5, 4)])
def test_the_path_is_the_best_of_all_sequences(n_steps, n_languages):
    rng = np.random.default_rng(0)
    sequences = np.array(list(product(range(n_languages), repeat=n_steps)))
    cost = rng.uniform(1, 9, n_steps)
    penalty = (np.diff(sequences) != 0) @ cost[1:]
    # From evidence too weak for any switch to enough for one at every step.
    for deviation in np.geomspace(0.5, 50, 40):
        score = rng.normal(0, deviation, (n_steps, n_languages))
        totals = score[np.arange(n_steps), sequences].sum(axis=1) - penalty
        path, total = viterbi(score, cost)
        assert path.tolist() == sequences[totals.argmax()].tolist()
        assert total == pytest.approx(totals.max())


@pytest.mark.parametrize(
    ("lead", "pauses", "expected", "path"),
    [
        ([-5, 4, -5], True, None, [0, 0, 0]),  # 4 nats pay for two changes, but not for a language
        ([-5, 6, -5], True, None, [0, 1, 0]),
        ([-5, 6, -5], False, None, [0, 0, 0]),  # changes within speech cost more
        ([-5, 4, -5], True, 1, [0, 1, 0]),
        ([-5, 4, -5, 6, 6], True, None, [0, 1, 0, 1, 1]),  # the recording has it anyway
    ],
)
def test_a_change_is_weighed_against_the_rest_of_the_recording(lead, pauses, expected, path):
    weights = TimelineWeights(switch_cost=2, pause_switch_cost=1, language_cost=3, share_weight=0)
    log_likelihood = np.column_stack([np.zeros(len(lead)), lead])
    assert best_path(log_likelihood, np.full(len(lead), pauses), weights, expected).tolist() == path
