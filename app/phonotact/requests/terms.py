"""Requests to search speech, to store it, and to search what is stored."""

from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from phonotact import limits
from phonotact.errors import InputError, blame
from phonotact.gate.analysis import GateOptions
from phonotact.gate.model import Detector
from phonotact.ingest.speech import SpeechInput
from phonotact.requests.collections import Searched
from phonotact.requests.fields import Candidates, Name, Share, Strict, Tags, json_object
from phonotact.requests.redaction import Redacting
from phonotact.requests.speech import (
    AnyOutput,
    AnyPhones,
    to_audio,
    to_binary,
    to_output,
    to_phones,
)
from phonotact.requests.term_lists import Terms, to_query
from phonotact.terms.model import GateMode
from phonotact.terms.options import Match, SearchOptions, TermQuery


class TermsSpeech(Strict):
    words: AnyOutput | None = None
    """A word lattice or a transcript, with times."""
    phones: AnyPhones | None = None
    """A phone recognizer's output for the same speech.

    It sharpens the gate and the search by sound.
    """
    audio: AnyOutput | None = None
    """In place of those, or to gate them: WAV, FLAC, MP3, Ogg, M4A, WebM or SPHERE."""
    posteriors: AnyOutput | None = None
    """A CTC model's log probabilities, in `.npy` or `.npz`, with `symbols` and `frame_shift`."""
    language: Name | None = None
    """The language of the words, if the file does not say. With `audio`, hits count only in it."""
    candidates: Candidates = None
    """The languages that the audio may hold."""

    def speech(self) -> SpeechInput:
        if self.words is None and self.audio is None and self.posteriors is None:
            raise InputError("give `words`, `audio` or `posteriors`", "words")
        words, audio, posteriors = (
            given._replace(options=replace(given.options, language=self.language))
            if given and self.language
            else given
            for given in (
                None if self.words is None else to_output(self.words, "words"),
                to_audio(self.audio),
                to_binary(self.posteriors, "posteriors"),
            )
        )
        return SpeechInput(words, to_phones(self.phones), audio, posteriors=posteriors)


class GateFields(Strict):
    gate: GateMode | None = None
    """By default the model's; and none for another recognizer's words without their audio."""
    gate_threshold: Share | None = None
    """Speech is foreign where `in_language` is under this."""


class SearchFields(GateFields):
    terms: Terms
    forms: bool = False
    """Whether the terms' inflected forms count: `refunds` and `refunded` for `refund`."""
    min_score: Share = 0.01
    match: Match = "both"
    """Look for the terms as words, as sounds, or both."""
    search_foreign: bool = False
    """Let matches by sound stand inside foreign segments."""

    def queries(self) -> list[TermQuery]:
        queries = []
        for position, term in enumerate(self.terms):
            with blame(f"terms.{position}"):
                queries.append(to_query(term, forms=self.forms))
        return queries

    def options(self) -> SearchOptions:
        return SearchOptions(
            self.gate, self.gate_threshold, self.min_score, self.match, self.search_foreign
        )


class TermsRequest(SearchFields, Redacting, TermsSpeech):
    terms: Terms = Field(default_factory=list)
    """They may be left out if you ask for the `transcript`."""
    skip_bad_terms: bool = False
    """List a term that cannot be sought in `skipped`, and answer for the others."""
    detector: Detector = "fused"
    """`published` gates by the six measures alone."""
    transcript: bool = False
    """Add the recognizer's words, with their times and languages."""


class OutOfLanguageRequest(GateFields, TermsSpeech):
    frames: bool = False
    detector: Detector = "fused"
    window: Annotated[float, Field(ge=0, le=30)] | None = None
    """The `published` detector's median filter, in seconds."""

    def options(self) -> tuple[SearchOptions, GateOptions]:
        return SearchOptions(self.gate, self.gate_threshold), GateOptions(
            self.detector, self.window
        )


class RecordingRequest(Redacting, TermsSpeech):
    metadata: Annotated[Tags, BeforeValidator(json_object)] = {}
    """Strings, numbers, booleans or lists of them, for a search to filter on."""
    keep_audio: bool = False
    """Also store a compact copy of `audio`, to listen to."""

    def speech(self) -> SpeechInput:
        if self.keep_audio and self.audio is None:
            raise InputError("there is no `audio` to keep", "keep_audio")
        return super().speech()


class SearchRequest(SearchFields, Searched):
    limit: Annotated[int, Field(ge=1, le=limits.PAGE_ITEMS)] = 100
    """Hits for each term."""
    cursor: str | None = None
