"""Labelled speech as matrices with a row for each chunk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.language.counts import Rows, count
from phonotact.language.features import Vocabulary
from phonotact.language.inputs import CHUNK_S, LidInput


@dataclass(frozen=True)
class Example:
    speech: LidInput
    language: int
    speaker: int
    is_copy: bool = False
    """A degraded copy of another example."""


class Table:
    """The chunks of some examples. Each array has an entry for each chunk."""

    def __init__(self, examples: Sequence[Example], chunk_s: float = CHUNK_S) -> None:
        self.examples = examples
        self.cuts = [example.speech.cut(chunk_s) for example in examples]
        self.example = np.repeat(np.arange(len(examples)), [cut.n_chunks for cut in self.cuts])
        self.language = np.array([example.language for example in examples])[self.example]
        self.speaker = np.array([example.speaker for example in examples])[self.example]
        self.is_copy = np.array([example.is_copy for example in examples])[self.example]
        self.size = np.concatenate([cut.size for cut in self.cuts])

    def counts(self, stream: str, has: Sequence[bool]) -> list[Rows]:
        """Each example's counts. They are empty for those that lack the stream."""
        return [
            count(example.speech, cut, stream) if present else _no_counts(cut.n_chunks)
            for example, cut, present in zip(self.examples, self.cuts, has, strict=True)
        ]

    def matrix(
        self, counts: Sequence[Rows], vocabulary: Vocabulary, *, sized: bool = True
    ) -> sparse.csr_array:
        """The features, shape (n_chunks, n_features). `sized` passes on each chunk's size."""
        blocks = [
            vocabulary.rows(rows, cut.size if sized else None)
            for rows, cut in zip(counts, self.cuts, strict=True)
        ]
        offsets = np.cumsum(np.concatenate([[0], *(np.diff(block.offsets) for block in blocks)]))
        value = np.concatenate([block.value for block in blocks])
        column = np.concatenate([block.column for block in blocks])
        shape = len(self.example), len(vocabulary.codes)
        index = np.int32 if len(value) < 2**31 else np.int64
        return sparse.csr_array((value, column, offsets.astype(index)), shape=shape)

    def weights(self, used: BoolArray) -> FloatArray:
        """Weights, shape (n_chunks,), that sum to 1 in each language. Chunks not `used` get 0.

        A speaker counts for the square root of their speech, so that no one voice dominates.
        """
        size = self.size * used
        weight = size / np.sqrt(np.maximum(np.bincount(self.speaker, size), 1))[self.speaker]
        return np.asarray(
            weight / np.maximum(np.bincount(self.language, weight), 1e-12)[self.language]
        )


def _no_counts(n_chunks: int) -> Rows:
    return Rows(np.zeros(n_chunks + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


def speaker_folds(language: IntArray, speaker: IntArray, unit: IntArray, n_folds: int) -> IntArray:
    """A fold for each row, such that each language's speakers are spread evenly over the folds.

    All arrays have shape (n_rows,). A language with one speaker is split by `unit`, the utterance.
    """
    fold = np.zeros(len(language), np.int64)
    fold_of: dict[int, int] = {}
    for turn, label in enumerate(np.unique(language)):
        rows = np.flatnonzero(language == label)
        group = speaker[rows] if len(set(speaker[rows])) > 1 else -1 - unit[rows]
        load = np.zeros(n_folds)
        for member, size in Counter(group.tolist()).most_common():
            lightest = (turn + int(np.roll(load, -turn).argmin())) % n_folds
            load[fold_of.setdefault(member, lightest)] += size
        fold[rows] = [fold_of[member] for member in group.tolist()]
    return fold
