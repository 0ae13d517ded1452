"""Voice activity: where the speech is, and where to cut it into windows.

    activity = voice.detect(samples)       # 16 kHz int16, one channel
    activity.is_speech                     # one decision for each 10 ms frame
    activity.segments(min_pause_s=0.5)     # (n, 2): the first frame of each, and the one after it
    activity.windows(6.0)                  # each window's frames, pauses left out

The detector is Silero VAD 6 (MIT). `silero_vad.onnx`, beside this file, is the unchanged
`silero_vad_16k_sequence.onnx` of its makers' package `silero-vad` 6.3, which would bring PyTorch
with it. A second of audio costs about 2 ms, and threads may call `detect` at once.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.audio import runtime
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.workers import ONE_THREAD, Threads

WEIGHTS = Path(__file__).with_name("silero_vad.onnx")
WEIGHTS_SHA256 = "b8918bcf4e9e13870dd43a6eda22ab4faaa0afcb22b9c7cd6bc85900d30cffca"

_FRAMES_PER_S = RATE // HOP

# The network reads chunks of 32 ms, each with the last 4 ms of the one before.
_CHUNK, _CONTEXT = 512, 64
_STATE_SHAPE = (1, 1, 128)
_BATCH_CHUNKS = 256
_BLOCK_CHUNKS = 16 * _BATCH_CHUNKS
"""The network starts afresh one batch before each block, so that threads can share the blocks."""

# It misses a third of speech that is 46 dB down, so quiet audio is raised to a usual level first.
_TARGET_RMS = 0.1
_MAX_GAIN = 100.0
_GAIN_CHUNKS = 125

# It also loses speech that a telephone line has cut off under 300 Hz: all of one clip in seventy of
# `lid/dev` through G.726. So audio with next to no bass is tilted toward what it has.
_BASS_HZ, _MIN_BASS_SHARE = 200, 0.005
_TILT = 0.3 * 0.9 ** np.arange(25, dtype=np.float32)

# Hold music passes the makers' threshold of 0.5 in half of all 10 s clips, but seldom `_SURE`,
# which nearly every utterance does. So likely speech counts only near speech that is sure.
_POSSIBLE, _LIKELY, _SURE = 0.2, 0.5, 0.9
_SURE_CHUNKS = 3
_STEADY, _STEADY_CHUNKS = 0.62, 16
_NEAR_CHUNKS = 47

_MARGIN_FRAMES = 10
"""Kept on both sides of speech, since the network is late for soft onsets."""


@dataclass(frozen=True, eq=False)
class VoiceActivity:
    """One channel's speech. Both arrays have shape (n_frames,), for frames of 10 ms."""

    is_speech: BoolArray
    level_db: FloatArray

    def segments(self, min_pause_s: float = 0.0) -> IntArray:
        """Each run of speech as (first frame, frame after the last), shape (n_segments, 2).

        Runs with less than `min_pause_s` between them are joined.
        """
        edges = np.flatnonzero(np.diff(self.is_speech, prepend=False, append=False))
        is_kept = np.ones(len(edges), np.bool_)
        is_kept[1:-1] = np.repeat(edges[2::2] - edges[1:-1:2] >= min_pause_s * _FRAMES_PER_S, 2)
        return edges[is_kept].reshape(-1, 2)

    def windows(self, window_s: float) -> list[IntArray]:
        """The numbers of the speech frames, in windows of about `window_s`. See `cut`."""
        return cut(self.level_db, self.is_speech, round(window_s * _FRAMES_PER_S))


