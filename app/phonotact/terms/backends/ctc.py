"""A CTC model's posteriors, beside a decoder's words or alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import LAG_S, CtcPosteriors
from phonotact.decoded.spans import shares_of
from phonotact.gate.analysis import GateOptions
from phonotact.gate.inputs import GateInput
from phonotact.gate.track import LanguageTrack
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.spans import spans_of
from phonotact.lazy import lazy
from phonotact.terms.backend import DEFAULT_GATE, Backend
from phonotact.terms.chains import PhraseScorer
from phonotact.terms.channel import ScoredChannel, check_timed
from phonotact.terms.ctc.evidence import CtcEvidence
from phonotact.terms.ctc.features import hit_features
from phonotact.terms.ctc.packing import pack_evidence, whole_posteriors
from phonotact.terms.ctc.targets import Target, letters_of, word_targets
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.ctc import FINE_FRAMES, CtcMatcher
from phonotact.terms.matchers.matcher import NO_CANDIDATES, Candidates, Matcher
from phonotact.terms.matchers.taught import TaughtMatcher
from phonotact.terms.model import CtcModel, Gating
from phonotact.terms.options import DECISION, Match
from phonotact.terms.posterior_hits import slack_s
from phonotact.terms.taught.model import Speller, TaughtLanguage
from phonotact.terms.trigrams import Trigrams, letter_trigrams


@dataclass(frozen=True, eq=False)
class CtcBackend(Backend):
    """The head's phones are those of `model`'s dictionary."""

    name = "ctc"
    has_decoder: ClassVar[bool] = True

    scorers: CtcModel
    taught: Sequence[TaughtLanguage] = ()

    def score(self, decoded: DecodedChannel, gate: GateOptions = DEFAULT_GATE) -> "CtcChannel":
        assert decoded.words is not None and decoded.posteriors is not None
        check_timed(decoded.words, "words")
        inputs = GateInput.of(decoded.words, None, None, self.model.language)
        inputs = replace(inputs, duration_s=decoded.duration_s)
        return CtcChannel(self, decoded, inputs, gate, decoded.posteriors)

    def matchers(self, code: int, terms: Sequence[Term], match: Match) -> list[Matcher[Any]]:
        taught = (TaughtMatcher(speller.scorer, speller) for speller in self.spellers.values())
        return [CtcMatcher(self.scorers.phonetic, self.scorers.alone), *taught]

    def phrase_scorer(self, code: int) -> PhraseScorer:
        return PhraseScorer(self.scorers.phrases, self.transcripts)

    def gating(self, code: int) -> Gating:
        return Gating("soft", DECISION)

    def spelt(self, terms: Sequence[Term]) -> list[Term]:
        terms = [replace(term, letters=letters_of(term.words)) for term in terms]
        for speller in self.spellers.values():
            terms = list(map(speller.informed, terms))
        return terms

    @lazy
    def spellers(self) -> dict[str, Speller]:
        return {each.language: each.speller for each in self.taught if each.speller}

    def unpacked(self, decoded: DecodedChannel, sounds: Sequence[bytes]) -> DecodedChannel:
        return replace(decoded, posteriors=whole_posteriors(sounds, has_decoder=self.has_decoder))


class CtcAloneBackend(CtcBackend):
    name = "ctc_alone"
    has_decoder = False

    def spelt(self, terms: Sequence[Term]) -> list[Term]:
        """With no decoder there is no vocabulary, so any word may be a yes by sound."""
        return [replace(term, unknown_words=term.words) for term in super().spelt(terms)]


@dataclass(frozen=True, eq=False)
class CtcChannel(ScoredChannel):
    backend: CtcBackend
    posteriors: CtcPosteriors

    @lazy
    def word_hits(self) -> Hits:
        hits = self._scored_by_ctc_part()
        score = hits.score.copy()
        for each in self.backend.taught if self.decoded.timeline else ():
            if (fitted := each.calibration) and fitted.recognizer == self.lattice.origin.recognizer:
                score = fitted.applied(score, self._is_in(each.language, hits))
        for rows in self.taught:  # these words have their probabilities as their posteriors
            is_own = rows.has_rows_in(hits.start_s, hits.end_s)
            score[is_own] = hits.posterior[is_own]
            if speller := self.backend.spellers.get(rows.alphabet.language):
                words = (self.lattice.symbols[k] for k in hits.label[is_own].tolist())
                spellings = list(map(speller.alphabet.units, words))
                score[is_own] = speller.cautious(score[is_own], spellings)
        return hits.scored(score)

    def _is_in(self, language: str, hits: Hits) -> BoolArray:
        assert self.decoded.timeline is not None
        middle_s = (hits.start_s + hits.end_s) / 2
        return np.asarray(self.decoded.timeline.probability_at(language, middle_s) > DECISION)

    def _scored_by_ctc_part(self) -> Hits:
        (hits, features), scorers = self.word_candidates(), self.backend.scorers
        if not len(features):
            return hits
        scorer = scorers.words if self.backend.has_decoder else scorers.alone
        scorer = scorers.words_by_recognizer.get(self.lattice.origin.recognizer or "", scorer)
        # The posteriors say nothing for or against a word that has no letters, such as `1995`.
        has_letters = np.array([bool(target.letters) for target in self._targets])[hits.label]
        return hits.scored(np.where(has_letters, scorer.probability(features), hits.posterior))

    def word_candidates(self) -> Candidates:
        """The words' hits, scored by their posteriors. Without CTC rows they have no features."""
        spans = self.inputs.clusters.spans
        if not (is_word := spans.label != EMPTY).any():
            return NO_CANDIDATES
        slack = slack_s(self.lattice, spans, self._cluster_of_arc)
        hits = Hits.of(spans, spans.posterior, slack_s=slack).take(is_word)
        if not len(self.posteriors.frame):
            return NO_CANDIDATES._replace(hits=hits)
        features = hit_features(self.sounds, spans.take(is_word), self._targets)
        if not self.backend.has_decoder:
            return Candidates(hits, features)
        is_best, posterior = np.zeros(len(spans.label), np.bool_), hits.posterior
        is_best[self._cluster_of_arc[self._best_arcs]] = True
        sureness = posterior, np.log(posterior + 1e-4), -np.log(1.01 - posterior)
        return Candidates(hits, np.column_stack([features, *sureness, is_best[is_word]]))

    @lazy
    def track(self) -> LanguageTrack:
        if self.decoded.timeline:
            return self._audio_track(self.decoded.timeline)
        return LanguageTrack(np.ones(self.inputs.n_frames), self.inputs.duration_s)

    @lazy
    def sounds(self) -> CtcEvidence:
        if not self.backend.has_decoder:
            return CtcEvidence.alone(self.posteriors)
        arcs, clusters = self._best_arcs, self.inputs.clusters
        posterior = clusters.spans.posterior[self._cluster_of_arc[arcs]]
        best = spans_of(self.lattice).take(arcs)._replace(posterior=posterior)
        for rows in self.taught:
            best = best.take(~rows.has_rows_in(best.start_s, best.end_s))
        return CtcEvidence.with_words(self.posteriors, best, self._targets, self.decoded.wordless)

    def pack_sounds(self, frames: slice) -> bytes | None:
        return pack_evidence(self.sounds, frames.start * FINE_FRAMES, frames.stop * FINE_FRAMES)

    @lazy
    def trigrams(self) -> Trigrams:
        return letter_trigrams(self.sounds.letters.along_words, self.posteriors.frame, self.taught)

    @property
    def hears_languages(self) -> bool:
        return self.decoded.timeline is not None

    @property
    def sound_ends_s(self) -> FloatArray:
        frames = [self.posteriors.frame, *(rows.frame for rows in self.taught)]
        row_s = np.concatenate(frames) / FINE_FRAMES_PER_S
        return np.concatenate([row_s, row_s + LAG_S])

    @lazy
    def language(self) -> str | None:
        """That of most of the speech."""
        shares = shares_of(self.timeline.spans()) if self.timeline else {}
        return next(iter(shares), None) or self.backend.model.language_of(self.lattice)

    def notes(self, *, is_gated: bool) -> list[str]:
        return super().notes(is_gated=is_gated) if self.backend.has_decoder else self.decoded.notes

    @lazy
    def _cluster_of_arc(self) -> IntArray:
        return self.inputs.clusters.member_of[self.inputs.merged.member_of]

    @lazy
    def _best_arcs(self) -> np.ndarray:
        arcs = best_arcs(self.lattice)
        return np.asarray(arcs[self.lattice.label[arcs] != EMPTY])

    @lazy
    def _targets(self) -> list[Target]:
        return word_targets(self.lattice.symbols, self.backend.model.dictionary)
