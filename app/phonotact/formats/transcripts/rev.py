"""Rev AI: a job's transcript, and the messages of a stream."""

from collections.abc import Iterator

from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import (
    Segment,
    Word,
    interim,
)


def is_rev(item: Json) -> bool:
    return (
        item.get("monologues") == []
        or fields.leads_with(item, "monologues", "elements")
        or (item.get("type") in ("final", "partial") and "elements" in item)
        or (item.get("type") == "connected" and item.keys() <= {"type", "id"})
    )


def read_rev(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A whole recording's monologues, or one message of a stream."""
    if item.get("type") == "partial":
        yield interim(item.get("elements"))
    for part in [item] if item.get("type") == "final" else fields.children(item, "monologues"):
        words = [
            Word(
                fields.text(element, "value"),
                fields.number(element, "ts", "timestamp"),
                fields.number(element, "end_ts", "end_timestamp"),
                fields.confidence(element),
            )
            for element in fields.children(part, "elements")
            if element.get("type", "text") == "text"
        ]
        name = fields.label(fields.child(part, "speaker_info"), "display_name")
        speaker = name or fields.label(part, "speaker_name", "speaker", "speaker_id")
        yield Segment(words, speaker=speaker)
