"""Where a channel holds a voice that a mixer also put in another, as under stereo music or in 5.1.

Such a voice is the same waveform in both but for a gain, so it can be cancelled. If no speech is
left then, the rest of the channel was only music or noise.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray
from phonotact.audio import voice
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.frames import blocks, moving_mean, widened
from phonotact.audio.mel import HOP
from phonotact.audio.samples import Samples

_MIN_CORRELATION = 0.1
"""Two different voices stay well under this, so an ordinary call is not examined further."""
_MIN_LOCAL_CORRELATION, _LOCAL_FRAMES = 0.45, 101
"""A shared voice reaches this over a second, if it is louder than each channel's own music."""
_SIZE, _BINS = 512, slice(6, 112)
"""The transform's length, and its bins from 200 to 3,500 Hz."""
_IN_PHASE = 0.995
"""The cosine of the phase difference at which one source fills a bin in both channels."""
_LEVELS_DB = np.arange(-30.125, 30.2, 0.25)
_N_SOURCES, _PEAK_STEPS = 2, 12
"""The gains that are tried, and the steps of `_LEVELS_DB` between any two."""
_CENTRE_GAIN = 1.1
"""A voice that is no louder than this in the later channel belongs to the earlier one."""
_CANCELLED_DB = 15.0
"""Speech that is left this far down is only what a codec or a studio's reverberation added."""
_NEAR_FRAMES, _HANGOVER_FRAMES = 40, 10


class _Trial(NamedTuple):
    """The outcome of cancelling one channel in another."""

    owner: int
    other: int
    is_own: BoolArray
    """The frames in which the other still has speech."""


def panned_frames(channels: Sequence[Samples]) -> BoolArray:
    """The 10 ms frames whose only voice belongs to another channel, shape (n_channels, n_frames).

    It belongs where it is loudest, and among equals to the first.
    """
    n_frames = max(map(len, channels)) // HOP
    is_panned = np.zeros((len(channels), n_frames), np.bool_)
    for block in blocks(n_frames):
        size = (block.stop - block.start) * HOP
        cuts = (channel[block.start * HOP :][:size] for channel in channels)
        is_panned[:, block] = _in_block([np.pad(cut, (0, size - len(cut))) for cut in cuts])
    return is_panned


def _in_block(parts: Sequence[Samples]) -> BoolArray:
    is_panned = np.zeros((len(parts), len(parts[0]) // HOP), np.bool_)
    activity = cache(lambda k: voice.detect(parts[k]))
    pairs = np.argwhere(np.triu(np.abs(_correlations(parts)) > _MIN_CORRELATION, 1))

    def cancel(a: int, b: int, gain: float) -> _Trial:
        owner, other, gain = (a, b, gain) if abs(gain) <= _CENTRE_GAIN else (b, a, 1 / gain)
        difference = parts[other] - gain * parts[owner]
        rest = voice.detect(difference.clip(-32768, 32767).astype(np.int16))
        before = activity(other)
        is_loud = _smooth_db(rest) > _smooth_db(before) - _CANCELLED_DB
        return _Trial(owner, other, rest.is_speech & before.is_speech & is_loud)

    for a, b in work.paced(pairs.tolist()):
        in_both = activity(a).is_speech & activity(b).is_speech & ~is_panned[a] & ~is_panned[b]
        if trials := [cancel(a, b, gain) for gain in _source_gains(parts[a], parts[b], in_both)]:
            owner, other, is_own = min(trials, key=lambda trial: trial.is_own.sum())
            is_shared = activity(owner).is_speech & _is_in_both(parts[owner], parts[other])
            is_owners = widened(is_shared, _NEAR_FRAMES) & ~is_panned[owner]
            is_panned[other] |= is_owners & ~widened(is_own, _HANGOVER_FRAMES)
    return is_panned


def _is_in_both(a: Samples, b: Samples) -> BoolArray:
    """The frames around which much of the two channels' sound is one waveform.

    Music near speech may pass for speech in one channel. It must not silence the other's voice.
    """
    first, second = (np.diff(x.astype(np.float32), prepend=0).reshape(-1, HOP) for x in (a, b))
    ab, aa, bb = (
        moving_mean((x * y).mean(axis=1), _LOCAL_FRAMES)
        for x, y in ((first, second), (first, first), (second, second))
    )
    return np.asarray(np.abs(ab) > _MIN_LOCAL_CORRELATION * np.sqrt(aa) * np.sqrt(bb))


def _smooth_db(activity: VoiceActivity) -> FloatArray:
    return 10 * np.log10(moving_mean(10 ** (activity.level_db / 10), 21))


def _correlations(parts: Sequence[Samples]) -> FloatArray:
    """Of each pair's slopes, so that no hum or bass prevails. Shape (n_channels, n_channels)."""
    slopes = np.diff(np.array(parts, np.float32), axis=1)
    products = slopes @ slopes.T
    norms = np.sqrt(products.diagonal()) + 1
    return np.asarray(products / norms / norms[:, None])


def _source_gains(a: Samples, b: Samples, is_speech: BoolArray) -> list[float]:
    """The commonest ratios of `b` to `a` in the bins that one source fills during speech.

    One is the voice's, and others may be instruments'. Least squares would blend them.
    """
    starts = np.flatnonzero(is_speech)[::2] * HOP
    rows = starts[starts + _SIZE <= len(a), None] + np.arange(_SIZE)
    first, second = (np.fft.rfft(x[rows] * np.hanning(_SIZE))[:, _BINS] for x in (a, b))
    product = second * first.conj()
    is_one_source = np.abs(product.real) > _IN_PHASE * np.abs(product)
    in_phase, power = product.real[is_one_source], np.abs(first[is_one_source]) ** 2
    level_db = 20 * np.log10(np.abs(in_phase) / power)
    weight = np.sign(in_phase) * np.abs(in_phase) ** 0.25  # or the many faint bins would outvote
    votes = np.convolve(np.histogram(level_db, _LEVELS_DB, weights=weight)[0], [1, 2, 1], "same")
    gains: list[float] = []
    while votes.any() and len(gains) < _N_SOURCES:
        best = int(np.abs(votes).argmax())
        gains.append(float(np.sign(votes[best]) * 10 ** (_LEVELS_DB[best : best + 2].mean() / 20)))
        votes[max(best - _PEAK_STEPS, 0) : best + _PEAK_STEPS + 1] = 0
    return gains
