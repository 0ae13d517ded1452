"""The output of a recognizer that a terms part was trained for: a lattice, or its best path."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.phones import PhoneLattice
from phonotact.errors import blame
from phonotact.gate.analysis import GateAnalysis, GateOptions
from phonotact.gate.inputs import Detail, GateInput, InputType
from phonotact.gate.track import LanguageTrack, ScoredSegment, segments_over
from phonotact.lattice import Lattice
from phonotact.lazy import lazy
from phonotact.terms.backend import DEFAULT_GATE, Backend
from phonotact.terms.chains import PhraseScorer
from phonotact.terms.channel import ScoredChannel, check_timed
from phonotact.terms.dictionary import Term
from phonotact.terms.features import FrameCosts, Hypotheses, unknown_word_features
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Matcher
from phonotact.terms.matchers.phones import PhoneMatcher, pack_costs
from phonotact.terms.matchers.phonetic import phone_costs
from phonotact.terms.matchers.sought import sought_pronunciations
from phonotact.terms.model import Gating, HitScorers, InputModel, is_gated_by_audio
from phonotact.terms.options import Match
from phonotact.terms.posterior_hits import posterior_hits
from phonotact.terms.trigrams import Trigrams, likely_trigrams

_SHORTEST_WORD_S = 0.15


class LatticeBackend(Backend):
    name = "lattice"
    has_closed_vocabulary = True

    def score(self, decoded: DecodedChannel, gate: GateOptions = DEFAULT_GATE) -> ScoredChannel:
        return LatticeChannel(self, decoded, self._inputs(decoded), gate)

    def matchers(self, code: int, terms: Sequence[Term], match: Match) -> list[Matcher[Any]]:
        scorers = self.model.for_input(code).scorers
        is_sought = any(sought_pronunciations(term, match) for term in terms)
        if is_sought and scorers and scorers.phonetic and scorers.phonetic_model:
            return [PhoneMatcher(scorers.phonetic, scorers.phonetic_model)]
        return []

    def phrase_scorer(self, code: int) -> PhraseScorer:
        scorers = self.model.for_input(code).scorers
        return PhraseScorer(scorers.phrases if scorers else None, self.transcripts)

    def phrase_scorers(self) -> list[PhraseScorer]:
        return [self.phrase_scorer(InputType.named(name).code) for name in self.model.by_input]

    def gating(self, code: int) -> Gating:
        trained = self.model.for_input(code)
        return Gating(trained.gate_mode, trained.gate_threshold)

    def _inputs(self, decoded: DecodedChannel) -> GateInput:
        """With the only phones that were given, or of several, those of the model's recognizer."""
        model, given, phones = self.model, decoded.phones, None
        if usable := [
            found for name, found in given.items() if len(given) == 1 or model.is_for(name)
        ]:
            check_timed(usable[0], "phones")
            with blame("phones"):
                phones = PhoneLattice.of(usable[0], model.phone_set) if model.phone_set else None
        assert decoded.words is not None
        check_timed(decoded.words, "words")
        logits = None if decoded.timeline else decoded.language_logits
        return GateInput.of(decoded.words, phones, logits, model.language)


