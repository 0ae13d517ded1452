"""Where a channel holds nothing but the echo of others.

Codecs and rooms scramble a waveform but keep its spectrogram, so this works on mel bands, as the
residual echo suppressor of a telephone does. For each pair of channels it finds the delay at which
their onsets line up, and the gain of each band. Those predict the echo. What stands well above the
prediction is the channel's own sound. It costs O(n_samples) for each pair.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray, kernel
from phonotact.audio.frames import blocks, moving_mean, widened
from phonotact.audio.mel import log_mel
from phonotact.audio.samples import Samples

_N_MELS, _BANDS = 40, slice(1, 30)
"""From 100 to 3,600 Hz, which a telephone passes."""
_SILENCE = 1e-8
"""The power in a band of a signal that is one step of a 16-bit sample."""

_MAX_DELAY_FRAMES = 100
_ONSET_FRAMES = 3
_MIN_PROMINENCE = 5.5
"""How far the best delay must stand out from the others, in standard deviations."""
_MATCH_FRAMES = 31
_MIN_MATCH = 0.2
"""The correlation of onsets, over a third of a second, from which sound is taken for echo alone."""
_MIN_MATCHED_FRAMES = 15

_DECAY = 10 ** (-0.06 / 0.8)
"""Of reverberation's power in a frame, at an RT60 of 0.8 s."""
_CODEC_NOISE = 0.003
"""A codec spreads this share of the strongest band's power over the others."""
_MAX_GAIN = 0.3
"""An echo is at least 5 dB under its source."""
_ECHO_MARGIN, _NOISE_MARGIN = 5.0, 16.0
"""Own sound has this many times the predicted echo's power, and the noise floor's."""
_OWN_BANDS, _OWN_FRAMES = 2, 5
_HANGOVER_FRAMES = 15
"""Kept on both sides of a channel's own sound."""


class _Path(NamedTuple):
    """How one channel is heard in another."""

    delay_frames: int
    gain: FloatArray
    """Of power, shape (n_bands,)."""


def echo_frames(channels: Sequence[Samples]) -> Iterator[BoolArray]:
    """For each channel, which of its 10 ms frames hold only echo. All have the longest's frames."""
    spectrograms = [10 ** log_mel(each, _N_MELS)[:, _BANDS] for each in work.paced(channels)]
    n_frames = max(map(len, spectrograms))
    powers = [np.pad(each, [(0, n_frames - len(each)), (0, 0)]) + _SILENCE for each in spectrograms]
    del spectrograms
    for target in powers:
        sources = [source for source in powers if source is not target]
        paths = [_paths(source, target) for source in sources]
        is_echo = np.zeros(n_frames, np.bool_)
        for k, block in enumerate(work.paced(blocks(n_frames))):
            found = [(source, of[k]) for source, of in zip(sources, paths, strict=True) if of]
            if found:
                is_echo[block] = _is_echo(target, found, block)
        yield is_echo


def _paths(source: FloatArray, target: FloatArray) -> list[_Path]:
    """One for each block, since a call's path changes; or none. A block may borrow the nearest."""
    fitted = [_fit(source, target, block) for block in work.paced(blocks(len(target)))]
    known = {k: path for k, path in enumerate(fitted) if path}
    if not known:
        return []
    numbers = np.array(list(known))
    nearest = np.searchsorted((numbers[:-1] + numbers[1:]) / 2, np.arange(len(fitted)))
    return [known[k] for k in numbers[nearest].tolist()]


