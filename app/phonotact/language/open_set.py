"""Scores of audio for every kind of language, on one scale.

| A language that is | Is scored by |
| --- | --- |
| Trained | Its mean embeddings, and the acoustic model's logit |
| Profiled: learned from audio alone | The same, and the overlap of posteriors |
| Enrolled by a user | Its references' mean embeddings, and the overlap of posteriors |
| Untrained | The logit alone |
| Unknown | A constant |

Each kind has its own weights, fitted so that the kinds compete fairly. A language that is of
several kinds takes its best score. The trained languages then divide their joint probability by
the model's own calibration.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, log_sum_exp, softmax
from phonotact.language.audio_weights import AudioWeights, OpenSetWeights, Profiles
from phonotact.language.calibration import evidence
from phonotact.language.counts import MIDDLE, VECTORS
from phonotact.language.model import LOGITS, Analysis, StreamScorers

SATURATION = 2.5
"""See `calibration.evidence`. Longer speech tells little more about a language with no examples."""

_TYPICAL_LOG_OVERLAP = -1.0
"""For a trained language that the acoustic model lacks, and that has no references."""


class Evidence(NamedTuple):
    """A row for each stretch of speech. The mean of some rows is that of their speech together."""

    vectors: FloatArray
    middle: FloatArray
    """Each stream's discriminant in its `Scorer.unit`: for its languages, then the profiled."""
    logits: FloatArray
    """Shape (n, the acoustic model's languages)."""


@dataclass(frozen=True)
class OpenSet:
    """The languages that one acoustic model's embeddings can be in, under some scorers."""

    name: str
    scorers: StreamScorers
    weights: AudioWeights
    profiles: Profiles | None
    n_trained: int
    languages: tuple[str, ...]
    """Those of the scorers, and then the acoustic model's others."""
    logit_column: dict[str, int]

    @classmethod
    def of(cls, analysis: Analysis, scorers: StreamScorers) -> "OpenSet | None":
        """None unless the input has an acoustic model's logits for most of the model's labels."""
        model = analysis.model
        for name, embedded in analysis.speech.embeddings.items():
            column = {language: k for k, language in enumerate(embedded.languages)}
            n_trained, weights = len(model.languages), model.audio_weights
            if weights and len(column.keys() & model.languages) > n_trained / 2:
                languages = tuple(dict.fromkeys((*scorers.languages, *column)))
                profiles = None if embedded.middle is None else model.profiles
                return cls(name, scorers, weights, profiles, n_trained, languages, column)
        return None

    def evidence(self, analysis: Analysis) -> Evidence:
        """A row for each window."""
        last, inner = f"{self.name}/{VECTORS}", f"{self.name}/{MIDDLE}"

        def scores(stream: str) -> FloatArray:
            scorer = self.scorers.streams[stream]
            return np.asarray(analysis.scores(stream, scorer) / scorer.unit)

        # Where a model, a query or a language's references lack the middle layers, the last
        # layers stand in for them.
        vectors = middle = scores(last)
        if inner in analysis.streams:
            middle = np.where(self.scorers.is_ready(inner), scores(inner), vectors)
        if self.profiles:
            vectors = np.hstack([vectors, analysis.embedding_scores(last, self.profiles.vectors)])
            middle = np.hstack([middle, analysis.embedding_scores(inner, self.profiles.middle)])
        embedded = analysis.speech.embeddings[self.name]
        return Evidence(vectors, middle, embedded.means(embedded.logits, analysis.windows.edges_s))

    def log_likelihood(
        self, found: Evidence, size: FloatArray, trained: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """In nats: that of each language (n, n_languages), and that of none of them (n,).

        `size` (n,) is in windows. `trained` (n, n_trained) has the model's calibrated scores.
        """
        by_kind, language = self.per_window(found, self.weights.open_set)
        scores = np.full((len(size), len(self.languages) + 1), -np.inf)
        np.maximum.at(scores.T, language, by_kind.T * evidence(size, SATURATION))
        share = log_sum_exp(scores[:, : self.n_trained]) - log_sum_exp(trained)
        scores[:, : self.n_trained] = trained + share[:, None]
        return scores[:, :-1], scores[:, -1]

    def per_window(self, found: Evidence, w: OpenSetWeights) -> tuple[FloatArray, list[int]]:
        """The score of each language as each kind that it is, shape (n, m); linear in `w`.

        Also each column's index in `languages`, or -1 for the unknown language.
        """
        names, n_means = self.languages, len(self.scorers.languages)
        log_posterior = found.logits - log_sum_exp(found.logits)[:, None]
        column = np.array([self.logit_column.get(language, -1) for language in names])
        has_logit, log_p = column >= 0, log_posterior[:, column]
        is_trained = np.arange(len(names)) < self.n_trained
        vectors, middle = found.vectors[:, :n_means], found.middle[:, :n_means]

        overlap = np.full(vectors.shape, _TYPICAL_LOG_OVERLAP)
        if posteriors := self.scorers.posteriors.get(f"{self.name}/{LOGITS}"):
            overlap[:, list(posteriors)] = _log_overlap(found, np.array([*posteriors.values()]))
        bias = np.array([self.weights.logit_bias.get(language, 0.0) for language in names])
        trained = w.trained_vectors * vectors + w.trained_middle * middle
        trained += w.trained_logit * log_p[:, :n_means]
        enrolled = w.enrolled_vectors * vectors + w.enrolled_middle * middle
        enrolled += w.enrolled_overlap * overlap + w.enrolled_offset
        untrained = w.untrained_logit * log_p + w.untrained_bias * bias + w.untrained_offset

        is_ready = self.scorers.is_ready(f"{self.name}/{VECTORS}")
        profiled = list(map(names.index, self.profiles.languages)) if self.profiles else []
        is_untrained = has_logit & ~is_trained
        is_untrained[profiled] = False
        kinds = [
            (trained, is_trained & has_logit),
            (enrolled, is_ready & ~(is_trained & has_logit)[:n_means]),
            (untrained, is_untrained),
        ]
        blocks = [scores[:, np.flatnonzero(is_kind)] for scores, is_kind in kinds]
        if self.profiles:
            blocks.append(
                w.profiled_vectors * found.vectors[:, n_means:]
                + w.profiled_middle * found.middle[:, n_means:]
                + w.profiled_overlap * _log_overlap(found, self.profiles.posteriors)
                + w.profiled_logit * log_p[:, profiled]
                + w.profiled_offset
            )
        language = [k for _, is_kind in kinds for k in np.flatnonzero(is_kind).tolist()]
        unknown = np.full((len(log_p), 1), w.unknown_offset)
        return np.hstack([*blocks, unknown]), [*language, *profiled, -1]


def _log_overlap(found: Evidence, posteriors: FloatArray) -> FloatArray:
    """How alike the acoustic model's posteriors are for the speech and for each language.

    Twice the log of their Bhattacharyya coefficient, shape (n, len(posteriors)). For a language
    that it always takes for one of its own, that is the log posterior of the latter.
    """
    root = np.sqrt(softmax(found.logits.astype(np.float64)))
    return np.asarray(2 * np.log(np.maximum(root @ np.sqrt(posteriors).T, 1e-30)))