class LatticeChannel(ScoredChannel):
    @lazy
    def gate(self) -> GateAnalysis:
        model = self.backend.model
        trained_type, lexicon = model.trained_type(self.input_code), model.dictionary.lexicon
        return GateAnalysis(self._trained.gate, trained_type, lexicon, self.inputs, self.options)

    @lazy
    def track(self) -> LanguageTrack:
        if self.decoded.timeline and is_gated_by_audio(self.input_code):
            return self._audio_track(self.decoded.timeline)
        return self.gate.track

    @lazy
    def lattice(self) -> Lattice:
        return self.inputs.silences.restore_to(self._hypotheses.lattice())

    @lazy
    def word_hits(self) -> Hits:
        if (scorers := self._word_scorers) is None:
            return posterior_hits(self.inputs)
        hypotheses, restore = self._hypotheses, self.inputs.silences.restore
        spans = hypotheses.hits
        spans = spans._replace(start_s=restore(spans.start_s), end_s=restore(spans.end_s))
        score = scorers.words.probability(hypotheses.features(self._dense_costs))
        if self.gate.trained_type == InputType(Detail.CONFIDENCES, Detail.NONE):
            # Only the prior that a term is said lifts a rare word over its confidence here. On
            # `std/train`, this bound takes away more false yeses than real ones.
            score = np.minimum(score, np.cbrt(spans.posterior))
        return Hits.of(spans, score, slack_s=hypotheses.slack_s(), speaker=hypotheses.speaker)

    @lazy
    def sounds(self) -> FrameCosts:
        return FrameCosts(*map(self.inputs.with_silences, self._dense_costs))

    def pack_sounds(self, frames: slice) -> bytes | None:
        return pack_costs(self.sounds, frames)

    @lazy
    def trigrams(self) -> Trigrams:
        return likely_trigrams(self.sounds.phones)

    def foreign_segments(self, threshold: float) -> list[ScoredSegment]:
        """Only those in which the recognizer wrote at least one word."""
        n_before, found = self.transcript.middle_s.searchsorted, self.track.foreign(threshold)
        return [segment for segment in found if n_before(segment.start_s) < n_before(segment.end_s)]

    def unknown_word_segments(self) -> list[ScoredSegment]:
        scorers = self._word_scorers
        if scorers is None or scorers.unknown_words is None:
            return []
        features = self.gate.features
        if_spoken = scorers.unknown_words.probability(unknown_word_features(features))
        probability = self.inputs.with_silences(if_spoken * features.speech)
        found = segments_over(
            probability * self.gate.track.probability, scorers.unknown_above, self.inputs.duration_s
        )
        return [segment for segment in found if segment.end_s - segment.start_s >= _SHORTEST_WORD_S]

    def language_shares(self, shares: dict[str, float]) -> dict[str, float]:
        """The gate is the better judge of its own language, so `shares` only divides the rest."""
        middle_s, target = self.transcript.middle_s, self.backend.model.language
        if not len(middle_s):
            return shares
        is_target = self.gate.track.over(middle_s, middle_s) >= self._trained.gate_threshold
        in_target = float(is_target.mean())
        others = {name: share for name, share in shares.items() if name != target} or {"other": 1.0}
        scale = (1 - in_target) / sum(others.values())
        return {target: in_target} | {name: share * scale for name, share in others.items()}

    def notes(self, *, is_gated: bool) -> list[str]:
        return super().notes(is_gated=is_gated) + self._caveats(is_gated=is_gated)

    def _caveats(self, *, is_gated: bool) -> list[str]:
        is_unused = self.decoded.phones and not self.gate.trained_type.phones
        if not is_unused or is_gated_by_audio(self.input_code):
            return []
        return [
            "The phones were not used: the model was not trained on such phones with such words."
        ]

    @lazy
    def _trained(self) -> InputModel:
        return self.backend.model.for_input(self.input_code)

    @property
    def _word_scorers(self) -> HitScorers | None:
        """None where a word's score is simply its posterior."""
        return self._trained.scorers

    @lazy
    def _hypotheses(self) -> Hypotheses:
        """Without the long silences. The words keep all their detail, whatever the gate's."""
        scorers, inputs = self._word_scorers, self.gate.reduced
        if inputs.type.words != self.inputs.type.words:
            inputs = replace(self.gate.dense, phones=inputs.phones)
        weight = scorers.acoustic_weight if scorers else 0.0
        return Hypotheses(inputs, self.backend.model.dictionary, weight)

    @lazy
    def _dense_costs(self) -> FrameCosts:
        scorers, hypotheses = self._trained.scorers, self._hypotheses
        if scorers is None or scorers.phonetic_model is None:
            return hypotheses.frame_costs(None)
        return hypotheses.frame_costs(
            phone_costs(scorers.phonetic_model.network, hypotheses.grams())
        )
