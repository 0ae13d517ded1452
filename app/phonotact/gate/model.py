"""The two detectors of foreign speech in a word recognizer's output."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonotact.arrays import FloatArray, kernel, sigmoid
from phonotact.gate.features import FrameFeatures, Phonotactics, frame_features
from phonotact.gate.inputs import GateInput
from phonotact.gate.measures import measure, median_filtered
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.lexicon import Lexicon, WordTable
from phonotact.lattice.tracks import FRAME_S, moving_mean
from phonotact.network import Network

Detector = Literal["fused", "published"]

# Chosen on speaker folds of the benchmark's training recordings.
WINDOW_FRAMES = 25
SHORT_WINDOW_FRAMES = 11
_FRAME_WORTH = 0.05
"""Neighbouring windows say much the same, so each frame's log odds count for this little."""
_MAX_LOG_ODDS = 4.0
_SWITCH_IN_SPEECH = 1e-4
_SWITCH_IN_PAUSE = 0.02


@dataclass(frozen=True, eq=False)
class Gate:
    """The detectors for one input type."""

    word_odds: WordTable
    phonotactics: Phonotactics | None
    local: Network
    """From a window of frame features to the log odds of the target language."""
    calibration: Network
    """From the smoothed log odds to the probability."""
    published: Network
    window_s: float
    """The published detector's median filter."""

    def features(self, inputs: GateInput, lexicon: Lexicon) -> FrameFeatures:
        phones, scorer = inputs.phones, self.phonotactics
        tracks = scorer.tracks(phones, inputs.n_frames) if phones and scorer else []
        return frame_features(inputs, lexicon, self.word_odds, tracks)

    def fused(self, features: FrameFeatures) -> FloatArray:
        """The probability of the target language, shape (n_frames,)."""
        log_odds = self.local.log_odds(moving_mean(*features, WINDOW_FRAMES))
        return self.calibration.probability(smooth(log_odds, features.speech)[:, None])

    def six_measures(self, inputs: GateInput, window_s: float | None = None) -> FloatArray:
        """The published detector's confidence in the target language at each frame."""
        filtered = median_filtered(measure(inputs).features(), window_s or self.window_s)
        if not len(filtered):
            return np.ones(inputs.n_frames)
        return sigmoid(self.published.log_odds(coarsened(filtered, inputs.n_frames)))


def coarsened(fine: FloatArray, n_frames: int) -> FloatArray:
    """From a row for each 10 ms, the one at the middle of each 30 ms frame."""
    middle = ((np.arange(n_frames) + 0.5) * FRAME_S * FINE_FRAMES_PER_S).astype(np.int64)
    return fine[np.minimum(middle, len(fine) - 1)]


def refined(frames: FloatArray, n_fine_frames: int) -> FloatArray:
    """From a row for each 30 ms frame, one for each 10 ms."""
    frame = ((np.arange(n_fine_frames) + 0.5) / FINE_FRAMES_PER_S / FRAME_S).astype(np.int64)
    return frames[np.minimum(frame, len(frames) - 1)]


def smooth(log_odds: FloatArray, speech: FloatArray) -> FloatArray:
    """Log odds given the whole recording, under a two-state chain that switches at pauses.

    All arrays have shape (n_frames,). `speech` is the probability of a word, not a pause.
    """
    pause = moving_mean(1 - speech[:, None], np.ones(len(speech)), 7)[:, 0]
    switch = _SWITCH_IN_SPEECH + _SWITCH_IN_PAUSE * pause**4
    odds = np.exp(_FRAME_WORTH * speech * log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS))
    return np.log(_forward_backward(odds, switch))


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
