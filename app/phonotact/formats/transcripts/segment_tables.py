"""Tables with a row for each segment: Whisper's TSV, whisper.cpp's CSV, and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from phonotact.errors import FormatError
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import number
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.cues import Cue, segments_of
from phonotact.formats.transcripts.timed_lines import CLOCK, clock_s
from phonotact.lattice import Lattice

_COLUMN = re.compile(
    r"(start|end)(?:[ _]?time)?(?:[ _]?\(?(ms|s|sec|seconds)\)?)?|(text|speaker)", re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_OPENING, _TITLE_LINES, _LONGEST_HEADER = 2**14, 10, 1000

_SLOWEST_WORD_S, _QUICKEST_WORD_MS = 10, 50
"""Bounds on a table's mean time for a word, which tell whole seconds from milliseconds."""


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    """`start`, `end`, `text` or `speaker` for each column, or else the empty string."""
    unit: str | None
    is_quoted: bool


def is_table(text: str) -> bool:
    return _header(text) is not None


def _header(text: str) -> _Header | None:
    """A title may stand on the lines above it."""
    opening = io.StringIO(text[:_OPENING], newline=None)
    for line_number, line in enumerate(islice(opening, _TITLE_LINES), 1):
        for delimiter in "\t,;|" if len(line) < _LONGEST_HEADER and "text" in line.lower() else "":
            found = [
                _COLUMN.fullmatch(cell.strip().strip('"').strip()) for cell in line.split(delimiter)
            ]
            names = [(column[1] or column[3]).lower() if column else "" for column in found]
            if {"start", "end", "text"} <= set(names):
                unit = next((column[2].lower() for column in found if column and column[2]), None)
                return _Header(line_number, delimiter, names, unit, '"' in line)
    return None


def read(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    header = _header(text)
    if header is None:
        raise FormatError("expected a header with the columns `start`, `end` and `text`", line=1)
    cues, has_clock_times = [], False
    for line, cells in _rows(text, header):
        start, end = (_time(cells, key, header.delimiter, line) for key in ("start", "end"))
        has_clock_times |= ":" in cells["start"]
        said, speaker = cells.get("text", "").splitlines(), cells.get("speaker", "").strip()
        cues.append(Cue(start, end, said, speaker or None))
    if not has_clock_times and (header.unit == "ms" if header.unit else _are_milliseconds(cues)):
        cues = [cue._replace(start_s=cue.start_s / 1000, end_s=cue.end_s / 1000) for cue in cues]
    return assemble(segments_of(cues), None, may_loop=True)


def _rows(text: str, header: _Header) -> Iterator[tuple[int, dict[str, str]]]:
    """The cells of each row that has any, by column, with the row's line."""
    # Whisper's TSV quotes nothing, so a quotation mark there is part of the text.
    is_bare = header.delimiter == "\t" and not header.is_quoted
    reader = csv.reader(
        islice(io.StringIO(text), header.line, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    last = len(header.names) - 1
    try:
        for row in reader:
            if header.names[last] == "text":  # an unquoted text may hold the delimiter
                row[last:] = [" ".join(row[last:])]
            if any(map(str.strip, row)):
                yield header.line + reader.line_num, dict(zip(header.names, row, strict=False))
    except csv.Error as error:
        line = header.line + reader.line_num
        raise FormatError(f"the table cannot be read: {error}", line=line) from None


def _time(cells: dict[str, str], column: str, delimiter: str, line: int) -> float:
    cell = cells.get(column, "").strip()
    # Before three digits a comma may mark thousands, except where cells are parted by semicolons.
    is_decimal = _DECIMAL_COMMA.fullmatch(cell) and (delimiter == ";" or cell[-4:-3] != ",")
    if is_decimal or CLOCK.fullmatch(cell):
        return clock_s(cell)
    return number(cell, f"`{column}`", line)


def _are_milliseconds(cues: Sequence[Cue]) -> bool:
    """Whole numbers are seconds or milliseconds, whichever people could have spoken in."""
    if not all(cue.start_s.is_integer() and cue.end_s.is_integer() for cue in cues):
        return False
    lengths = [sum(len(line.split()) for line in cue.lines) for cue in cues]
    total = sum(cue.end_s - cue.start_s for cue, n in zip(cues, lengths, strict=True) if n)
    if not any(lengths) or total >= _QUICKEST_WORD_MS * sum(lengths):
        return True
    if 0 < total <= _SLOWEST_WORD_S * sum(lengths):
        return False
    raise FormatError(
        f"the words take {total / sum(lengths):.0f} each, which suits neither seconds nor "
        "milliseconds. Name the unit in the header, as in `start_s` or `start_ms`"
    )
