"""Routes that store, list, change and delete recordings."""

from fastapi import APIRouter, Request, Response

from phonotact.api.body import BodyRoute
from phonotact.api.conditions import CONDITIONS, precondition_of
from phonotact.api.context import AppServices, CallersRights, Cursor, FilterText, Limit, wanted_by
from phonotact.api.documents import CSV, DOCUMENTS, OR_CSV, Format, as_csv, as_file
from phonotact.api.jobs import PREFER, AppJobs, Job, accepted, prefers_async
from phonotact.api.negotiation import prefers
from phonotact.archive.facets import Facets
from phonotact.errors import InputError
from phonotact.requests import answers
from phonotact.requests.collections import (
    DeletionRequest,
    MetadataRequest,
    SettingsRequest,
)
from phonotact.requests.fields import Name
from phonotact.requests.terms import RecordingRequest
from phonotact.responses.annotations import Document
from phonotact.responses.tables import recordings_table
from phonotact.services.collection_info import (
    CollectionInfo,
    CollectionPage,
    RecordingInfo,
    RecordingPage,
)
from phonotact.services.stored_transcripts import stored_transcript
from phonotact.services.transcripts import TranscriptResult
from phonotact.services.upkeep import Deletion, facets

router = APIRouter(route_class=BodyRoute, prefix="/v1/collections", tags=["Collections"])


@router.get("")
def list_collections(
    services: AppServices, rights: CallersRights, cursor: Cursor = None, limit: Limit = 100
) -> CollectionPage:
    return services.collections.page(cursor, limit, rights.readable)


@router.get("/{name}")
def get_collection(name: Name, services: AppServices) -> CollectionInfo:
    return services.collections.describe(name)


@router.put("/{name}")
def put_collection(name: Name, body: SettingsRequest, services: AppServices) -> CollectionInfo:
    """Set what holds for all that is stored in it from now on, and make it if need be."""
    return answers.configure(services, name, body)


@router.delete("/{name}", status_code=204)
def delete_collection(name: Name, services: AppServices) -> None:
    services.collections.delete_collection(name)


@router.get("/{name}/facets")
def get_facets(name: Name, services: AppServices) -> Facets:
    """The metadata keys, languages and channels that its recordings can be filtered by."""
    return facets(services.database, name)


@router.get(
    "/{name}/recordings", response_model=RecordingPage, responses={200: {"content": OR_CSV}}
)
def list_recordings(
    name: Name,
    services: AppServices,
    request: Request,
    language: Name | None = None,
    filter: FilterText = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> RecordingPage | Response:
    """With `Accept: text/csv` they come as a table."""
    wanted = {**wanted_by(filter)}
    if language and wanted.setdefault("language", [language]) != [language]:
        raise InputError("it is given twice", "language")
    page = services.collections.list_recordings(name, wanted, cursor, limit)
    return as_csv(recordings_table(page.items), page.next_cursor) if prefers(request, CSV) else page


@router.put(
    "/{name}/recordings/{id:path}",
    response_model=RecordingInfo,
    responses={202: {"model": Job, "description": "A job will store it. `Location` leads to it."}},
    openapi_extra={"parameters": [PREFER, *CONDITIONS]},
)
def put_recording(
    name: Name,
    id: Name,
    body: RecordingRequest,
    services: AppServices,
    jobs: AppJobs,
    request: Request,
    response: Response,
) -> RecordingInfo | Response:
    """Store or replace a recording, and make the collection if need be.

    It is searchable on return, or with `Prefer: respond-async` when its job has succeeded.
    """
    precondition = precondition_of(request)
    if prefers_async(request):
        return accepted(request, jobs.submit(name, id, body, precondition))
    return _tagged(answers.store(services, name, id, body, precondition=precondition), response)


@router.get("/{name}/recordings/{id:path}")
def get_recording(name: Name, id: Name, services: AppServices, response: Response) -> RecordingInfo:
    return _tagged(services.collections.get(name, id), response)


@router.patch("/{name}/recordings/{id:path}", openapi_extra={"parameters": CONDITIONS})
def update_recording(
    name: Name,
    id: Name,
    body: MetadataRequest,
    services: AppServices,
    request: Request,
    response: Response,
) -> RecordingInfo:
    """Change a recording's metadata, without sending its speech again."""
    changed = services.collections.update(name, id, body.metadata, precondition_of(request))
    return _tagged(changed, response)


@router.post("/{name}/delete")
def delete_recordings(name: Name, body: DeletionRequest, services: AppServices) -> Deletion:
    """Delete the recordings that pass a filter. Try it with `dry_run` first."""
    return answers.delete(services, name, body)


@router.delete(
    "/{name}/recordings/{id:path}", status_code=204, openapi_extra={"parameters": CONDITIONS}
)
def delete_recording(name: Name, id: Name, services: AppServices, request: Request) -> None:
    services.collections.delete(name, id, precondition_of(request))


@router.get(
    "/{name}/transcript",
    response_model=TranscriptResult,
    responses={200: {"content": DOCUMENTS}},
)
def get_transcript(
    name: Name,
    recording: Name,
    services: AppServices,
    request: Request,
    format: Format = None,
) -> TranscriptResult | Response:
    """A recording's text, segments and words, with their times and languages."""
    result = stored_transcript(services.database, name, recording)
    format = format or ("vtt" if prefers(request, "text/vtt") else "json")
    return result if format == "json" else as_file(Document.of(result), format)


def _tagged(recording: RecordingInfo, response: Response) -> RecordingInfo:
    response.headers["ETag"] = recording.etag
    return recording
