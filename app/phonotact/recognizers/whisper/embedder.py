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
_UNSEEN = -1e4
"""The log count of a position that gets no attention."""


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
        return self.table(windows, self.alone(passage, windows, share))

    def alone(self, passage: Passage, windows: Sequence[IntArray], share: float) -> list[Embedding]:
        """Each of these windows, encoded by itself."""

        def embed(frames: IntArray) -> Embedding:
            return self.embed(*self.encoder.encode(passage.samples, frames))[0]

        return list(passage.map(embed, windows, share))

    def embed(
        self, encoded: Encoded, inner: Sequence[FloatArray], parts: Sequence[IntArray] = ()
    ) -> list[Embedding]:
        """From what the encoder gave: first for all its speech, then for each of these rows."""
        spans: list[slice | IntArray] = [slice(encoded.n_speech), *parts]
        log_counts = np.tile(encoded.log_counts, (len(spans), 1))
        log_counts[:, : encoded.n_speech] = _UNSEEN
        for counts, rows in zip(log_counts, spans, strict=True):
            counts[rows] = 0
        inputs = {"encoded": encoded.states, "log_counts": log_counts}
        found = []
        for rows, logits, state in zip(spans, *self._first_step.run(None, inputs), strict=True):
            layers = (layer[rows] for layer in (*inner, encoded.states))
            activations = pooling.Activations._make([*layers, state])
            found.append(
                Embedding(pooling.vector(activations), pooling.middle(activations), logits)
            )
        return found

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