def detect(samples: Samples, threads: Threads = ONE_THREAD) -> VoiceActivity:
    """Find the speech in one channel. Music, tones and noise are not speech."""
    level_db = _level_db(samples)
    if not len(level_db):
        return VoiceActivity(np.zeros(0, np.bool_), level_db)
    chunk_of_frame = (np.arange(len(level_db)) * HOP + HOP // 2) // _CHUNK
    is_speech = decide(speech_probability(samples, threads))[chunk_of_frame]
    return VoiceActivity(_around(is_speech, 2 * _MARGIN_FRAMES + 1).max(1), level_db)


def speech_probability(samples: Samples, threads: Threads = ONE_THREAD) -> FloatArray:
    """The network's output for each 32 ms of some samples, shape (ceil(n_samples / 512),)."""

    def of_block(first: int) -> FloatArray:
        lead = min(first, _BATCH_CHUNKS)
        heard = samples[(first - lead) * _CHUNK : (first + _BLOCK_CHUNKS) * _CHUNK]
        return _run_network(heard)[lead:]

    blocks = range(0, -(-len(samples) // _CHUNK), _BLOCK_CHUNKS)
    return np.concatenate([np.empty(0, np.float32), *threads.map(of_block, blocks)])


def _run_network(samples: Samples) -> FloatArray:
    n_chunks = -(-len(samples) // _CHUNK)
    batches = [
        slice(k, min(k + _BATCH_CHUNKS, n_chunks)) for k in range(0, n_chunks, _BATCH_CHUNKS)
    ]
    rms = np.zeros(n_chunks, np.float32)
    for batch in work.paced(batches):
        if samples[batch.start * _CHUNK : batch.stop * _CHUNK].any():
            rms[batch] = _chunks(samples, batch).std(axis=1, dtype=np.float32)
    loudest = np.maximum(_around(rms, _GAIN_CHUNKS).max(1), 1) / 32768
    gain = (_TARGET_RMS / loudest).clip(1, _MAX_GAIN)[:, None] / 32768

    probability = np.zeros(n_chunks, np.float32)
    hidden = cell = np.zeros(_STATE_SHAPE, np.float32)
    for batch in work.paced(batches):
        if rms[batch].any():  # digital silence needs no network
            chunks = _with_bass(_chunks(samples, batch) * gain[batch])
            inputs = {"input": chunks, "h": hidden, "c": cell}
            probability[batch], hidden, cell = _session().run(None, inputs)
    return probability


def _chunks(samples: Samples, batch: slice) -> Samples:
    """These chunks with their context, shape (n, 576). Beyond the samples are zeros."""
    first, stop = batch.start * _CHUNK - _CONTEXT, batch.stop * _CHUNK
    padded = np.pad(samples[max(first, 0) : stop], (max(-first, 0), max(stop - len(samples), 0)))
    return sliding_window_view(padded, _CONTEXT + _CHUNK)[::_CHUNK]


def decide(probability: FloatArray) -> BoolArray:
    """Which chunks are speech, from their probabilities. Both have shape (n_chunks,).

    A run of possible speech counts if some of it is likely, within 1.5 s of speech that is sure:
    very likely for 0.1 s, or steadily likely for half a second.
    """
    is_sure = _around(probability, _SURE_CHUNKS, "constant").mean(1) >= _SURE
    is_sure |= _around(probability, _STEADY_CHUNKS, "constant").mean(1) >= _STEADY
    is_anchor = (probability >= _LIKELY) & _around(is_sure, 2 * _NEAR_CHUNKS + 1).any(1)
    is_possible = probability >= _POSSIBLE
    run = np.cumsum(~is_possible)
    return is_possible & np.isin(run, run[is_anchor])


def cut(level_db: FloatArray, is_speech: BoolArray, usual_frames: int) -> list[IntArray]:
    """The numbers of the speech frames, in windows of 0.5 to 1.5 times `usual_frames`.

    A window ends at the longest pause in reach, or else where it is quietest. Less speech than
    that makes one short window. Both arrays have shape (n_frames,).
    """
    frames = np.flatnonzero(is_speech)
    pause_frames = np.diff(frames, prepend=frames[:1] - 1) - 1
    merit = 100.0 * pause_frames - _around(level_db, 9).mean(1)[frames]
    windows, first = list[IntArray](), 0
    while (n_left := len(frames) - first) > 1.5 * usual_frames:
        earliest = first + usual_frames // 2
        latest = first + min(int(1.4 * usual_frames), n_left - usual_frames // 2)
        stop = earliest + int(merit[earliest:latest].argmax())
        windows.append(frames[first:stop])
        first = stop
    return [*windows, frames[first:]] if n_left else windows


def _with_bass(chunks: FloatArray) -> FloatArray:
    """Chunks of shape (n, n_samples), de-emphasised if they lack low frequencies."""
    width = chunks.shape[1]
    power = (np.abs(np.fft.rfft(chunks[::3] * np.hanning(width))) ** 2).sum(axis=0)
    if power[1 : _BASS_HZ * width // RATE].sum() >= _MIN_BASS_SHARE * power[1:].sum():
        return chunks
    return np.asarray(_around(chunks, len(_TILT)) @ _TILT[::-1])


def _level_db(samples: Samples) -> FloatArray:
    """Each frame's pre-emphasised power, against one step of a 16-bit sample."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    power = np.empty(len(frames))
    for first in work.paced(range(0, len(frames), 10_000)):
        part = frames[first : first + 10_000].astype(np.float32)
        power[first : first + 10_000] = (part[:, 1:] - 0.9 * part[:, :-1]).var(axis=1)
    return np.asarray(10 * np.log10(_around(power, 5).mean(1).clip(1e-3)))


def _around(
    values: NDArray[Any], n: int, edges: Literal["symmetric", "constant"] = "symmetric"
) -> NDArray[Any]:
    """A view of the `n` values around each, from shape (..., m) to (..., m, n).

    SciPy has such filters, but importing them would add a tenth to the time of a short command.
    """
    if not values.shape[-1]:
        return np.empty((*values.shape, n), values.dtype)
    margins = [(0, 0)] * (values.ndim - 1) + [(n // 2, (n - 1) // 2)]
    return sliding_window_view(np.pad(values, margins, edges), n, axis=-1)


@cache
def _session() -> Any:
    return runtime.session(WEIGHTS.read_bytes())
