"""Routes that search one posted recording."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from app.api.body import BodyRoute
from app.api.context import Context
from app.api.fields import (
    AnyOutput,
    AnyPhones,
    Share,
    Strict,
    Terms,
    to_asked,
    to_audio,
    to_output,
    to_phones,
)
from app.errors import InputError
from app.gate.model import Detector
from app.services.hearing import for_terms
from app.services.inputs import Part, Sent
from app.services.out_of_language import OutOfLanguageResult, out_of_language
from app.services.terms import SearchOptions, TermsResult, find_terms
from app.terms.model import GateMode
from app.terms.search import Match

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Terms"])


class Heard(Strict):
    words: AnyOutput | None = None
    """A word lattice or a transcript, with times."""
    phones: AnyPhones | None = None
    """A phone recognizer's output for the same speech.

    It sharpens the gate and the search by sound.
    """
    audio: AnyOutput | None = None
    """In place of those: WAV, FLAC, MP3, Ogg, M4A, WebM or SPHERE, as a file or in base64."""

    def parts(self, context: Context) -> list[Part]:
        if self.words is None and self.audio is None:
            raise InputError("give `words` or `audio`", "words")
        services, ticket = context
        words = None if self.words is None else to_output(self.words, "words", ticket)
        sent = Sent(words, to_phones(self.phones, ticket), to_audio(self.audio, ticket))
        return for_terms(services.models.terms.model, services.ears, sent)


class Gated(Strict):
    gate: GateMode | None = None
    """By default the model's, and none for a recognizer that it was not trained on."""
    gate_threshold: Share | None = None
    """Speech is foreign where `in_language` is under this."""


class Sought(Gated):
    terms: Terms
    min_score: Share = 0.01
    match: Match = "both"
    """Look for the terms as words, as sounds, or both."""


class TermsRequest(Sought, Heard):
    detector: Detector = "fused"
    """`published` gates by the six measures alone."""
    search_foreign: bool = False
    """Let matches by sound stand inside foreign stretches."""


class OutOfLanguageRequest(Gated, Heard):
    frames: bool = False
    detector: Detector = "fused"
    window: Annotated[float, Field(ge=0, le=30)] | None = None
    """The `published` detector's median filter, in seconds."""


@router.post("/terms")
def find(body: TermsRequest, context: Context) -> TermsResult:
    """Find words and phrases, without the false hits that foreign speech causes."""
    options = SearchOptions(
        body.gate, body.gate_threshold, body.min_score, body.match, body.search_foreign
    )
    model = context.services.models.terms.model
    return find_terms(model, body.parts(context), to_asked(body.terms), options, body.detector)


@router.post("/out-of-language")
def find_foreign_speech(body: OutOfLanguageRequest, context: Context) -> OutOfLanguageResult:
    """Find the stretches that are not in the recognizer's language."""
    model = context.services.models.terms.model
    options = SearchOptions(body.gate, body.gate_threshold)
    return out_of_language(
        model, body.parts(context), options, body.detector, body.window, frames=body.frames
    )
