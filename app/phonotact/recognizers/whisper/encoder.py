"""Whisper's encoder, on chunks of a few seconds.

Whisper was trained on 30 s windows, and reads the silence that pads a short clip. Leaving the
padding out is 20 times faster but changes its answers. Here a few padding positions stand for all
of them: attention counts each as many times as the positions that it stands for.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.mel import HOP, log_mel
from phonotact.audio.samples import Samples
from phonotact.recognizers.whisper import networks
from phonotact.recognizers.whisper.checkpoint import BASE, Checkpoint

POSITIONS = 1500


class Padding(NamedTuple):
    """In padding, Whisper makes some fixed positions sinks for attention, of a huge norm."""

    plain: IntArray
    """Evenly spaced positions that never become a sink."""
    sinks: IntArray
    """Some of the `n_sinks` that do."""
    n_sinks: int

    def after(self, n: int) -> tuple[IntArray, FloatArray]:
        """The positions that pad `n` of speech, and how many each stands for."""
        plain = self.plain[n <= self.plain]
        counts = [
            np.full(len(plain), (POSITIONS - n - self.n_sinks) / len(plain)),
            np.full(len(self.sinks), self.n_sinks / max(len(self.sinks), 1)),
        ]
        return np.concatenate([plain, self.sinks]), np.concatenate(counts)


_BASE_PADDING = Padding(
    plain=np.array([
        74, 128, 180, 233, 287, 348, 407, 462, 516, 573, 633, 689, 744,
        797, 851, 904, 957, 1012, 1072, 1126, 1180, 1233, 1289, 1342, 1405, 1471,
    ]),
    sinks=np.array([1032, 1372, 1445, 1453]),
    n_sinks=32,
)  # fmt: skip
"""The language model and the CTC head were trained with these."""

_N_PLAIN, _MAX_SINKS = 26, 12
_SINK_NORM = 3.0
"""A sink has over this many times the median norm."""


class Encoded(NamedTuple):
    """What the decoder attends to: a position for each 20 ms of speech, and then the padding."""

    states: FloatArray
    """Shape (n_positions, width)."""
    log_counts: FloatArray
    """The log of how many positions each stands for."""
    n_speech: int

    @property
    def speech(self) -> FloatArray:
        return self.states[: self.n_speech]


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._session = networks.load(checkpoint, "encoder")
        self.n_mels: int = self._session.get_inputs()[0].shape[1]
        self.padding = _BASE_PADDING if checkpoint.name == BASE else self._find_padding()

    def encode(self, samples: Samples, frames: IntArray) -> tuple[Encoded, list[FloatArray]]:
        """As `run`, on these 10 ms frames of the samples."""
        runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
        parts = (samples[run[0] * HOP : (run[-1] + 1) * HOP] for run in runs)
        mel = np.concatenate([log_mel(part, self.n_mels) for part in parts])
        return self.run(mel, *self.padding.after(len(mel) // 2))

    def run(
        self, mel: FloatArray, padding: IntArray, counts: FloatArray
    ) -> tuple[Encoded, list[FloatArray]]:
        """The encoding of `mel` (n_frames, n_mels), and the inner outputs of `graph.encoder`.

        `padding` lists the positions of silence to append, and `counts` how many each stands for.
        """
        n = len(mel) // 2
        frames = np.full((2 * (n + len(padding)), self.n_mels), max(mel.max() - 8, -10), np.float32)
        np.maximum(mel[: 2 * n], frames[0, 0], out=frames[: 2 * n])
        log_counts = np.log(np.r_[np.ones(n), counts], dtype=np.float32)
        positions = np.r_[:n, padding]
        inputs = {"mel": frames / 4 + 1, "positions": positions, "log_counts": log_counts}
        *inner, states = self._session.run(None, inputs)
        return Encoded(states, log_counts, n), inner

    def _find_padding(self) -> Padding:
        """From one whole window: a second of noise, and then silence."""
        noise = np.random.default_rng(0).normal(0, 1000, 100 * HOP).astype(np.int16)
        padding = np.arange(50, POSITIONS)
        _, (*_, before_last) = self.run(log_mel(noise, self.n_mels), padding, np.ones(len(padding)))
        norm = np.linalg.norm(before_last[padding], axis=1)
        sinks = padding[norm > _SINK_NORM * np.median(norm)]
        bins = np.array_split(np.arange(len(padding)), _N_PLAIN)
        plain = [rows[norm[rows].argsort()[len(rows) // 3]] for rows in bins]
        return Padding(padding[plain], sinks[:: len(sinks) // _MAX_SINKS + 1], len(sinks))
