"""A `ScoredChannel` whose hits are scored by a CTC model's posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.spans import shares_of
from phonotact.gate.analysis import GateOptions
from phonotact.gate.track import ScoredSegment
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.spans import Spans, spans_of
from phonotact.lazy import lazy
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.evidence import CtcEvidence
from phonotact.terms.ctc.features import hit_features
from phonotact.terms.ctc.search import ctc_matches
from phonotact.terms.ctc.targets import Target, word_targets
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import HitScorers, TermsModel
from phonotact.terms.options import Match
from phonotact.terms.slack import slack_s
from phonotact.terms.trigrams import Trigrams, letter_trigrams


@dataclass(frozen=True, eq=False)
class CtcChannel(ScoredChannel):
    @property
    def _posteriors(self) -> CtcPosteriors:
        assert self.decoded.posteriors is not None
        return self.decoded.posteriors

    @property
    def _scorers(self) -> HitScorers:
        assert self.treatment.backend.scorers is not None
        return self.treatment.backend.scorers

    @lazy
    def language(self) -> str | None:
        """That of most of the speech."""
        shares = shares_of(self.timeline.spans()) if self.timeline else {}
        return next(iter(shares), None) or self.model.language_of(self.lattice)

    @lazy
    def lattice(self) -> Lattice:
        return self.inputs.words

    @lazy
    def evidence(self) -> CtcEvidence:
        if not self._posteriors.has_decoder:
            return CtcEvidence.alone(self._posteriors)
        arcs, clusters = self._best_arcs, self.inputs.clusters
        posterior = clusters.spans.posterior[self._cluster_of_arc[arcs]]
        best = spans_of(self.lattice).take(arcs)._replace(posterior=posterior)
        return CtcEvidence.with_words(self._posteriors, best, self._targets)

    @lazy
    def word_spans(self) -> Spans:
        spans = self.inputs.clusters.spans
        return spans.take(spans.label != EMPTY)

    def word_features(self) -> FloatArray:
        """A row for each of `word_spans`."""
        features = hit_features(self.evidence, self.word_spans, self._targets)
        if not self._posteriors.has_decoder:
            return features
        clusters, posterior = self.inputs.clusters, self.word_spans.posterior
        is_best = np.zeros(len(clusters.spans.label), np.bool_)
        is_best[self._cluster_of_arc[self._best_arcs]] = True
        sureness = posterior, np.log(posterior + 1e-4), -np.log(1.01 - posterior)
        return np.column_stack([features, *sureness, is_best[clusters.spans.label != EMPTY]])

    @lazy
    def word_hits(self) -> Hits:
        spans = self.word_spans
        if not len(spans.label):
            return NO_HITS
        score = spans.posterior
        if len(self._posteriors.frame):
            # The posteriors say nothing for or against a word that has no letters, such as `1995`.
            has_letters = np.array([bool(target.letters) for target in self._targets])[spans.label]
            score = np.where(
                has_letters, self._scorers.words.probability(self.word_features()), score
            )
        every = self.inputs.clusters.spans
        slack = slack_s(self.lattice, every, self._cluster_of_arc)
        return Hits.of(spans, score, slack_s=slack[every.label != EMPTY])

    @lazy
    def trigrams(self) -> Trigrams:
        return letter_trigrams(self.evidence.letters.written, self._posteriors.frame)

    def unknown_word_segments(self) -> list[ScoredSegment]:
        """A recognizer that writes letters has no fixed vocabulary."""
        return []

    def _phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        assert self._scorers.phonetic is not None
        return ctc_matches(self._scorers.phonetic, self.evidence, terms, match)

    @lazy
    def _cluster_of_arc(self) -> IntArray:
        return self.inputs.clusters.member_of[self.inputs.merged.member_of]

    @lazy
    def _best_arcs(self) -> np.ndarray:
        arcs = best_arcs(self.lattice)
        return np.asarray(arcs[self.lattice.label[arcs] != EMPTY])

    @lazy
    def _targets(self) -> list[Target]:
        return word_targets(self.lattice.symbols, self.model.dictionary)


def score_channel(
    model: TermsModel, decoded: DecodedChannel, options: GateOptions | None = None
) -> ScoredChannel:
    return (CtcChannel if model.ctc else ScoredChannel).of(model, decoded, options or GateOptions())
