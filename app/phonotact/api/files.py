"""Routes that say what a file holds, make its audio playable, and write an answer as a file."""

from fastapi import APIRouter, Response

from phonotact.api.audio import OGG, OGG_CONTENT
from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.documents import DOCUMENTS, Format, as_file
from phonotact.errors import blame
from phonotact.ingest.audio import SpeechMeter, compact_copy
from phonotact.requests.files import AudioRequest, DocumentRequest, FileRequest
from phonotact.requests.speech import to_audio, to_output
from phonotact.responses.documents import sole_document
from phonotact.services.files import FileInfo, describe_file

_JSON = {"application/json": {"schema": {"type": "object"}}}

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Files"])


@router.post("/file-info")
def inspect_file(body: FileRequest, services: AppServices) -> FileInfo:
    """Tell from a file's content what it holds, and which option it lacks. Nothing is stored."""
    file = to_output(body.file, "file")
    with blame("file"):
        return describe_file(services.models.language.model.recognizers, file)


@router.post("/playable-audio", response_class=Response, responses={200: OGG_CONTENT})
def make_playable(body: AudioRequest, services: AppServices) -> Response:
    """Any audio as Opus in Ogg, with the channels and the times of its hits. Nothing is stored."""
    audio = to_audio(body.audio)
    assert audio is not None
    with blame("audio"):
        copy = compact_copy(audio, services.settings.opus_kbps, SpeechMeter(), mono=body.mono)
    return Response(copy, media_type=OGG)


@router.post("/document", response_class=Response, responses={200: {"content": DOCUMENTS | _JSON}})
def write_document(body: DocumentRequest, format: Format = None) -> Response:
    """Words and hits that you have already, as a file. It is plain text by default."""
    document = sole_document(body.words, body.hits)._replace(duration_s=body.duration)
    return as_file(document, format or "txt")
