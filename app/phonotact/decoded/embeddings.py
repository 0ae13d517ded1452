"""An acoustic model's embeddings of windows of speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A vector for each window of speech. Windows are in order of time, and do not overlap."""

    vectors: FloatArray
    """Shape (n_windows, width)."""
    start_s: FloatArray
    end_s: FloatArray
    speech_s: FloatArray
    """The speech in each window, without its pauses."""
    logits: FloatArray
    """Shape (n_windows, n_languages)."""
    languages: tuple[str, ...] = ()
    """The columns of `logits`, if the acoustic model scores languages itself."""
    timed: bool = True
    middle: FloatArray | None = None
    """A second vector for each window, from the model's middle layers: (n_windows, its width)."""
    n_sharing: FloatArray | None = None
    """Where windows have a part of their vectors and logits in common, how many share it."""

    @classmethod
    def untimed(cls, vectors: FloatArray, each_s: float) -> "Embeddings":
        edges_s = np.arange(len(vectors) + 1) * each_s
        return cls(
            vectors, edges_s[:-1], edges_s[1:], np.diff(edges_s), vectors[:, :0], timed=False
        )

    @classmethod
    def join(cls, parts: Sequence["Embeddings"]) -> "Embeddings":
        """Of one recognizer's parts that follow each other in time. There must be some."""
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name, value in vars(parts[0]).items()
            if isinstance(value, np.ndarray)
        }
        return replace(parts[0], **arrays)  # type: ignore[arg-type]

    @property
    def duration_s(self) -> float:
        return float(self.end_s.max(initial=0.0))

    def shifted(self, offset_s: float) -> "Embeddings":
        return replace(self, start_s=self.start_s + offset_s, end_s=self.end_s + offset_s)

    def pooled(self) -> "Embeddings":
        """All the windows as one."""
        edges_s = np.array([self.start_s[0], self.end_s[-1]])
        return replace(
            self,
            vectors=self.means(self.vectors, edges_s),
            start_s=edges_s[:1],
            end_s=edges_s[1:],
            speech_s=self.speech_s.sum(keepdims=True),
            logits=self.means(self.logits, edges_s),
            middle=None if self.middle is None else self.means(self.middle, edges_s),
            n_sharing=None,
        )

    def means(self, values: FloatArray, edges_s: FloatArray) -> FloatArray:
        """From (n_windows, d) to (n_edges - 1, d): the mean over the speech between two edges."""
        if not len(values) or len(edges_s) == 2:
            mean = self.speech_s @ values / max(self.speech_s.sum(), 1e-9)
            return np.tile(mean, (len(edges_s) - 1, 1))
        window = np.minimum(np.searchsorted(self.end_s, edges_s), len(values) - 1)
        length_s = np.maximum(self.end_s - self.start_s, 1e-9)[window]
        after_edge_s = self.speech_s[window] * ((self.end_s[window] - edges_s) / length_s).clip(
            0, 1
        )
        rows = np.column_stack([values, np.ones(len(values))])
        to_window_end = np.cumsum(rows * self.speech_s[:, None], axis=0)[window]
        sums = np.diff(to_window_end - after_edge_s[:, None] * rows[window], axis=0)
        # A span in which this recognizer found no speech takes the next window.
        return np.where(
            sums[:, -1:] > 1e-6, sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6), values[window[1:]]
        )

    def logits_of(self, languages: tuple[str, ...]) -> FloatArray:
        """Shape (n_windows, len(languages)), with a mean of 0. Languages that it lacks get 0."""
        columns = np.array(
            [self.languages.index(k) if k in self.languages else -1 for k in languages]
        )
        chosen = np.pad(self.logits, [(0, 0), (0, 1)])[:, columns] * (known := columns >= 0)
        return np.asarray(
            (chosen - chosen.sum(axis=1, keepdims=True) / max(known.sum(), 1)) * known
        )
