"""The two detectors, and the stretches that they find."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.arrays import FloatArray, kernel, sigmoid
from app.gate.cues import Cues, Phonotactics, cues_of
from app.gate.evidence import Evidence
from app.gate.measures import measure, median_filtered
from app.lattice import FRAMES_PER_S
from app.lattice.lexicon import Lexicon, WordTable
from app.lattice.tracks import STEP_S, mean_over, moving_mean, runs
from app.network import Network

Detector = Literal["fused", "published"]

# Chosen on speaker folds of the benchmark's training recordings.
WINDOW_STEPS = 25
SHORT_WINDOW_STEPS = 11
_STEP_WORTH = 0.05
"""Neighbouring windows say much the same, so each step's log odds count for this little."""
_MOST_LOG_ODDS = 4.0
_SWITCH_IN_SPEECH = 1e-4
_SWITCH_IN_PAUSE = 0.02


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    confidence: float


@dataclass(frozen=True, eq=False)
class Gate:
    """The detectors for one kind of evidence."""

    word_odds: WordTable
    phonotactics: Phonotactics | None
    local: Network
    """From a window of cues to the log odds of the target language."""
    calibration: Network
    """From the smoothed log odds to the probability."""
    published: Network
    window_s: float
    """The published detector's median filter."""

    def cues(self, evidence: Evidence, lexicon: Lexicon) -> Cues:
        phones, scorer = evidence.phones, self.phonotactics
        tracks = scorer.tracks(phones, evidence.n_steps) if phones and scorer else []
        return cues_of(evidence, lexicon, self.word_odds, tracks)

    def fused(self, cues: Cues) -> FloatArray:
        """The probability of the target language at each step."""
        log_odds = self.local.log_odds(moving_mean(*cues, WINDOW_STEPS))
        return self.calibration.probability(smooth(log_odds, cues.speech)[:, None])

    def six_measures(self, evidence: Evidence, window_s: float | None = None) -> FloatArray:
        """The published detector's confidence in the target language at each step."""
        filtered = median_filtered(measure(evidence).features(), window_s or self.window_s)
        if not len(filtered):
            return np.ones(evidence.n_steps)
        return sigmoid(self.published.log_odds(frames_at_steps(filtered, evidence.n_steps)))


def frames_at_steps(frames: FloatArray, n_steps: int) -> FloatArray:
    middle = ((np.arange(n_steps) + 0.5) * STEP_S * FRAMES_PER_S).astype(np.int64)
    return frames[np.minimum(middle, len(frames) - 1)]


def steps_at_frames(steps: FloatArray, n_frames: int) -> FloatArray:
    step = ((np.arange(n_frames) + 0.5) / FRAMES_PER_S / STEP_S).astype(np.int64)
    return steps[np.minimum(step, len(steps) - 1)]


def smooth(log_odds: FloatArray, speech: FloatArray) -> FloatArray:
    """Log odds given the whole recording, under a two-state chain that switches at pauses."""
    pause = moving_mean(1 - speech[:, None], np.ones(len(speech)), 7)[:, 0]
    switch = _SWITCH_IN_SPEECH + _SWITCH_IN_PAUSE * pause**4
    odds = np.exp(_STEP_WORTH * speech * log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
    return np.log(_forward_backward(odds, switch))


def stretches(probability: FloatArray, threshold: float, duration_s: float) -> list[Stretch]:
    """The runs of steps in which `probability` is over `threshold`."""
    first, stop = runs(probability > threshold)
    means = mean_over(probability, first, stop)
    found = zip(first * STEP_S, np.minimum(stop * STEP_S, duration_s), means, strict=True)
    return [Stretch(float(a), float(b), float(mean)) for a, b, mean in found if b > a]


@kernel
def _forward_backward(odds: FloatArray, switch: FloatArray) -> FloatArray:
    posterior = np.empty(len(odds))
    belief = 1.0
    for t in range(len(odds)):
        belief = odds[t] * (belief + (1 - belief) * switch[t]) / (1 + (belief - 1) * switch[t])
        posterior[t] = belief
    belief = 1.0
    for t in range(len(odds) - 1, -1, -1):
        posterior[t] *= belief
        belief *= odds[t]
        belief = (belief + (1 - belief) * switch[t]) / (1 + (belief - 1) * switch[t])
    return posterior
