"""Labelled speech as matrices with a row for each window."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phonotact.arrays import BoolArray, FloatArray, IntArray, batched
from phonotact.compression import compress_apart, decompress
from phonotact.language.counts import Rows, count
from phonotact.language.features import Vocabulary
from phonotact.language.inputs import WINDOW_S, LidInput, Windows

_EXAMPLES_A_BLOCK = 64


@dataclass(frozen=True)
class Example:
    speech: LidInput
    language: int
    speaker: int
    is_copy: bool = False
    """A degraded copy of another example."""


class Table:
    """The windows of some examples, and their counts. Each array has an entry for each window.

    It goes through the examples once, and keeps only their counts, compressed. So the examples
    can come from a disk, and memory goes to the features of one stream at a time.
    """

    def __init__(
        self,
        examples: Iterable[Example],
        streams_of: Callable[[LidInput], Iterable[str]],
        window_s: float = WINDOW_S,
    ) -> None:
        self.cuts: list[Windows] = []
        self._blocks: list[tuple[int, dict[str, bytes]]] = []
        self._n_counts: Counter[str] = Counter()
        labels = []
        for block in batched(examples, _EXAMPLES_A_BLOCK):
            labels += [(example.language, example.speaker, example.is_copy) for example in block]
            self._add([example.speech for example in block], streams_of, window_s)
        self.example = np.repeat(np.arange(len(labels)), [cut.n_windows for cut in self.cuts])
        self.language, self.speaker, is_copy = np.array(labels)[self.example].T
        self.is_copy = is_copy.astype(np.bool_)
        self.size = np.concatenate([cut.size for cut in self.cuts])

    def _add(
        self,
        speeches: Sequence[LidInput],
        streams_of: Callable[[LidInput], Iterable[str]],
        window_s: float,
    ) -> None:
        cuts = [speech.cut(window_s) for speech in speeches]
        each: dict[str, list[Rows]] = defaultdict(lambda: [_no_counts(c.n_windows) for c in cuts])
        for k, (speech, cut) in enumerate(zip(speeches, cuts, strict=True)):
            for stream in streams_of(speech):
                each[stream][k] = count(speech, cut, stream)
        packed = {}
        for stream, parts in each.items():
            self._n_counts[stream] += len((rows := _stacked(parts)).value)
            packed[stream] = compress_apart([pickle.dumps(rows)])
        self.cuts += cuts
        self._blocks.append((sum(cut.n_windows for cut in cuts), packed))

    def counts(self, stream: str) -> Iterator[Rows]:
        """Of a run of windows at a time. The rows of examples that lack the stream are empty."""
        for n_windows, packed in self._blocks:
            if stream in packed:
                yield pickle.loads(decompress(packed[stream]))  # noqa: S301 - our own
            else:
                yield _no_counts(n_windows)

    def matrix(
        self, stream: str, vocabulary: Vocabulary, *, sized: bool = True
    ) -> sparse.csr_array:
        """The features, shape (n_windows, n_features). `sized` passes on each window's size."""
        most = self._n_counts[stream]
        index = np.int32 if most < 2**31 else np.int64
        value, column = np.empty(most, np.float32), np.empty(most, index)
        offsets, row = np.zeros(len(self.size) + 1, index), 0
        for counts in self.counts(stream):
            first, stop = offsets[row], row + len(counts.offsets) - 1
            rows = vocabulary.rows(counts, self.size[row:stop] if sized else None)
            offsets[row : stop + 1], row = first + rows.offsets, stop
            value[first : offsets[row]], column[first : offsets[row]] = rows.value, rows.column
        shape = len(self.size), len(vocabulary.codes)
        return sparse.csr_array((value[: offsets[-1]], column[: offsets[-1]], offsets), shape=shape)

    def weights(self, used: BoolArray) -> FloatArray:
        """Weights, shape (n_windows,), that sum to 1 in each language. Windows not `used` get 0.

        A speaker counts for the square root of their speech, so that no one voice dominates.
        """
        size = self.size * used
        weight = size / np.sqrt(np.maximum(np.bincount(self.speaker, size), 1))[self.speaker]
        return np.asarray(
            weight / np.maximum(np.bincount(self.language, weight), 1e-12)[self.language]
        )


def _no_counts(n_windows: int) -> Rows:
    return Rows(np.zeros(n_windows + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


def _stacked(parts: Sequence[Rows]) -> Rows:
    offsets, columns, values = zip(*parts, strict=True)
    lengths = np.concatenate([[0], *map(np.diff, offsets)])
    return Rows(np.cumsum(lengths), np.concatenate(columns), np.concatenate(values))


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
