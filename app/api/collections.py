"""Routes that store recordings and search them."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from app import limits, work
from app.api.body import BodyRoute
from app.api.context import Context, Cursor, Limit
from app.api.fields import Name, Tags, to_asked
from app.api.terms import Heard, Sought
from app.services.collections import CollectionInfo, CollectionPage, RecordingInfo, RecordingPage
from app.services.search.run import SearchResult
from app.services.terms import SearchOptions

router = APIRouter(route_class=BodyRoute, prefix="/v1/collections", tags=["Collections"])

_HIT_BYTES = 1000


class RecordingRequest(Heard):
    metadata: Tags = {}
    """Strings, numbers, booleans or lists of them, for a search to filter on."""


class SearchRequest(Sought):
    filter: Tags = {}
    """Each metadata key, and `language`, must have this value or one of these."""
    limit: Annotated[int, Field(ge=1, le=limits.PAGE_ITEMS)] = 100
    """Hits for each term."""
    cursor: str | None = None


@router.get("")
def list_collections(context: Context, cursor: Cursor = None, limit: Limit = 100) -> CollectionPage:
    return context.services.collections.page(cursor, limit)


@router.get("/{name}")
def get_collection(name: Name, context: Context) -> CollectionInfo:
    return context.services.collections.describe(name)


@router.delete("/{name}", status_code=204)
def delete_collection(name: Name, context: Context) -> None:
    context.services.collections.delete_collection(name)


@router.get("/{name}/recordings")
def list_recordings(
    name: Name,
    context: Context,
    language: Name | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> RecordingPage:
    return context.services.collections.recordings(
        name, {"language": [language]} if language else {}, cursor, limit
    )


@router.put("/{name}/recordings/{id:path}")
def put_recording(name: Name, id: Name, body: RecordingRequest, context: Context) -> RecordingInfo:
    """Store or replace a recording, and make the collection if need be.

    It is searchable on return.
    """
    return context.services.collections.put(name, id, body.parts(context), body.metadata)


@router.get("/{name}/recordings/{id:path}")
def get_recording(name: Name, id: Name, context: Context) -> RecordingInfo:
    return context.services.collections.get(name, id)


@router.delete("/{name}/recordings/{id:path}", status_code=204)
def delete_recording(name: Name, id: Name, context: Context) -> None:
    context.services.collections.delete(name, id)


@router.post("/{name}/search")
def search(name: Name, body: SearchRequest, context: Context) -> SearchResult:
    """The best hits of each term, as `/v1/terms` would give them for each recording."""
    work.reserve(len(body.terms) * body.limit * _HIT_BYTES)
    options = SearchOptions(body.gate, body.gate_threshold, body.min_score, body.match)
    wanted = {
        key: value if isinstance(value, list) else [value] for key, value in body.filter.items()
    }
    return context.services.search.page(
        name, to_asked(body.terms), options, wanted, body.limit, body.cursor
    )
