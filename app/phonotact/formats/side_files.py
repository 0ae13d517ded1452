"""Files that go beside a recognizer's output, told by their content."""

import json
import re
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from typing import Literal

from phonotact.errors import InputError
from phonotact.formats.detect import detect
from phonotact.formats.metadata import id_column
from phonotact.formats.text import NUMBER, decode, lines
from phonotact.formats.transcripts.json_files import is_other_json
from phonotact.formats.transcripts.segment_tables import is_table
from phonotact.formats.transcripts.subtitles import are_subtitles

SideFile = Literal["symbols", "segments", "times", "metadata"]

_DOCUMENTS = ".xml", ".html", ".md", ".yaml", ".yml", ".pdf", ".docx", ".xlsx"
_PLAIN = ".txt", ".json", ".csv", ".tsv"
_LONGEST_NOTES = 2**22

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
    is_transcript = is_table(text) or are_subtitles(text)
    return "metadata" if any(map(_is_metadata_header, opening)) and not is_transcript else None


def are_notes(data: bytes, file_name: str, *, has_recording: bool) -> bool:
    """Whether a file is notes or a call's metadata, and not a transcript, sound or broken.

    `has_recording` says that a recording has the same name. Then text that only resembles a
    recognizer's columns counts too, since the caller has failed to read it as those.
    """
    suffix = PurePath(file_name).suffix.lower()
    if suffix in _DOCUMENTS:
        return True
    if suffix not in _PLAIN or len(data) > _LONGEST_NOTES:
        return False
    with suppress(InputError):
        text = decode(data, errors="replace")
        format_ = detect(text)
        if suffix == ".json" or format_ == "json":
            return format_ == "json" and is_other_json(text)
        untimed = {"phones", "text"} | (
            {"ctm", "htk", "slf", "allosaurus"} if has_recording else set()
        )
        return format_ in untimed and "\0" not in text
    return False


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
