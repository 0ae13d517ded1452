"""Whisper's encoder, on speech of up to 30 s and as little padding as its weights allow."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.mel import HOP, log_mel
from phonotact.audio.samples import Samples
from phonotact.recognizers.whisper import networks
from phonotact.recognizers.whisper.checkpoint import Checkpoint
from phonotact.recognizers.whisper.padding import PADDINGS, WHOLE_WINDOW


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
        self.padding = PADDINGS.get(checkpoint.original, WHOLE_WINDOW)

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
