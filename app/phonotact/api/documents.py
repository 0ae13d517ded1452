"""Answers as subtitles, plain text or an editor's file."""

from typing import Annotated, Any

from fastapi import Query, Response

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


def as_file(document: Document, format_: DocumentFormat) -> Response:
    media_type = f"{WRITERS[format_].media_type}; charset=utf-8"
    return Response(written(document, format_), media_type=media_type)
