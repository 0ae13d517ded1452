"""Development trials: each utterance whole, in query-sized windows, and in one-second cuts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from phonotact.arrays import FloatArray, IntArray
from phonotact.language.clusters import cluster
from phonotact.language.counts import VECTORS
from phonotact.language.features import Vocabulary
from phonotact.language.feedback import Expansion, FeedbackSettings, VectorIndex, expand
from phonotact.language.inputs import WINDOW_S
from phonotact.language.model import acoustic_logits
from phonotact.language.training.calibration import Trials
from phonotact.language.training.examples import Example, Table

SHORT_S = 0.8
_SHORT_KEPT = 4
"""One short cut in this many becomes a trial."""


class TrialSet:
    """Trials as averages of the rows of two tables: the windows, and the short cuts."""

    def __init__(self, examples: Sequence[Example], fold: IntArray, streams: list[str]) -> None:
        self._speeches = [example.speech for example in examples]
        windows, shorts = (Table(examples, lambda _: streams, s) for s in (WINDOW_S, SHORT_S))
        self.tables = windows, shorts
        n_windows, n_rows = len(windows.example), len(windows.example) + len(shorts.example)
        count = np.bincount(windows.example)
        long, short = np.flatnonzero(count > 1), np.arange(0, len(shorts.example), _SHORT_KEPT)
        whole = sparse.csr_array(
            (1 / count[windows.example], (windows.example, np.arange(n_windows))),
            (len(count), n_rows),
        )
        single = sparse.eye_array(n_rows, format="csr")
        self.average = sparse.vstack([single[:n_windows], whole[long], single[n_windows + short]])
        self.n_windows = n_windows

        example = np.concatenate([windows.example, long, shorts.example[short]])
        size = [windows.size, np.bincount(windows.example, windows.size)[long], shorts.size[short]]
        self.is_short = np.arange(len(example)) >= n_windows + len(long)
        # An utterance's weight is shared among its trials.
        weight = np.bincount(windows.example, windows.weights(np.ones(n_windows, np.bool_)))
        weight = (weight / np.bincount(example))[example]
        language = np.array([e.language for e in examples])[example]
        self.trials = Trials(language, np.concatenate(size), weight * n_windows / weight.sum())
        self.fold = fold[example]

    def features(self, stream: str, vocabulary: Vocabulary) -> sparse.csr_array:
        """Shape (n_trials, n_features)."""
        blocks = [table.matrix(stream, vocabulary) for table in self.tables]
        return self.average.astype(np.float32) @ sparse.vstack(blocks, format="csr")

    def acoustic_logits(self, languages: tuple[str, ...]) -> dict[str, FloatArray]:
        """Each acoustic model's language logits, shape (n_trials, n_languages)."""
        each = [
            acoustic_logits(speech, cut, languages)
            for table in self.tables
            for speech, cut in zip(self._speeches, table.cuts, strict=True)
        ]
        return {
            name: self.average @ np.concatenate([logits[name] for logits in each])
            for name in each[0]
        }

    def for_streams(self, streams: Iterable[str]) -> Trials:
        """The trials on which to fit these streams.

        If one is a stream of vectors, short cuts get no weight: their vectors cover more speech
        than they do.
        """
        if not any(name.endswith(VECTORS) for name in streams):
            return self.trials
        return replace(self.trials, weight=self.trials.weight * ~self.is_short)

    def held_out(self, by_fold: FloatArray) -> FloatArray:
        """From (n_folds, n_trials, ...), each trial's values under the model that never saw it."""
        return np.asarray(by_fold[self.fold, np.arange(len(self.fold))])


class Neighbours:
    """For each fold, the references and clusters that remain without its speakers."""

    def __init__(self, trials: TrialSet, outputs: Callable[[int], FloatArray]) -> None:
        self.indexes: dict[int, tuple[VectorIndex, VectorIndex]] = {}
        language, fold = trials.trials.language[: trials.n_windows], trials.fold[: trials.n_windows]
        for k in np.unique(fold).tolist():
            vectors, labels = outputs(k)[: trials.n_windows][fold != k], language[fold != k]
            if len(labels):
                centroids = [
                    cluster(vectors[labels == label]).centroids for label in np.unique(labels)
                ]
                self.indexes[k] = VectorIndex(vectors), VectorIndex(np.concatenate(centroids))

    def expand(
        self, queries: FloatArray, fold: IntArray, expansion: Expansion, settings: FeedbackSettings
    ) -> FloatArray:
        """Expand `queries` (n_trials, n_outputs), each from the references outside its fold."""
        expanded = queries.copy()
        for k, (windows, clusters) in self.indexes.items() if expansion != "none" else ():
            index = clusters if expansion == "clusters" else windows
            expanded[fold == k] = expand(queries[fold == k], index, expansion, settings).outputs
        return expanded