def _fit(source: FloatArray, target: FloatArray, block: slice) -> _Path | None:
    heard = target[block]
    said = _delayed(source, slice(block.start - _MAX_DELAY_FRAMES, block.stop), 0)
    # Frames that are louder than the source has lately been are the target's own.
    is_quieter = heard.sum(axis=1) < _MAX_GAIN * _recent_peak(said.sum(axis=1))
    if np.count_nonzero(is_quieter) < _MIN_MATCHED_FRAMES:
        return None
    heard_onsets, said_onsets = _onsets(heard), _onsets(said)
    if (delay := _delay(heard_onsets * is_quieter[:, None], said_onsets)) is None:
        return None
    aligned = slice(_MAX_DELAY_FRAMES - delay, len(said) - delay)
    match = _running_correlation(heard_onsets, said_onsets[aligned])
    said, ringing = said[aligned], _reverberant(said)[aligned]
    heard_level, said_level = (moving_mean(x.sum(axis=1), _MATCH_FRAMES) for x in (heard, said))
    is_under = heard_level < _MAX_GAIN * said_level
    is_level = ~is_under & (_MAX_GAIN * heard_level < said_level)
    is_matched = match > max(_MIN_MATCH, 0.6 * match[is_under].max(initial=0))
    # A voice that is mostly as loud in both channels is no echo, even where more is added to one.
    is_echo = is_matched & is_under
    n_echo = np.count_nonzero(is_echo)
    if n_echo < _MIN_MATCHED_FRAMES or n_echo < np.count_nonzero(is_matched & is_level):
        return None
    # A band's gain shows best where the source is loudest in it.
    loudest = np.argsort(said[is_echo], axis=0)[-n_echo // 4 :]
    ratios = np.take_along_axis((heard / ringing)[is_echo], loudest, axis=0)
    return _Path(delay, np.median(ratios, axis=0))


def _delay(heard: FloatArray, said: FloatArray) -> int | None:
    """The lag of two channels' onsets, if one stands out. `said` begins the longest lag earlier."""
    firsts = range(_MAX_DELAY_FRAMES, -1, -1)
    scores = np.array([np.vdot(heard, said[first : first + len(heard)]) for first in firsts])
    scores -= np.median(scores)
    deviation = 1.48 * np.median(np.abs(scores))  # of a normal distribution, but for outliers
    return int(scores.argmax()) if scores.max() > _MIN_PROMINENCE * deviation else None


def _is_echo(
    target: FloatArray, sources: Sequence[tuple[FloatArray, _Path]], block: slice
) -> BoolArray:
    context = slice(block.start - _MAX_DELAY_FRAMES, block.stop + _MAX_DELAY_FRAMES)
    heard = _delayed(target, context, 0)
    echo, loudest = np.zeros_like(heard), np.zeros(len(heard), np.float32)
    for source, path in sources:
        ringing = _reverberant(_delayed(source, context, path.delay_frames))
        echo += path.gain * ringing
        loudest = np.maximum(loudest, ringing.sum(axis=1))
    echo += _CODEC_NOISE * echo.max(axis=1, keepdims=True)
    heard = moving_mean(heard, 3)
    noise = np.percentile(heard[_MAX_DELAY_FRAMES:-_MAX_DELAY_FRAMES], 10, axis=0)
    is_above = heard > _ECHO_MARGIN * echo + _NOISE_MARGIN * noise
    is_own = np.count_nonzero(is_above, axis=1) >= _OWN_BANDS
    is_own |= heard.sum(axis=1) > loudest + _NOISE_MARGIN * noise.sum()
    is_own = widened(moving_mean(is_own, _OWN_FRAMES) > 0.99, _HANGOVER_FRAMES)
    is_audible = widened((echo - noise).max(axis=1) > 0, _HANGOVER_FRAMES)
    return (is_audible & ~is_own)[_MAX_DELAY_FRAMES:-_MAX_DELAY_FRAMES]


def _delayed(power: FloatArray, frames: slice, delay_frames: int) -> FloatArray:
    """These frames of a spectrogram that is so much later. Beyond its ends is silence."""
    rows = np.arange(frames.start, frames.stop) - delay_frames
    found = power.take(rows, axis=0, mode="clip")
    found[(rows < 0) | (rows >= len(power))] = _SILENCE
    return found


def _recent_peak(level: FloatArray) -> FloatArray:
    windows = np.lib.stride_tricks.sliding_window_view(level, _MAX_DELAY_FRAMES + 1)
    return np.asarray(windows.max(axis=1))


def _onsets(power: FloatArray) -> FloatArray:
    """How much each band has risen against the others, which no gain or filter changes."""
    level = np.log(power + 1e-4 * power.max(axis=1, keepdims=True))
    rise = np.zeros_like(level)
    rise[_ONSET_FRAMES:] = level[_ONSET_FRAMES:] - level[:-_ONSET_FRAMES]
    return np.asarray(np.tanh((rise - rise.mean(axis=1, keepdims=True)) / 2))


def _running_correlation(a: FloatArray, b: FloatArray) -> FloatArray:
    ab, aa, bb = (moving_mean(x.sum(axis=1), _MATCH_FRAMES) for x in (a * b, a * a, b * b))
    return np.asarray(ab / np.sqrt(aa * bb + 1e-3))


@kernel
def _reverberant(power: FloatArray) -> FloatArray:
    """The most that a room could make of each band: held a frame early, and dying away slowly."""
    ringing = power.copy()
    for frame in range(1, len(power) - 1):
        for band in range(power.shape[1]):
            now = max(power[frame - 1, band], power[frame, band], power[frame + 1, band])
            ringing[frame, band] = max(now, _DECAY * ringing[frame - 1, band])
    return ringing
