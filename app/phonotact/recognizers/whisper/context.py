"""A second hearing of each window's language, as part of the segment that holds it.

Short windows show where the language changes, but Whisper names it far better from a whole
sentence, above all a language that the model was not trained on, or that a user has enrolled.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.samples import Samples
from phonotact.decoded.embeddings import Embeddings
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.protocol import Passage
from phonotact.recognizers.whisper.embedder import Embedder, Embedding
from phonotact.recognizers.whisper.encoder import Encoded
from phonotact.recognizers.whisper.segments import Segment

_SEGMENTS_SHARE = 0.6
"""The rest is the window's own, so that a wrong cut can still be undone."""


def with_context(
    windows: Embeddings, vectors: FloatArray, logits: FloatArray, n_sharing: FloatArray
) -> Embeddings:
    """The windows, moved toward the `vectors` and `logits` of the segments that hold them.

    `n_sharing` is the number of windows in each one's segment.
    """
    return replace(
        windows,
        vectors=windows.vectors + _SEGMENTS_SHARE * (vectors - windows.vectors),
        logits=windows.logits + _SEGMENTS_SHARE * (logits - windows.logits),
        n_sharing=n_sharing,
    )


class Context:
    """For one passage. It keeps the segments' encodings, since most are decoded as they are."""

    def __init__(self, embedder: Embedder, passage: Passage) -> None:
        self._embedder, self._passage = embedder, passage
        self._kept: dict[bytes, tuple[Encoded, Embedding]] = {}

    def added_to(
        self, windows: Embeddings, segments: Sequence[Segment], share: float
    ) -> Embeddings:
        """The windows, with vectors and logits that are partly their segments'.

        The middle layers hear sounds, and gain nothing. This is that `share` of all the work.
        """
        if not segments:
            return replace(windows, n_sharing=np.ones(len(windows.start_s)))
        vectors, _, logits = zip(*self._passage.map(self._embed, segments, share), strict=True)
        last_s = np.array([segment.frames[-1] for segment in segments]) / FINE_FRAMES_PER_S
        holder = last_s[:-1].searchsorted((windows.start_s + windows.end_s) / 2)
        n_sharing = np.bincount(holder)[holder].astype(np.float64)
        return with_context(windows, np.array(vectors)[holder], np.array(logits)[holder], n_sharing)

    def parts(self, frames: IntArray, parts: Sequence[IntArray]) -> list[Embedding]:
        """Encode a segment, and embed each of these parts of it, given as the encoder's rows."""
        encoded, inner = self._embedder.encoder.encode(self._passage.samples, frames)
        whole, *found = self._embedder.embed(encoded, inner, parts)
        self._kept[frames.tobytes()] = encoded, whole
        return found

    def encoded(self, samples: Samples, frames: IntArray) -> Encoded:
        """As whisper-base's encoder gives it."""
        kept = self._kept.pop(frames.tobytes(), None)
        return (kept or self._embedder.encoder.encode(samples, frames))[0]

    def _embed(self, segment: Segment) -> Embedding:
        if (key := segment.frames.tobytes()) not in self._kept:
            self.parts(segment.frames, ())
        return self._kept[key][1]
