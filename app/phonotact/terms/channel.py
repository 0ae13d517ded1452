"""All the work on a channel that does not depend on the terms. An archive stores the result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import InputError
from phonotact.gate.analysis import GateAnalysis, GateOptions
from phonotact.gate.inputs import GateInput
from phonotact.gate.track import LanguageTrack, ScoredSegment, audio_track
from phonotact.lattice import Lattice
from phonotact.lazy import lazy
from phonotact.terms.backend import Backend
from phonotact.terms.channel_source import ChannelSource
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.model import input_code, is_transcript
from phonotact.terms.options import Match
from phonotact.terms.phrases import WordLattice
from phonotact.terms.transcript import Transcript
from phonotact.terms.trigrams import Trigrams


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
    def gate(self) -> GateAnalysis | None:
        """The gate that reads the words themselves, if the backend has one."""
        return None

    @property
    def hears_languages(self) -> bool:
        """Whether its recognizer told the languages apart, so that it needs no gate to."""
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

    def source(self, track: LanguageTrack | None) -> ChannelSource:
        """The channel as a `HitSource`. Its hits take their `in_language` from `track`."""
        words = WordLattice(self.lattice, is_transcript(self.input_code), lambda: self.language)
        scorer = self.backend.phrase_scorer(self.input_code)
        return ChannelSource(self.word_hits, words, scorer, self._by_sound, track, self.input_code)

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

    def _by_sound(self, terms: Sequence[Term], match: Match) -> Hits:
        found = [
            matcher.find(getattr(self, matcher.reads), terms, match)
            for matcher in self.backend.matchers(self.input_code, terms, match)
        ]
        return found[0] if len(found) == 1 else Hits.join(found).without_overlaps()

    def _audio_track(self, heard: LanguageTimeline) -> LanguageTrack:
        expected = self._stated or self.backend.model.language
        return audio_track(heard, expected, self.inputs.duration_s)

    @lazy
    def _stated(self) -> LanguageTimeline | None:
        return LanguageTimeline.stated(self.written.origin, self.inputs.duration_s)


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
