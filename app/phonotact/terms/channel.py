"""All the work on a channel that does not depend on the terms. An archive stores the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.phones import PhoneLattice
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import InputError, blame
from phonotact.gate.analysis import GateAnalysis, GateOptions
from phonotact.gate.features import FrameFeatures
from phonotact.gate.inputs import Detail, GateInput, InputType
from phonotact.gate.model import SHORT_WINDOW_FRAMES
from phonotact.gate.track import LanguageTrack, ScoredSegment, audio_track, segments_over
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import cluster_by_speaker, spans_of
from phonotact.lattice.tracks import moving_mean
from phonotact.lazy import lazy
from phonotact.terms.chains import MAX_SLACK_S
from phonotact.terms.channel_source import ChannelSource
from phonotact.terms.dictionary import Term
from phonotact.terms.features import FrameCosts, Hypotheses
from phonotact.terms.hits import Hits
from phonotact.terms.model import (
    TermsModel,
    Treatment,
    input_code,
    is_gated_by_audio,
    is_transcript,
)
from phonotact.terms.options import Match
from phonotact.terms.phonetic import phone_costs
from phonotact.terms.phonetic_search import needs_frame_costs, phonetic_matches
from phonotact.terms.phrases import WordLattice
from phonotact.terms.sound_alikes import sound_alikes
from phonotact.terms.transcript import Transcript
from phonotact.terms.transcript_hits import transcript_hits
from phonotact.terms.trigrams import Trigrams, likely_trigrams

_SHORTEST_WORD_S = 0.15
_DEFAULT_GATE = GateOptions()


@dataclass(frozen=True, eq=False)
class ScoredChannel:
    """One channel under one model. Each result is computed when it is first used."""

    model: TermsModel
    decoded: DecodedChannel
    input_code: int
    gate: GateAnalysis

    @classmethod
    def of(
        cls, model: TermsModel, decoded: DecodedChannel, options: GateOptions = _DEFAULT_GATE
    ) -> Self:
        words, phones, from_audio = decoded.words, _phones_for(model, decoded), decoded.timeline
        assert words is not None
        _check_timed(words, "words")
        logits = None if from_audio else decoded.language_logits
        inputs = GateInput.of(words, phones, logits, model.language)
        if model.ctc:
            inputs = replace(inputs, duration_s=decoded.duration_s)
        stated = LanguageTimeline.stated(words.origin, inputs.duration_s)
        is_known = from_audio and stated and set(stated.languages) <= set(from_audio.languages)
        code = input_code(
            inputs.type,
            is_trained_for=bool(model.ctc)
            or model.is_for(words.origin.recognizer, words.origin.language),
            is_gated_by_audio=bool(is_known) and options.detector == "fused",
        )
        trained_type, backend, _ = model.treatment(code)
        gate = GateAnalysis(backend.gate, trained_type, model.dictionary.lexicon, inputs, options)
        return cls(model, decoded, code, gate)

    @property
    def written(self) -> Lattice:
        """The words as the recognizer spelt them."""
        assert self.decoded.words is not None
        return self.decoded.words

    @lazy
    def timeline(self) -> LanguageTimeline | None:
        """The languages that the audio shows, or else those that are stated."""
        return self.decoded.timeline or self._stated

    @lazy
    def track(self) -> LanguageTrack:
        """The probability of the words' language, or of the model's if they state none."""
        from_audio, duration_s = self.decoded.timeline, self.inputs.duration_s
        if from_audio and (is_gated_by_audio(self.input_code) or self.model.ctc):
            expected = self._stated or self.model.language
            return audio_track(from_audio, expected, duration_s)
        if self.model.ctc:
            return LanguageTrack(np.ones(self.inputs.n_frames), duration_s)
        return self.gate.track

    @lazy
    def _stated(self) -> LanguageTimeline | None:
        return LanguageTimeline.stated(self.written.origin, self.inputs.duration_s)

    @property
    def treatment(self) -> Treatment:
        return self.model.treatment(self.input_code)

    @property
    def inputs(self) -> GateInput:
        return self.gate.inputs

    def source(self, track: LanguageTrack | None) -> ChannelSource:
        """The channel as a `HitSource`. Its hits take their `in_language` from `track`."""
        scorers = self.treatment.word_scorers
        phrase_scorer = scorers.phrases if scorers else None
        words = WordLattice(self.lattice, is_transcript(self.input_code), lambda: self.language)
        return ChannelSource(
            self.word_hits, words, phrase_scorer, self._phonetic, track, self.input_code
        )

    @lazy
    def language(self) -> str | None:
        """That of the words, where it is stated or can be told."""
        return self.model.language_of(self.inputs.words)

    @lazy
    def transcript(self) -> Transcript:
        return Transcript.of(self.written)

    @lazy
    def lattice(self) -> Lattice:
        """The arcs among which phrases are sought."""
        if not self.treatment.is_trained_for:
            return self.inputs.words
        return self.inputs.silences.restore_to(self._hypotheses.lattice())

    @lazy
    def word_hits(self) -> Hits:
        """One for each cluster of each word, sorted by label and then by time."""
        if (scorers := self.treatment.word_scorers) is None:
            if is_transcript(self.input_code):
                return transcript_hits(self.inputs.words)
            words = self.inputs.words
            if words.speaker is None:
                spans, speaker = self.inputs.clusters.spans, None
            else:
                (spans, _), speaker = cluster_by_speaker(spans_of(words), words.speaker)
            # The most slack, so that no phrase is lost for want of a chain.
            slack_s = np.full(len(spans.label), MAX_SLACK_S)
            hits = Hits.of(spans, spans.posterior, slack_s=slack_s, speaker=speaker)
            return hits.take(hits.label != EMPTY)
        hypotheses, restore = self._hypotheses, self.inputs.silences.restore
        spans = hypotheses.hits
        spans = spans._replace(start_s=restore(spans.start_s), end_s=restore(spans.end_s))
        score = scorers.words.probability(hypotheses.features(self._dense_costs))
        if self.treatment.trained_type == InputType(Detail.CONFIDENCES, Detail.NONE):
            # Only the prior that a term is said lifts a rare word over its confidence here. On
            # `std/train`, this bound takes away more false yeses than real ones.
            score = np.minimum(score, np.cbrt(spans.posterior))
        return Hits.of(spans, score, slack_s=hypotheses.slack_s(), speaker=hypotheses.speaker)

    @lazy
    def costs(self) -> FrameCosts:
        return FrameCosts(*map(self.inputs.with_silences, self._dense_costs))

    @lazy
    def trigrams(self) -> Trigrams:
        return likely_trigrams(self.costs.phones)

    def foreign_segments(self, threshold: float) -> list[ScoredSegment]:
        """The segments under `threshold` in which the recognizer wrote at least one word."""
        if self.model.ctc:  # it may have no words at all
            return self.track.foreign(threshold)
        n_before = self.transcript.middle_s.searchsorted
        found = self.track.foreign(threshold)
        return [segment for segment in found if n_before(segment.start_s) < n_before(segment.end_s)]

    def unknown_word_segments(self) -> list[ScoredSegment]:
        """Where a word outside the recognizer's vocabulary was probably said."""
        scorers = self.treatment.word_scorers
        if scorers is None or scorers.unknown_words is None:
            return []
        features = self.gate.features
        if_spoken = scorers.unknown_words.probability(unknown_word_features(features))
        probability = self.inputs.with_silences(if_spoken * features.speech)
        found = segments_over(
            probability * self.gate.track.probability, scorers.unknown_above, self.inputs.duration_s
        )
        return [segment for segment in found if segment.end_s - segment.start_s >= _SHORTEST_WORD_S]

    def _phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        _, backend, is_trained_for = self.treatment
        found = []
        if needs_frame_costs(self.input_code, is_trained_for, match):
            found.append(phonetic_matches(backend.scorers, self.costs, terms, match))
        if not is_trained_for:
            found.append(sound_alikes(self.model.dictionary, self.transcript, terms))
        return found[0] if len(found) == 1 else Hits.join(found).without_overlaps()

    @lazy
    def _hypotheses(self) -> Hypotheses:
        """Without the long silences. The words keep all their detail, whatever the gate's."""
        scorers, inputs = self.treatment.word_scorers, self.gate.reduced
        if inputs.type.words != self.inputs.type.words:
            inputs = replace(self.gate.dense, phones=inputs.phones)
        return Hypotheses(
            inputs, self.model.dictionary, scorers.acoustic_weight if scorers else 0.0
        )

    @lazy
    def _dense_costs(self) -> FrameCosts:
        scorers, hypotheses = self.treatment.backend.scorers, self._hypotheses
        if scorers is None or scorers.phonetic_model is None:
            return hypotheses.frame_costs(None)
        network = scorers.phonetic_model.network
        return hypotheses.frame_costs(phone_costs(network, hypotheses.grams()))


