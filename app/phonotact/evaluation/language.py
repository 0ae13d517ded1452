"""Metrics of language recognition. Every utterance is a trial for every language."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.evaluation.detection import cllr, equal_error_rate


class Metrics(NamedTuple):
    eer: float
    """Pooled over all pairs of an utterance and a language."""
    cavg: float
    cllr: float
    """Of the pooled detection trials, in bits."""
    accuracy: float


def metrics(llr: FloatArray, truth: IntArray, weight: FloatArray | None = None) -> Metrics:
    """`llr`, in nats, has shape (n_utterances, n_languages). `truth` is each row's true column."""
    weight = np.ones(len(truth)) if weight is None else weight
    is_target = (truth[:, None] == np.arange(llr.shape[1])).ravel()
    each = np.repeat(weight, llr.shape[1])
    return Metrics(
        equal_error_rate(llr.ravel(), is_target, each),
        cavg(llr, truth, weight),
        cllr(llr.ravel(), is_target, each),
        float(np.average(llr.argmax(axis=1) == truth, weights=weight)),
    )


def cavg(llr: FloatArray, truth: IntArray, weight: FloatArray) -> float:
    """NIST's closed-set cost: the mean of (Pmiss + mean pairwise Pfa) / 2, deciding at 0."""
    total = np.bincount(truth, weight, llr.shape[1])
    present = np.flatnonzero(total)
    # accepted[i, j] is the share of language i's utterances that are taken for language j.
    accepted = ((truth == present[:, None]) * weight) @ (llr[:, present] > 0) / total[present, None]
    false_alarm = (accepted.sum(axis=0) - accepted.diagonal()) / max(len(present) - 1, 1)
    return float(np.mean(1 - accepted.diagonal() + false_alarm) / 2)


def intervals(
    llr: FloatArray, truth: IntArray, speaker: IntArray, n_draws: int = 200, seed: int = 0
) -> tuple[Metrics, Metrics]:
    """The 95% interval of each metric, from drawing speakers with replacement."""
    rng, n_speakers = np.random.default_rng(seed), int(speaker.max()) + 1
    uniform = np.full(n_speakers, 1 / n_speakers)
    draws = rng.multinomial(n_speakers, uniform, n_draws).astype(np.float64)
    resampled = [metrics(llr, truth, times_drawn[speaker]) for times_drawn in draws]
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0)
    return Metrics(*low.tolist()), Metrics(*high.tolist())
