"""The reference corpus as queries need it: output vectors, clusters and adapted scorers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.language.adaptation import scorers_as_taught
from phonotact.language.clusters import Clusters
from phonotact.language.feedback import VectorIndex
from phonotact.language.model import LanguageIdModel, StreamScorers
from phonotact.lazy import lazy


@dataclass(frozen=True, slots=True)
class Reference:
    """A labelled utterance, with its recognizers' output packed, so that any model can score it."""

    id: str
    language: str
    speaker: str | None
    packed: bytes
    is_bundled: bool = False
    """It came with the model, whose training has already used it."""
    is_confirmed: bool = False
    """A user has said that its label is right, whatever language it seems to be in."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What a row of an index stands for: a reference, a window of one, or a cluster."""

    id: str
    language: str
    speaker: str | None = None
    size: int = 1
    speech_s: float = 0.0
    signature: bytes = b""
    is_flagged: bool = False
    """`signature` (see `neighbours`) and `is_flagged` (see `screening`) are for users' only."""


@dataclass(frozen=True, eq=False)
class ReferenceIndex:
    """Output vectors, and the entry behind each. It is immutable: `changed` makes a new one."""

    vector_index: VectorIndex = field(
        default_factory=lambda: VectorIndex(np.empty((0, 0), np.float32))
    )
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    serial: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    """A number for each row's reference, by which it is removed."""
    language: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    def __len__(self) -> int:
        return len(self.entries)

    def changed(
        self, removed: Collection[int], added: Sequence[tuple[int, Entry, FloatArray]]
    ) -> "ReferenceIndex":
        """Without the `removed` serials, and with these (serial, entry, output vectors)."""
        if not removed and not added:
            return self
        keep = np.flatnonzero(~np.isin(self.serial, list(removed))) if removed else slice(None)
        old = [self.vector_index.vectors[keep]] if len(self) else []
        sizes = [len(vectors) for _, _, vectors in added]

        def extended(column: np.ndarray, new: list[object]) -> np.ndarray:
            return np.concatenate([column[keep], np.repeat(np.array(new, column.dtype), sizes)])

        blocks = old + [vectors for _, _, vectors in added]
        return ReferenceIndex(
            VectorIndex(np.concatenate(blocks, dtype=np.float32)) if blocks else self.vector_index,
            extended(self.entries, [entry for _, entry, _ in added]),
            extended(self.serial, [serial for serial, _, _ in added]),
            extended(self.language, [entry.language for _, entry, _ in added]),
        )

    @classmethod
    def of_clusters(cls, by_language: Mapping[str, Clusters]) -> "ReferenceIndex":
        added = [
            (0, Entry(f"{language}/{k}", language, size=int(size)), centroid[None])
            for language, clusters in sorted(by_language.items())
            for k, (centroid, size) in enumerate(zip(*clusters, strict=True))
        ]
        return cls().changed((), added)

    def of_language(self, language: str) -> FloatArray:
        """That language's output vectors, shape (n, n_outputs)."""
        return self.vector_index.vectors.compress(self.language == language, axis=0)

    @lazy
    def _speakers(self) -> np.ndarray:
        return np.array([entry.speaker for entry in self.entries], object)

    def not_of(self, speaker: str) -> BoolArray:
        """True for each row that this speaker did not speak."""
        return np.asarray(self._speakers != speaker, np.bool_)


@dataclass(frozen=True)
class Corpus:
    """One revision of the references under one model. It never changes, so threads share it."""

    windows: dict[str, ReferenceIndex]
    clusters: dict[str, ReferenceIndex]
    """By pipeline: a row for each window of each reference, and for each cluster."""
    labelled: ReferenceIndex
    """A row for each of the users' references. The bundled ones were part of the training data."""
    scorers: StreamScorers
    """The model's scorers, adapted to its taught languages and the users' references."""
    digest: int = 0
    """Of the users' references and their labels. It is 0 if there are none."""

    @classmethod
    def empty(cls, model: LanguageIdModel) -> "Corpus":
        indexes = {"discriminant": ReferenceIndex(), "published": ReferenceIndex()}
        return cls(indexes, indexes, ReferenceIndex(), scorers_as_taught(model))


LatestCorpus = Callable[[], Corpus]
"""Gives the references as they are now. Input that needs none spares the database the question."""
