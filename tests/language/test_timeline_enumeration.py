"""The timeline's Viterbi search against every sequence of languages."""

from itertools import product

import numpy as np
import pytest

from phonotact.language import timeline


@pytest.mark.parametrize(("n_steps", "n_languages"), [(1, 3), (4, 1), (10, 2), (7, 3), (5, 4)])
def test_the_runs_are_the_best_of_all_sequences(n_steps, n_languages):
    rng = np.random.default_rng(0)
    sequences = np.array(list(product(range(n_languages), repeat=n_steps)))
    penalty = timeline.SWITCH_COST * np.count_nonzero(np.diff(sequences), axis=1)
    # From evidence too weak for any switch to enough for one at every step.
    for deviation in timeline.SWITCH_COST * np.geomspace(0.1, 10, 40):
        log_likelihood = rng.normal(0, deviation, (n_steps, n_languages))
        totals = log_likelihood[np.arange(n_steps), sequences].sum(axis=1) - penalty
        edges, languages = timeline.runs(log_likelihood)
        assert np.repeat(languages, np.diff(edges)).tolist() == sequences[totals.argmax()].tolist()
        assert np.diff(languages).all()
