"""Answers as a table, subtitles, plain text or an editor's file."""

from typing import Annotated, Any

from fastapi import Query, Response

from phonotact.formats.spreadsheet import Table
from phonotact.responses.annotations import Document
from phonotact.responses.documents import WRITERS, written
from phonotact.responses.format_names import DocumentFormat

Format = Annotated[
    DocumentFormat | None,
    Query(description="SubRip, WebVTT, plain text, ELAN, Praat or Audacity, in place of JSON."),
]
DOCUMENTS: dict[str, Any] = {
    writer.media_type: {"schema": {"type": "string"}}
    for name, writer in WRITERS.items()
    if name != "json"
}
"""Their content types, as OpenAPI lists them."""

CSV = "text/csv"
OR_CSV: dict[str, Any] = {CSV: {"schema": {"type": "string"}}}


def as_file(document: Document, format_: DocumentFormat) -> Response:
    media_type = f"{WRITERS[format_].media_type}; charset=utf-8"
    return Response(written(document, format_), media_type=media_type)


def as_csv(table: Table, next_cursor: str | None) -> Response:
    return paged(Response(table.csv(), media_type=CSV), next_cursor)


def paged(response: Response, next_cursor: str | None) -> Response:
    """A file has no field for the cursor, so a header carries it."""
    if next_cursor:
        response.headers["Next-Cursor"] = next_cursor
    return response
