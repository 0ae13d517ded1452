"""The voice detector, for a whole channel or for samples as they come.

    activity = voice.detect(samples)       # 16 kHz int16, one channel

    detector = voice.VoiceDetector()
    parts = [*map(detector.accept, pieces), detector.finish()]    # the same frames

The network is Silero VAD 6 (MIT). `silero_vad.onnx`, beside this file, is the unchanged
`silero_vad_16k_sequence.onnx` of its makers' package `silero-vad` 6.3, which would bring PyTorch
with it. It reads *steps* of 32 ms, and a second of audio costs about 2 ms.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray
from phonotact.audio import runtime
from phonotact.audio.activity import VoiceActivity, around
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.workers import ONE_THREAD, Threads

WEIGHTS = Path(__file__).with_name("silero_vad.onnx")
WEIGHTS_SHA256 = "b8918bcf4e9e13870dd43a6eda22ab4faaa0afcb22b9c7cd6bc85900d30cffca"

_STEP, _CONTEXT = 512, 64
"""In samples. The network reads each step with the end of the one before."""
_BATCH_STEPS = 1024
_BLOCK_STEPS, _LEAD_IN_STEPS = 4096, 256
"""The network starts afresh a little before each block, so that threads can share the blocks."""

# Its memory can settle on an even rhythm in noise as music, and then hears no speech for many
# seconds: so it lost 8% of the digits of `cards/dev` by telephone. A fresh memory hears them, but
# also more of each pause. So it is renewed only while the network is in doubt.
_DOUBT_STEPS, _RENEWAL_LEAD_STEPS = 64, 32
_NO_DOUBT = 0.93

# The network misses quiet speech, so each step is first raised until the loudest before it, or the
# loudest after it, has a usual level. A far voice is then raised from the moment that a near one
# stops. Taking the loudest on both sides lost a quarter of the speech in a simulated meeting.
_TARGET_RMS, _MAX_GAIN, _GAIN_STEPS = 0.08, 100.0, 32

# It also loses speech that a telephone line has cut off under 300 Hz: all of one clip in seventy of
# `lid/dev` through G.726. So audio with next to no bass lately is tilted toward what it has.
_BASS_HZ, _MIN_BASS_SHARE, _BASS_STEPS = 200, 0.005, 128
_TILT = 0.3 * 0.9 ** np.arange(25, dtype=np.float32)

# Hold music passes the makers' threshold of 0.5 in half of all 10 s clips, and a far voice often
# does not. But music is seldom *sure*, which nearly every conversation is every few seconds.
_SURE = ((0.93, 3), (0.68, 16))
"""Speech is sure where its mean probability reaches one of these, over that many steps."""
_SURE_BEFORE, _SURE_AFTER = 160, 47
_NEARLY_SURE = (0.7, 8)
"""Soon after sure speech, this counts as sure too. Spelled letters and digits are seldom surer."""
_LIKELY, _LIKELY_STEPS = 0.3, 16
_POSSIBLE = 0.05

_MARGIN_FRAMES = 10
"""Kept on both sides of speech, since the network is late for soft onsets."""

_AHEAD_STEPS = _SURE_AFTER + 16
"""A frame is settled once the network has read this far past it."""
_KEPT_STEPS = _LEAD_IN_STEPS + _BASS_STEPS + 2 * _SURE_BEFORE
"""Nothing depends on audio that is further back."""
_GRID = 5 * _STEP
"""Steps and frames begin together once in this many samples."""

TICK = 2 * _GRID
"""A live channel is taken this many samples at a time, which is 0.32 s."""
_RECENT_TICKS = 40


class _State(NamedTuple):
    hidden: FloatArray = np.zeros((1, 1, 128), np.float32)
    cell: FloatArray = np.zeros((1, 1, 128), np.float32)
    patience: int = _DOUBT_STEPS
    """The steps until it is renewed, unless one of them leaves no doubt."""


_FRESH = _State()


def detect(samples: Samples, threads: Threads = ONE_THREAD) -> VoiceActivity:
    """Find the speech in one channel. Music, tones and noise are not speech."""
    return VoiceDetector().finish(samples, threads)


class VoiceDetector:
    """Gives each frame once, about 3 s after it came, however the samples are divided."""

    def __init__(self) -> None:
        self._samples: Samples = np.empty(0, np.int16)
        """The last few seconds, from step `_first_step` of the channel on."""
        self._first_step = 0
        self._probability: FloatArray = np.empty(0, np.float32)
        """Of those steps of `_samples` that the network has read, which left it in `_state`."""
        self._state = _FRESH
        self._n_given = 0
        """How many frames of `_samples` have been given."""

    def accept(self, samples: Samples, threads: Threads = ONE_THREAD) -> VoiceActivity:
        """The frames that these samples settle."""
        self._samples = np.concatenate([self._samples, samples])
        self._read(len(self._samples) // _STEP - _GAIN_STEPS, threads)
        settled = self._give((len(self._probability) - _AHEAD_STEPS) * _STEP // HOP)
        n_spent = max(len(self._probability) - _KEPT_STEPS, 0) * _STEP // _GRID * _GRID
        self._samples = self._samples[n_spent:].copy()
        self._probability = self._probability[n_spent // _STEP :]
        self._first_step += n_spent // _STEP
        self._n_given -= n_spent // HOP
        return settled

    def finish(self, last: Samples | None = None, threads: Threads = ONE_THREAD) -> VoiceActivity:
        """All the frames that are left, with those of any `last` samples."""
        if last is not None:
            self._samples = np.concatenate([self._samples, last])
        self._read(-(-len(self._samples) // _STEP), threads)
        return self._give(len(self._samples) // HOP)

    def _read(self, stop: int, threads: Threads) -> None:
        """Run the network up to this step of `_samples`."""
        first, state = len(self._probability), self._state
        if stop <= first:
            return

        def run(steps: tuple[int, int]) -> tuple[FloatArray, _State]:
            begin, end = steps
            if (self._first_step + begin) % _BLOCK_STEPS:
                return _run_network(self._samples, begin, end, state)
            lead = min(begin, _LEAD_IN_STEPS)
            probability, after = _run_network(self._samples, begin - lead, end, _FRESH)
            return probability[lead:], after

        next_block = first + _BLOCK_STEPS - (self._first_step + first) % _BLOCK_STEPS
        edges = [first, *range(next_block, stop, _BLOCK_STEPS), stop]
        found, states = zip(*threads.map(run, pairwise(edges)), strict=True)
        self._probability, self._state = np.concatenate([self._probability, *found]), states[-1]

    def _give(self, stop: int) -> VoiceActivity:
        """The frames that are yet to be given, up to this one of `_samples`."""
        first = self._n_given
        if stop <= first:
            return VoiceActivity.join([])
        self._n_given, begin = stop, max(first - _MARGIN_FRAMES, 0)
        level_db = _level_db(self._samples[begin * HOP : (stop + _MARGIN_FRAMES) * HOP])
        return _activity(self._probability, level_db, begin)[first - begin : stop - begin]


class RecentSpeech:
    """The last 13 s of a live channel, with their speech as it seems so far.

    It waits for nothing, so it may yet find speech in the last 1.5 s.
    """

    def __init__(self) -> None:
        self.samples: Samples = np.empty(0, np.int16)
        self.activity = VoiceActivity.join([])
        self.first_frame = 0
        """Where both begin in the channel."""
        self._probability: FloatArray = np.empty(0, np.float32)
        self._state = _FRESH

    def accept(self, tick: Samples) -> None:
        """Take `TICK` samples, or fewer at the channel's end."""
        n_spent = TICK * (len(self.samples) >= _RECENT_TICKS * TICK)
        self.first_frame += n_spent // HOP
        self.samples = samples = np.concatenate([self.samples[n_spent:], tick])
        known, stop = self._probability[n_spent // _STEP :], -(-len(samples) // _STEP)
        more, self._state = _run_network(samples, len(known), stop, self._state, is_live=True)
        self._probability = np.concatenate([known, more])
        level_db = self.activity.level_db[n_spent // HOP : -_MARGIN_FRAMES]
        n_again = min(len(level_db), _MARGIN_FRAMES)
        newest_db = _level_db(samples[(len(level_db) - n_again) * HOP :])[n_again:]
        self.activity = _activity(self._probability, np.concatenate([level_db, newest_db]), 0)


def _activity(probability: FloatArray, level_db: FloatArray, first_frame: int) -> VoiceActivity:
    """Of the frames from `first_frame` on that have these levels, given all the steps."""
    step = ((first_frame + np.arange(len(level_db))) * HOP + HOP // 2) // _STEP
    return VoiceActivity(decide(probability)[step], level_db).widened(_MARGIN_FRAMES)


def decide(probability: FloatArray) -> BoolArray:
    """Which steps are speech, from their probabilities. Both have shape (n_steps,).

    Possible speech counts within half a second of likely speech, and from 1.5 s before sure
    speech until 5 s after it.
    """

    def holds(least: float, n_steps: int) -> BoolArray:
        return np.asarray(around(probability, n_steps // 2, (n_steps - 1) // 2).mean(1) >= least)

    is_sure = np.any([holds(*rule) for rule in _SURE], axis=0)
    is_sure |= holds(*_NEARLY_SURE) & around(is_sure, _SURE_BEFORE, 0).any(1)
    return np.asarray(
        (probability >= _POSSIBLE)
        & around(probability >= _LIKELY, _LIKELY_STEPS, _LIKELY_STEPS).any(1)
        & around(is_sure, _SURE_BEFORE, _SURE_AFTER).any(1)
    )


def _run_network(
    samples: Samples, first: int, stop: int, state: _State, *, is_live: bool = False
) -> tuple[FloatArray, _State]:
    """The probability of speech in each of these steps, and the state after them."""
    probability = np.zeros(stop - first, np.float32)
    for begin in work.paced(range(first, stop, _BATCH_STEPS)):
        earliest, end = max(begin - _RENEWAL_LEAD_STEPS, 0), min(begin + _BATCH_STEPS, stop)
        steps, at = _conditioned(samples, earliest, end, is_live), begin
        while at < end:
            if not state.patience:
                _, state = _heard(steps[: at - earliest][-_RENEWAL_LEAD_STEPS:], _FRESH)
                state = state._replace(patience=_DOUBT_STEPS)
            found, state = _heard(steps[at - earliest :][: state.patience], state)
            probability[at - first :][: len(found)] = found
            at += len(found)
    return probability, state


def _heard(steps: FloatArray, state: _State) -> tuple[FloatArray, _State]:
    probability, (hidden, cell, patience) = np.zeros(len(steps), np.float32), state
    if len(rows := np.flatnonzero(steps.any(axis=1))):  # digital silence needs no network
        inputs = {"input": steps[rows], "h": hidden, "c": cell}
        probability[rows], hidden, cell = _session().run(None, inputs)
    if len(sure := np.flatnonzero(probability >= _NO_DOUBT)):
        patience = int(sure[-1]) + 1 + _DOUBT_STEPS
    return probability, _State(hidden, cell, patience - len(steps))


def _conditioned(samples: Samples, first: int, stop: int, is_live: bool) -> FloatArray:
    """These steps with their context, at a usual level and with some bass: shape (n, 576)."""
    begin, end = (first - _BASS_STEPS) * _STEP - _CONTEXT, (stop + _GAIN_STEPS) * _STEP
    padded = np.pad(samples[max(begin, 0) : end], (max(-begin, 0), max(end - len(samples), 0)))
    steps = sliding_window_view(padded / np.float32(32768), _CONTEXT + _STEP)[::_STEP]
    wanted, power = slice(_BASS_STEPS, -_GAIN_STEPS), steps.var(axis=1)
    past = around(power, _GAIN_STEPS, 0)
    coming = past if is_live else around(power, 0, _GAIN_STEPS)
    loudest = np.sqrt(np.minimum(past[wanted].max(1), coming[wanted].max(1)))
    raised = steps[wanted] * (_TARGET_RMS / loudest.clip(1e-6)).clip(1, _MAX_GAIN)[:, None]
    excess = np.square(steps @ _bass_filters()).sum(axis=1) - _MIN_BASS_SHARE * power
    lacks_bass = around(excess, _BASS_STEPS, _GAIN_STEPS)[wanted].sum(1) < 0
    raised[lacks_bass] = around(raised[lacks_bass], len(_TILT) - 1, 0) @ _TILT[::-1]
    return np.asarray(raised)


@cache
def _bass_filters() -> FloatArray:
    """Shape (576, n). The squares of a step's products with them sum to its power in the bass."""
    width = _CONTEXT + _STEP
    taper = np.hanning(width)[:, None]
    phase = 2 * np.pi * np.outer(np.arange(width) / width, np.arange(1, _BASS_HZ * width // RATE))
    scale = np.sqrt(2 / width / np.square(taper).sum())
    return np.asarray(np.hstack([np.cos(phase), np.sin(phase)]) * taper * scale, np.float32)


def _level_db(samples: Samples) -> FloatArray:
    """Each frame's pre-emphasised power, against one step of a 16-bit sample."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    power = np.empty(len(frames))
    for first in work.paced(range(0, len(frames), 10_000)):
        part = frames[first : first + 10_000].astype(np.float32)
        power[first : first + 10_000] = (part[:, 1:] - 0.9 * part[:, :-1]).var(axis=1)
    return np.asarray(10 * np.log10(around(power, 2, 2).mean(1).clip(1e-3)))


@cache
def _session() -> Any:
    return runtime.session(WEIGHTS.read_bytes())
