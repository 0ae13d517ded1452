"""Routes that search a collection. With `Accept: text/csv` they answer as a table."""

from fastapi import APIRouter, Request, Response

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.documents import CSV, DOCUMENTS, OR_CSV, Format, as_csv, as_file, paged
from phonotact.api.negotiation import prefers
from phonotact.requests import answers
from phonotact.requests.collections import QueryRequest
from phonotact.requests.fields import Name
from phonotact.requests.terms import SearchRequest
from phonotact.responses.documents import sole_document
from phonotact.responses.tables import hits_table, matches_table
from phonotact.services.queries import QueryResult
from phonotact.services.search import SearchResult
from phonotact.services.upkeep import metadata_of

router = APIRouter(route_class=BodyRoute, prefix="/v1/collections", tags=["Collections"])


@router.post(
    "/{name}/search", response_model=SearchResult, responses={200: {"content": OR_CSV | DOCUMENTS}}
)
def search(
    name: Name, body: SearchRequest, services: AppServices, request: Request, format: Format = None
) -> SearchResult | Response:
    """The best hits of each term, as `/v1/terms` would give them for each recording."""
    result = answers.search(services, name, body)
    if format and format != "json":
        return paged(as_file(sole_document((), result.hits), format), result.next_cursor)
    if format or not prefers(request, CSV):
        return result
    metadata = metadata_of(services.database, name, {hit.recording or "" for hit in result.hits})
    return as_csv(hits_table(result.hits, metadata), result.next_cursor)


@router.post("/{name}/query", response_model=QueryResult, responses={200: {"content": OR_CSV}})
def query(
    name: Name, body: QueryRequest, services: AppServices, request: Request
) -> QueryResult | Response:
    """The recordings for which a question about the whole call holds, most probable first."""
    result = answers.query(services, name, body)
    if not prefers(request, CSV):
        return result
    return as_csv(matches_table(result.recordings), result.next_cursor)
