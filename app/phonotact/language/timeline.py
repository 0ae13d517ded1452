"""Split a recording into spans of one language each."""

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel

STEP_S = 1.0
"""The speech in one step of the timeline."""

SWITCH_COST = 5.0
"""Nats that a change of language must gain."""


def runs(log_likelihood: FloatArray) -> tuple[IntArray, IntArray]:
    """The best segmentation of `log_likelihood` (n_steps, n_languages), in nats.

    Gives the steps at which runs begin and end, shape (n_runs + 1,), and each run's language.
    """
    language = _viterbi(log_likelihood, SWITCH_COST)
    first = np.flatnonzero(np.diff(language, prepend=-1))
    return np.append(first, len(language)), language[first]


@kernel
def _viterbi(log_likelihood: FloatArray, switch_cost: float) -> IntArray:
    """The language at each step that maximises the log likelihood less `switch_cost` a change."""
    n_steps, n_languages = log_likelihood.shape
    total = np.zeros(n_languages)
    came_from = np.empty((n_steps, n_languages), np.int64)
    for step in range(n_steps):
        leader = total.argmax()
        switched = total[leader] - switch_cost
        for language in range(n_languages):
            came_from[step, language] = language if total[language] >= switched else leader
            total[language] = max(total[language], switched) + log_likelihood[step, language]
    path = np.full(n_steps, total.argmax())
    for step in range(n_steps - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path
