"""whisper-base as a source of vectors and of language logits, on windows of a few seconds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.decoded.embeddings import Embeddings
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.protocol import Passage
from phonotact.recognizers.whisper import networks, pooling
from phonotact.recognizers.whisper.checkpoint import BASE, Checkpoint
from phonotact.recognizers.whisper.encoder import Encoded, Encoder

_SPOKEN = 0.87
"""The share of a window's frames that a phone recognizer takes for speech."""


class Embedding(NamedTuple):
    """One window's row of each array of `Embeddings`."""

    vector: FloatArray
    middle: FloatArray
    logits: FloatArray


class Embedder:
    def __init__(self, folder: Path | None) -> None:
        self.checkpoint = checkpoint = Checkpoint(BASE, folder)
        self.encoder = Encoder(checkpoint)
        self._first_step = networks.load(checkpoint, "first_step")
        self.languages = tuple(checkpoint.language_tokens)

    def windows(self, passage: Passage, window_s: float, share: float = 1.0) -> Embeddings:
        """A vector and logits for each window of about `window_s` of speech, pauses left out.

        This is that `share` of the work on the passage.
        """
        windows = [frames for frames in passage.activity.windows(window_s) if len(frames) > 1]
        rows = passage.map(
            lambda frames: self.embed(*self.encoder.encode(passage.samples, frames)), windows, share
        )
        return self.table(windows, list(rows))

    def embed(self, encoded: Encoded, inner: Sequence[FloatArray]) -> Embedding:
        """From what the encoder gave for one window."""
        inputs = {"encoded": encoded.states, "log_counts": encoded.log_counts}
        (logits,), (state,) = self._first_step.run(None, inputs)
        layers = (layer[: encoded.n_speech] for layer in inner)
        activations = pooling.Activations._make([*layers, encoded.speech, state])
        return Embedding(pooling.vector(activations), pooling.middle(activations), logits)

    def table(self, windows: Sequence[IntArray], rows: Sequence[Embedding]) -> Embeddings:
        """`windows` holds the numbers of each one's 10 ms frames."""
        in_frames = np.array([(w[0], w[-1] + 1, _SPOKEN * len(w)) for w in windows])
        start_s, end_s, speech_s = in_frames.reshape(-1, 3).T / FINE_FRAMES_PER_S
        widths = pooling.VECTOR_WIDTH, pooling.MIDDLE_WIDTH, len(self.languages)
        vectors, middle, logits = (
            np.array([row[k] for row in rows], np.float32).reshape(-1, width)
            for k, width in enumerate(widths)
        )
        return Embeddings(vectors, start_s, end_s, speech_s, logits, self.languages, middle=middle)
