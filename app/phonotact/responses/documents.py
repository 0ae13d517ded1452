"""One recording's transcript and hits as a file: subtitles, plain text, or an editor's."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import NamedTuple

from phonotact.errors import InputError, quoted
from phonotact.responses import editors, subtitles
from phonotact.responses.annotations import Document
from phonotact.responses.format_names import DocumentFormat
from phonotact.services.sentences import transcript_of
from phonotact.services.transcripts import Word
from phonotact.terms.results import Hit


def _as_json(document: Document) -> str:
    """On one line, so that several can follow each other."""
    end_s = max((word.end for word in document.words), default=0.0)
    fields: dict[str, object] = {"hits": document.hits} if document.hits else {}
    if document.words or not document.hits:
        duration_s = document.duration_s or end_s
        transcript = transcript_of(document.words, duration_s, document.notes, document.wordless)
        fields = vars(transcript) | fields
    media = {"file": str(document.media)} if document.media else {}
    return json.dumps(media | fields, default=asdict, ensure_ascii=False) + "\n"


class Writer(NamedTuple):
    write: Callable[[Document], str]
    media_type: str


WRITERS: dict[DocumentFormat, Writer] = {
    "srt": Writer(subtitles.as_subrip, "application/x-subrip"),
    "vtt": Writer(subtitles.as_webvtt, "text/vtt"),
    "txt": Writer(subtitles.as_text, "text/plain"),
    "json": Writer(_as_json, "application/json"),
    "eaf": Writer(editors.as_elan, "text/x-eaf+xml"),
    "textgrid": Writer(editors.as_textgrid, "text/praat-textgrid"),
    "labels": Writer(editors.as_audacity_labels, "text/tab-separated-values"),
}


def written(document: Document, format_: DocumentFormat) -> str:
    """A CTM names a channel even where there is only one, and no reader need be told that."""
    channels = {each.channel for said in (document.words, document.hits) for each in said}
    if format_ != "json" and channels in ({"1"}, {"A"}):
        document = document._replace(
            words=[replace(word, channel=None) for word in document.words],
            hits=[replace(hit, channel=None) for hit in document.hits],
        )
    return WRITERS[format_].write(document)


def by_recording(words: Iterable[Word], hits: Iterable[Hit]) -> dict[str, Document]:
    found = defaultdict[str, tuple[list[Word], list[Hit]]](lambda: ([], []))
    for word in words:
        found[word.recording or ""][0].append(word)
    for hit in hits:
        found[hit.recording or ""][1].append(hit)
    return {recording: Document(*both) for recording, both in found.items()}


def sole_document(words: Iterable[Word], hits: Iterable[Hit]) -> Document:
    """A file has one clock, so it cannot hold several recordings."""
    documents = by_recording(words, hits)
    if len(documents) > 1:
        first, second, *_ = map(quoted, documents)
        cause = f"such a file holds one recording, and here are {len(documents)}: {first}, {second}"
        raise InputError(cause + "…" * (len(documents) > 2), "format")
    return next(iter(documents.values()), Document())
