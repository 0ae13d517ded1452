"""Where the speech is, and where to cut it."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, percentile_filter, uniform_filter1d

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.audio.mel import HOP
from phonotact.audio.samples import Samples

_RANGE_DB = 35.0
_OVER_NOISE_DB = 5.0
_QUIETEST_DB = 6.0
"""Against one step of a 16-bit sample."""
_STEADY_DB = 1.0
_HANG_FRAMES = 12
_NEIGHBOURHOOD = 150
"""The noise and the peaks are judged over this many tenths of a second."""


def loudness(samples: Samples) -> FloatArray:
    """The level of each 10 ms frame after pre-emphasis, in dB: shape (n_fine_frames,)."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    power = np.empty(len(frames))
    for first in range(0, len(frames), 10_000):
        part = frames[first : first + 10_000].astype(np.float32)
        power[first : first + 10_000] = (part[:, 1:] - 0.9 * part[:, :-1]).var(axis=1)
    return np.asarray(10 * np.log10(uniform_filter1d(power, 5).clip(1e-3)))


def is_speech(level: FloatArray) -> BoolArray:
    """Which 10 ms frames are speech, given their `loudness`.

    Speech is near the loudest level around it and over the noise floor. Steady hum is not.
    """
    if not len(level):
        return np.zeros(0, np.bool_)
    size = min(_NEIGHBOURHOOD, len(level[::10]))
    noise, peak = (
        percentile_filter(level[::10], share, size).repeat(10)[: len(level)] for share in (5, 97)
    )
    is_loud = level > np.maximum(np.maximum(peak - _RANGE_DB, noise + _OVER_NOISE_DB), _QUIETEST_DB)
    # Speech never holds one level for a third of a second. Ring tones and beeps do.
    is_steady = maximum_filter1d(level, 33) - minimum_filter1d(level, 33) < _STEADY_DB
    is_loud &= ~maximum_filter1d(is_steady, 41)
    # A click, or the edge of a tone, is too short to be a syllable.
    is_loud &= uniform_filter1d(is_loud.astype(np.float64), 41, mode="constant") > 0.2
    return np.asarray(maximum_filter1d(is_loud, 2 * _HANG_FRAMES + 1), np.bool_)


def cut(level: FloatArray, speech: BoolArray, usual: int) -> list[IntArray]:
    """The indices of the 10 ms frames of speech, in runs that end at pauses.

    A run has 0.5 to 1.5 times the `usual` number of frames, unless there is less speech in all.
    """
    frames = np.flatnonzero(speech)
    # A cut is best at the longest pause, and then where it is quietest.
    pause_before = np.diff(frames, prepend=frames[:1] - 1) - 1
    merit = 100.0 * pause_before - uniform_filter1d(level, 9)[frames]
    runs, first = list[IntArray](), 0
    while (left := len(frames) - first) > 1.5 * usual:
        low, high = first + usual // 2, first + min(int(1.4 * usual), left - usual // 2)
        runs.append(frames[first : (first := low + int(merit[low:high].argmax()))])
    runs += [frames[first:]] * bool(left)
    return runs
