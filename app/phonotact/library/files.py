"""Results as files for subtitles and editors."""

from os import PathLike
from pathlib import Path

from phonotact.errors import InputError
from phonotact.responses.annotations import Document
from phonotact.responses.documents import WRITERS, sole_document, written
from phonotact.responses.format_names import DocumentFormat, format_of
from phonotact.services.search import SearchResult
from phonotact.services.terms import TermsResult
from phonotact.services.transcripts import TranscriptResult


def write(
    result: TranscriptResult | TermsResult | SearchResult,
    path: str | PathLike[str],
    format: DocumentFormat | None = None,
) -> None:
    """One recording's transcript, hits or both. By default, the extension chooses the format."""
    format = format or format_of(Path(path).name)
    if format is None or format not in WRITERS:
        cause = f"give one of {', '.join(WRITERS)}, or a path with its extension"
        raise InputError(cause, "format")
    if isinstance(result, TranscriptResult):
        document = Document.of(result)
    else:
        words = result.transcript if isinstance(result, TermsResult) else None
        document = sole_document(words or (), result.hits)
    Path(path).write_bytes(written(document, format).encode(errors="replace"))
