"""Files that go beside a recognizer's output, told by their content."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Literal

from phonotact.formats.metadata import id_column
from phonotact.formats.text import NUMBER, lines
from phonotact.formats.transcripts.subtitles import TABLE_HEADER, TIMING

SideFile = Literal["symbols", "segments", "times", "metadata"]

_OPENING_LINES = 20
_VOCABULARY_CHARACTERS = 2**22
_LINES: dict[SideFile, re.Pattern[str]] = {
    "symbols": re.compile(r"\S+\s+\d+"),
    "segments": re.compile(rf"\S+\s+\S+(\s+{NUMBER.pattern}){{2}}"),
    "times": re.compile(r"\S+\s+[\d.]+ [\d.]+ ;.*"),
}
"""Kaldi's `words.txt`, its `segments`, and the bin times of its sausages."""


def side_file(text: str) -> SideFile | None:
    """None for any other text, which may be a recognizer's output."""
    if text.lstrip().startswith(("{", "[")) and _is_vocabulary(text):
        return "symbols"
    opening = [line[:1000] for _, line in islice(lines(text[: 2**16]), _OPENING_LINES)]
    # Labels and lattices begin their lines with numbers, and these tables with names.
    if all(line.split()[0].isdigit() for line in opening):
        return None
    for kind, pattern in _LINES.items():
        if all(map(pattern.fullmatch, opening)):
            return kind
    is_transcript = TABLE_HEADER.match(opening[0]) or any(map(TIMING.match, opening))
    return "metadata" if any(map(_is_metadata_header, opening)) and not is_transcript else None


def _is_metadata_header(line: str) -> bool:
    """Names of columns, one of which holds the ids. A title may stand on the lines above."""
    cells = {cell.strip('" ').lower() for cell in re.split("[,;\t]", line)} - {""}
    return len(cells) > 1 and id_column(cells) is not None and not any(map(NUMBER.fullmatch, cells))


def _is_vocabulary(text: str) -> bool:
    """A CTC model's: a JSON list of symbols, or a map from each to its column."""
    with suppress(ValueError, RecursionError):
        listed = json.loads(text) if len(text) < _VOCABULARY_CHARACTERS else None
        if isinstance(listed, dict):
            return bool(listed) and all(type(column) is int for column in listed.values())
        if isinstance(listed, list):
            return bool(listed) and all(isinstance(symbol, str) for symbol in listed)
    return False
