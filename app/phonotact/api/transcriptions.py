"""OpenAI's routes for transcription, so that its clients need only another `base_url`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic_core import to_json

from phonotact.api.admission import Ticket
from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.documents import DOCUMENTS, as_file
from phonotact.api.problems import AbandonedError, Problem
from phonotact.errors import NotFoundError, PhonotactError, quoted
from phonotact.requests.transcription import OpenAiRequest
from phonotact.responses import openai
from phonotact.responses.annotations import Document
from phonotact.responses.openai import OpenAiModel, OpenAiModels, OpenAiTranscription
from phonotact.services.container import Services

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Transcription"])

_ALIASES = ("whisper-1", "gpt-transcribe", "gpt-4o-transcribe", "gpt-4o-mini-transcribe")
"""Clients have OpenAI's names built in. Here each stands for the one recognizer."""

_EVENTS = "text/event-stream"
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_OPENAI_FIELDS = {"audio": "file", "candidates": "languages"}


@router.post(
    "/audio/transcriptions",
    response_model=OpenAiTranscription,
    response_model_exclude_none=True,
    responses={200: {"content": DOCUMENTS | {_EVENTS: {}}}},
)
def transcribe(body: OpenAiRequest, services: AppServices) -> OpenAiTranscription | Response:
    """Write each part of a recording in its own language. Nothing is stored."""
    _check_model(services, body.model)
    audio = body.speech()
    with _in_openai_fields():
        transcription = body.transcription(services)
        if body.stream:
            events = openai.as_events(transcription.gradually(audio))
            # The first is made now, while a fault can still have a status of its own.
            return StreamingResponse(_sent(next(events), events), 200, _UNBUFFERED, _EVENTS)
        result = transcription.whole(audio)
    match body.response_format:
        case "json":
            return openai.as_json(result)
        case "verbose_json":
            return openai.as_verbose_json(result, body.timestamp_granularities or ["segment"])
        case "text":
            return PlainTextResponse(f"{result.text}\n")
        case format_:
            media = PurePath(PurePath(audio.file_name).name) if audio.file_name else None
            return as_file(Document.of(result, media), format_)


@router.get("/models")
def list_recognizers(services: AppServices) -> OpenAiModels:
    """The recognizer's name, and then OpenAI's names that stand for it."""
    return OpenAiModels(list(map(OpenAiModel, _model_names(services))))


def _model_names(services: Services) -> list[str]:
    return [services.registry.name_for(services.models.users_recognizers), *_ALIASES]


def _check_model(services: Services, name: str) -> None:
    if name not in (names := _model_names(services)):
        raise NotFoundError(f"{quoted(name)} is not one of: {', '.join(names)}", "model")


@contextmanager
def _in_openai_fields() -> Iterator[None]:
    try:
        yield
    except PhonotactError as error:
        error.field = _OPENAI_FIELDS.get(error.field or "", error.field)
        raise


async def _sent(first: object, rest: Iterator[object]) -> AsyncIterator[bytes]:
    """Each event is made in the request's own account, which paces it and stops it."""
    ticket, event = Ticket.current(), first
    try:
        while event is not None:
            yield b"data: %b\n\n" % to_json(event)
            event = await ticket.run(partial(next, rest, None))
    except PhonotactError as error:
        yield b"data: %b\n\n" % to_json(Problem.of(error).for_openai())
    except AbandonedError:
        return
