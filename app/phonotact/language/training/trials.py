"""Development trials: each utterance whole, in query-sized chunks, and in one-second cuts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from phonotact.arrays import FloatArray, IntArray
from phonotact.language.counts import VECTORS
from phonotact.language.features import Vocabulary
from phonotact.language.feedback import Expansion, FeedbackSettings, VectorIndex, cluster, expand
from phonotact.language.model import own_opinions
from phonotact.language.training.calibration import Trials
from phonotact.language.training.examples import Example, Table

SHORT_S = 0.8
_SHORT_KEPT = 4
"""One short cut in this many becomes a trial."""


class TrialSet:
    """Trials as averages of the rows of two tables: the chunks, and the short cuts."""

    def __init__(self, examples: Sequence[Example], fold: IntArray) -> None:
        self.tables = chunks, shorts = Table(examples), Table(examples, SHORT_S)
        n_chunks, n_rows = len(chunks.example), len(chunks.example) + len(shorts.example)
        count = np.bincount(chunks.example)
        long, short = np.flatnonzero(count > 1), np.arange(0, len(shorts.example), _SHORT_KEPT)
        whole = sparse.csr_array(
            (1 / count[chunks.example], (chunks.example, np.arange(n_chunks))), (len(count), n_rows)
        )
        single = sparse.eye_array(n_rows, format="csr")
        self.average = sparse.vstack([single[:n_chunks], whole[long], single[n_chunks + short]])
        self.n_chunks = n_chunks

        example = np.concatenate([chunks.example, long, shorts.example[short]])
        size = [chunks.size, np.bincount(chunks.example, chunks.size)[long], shorts.size[short]]
        self.is_short = np.arange(len(example)) >= n_chunks + len(long)
        # An utterance's weight is shared among its trials.
        weight = np.bincount(chunks.example, chunks.weights(np.ones(n_chunks, np.bool_)))
        weight = (weight / np.bincount(example))[example]
        language = np.array([e.language for e in examples])[example]
        self.trials = Trials(language, np.concatenate(size), weight * n_chunks / weight.sum())
        self.fold = fold[example]

    @classmethod
    def of_best_paths(cls, examples: Sequence[Example], fold: IntArray) -> "TrialSet":
        return cls([replace(e, speech=e.speech.best_paths()) for e in examples], fold)

    def features(self, stream: str, vocabulary: Vocabulary) -> sparse.csr_array:
        """One row a trial."""
        blocks = [t.matrix(t.counts(stream, [True] * len(t.cuts)), vocabulary) for t in self.tables]
        return self.average.astype(np.float32) @ sparse.vstack(blocks, format="csr")

    def opinions(self, languages: tuple[str, ...]) -> dict[str, FloatArray]:
        """The acoustic models' own logits, one row a trial."""
        each = [
            own_opinions(e.speech, cut, languages)
            for t in self.tables
            for e, cut in zip(t.examples, t.cuts, strict=True)
        ]
        return {
            name: self.average @ np.concatenate([own[name] for own in each]) for name in each[0]
        }

    def for_streams(self, streams: Iterable[str]) -> Trials:
        """A vector cannot be cut, so with one, a short trial would know more than it should."""
        if not any(name.endswith(VECTORS) for name in streams):
            return self.trials
        return replace(self.trials, weight=self.trials.weight * ~self.is_short)

    def held_out(self, by_fold: FloatArray) -> FloatArray:
        """From (n_folds, n_trials, ...), each trial's values under the model that never saw it."""
        return np.asarray(by_fold[self.fold, np.arange(len(self.fold))])


class Neighbours:
    """For each fold, the references and clusters that remain without its speakers."""

    def __init__(self, trials: TrialSet, outputs: Callable[[int], FloatArray]) -> None:
        self.banks: dict[int, tuple[VectorIndex, VectorIndex]] = {}
        language, fold = trials.trials.language[: trials.n_chunks], trials.fold[: trials.n_chunks]
        for k in np.unique(fold).tolist():
            vectors, own = outputs(k)[: trials.n_chunks][fold != k], language[fold != k]
            if len(own):
                centroids = [cluster(vectors[own == label]).centroids for label in np.unique(own)]
                self.banks[k] = VectorIndex(vectors), VectorIndex(np.concatenate(centroids))

    def expand(
        self, queries: FloatArray, fold: IntArray, expansion: Expansion, settings: FeedbackSettings
    ) -> FloatArray:
        expanded = queries.copy()
        for k, (chunks, clusters) in self.banks.items() if expansion != "none" else ():
            bank = clusters if expansion == "clusters" else chunks
            expanded[fold == k] = expand(queries[fold == k], bank, expansion, settings).outputs
        return expanded
