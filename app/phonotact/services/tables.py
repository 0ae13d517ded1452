"""Results as rows and columns, for the command line and for CSV."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from phonotact.formats.spreadsheet import Table
from phonotact.terms.results import Hit

if TYPE_CHECKING:  # `find` shows hits without loading SQL
    from phonotact.archive.entries import Metadata
    from phonotact.services.collections import RecordingInfo
    from phonotact.services.queries import RecordingMatch

_HIT_COLUMNS = (
    "term",
    "recording",
    "channel",
    "start",
    "end",
    "score",
    "decision",
    "posterior",
    "in_language",
    "match",
    "context",
    "text",
    "speaker",
    "language",
)


def hits_table(hits: Sequence[Hit], metadata: Mapping[str, "Metadata"]) -> Table:
    """`metadata` is by recording."""
    rows = ([getattr(hit, name) for name in _HIT_COLUMNS] for hit in hits)
    return _with_metadata(
        _HIT_COLUMNS, rows, [metadata.get(hit.recording or "", {}) for hit in hits]
    )


def matches_table(matches: Sequence["RecordingMatch"]) -> Table:
    rows = (
        [m.recording, m.probability, "; ".join(f"{hit.start:.1f} s: {hit.text}" for hit in m.hits)]
        for m in matches
    )
    return _with_metadata(["recording", "probability", "hits"], rows, [m.metadata for m in matches])


def recordings_table(recordings: Sequence["RecordingInfo"]) -> Table:
    rows = ([each.id, each.duration, len(each.channels)] for each in recordings)
    metadata = [each.metadata for each in recordings]
    return _with_metadata(["recording", "duration", "channels"], rows, metadata)


def _with_metadata(
    header: Sequence[str], rows: Iterable[list[object]], metadata: Sequence["Metadata"]
) -> Table:
    """A column more for each key, called `metadata.KEY`. A list is one cell."""
    keys = sorted({key for of_row in metadata for key in of_row})
    cells = ([_cell(of_row.get(key)) for key in keys] for of_row in metadata)
    whole = [[*row, *more] for row, more in zip(rows, cells, strict=True)]
    return Table([*header, *(f"metadata.{key}" for key in keys)], whole)


def _cell(value: object) -> object:
    return "; ".join(map(str, value)) if isinstance(value, list) else value