def unknown_word_features(features: FrameFeatures) -> FloatArray:
    """Means over a short window, and over a long one to tell a hard word from hard speech.

    The shape is (n_frames, 2 * n_features).
    """
    widths = SHORT_WINDOW_FRAMES, 9 * SHORT_WINDOW_FRAMES
    return np.hstack([moving_mean(*features, width) for width in widths])


def _phones_for(model: TermsModel, decoded: DecodedChannel) -> PhoneLattice | None:
    """The only phones given, or of several, those of the model's recognizer."""
    given = decoded.phones
    usable = [phones for name, phones in given.items() if len(given) == 1 or model.is_for(name)]
    if not usable:
        return None
    _check_timed(usable[0], "phones")
    with blame("phones"):
        return PhoneLattice.of(usable[0], model.phone_set) if model.phone_set else None


def _check_timed(lattice: Lattice, field: str) -> None:
    if not lattice.n_arcs or lattice.origin.timed:
        return
    if field == "words" and not lattice.has_choices:
        raise InputError(
            "this is not a lattice, CTM, subtitles or the JSON of a transcript. It is text with no "
            "times, so nothing can be located in it. Export one of those formats",
            field=field,
        )
    raise InputError(
        "this output has no times, so nothing can be located in it. Export it with times",
        field=field,
    )
