"""From the log likelihoods of consecutive windows to runs of one language each."""

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel, softmax
from phonotact.language.audio_weights import TimelineWeights

_FLOOR_NATS = 9.0
"""The most that one window counts against a language, so that a cough cannot outweigh a phrase."""
_LEAST_SHARE = 0.005
"""Added to each language's share of the recording, which would otherwise have no logarithm."""


def best_path(
    log_likelihood: FloatArray,
    follows_pause: BoolArray,
    weights: TimelineWeights,
    expected: int | None = None,
    emphasis: FloatArray | float = 1.0,
) -> IntArray:
    """The language of each window, from `log_likelihood` (n_windows, n_languages) in nats.

    It is the Viterbi path among the languages that are worth their `language_cost`. Those are found
    by trying to do without each, the rarest first. The `expected` language costs nothing.
    Each window's evidence is multiplied by its `emphasis`, shape (n_windows, 1).
    """
    score = np.maximum(log_likelihood - log_likelihood.max(axis=1, keepdims=True), -_FLOOR_NATS)
    score *= emphasis
    score += weights.share_weight * np.log(softmax(log_likelihood).mean(axis=0) + _LEAST_SHARE)
    cost = np.where(follows_pause, weights.pause_switch_cost, weights.switch_cost).astype(float)
    path, total = viterbi(score, cost)
    n_windows = np.bincount(path, minlength=score.shape[1])
    kept = [k for k in np.argsort(n_windows, kind="stable") if n_windows[k] or k == expected]
    for language in [k for k in kept if k != expected and weights.language_cost]:
        if others := [k for k in kept if k != language]:
            without, its_total = viterbi(score.take(others, axis=1), cost)
            if its_total > total - weights.language_cost:
                kept, path, total = others, np.array(others)[without], its_total
    return path


def run_edges(path: IntArray) -> IntArray:
    """The windows at which runs begin, and then the number of windows: shape (n_runs + 1,)."""
    return np.append(np.flatnonzero(np.diff(path, prepend=-1)), len(path))


@kernel
def viterbi(score: FloatArray, switch_cost: FloatArray) -> tuple[IntArray, float]:
    """The column for each row of `score` (n, n_languages) with the highest total, and that total.

    A change of column at row i costs `switch_cost[i]`.
    """
    n_steps, n_languages = score.shape
    total = np.zeros(n_languages)
    came_from = np.empty((n_steps, n_languages), np.int64)
    for step in range(n_steps):
        leader = total.argmax()
        switched = total[leader] - switch_cost[step]
        for language in range(n_languages):
            came_from[step, language] = language if total[language] >= switched else leader
            total[language] = max(total[language], switched) + score[step, language]
    path = np.full(n_steps, total.argmax())
    for step in range(n_steps - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path, total.max()
