"""Results as rows and columns, for the command line and for CSV."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from phonotact.formats.spreadsheet import Table
from phonotact.terms.results import Hit

if TYPE_CHECKING:  # `find` shows hits without loading SQL
    from phonotact.archive.entries import Metadata
    from phonotact.services.collection_info import RecordingInfo
    from phonotact.services.queries import RecordingMatch

_KEY_COLUMNS = 128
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
    """A column more for each key, called `metadata.KEY`. A list is one cell.

    Past `_KEY_COLUMNS` keys, the rarer ones share a last column, `metadata`, as JSON. Otherwise
    recordings with keys of their own would make the table grow with the square of their number.
    """
    counts = Counter(key for of_row in metadata for key in of_row)
    common = {key for key, _ in counts.most_common(_KEY_COLUMNS)}
    keys, has_rest = sorted(common), len(counts) > len(common)
    whole = []
    for row, of_row in zip(rows, metadata, strict=True):
        whole.append([*row, *(_cell(of_row.get(key)) for key in keys)])
        if has_rest:
            rest = {key: value for key, value in of_row.items() if key not in common}
            whole[-1].append(json.dumps(rest, ensure_ascii=False) if rest else None)
    return Table([*header, *(f"metadata.{key}" for key in keys), *["metadata"] * has_rest], whole)


def _cell(value: object) -> object:
    return "; ".join(map(str, value)) if isinstance(value, list) else value
