"""All the work on a channel that does not depend on the terms. An archive stores the result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.taught import TaughtRows
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import InputError
from phonotact.gate.analysis import GateAnalysis, GateOptions
from phonotact.gate.inputs import GateInput
from phonotact.gate.track import LanguageTrack, ScoredSegment, audio_track
from phonotact.lattice import Lattice
from phonotact.lazy import lazy
from phonotact.terms.backend import Backend
from phonotact.terms.chains import Chains, phrase_scores
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import input_code, is_transcript
from phonotact.terms.options import Match
from phonotact.terms.phrases import Phrase, WordLattice, clustered, hypotheses
from phonotact.terms.search import Variants, variants_of
from phonotact.terms.transcript import Transcript
from phonotact.terms.trigrams import Trigrams
from phonotact.text.vocabulary import WordSet


@dataclass(frozen=True, eq=False)
class ScoredChannel(ABC):
    """One channel under its backend. Each result is computed when it is first used."""

    backend: Backend
    decoded: DecodedChannel
    inputs: GateInput
    options: GateOptions

    @lazy
    @abstractmethod
    def word_hits(self) -> Hits:
        """One for each cluster of each word, sorted by label and then by time."""

    @lazy
    @abstractmethod
    def track(self) -> LanguageTrack:
        """The probability of the words' language, or of the model's if they state none."""

    @lazy
    @abstractmethod
    def sounds(self) -> object:
        """What its backend's matchers read, other than the transcript."""

    @abstractmethod
    def pack_sounds(self, frames: slice) -> bytes | None:
        """The `sounds` of some frames, as a matcher's `join` takes them."""

    @lazy
    @abstractmethod
    def trigrams(self) -> Trigrams: ...

    @property
    def taught(self) -> Sequence[TaughtRows]:
        return self.decoded.taught

    @property
    def gate(self) -> GateAnalysis | None:
        """The gate that reads the words themselves, if the backend has one."""
        return None

    @property
    def hears_languages(self) -> bool:
        """Whether its recognizer identified the languages, and wrote each in its own words."""
        return False

    @property
    def sound_ends_s(self) -> FloatArray:
        """Times at which a match by sound may end, even if no word is near."""
        return np.empty(0)

    @property
    def written(self) -> Lattice:
        """The words as the recognizer spelt them."""
        assert self.decoded.words is not None
        return self.decoded.words

    @lazy
    def input_code(self) -> int:
        heard, stated = self.decoded.timeline, self._stated
        is_known = bool(heard and stated and set(stated.languages) <= set(heard.languages))
        is_by_audio = is_known and self.options.detector == "fused"
        return input_code(self.inputs.type, is_gated_by_audio=is_by_audio)

    @lazy
    def timeline(self) -> LanguageTimeline | None:
        """The languages that the audio shows, or else those that are stated."""
        return self.decoded.timeline or self._stated

    @lazy
    def language(self) -> str | None:
        """That of the words, where it is stated or can be told."""
        return self.backend.model.language_of(self.inputs.words)

    @lazy
    def transcript(self) -> Transcript:
        return Transcript.of(self.written)

    @lazy
    def lattice(self) -> Lattice:
        """The arcs among which phrases are sought."""
        return self.inputs.words

    def source(self, track: LanguageTrack | None) -> "ChannelSource":
        return ChannelSource(self, track)

    def foreign_segments(self, threshold: float) -> list[ScoredSegment]:
        return self.track.foreign(threshold)

    def unknown_word_segments(self) -> list[ScoredSegment]:
        """Where a word outside the recognizer's vocabulary was probably said."""
        return []

    def language_shares(self, shares: dict[str, float]) -> dict[str, float]:
        """Each language's share of the speech, given those that language recognition found."""
        return shares

    def notes(self, *, is_gated: bool) -> list[str]:
        """What the caller should know of how this input was treated."""
        is_silent = self.decoded.timeline and not self.decoded.timeline.likeliest
        has_none = not (is_silent or self.inputs.words.label.any())
        return self.decoded.notes + ["The recognizer's output holds no words."] * has_none

    def _audio_track(self, heard: LanguageTimeline) -> LanguageTrack:
        expected = self._stated or self.backend.model.language
        return audio_track(heard, expected, self.inputs.duration_s)

    @lazy
    def _stated(self) -> LanguageTimeline | None:
        return LanguageTimeline.stated(self.written.origin, self.inputs.duration_s)


class ChannelSource:
    """A channel as a `HitSource`. Its hits take their `in_language` from `track`, if it has one."""

    def __init__(self, channel: ScoredChannel, track: LanguageTrack | None) -> None:
        self._channel, self._track = channel, track
        lattice, is_one_path = channel.lattice, is_transcript(channel.input_code)
        self._words = WordLattice.whole(lattice, is_one_path, lambda: channel.language)
        self._vocabulary = WordSet(lattice.symbols[1:], is_transcript=is_one_path)
        self._hits_of = self._placed(channel.word_hits).by_word(lattice.symbols)

    def variants(self, term: Term) -> Variants:
        return variants_of(term, self._vocabulary, self._words.languages)

    def word(self, word: str, near: Hits | None = None) -> Hits:
        return self._hits_of(word)

    def phrase(self, phrase: Phrase, near: Hits | None = None) -> Hits:
        if not (chains := Chains.of(phrase, self.word)).n:
            return NO_HITS
        matches = clustered([hypotheses(self._words, phrase)])
        scorer = self._channel.backend.phrase_scorer(self._channel.input_code)
        probability = chains.probability(phrase.length, scorer)
        chain = chains.covering(matches.spans, probability * chains.weight, matches.speaker)
        is_calibrated = np.full(len(chain), scorer.short is not None)
        score = phrase_scores(matches, probability[chain], chains.weight[chain], is_calibrated)
        hits = Hits.of(matches.spans, score, speaker=matches.speaker)
        return self._placed(hits.take(chain >= 0).without_overlaps())

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        channel = self._channel
        matchers = channel.backend.matchers(channel.input_code, terms, match)
        hits = Hits.join([m.find(getattr(channel, m.reads), terms, match) for m in matchers])
        return self._placed(hits.without_overlaps() if matchers[1:] else hits)

    def _placed(self, hits: Hits) -> Hits:
        hits = hits._replace(input_code=np.full(hits.n, self._channel.input_code, np.uint8))
        if self._track is None:
            return hits
        return hits._replace(in_language=self._track.over(hits.start_s, hits.end_s))


def check_timed(lattice: Lattice, field: str) -> None:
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
