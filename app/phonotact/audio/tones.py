"""A telephone's key tones (DTMF, ITU-T Q.23): one low and one high frequency at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotact import work
from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples

_ROWS_HZ, _COLUMNS_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_DETUNINGS = 0.988, 1.0, 1.012
"""A telephone may be out by 1.8%."""
_WINDOW = 400
"""25 ms. The shortest tone that a switch must accept lasts 40."""
_MIN_FRAMES = 3
_PURE, _MIXED, _MIN_EACH = 0.93, 0.4, 0.08
"""The two frequencies' share of a frame's energy, alone and over speech; and the weaker one's."""
_NEAR = 5 * RATE
"""A vowel can pass for a tone over speech, so those count only this near a pure one."""
_MIN_POWER = 10.0**2
"""In squared samples: -70 dB of full scale."""
_FRAMES_AT_ONCE = 6000


def key_tones(samples: Samples) -> IntArray:
    """The first sample of each tone and the one after its last, shape (n_tones, 2)."""
    if len(samples) < _WINDOW + _MIN_FRAMES * HOP:
        return np.empty((0, 2), np.int64)
    frames = sliding_window_view(samples, _WINDOW)[::HOP]
    blocks = work.paced(range(0, len(frames), _FRAMES_AT_ONCE))
    key, share = np.hstack([_keys(frames[first : first + _FRAMES_AT_ONCE]) for first in blocks])
    pure, mixed = (_runs(np.where(share >= least, key, -1)) for least in (_PURE, _MIXED))
    reach = pure[:, 0].searchsorted(mixed + np.array([-_NEAR, _NEAR]))
    return mixed.compress(reach[:, 0] < reach[:, 1], axis=0)


def _runs(key: FloatArray) -> IntArray:
    edges = np.flatnonzero(np.diff(key, prepend=-2, append=-2))
    first, stop = edges[:-1], edges[1:]
    is_tone = (key[first] >= 0) & (stop - first >= _MIN_FRAMES)
    return np.column_stack([first * HOP, (stop - 1) * HOP + _WINDOW]).compress(is_tone, axis=0)


def _keys(frames: Samples) -> FloatArray:
    """Each frame's likeliest key, and its share of the energy: shape (2, n_frames)."""
    window = np.hanning(_WINDOW).astype(np.float32)
    hz = np.outer((*_ROWS_HZ, *_COLUMNS_HZ), _DETUNINGS)
    angle = np.outer(np.arange(_WINDOW), hz) * (2 * np.pi / RATE)
    basis = np.hstack([np.cos(angle), np.sin(angle)]).astype(np.float32)
    weighted = frames * window
    power = np.einsum("ij,ij->i", weighted, weighted) / (window @ window)
    squares = np.square(weighted @ basis / window.sum()).reshape(-1, 2, 2, 4, len(_DETUNINGS))
    of_each = 2 * squares.sum(axis=1).max(axis=-1)  # by frame, group and frequency
    share = of_each.max(axis=2) / np.maximum(power, _MIN_POWER)[:, None]
    has_both = share.min(axis=1) >= _MIN_EACH
    return np.array([of_each.argmax(axis=2) @ [4, 1], share.sum(axis=1) * has_both])
