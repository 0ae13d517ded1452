"""Routes that search a collection. With `Accept: text/csv` they answer as a table."""

from typing import Any

from fastapi import APIRouter, Request, Response

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.negotiation import prefers
from phonotact.formats.spreadsheet import Table
from phonotact.requests import answers
from phonotact.requests.collections import QueryRequest
from phonotact.requests.fields import Name
from phonotact.requests.terms import SearchRequest
from phonotact.responses.tables import hits_table, matches_table
from phonotact.services.queries import QueryResult
from phonotact.services.search import SearchResult
from phonotact.services.upkeep import metadata_of

router = APIRouter(route_class=BodyRoute, prefix="/v1/collections", tags=["Collections"])

_CSV = "text/csv"
_OR_CSV: dict[int | str, dict[str, Any]] = {
    200: {"content": {_CSV: {"schema": {"type": "string"}}}}
}


@router.post("/{name}/search", response_model=SearchResult, responses=_OR_CSV)
def search(
    name: Name, body: SearchRequest, services: AppServices, request: Request
) -> SearchResult | Response:
    """The best hits of each term, as `/v1/terms` would give them for each recording."""
    result = answers.search(services, name, body)
    if not prefers(request, _CSV):
        return result
    metadata = metadata_of(services.database, name, {hit.recording or "" for hit in result.hits})
    return _csv(hits_table(result.hits, metadata), result.next_cursor)


@router.post("/{name}/query", response_model=QueryResult, responses=_OR_CSV)
def query(
    name: Name, body: QueryRequest, services: AppServices, request: Request
) -> QueryResult | Response:
    """The recordings for which a question about the whole call holds, most probable first."""
    result = answers.query(services, name, body)
    if not prefers(request, _CSV):
        return result
    return _csv(matches_table(result.recordings), result.next_cursor)


def _csv(table: Table, next_cursor: str | None) -> Response:
    headers = {"Next-Cursor": next_cursor} if next_cursor else None
    return Response(table.csv(), headers=headers, media_type=_CSV)
