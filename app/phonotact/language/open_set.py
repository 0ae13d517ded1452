"""All languages on one scale: the trained, the enrolled, the acoustic model's own, and none.

A trained language is known by its mean embedding and by the acoustic model's logit. An enrolled
one is known by its mean, and by which languages the acoustic model takes its references for. An
untrained one has only its logit. Each kind's evidence has its own weights, fitted so that the
kinds compete fairly. The trained languages then divide their share by the model's calibration.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, log_sum_exp, softmax
from phonotact.language.calibration import evidence
from phonotact.language.counts import MIDDLE, VECTORS
from phonotact.language.model import LOGITS, Analysis, StreamScorers


class Weights(NamedTuple):
    """Nats for one chunk of speech. The offset of the trained languages is 0."""

    trained_vectors: float
    trained_middle: float
    trained_logit: float
    enrolled_vectors: float
    enrolled_middle: float
    enrolled_overlap: float
    enrolled_offset: float
    untrained_logit: float
    untrained_offset: float
    unknown_offset: float


WEIGHTS = Weights(
    trained_vectors=1.89,
    trained_middle=2.73,
    trained_logit=0.56,
    enrolled_vectors=4.27,
    enrolled_middle=2.08,
    enrolled_overlap=1.66,
    enrolled_offset=0.75,
    untrained_logit=1.33,
    untrained_offset=0.26,
    unknown_offset=-0.11,
)
"""From `recipes/open_set.py`, which holds languages out of the benchmark's train and dev sets."""

SATURATION = 2.5
"""Longer speech tells little more about a language that the model has no examples of."""

_TYPICAL_LOG_OVERLAP = -1.0
"""For a trained language that the acoustic model lacks, and that has no references."""


class Evidence(NamedTuple):
    """A row for each segment of speech. The mean of some rows is that of their speech together."""

    vectors: FloatArray
    middle: FloatArray
    """Each stream's discriminant, in its `Scorer.unit`: shape (n, len(scorers.languages))."""
    logits: FloatArray
    """Shape (n, the acoustic model's languages)."""


@dataclass(frozen=True)
class OpenSet:
    """The languages that one acoustic model's embeddings can be in, under some scorers."""

    name: str
    scorers: StreamScorers
    n_trained: int
    languages: tuple[str, ...]
    """Those of the scorers, and then the acoustic model's others."""
    logit_column: dict[str, int]

    @classmethod
    def of(cls, analysis: Analysis, scorers: StreamScorers) -> "OpenSet | None":
        """None unless most of the model's labels are codes of an acoustic model in the input."""
        trained = analysis.model.languages
        for name, windows in analysis.speech.windows.items():
            column = {language: k for k, language in enumerate(windows.languages)}
            if len(column.keys() & trained) > len(trained) / 2:
                languages = tuple(dict.fromkeys((*scorers.languages, *column)))
                return cls(name, scorers, len(trained), languages, column)
        return None

    def evidence(self, analysis: Analysis) -> Evidence:
        """A row for each chunk."""

        def scores(stream: str) -> FloatArray:
            scorer = self.scorers.streams[stream]
            return np.asarray(analysis.scores(stream, scorer) / scorer.unit)

        # Where a model, a query or a language's references lack the middle layers, the last
        # layers stand in for them.
        vectors = middle = scores(f"{self.name}/{VECTORS}")
        if (stream := f"{self.name}/{MIDDLE}") in analysis.streams:
            middle = np.where(self.scorers.is_ready(stream), scores(stream), vectors)
        windows = analysis.speech.windows[self.name]
        return Evidence(vectors, middle, windows.means(windows.logits, analysis.chunks.edges_s))

    def log_likelihood(
        self, found: Evidence, size: FloatArray, trained: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """In nats: that of each language (n, n_languages), and that of none of them (n,).

        `size` (n,) is in chunks. `trained` (n, n_trained) has the model's calibrated scores.
        """
        scores = evidence(size, SATURATION)[:, None] * self.per_chunk(found, WEIGHTS)
        share = log_sum_exp(scores[:, : self.n_trained]) - log_sum_exp(trained)
        scores[:, : self.n_trained] = trained + share[:, None]
        return scores[:, :-1], scores[:, -1]

    def per_chunk(self, found: Evidence, weights: Weights) -> FloatArray:
        """Shape (n, n_languages + 1), with the unknown language last.

        It is -inf for a language that has neither a logit nor enough references.
        """
        n_trained, n_means = self.n_trained, len(self.scorers.languages)
        log_posterior = found.logits - log_sum_exp(found.logits)[:, None]
        column = np.array([self.logit_column.get(language, -1) for language in self.languages])
        has_logit, log_p = column >= 0, log_posterior[:, column]

        trained = weights.trained_vectors * found.vectors + weights.trained_middle * found.middle
        trained = trained + weights.trained_logit * log_p[:, :n_means]
        enrolled = weights.enrolled_vectors * found.vectors + weights.enrolled_middle * found.middle
        enrolled = enrolled + weights.enrolled_overlap * self._log_overlap(found.logits)
        enrolled += weights.enrolled_offset

        untrained = weights.untrained_logit * log_p + weights.untrained_offset
        scores = np.where(has_logit, untrained, -np.inf)
        is_ready = self.scorers.is_ready(f"{self.name}/{VECTORS}")
        np.maximum(scores[:, :n_means], enrolled, out=scores[:, :n_means], where=is_ready)
        scores[:, :n_trained] = np.where(has_logit[:n_means], trained, enrolled)[:, :n_trained]
        return np.column_stack([scores, np.full(len(scores), weights.unknown_offset)])

    def _log_overlap(self, logits: FloatArray) -> FloatArray:
        """How alike the acoustic model's posteriors are for the speech and for the references.

        Twice the log of their Bhattacharyya coefficient, shape (n, len(scorers.languages)). For
        references that it always takes for one language, that is the language's log posterior.
        """
        overlap = np.full((len(logits), len(self.scorers.languages)), _TYPICAL_LOG_OVERLAP)
        root = np.sqrt(softmax(logits.astype(np.float64)))
        for k, posterior in self.scorers.posteriors.get(f"{self.name}/{LOGITS}", {}).items():
            overlap[:, k] = 2 * np.log(np.maximum(root @ np.sqrt(posterior), 1e-30))
        return overlap
