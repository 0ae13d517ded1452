"""Recordings' metadata from a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import islice

from phonotact import limits
from phonotact.errors import FormatError, InputError, quoted
from phonotact.formats.text import recording_id
from phonotact.formats.values import (
    ambiguous_date,
    ambiguous_number,
    date_readings,
    number_readings,
)

Row = Mapping[str, str]

_ID_COLUMNS = (
    *("recording", "id", "file", "filename", "filepath", "path", "audiofile", "audiofilename"),
    *("audiofilepath", "audiopath", "recordingfile", "recordingname", "recordingid", "callid"),
)
"""Of several, the earliest here holds the ids."""
_FILE_COLUMNS = tuple(name for name in _ID_COLUMNS if "file" in name or "path" in name)
_SEPARATORS = ",", ";", "\t", "|"
_TITLE_LINES, _OPENING_CHARACTERS = 20, 2**16
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?)?")
_SHORT_DOTTED_DATE = re.compile(r"((?:[0-2]\d|3[01])\.(?:0\d|1[0-2])\.)(\d\d)")
_DIGITS = re.compile(r"[.,]?\d(.*\d)?")


def id_column(header: Iterable[str], among: Sequence[str] = _ID_COLUMNS) -> int | None:
    """The column that names the recordings. Case, spaces and dashes do not count."""
    cells = list(header)
    for names in (
        [cell.lower() for cell in cells],
        [re.sub(r'[-_ "]', "", c.lower()) for c in cells],
    ):
        if found := [names.index(name) for name in among if name in names]:
            return found[0]
    return None


def read_metadata(text: str) -> dict[str, dict[str, str]]:
    """Each row's cells that are not empty, by its id. Rows above the header are passed over.

    Dates come out in ISO 8601, and numbers with a decimal point. If another column names files,
    each row is also under its file.
    """
    separator, header, ids, rows = _table(text)
    columns: dict[str, dict[int, str]] = {name: {} for name in header if name}
    for line, cells in rows:
        for k, cell in enumerate(cells if cells != header else ()):
            if cell and not (k < len(header) and header[k]):
                raise FormatError(f"{quoted(cell)} is in a column that has no name", line=line)
            if len(cell) > limits.METADATA_CHARACTERS or "\0" in cell:
                cause = f"is over {limits.METADATA_CHARACTERS} characters long, or is not text"
                raise FormatError(f"{quoted(cell)} {cause}", line=line)
            if cell:
                columns[header[k]][line] = cell
    id_at = columns.pop(header[ids])
    marks = _decimal_marks(cell for column in columns.values() for cell in column.values())
    by_line: dict[int, dict[str, str]] = {line: {} for line in id_at}
    for name, column in columns.items():
        for line, cell in _standardised(column, marks, separator).items():
            if line not in by_line:
                raise FormatError("the id is empty", line=line)
            by_line[line][name] = cell
    table: dict[str, dict[str, str]] = {}
    for line, id_ in id_at.items():
        if table.setdefault(id_, by_line[line]) != by_line[line]:
            raise FormatError(f"{quoted(id_)} is listed twice, with other values", line=line)
    files = id_column(header, _FILE_COLUMNS)
    return table if files in (None, ids) else _also_by_file(table, header[ids], header[files or 0])


def _also_by_file(
    table: dict[str, dict[str, str]], id_name: str, file_name: str
) -> dict[str, dict[str, str]]:
    """Ids may be a database's own, which name no recording. Under its file, a row keeps its id.

    A file of several rows holds several recordings, so only their ids tell them apart.
    """
    n_rows = Counter(row.get(file_name) for row in table.values())
    by_file = {
        file: {id_name: id_} | {name: cell for name, cell in row.items() if name != file_name}
        for id_, row in table.items()
        if (file := row.get(file_name))
        and n_rows[file] == 1
        and _path_parts(file)[-1] != _path_parts(id_)[-1]
    }
    # Row 1 may be of `2.wav`, and then the recording `2` is not row 2.
    stems = {_path_parts(file)[-1] for file in by_file}
    return {id_: row for id_, row in table.items() if id_.casefold() not in stems} | by_file


class MetadataTable:
    """Rows of metadata. Each may name a recording's id, its file, or its transcript's audio."""

    def __init__(self, table: Mapping[str, Row]) -> None:
        self._table = table
        self._by_ending: dict[tuple[str, ...], Row | None] = {}
        """By the end of each row's path. None where rows that differ end alike."""
        self._whole_paths = set(map(_path_parts, table))
        for name, row in table.items():
            parts = _path_parts(name)
            for ending in (parts[k:] for k in range(len(parts))):
                if self._by_ending.setdefault(ending, row) != row:
                    self._by_ending[ending] = None

    def row_of(self, id_: str, file: str) -> Row | None:
        for name in (id_, file, file.rpartition("/")[2]):
            if name in self._table:
                return self._table[name]
        parts, named = _path_parts(file), _path_parts(id_)
        # Where an id has folders, they tell recordings apart, so a row's other folders rule it out.
        shortest = len(named) if parts[-len(named) :] == named else 1
        # A file may hold other recordings than the one of its name.
        endings = [parts[k:] for k in range(len(parts)) if named[-1].endswith(parts[-1])]
        for ending in (named, *endings):
            row = self._by_ending.get(ending)
            if row is not None and (len(ending) >= shortest or ending in self._whole_paths):
                return row
        return None


def _path_parts(path: str) -> tuple[str, ...]:
    """The folders of a Windows or POSIX path, and its file's name without extensions."""
    *folders, name = re.split(r"[/\\]+", unicodedata.normalize("NFC", path).casefold())
    return *folders, recording_id(name)


def _table(text: str) -> tuple[str, list[str], int, Iterator[tuple[int, list[str]]]]:
    """The separator, the header, its column of ids, and the rows below it with their lines.

    The header is the first row that has such a column and another, under any separator.
    """
    found = [
        (sum(map(bool, cells)) < 2, line, separator, cells, ids)
        for separator in _SEPARATORS
        for line, cells in islice(_rows(text[:_OPENING_CHARACTERS], separator), _TITLE_LINES + 1)
        if (ids := id_column(cells)) is not None
    ]
    if not found:
        raise FormatError("no column is called recording, id, file, file name or path")
    _, line, separator, header, ids = min(found, key=lambda each: each[:2])
    names = list(filter(None, header))
    if len(set(names)) < len(names) or len(names) > limits.METADATA_KEYS + 1:
        cause = f"the columns need different names, up to {limits.METADATA_KEYS}"
        raise FormatError(cause, line=line)
    return separator, header, ids, (row for row in _rows(text, separator) if row[0] > line)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise FormatError(f"this is not valid CSV: {error}", line=reader.line_num) from None


def _standardised(column: dict[int, str], file_marks: set[str], separator: str) -> dict[int, str]:
    """A column's cells, by line. Those that have one reading settle the ones that have two."""
    if all(map(_SHORT_DOTTED_DATE.fullmatch, column.values())):  # alone, one may be a version
        column = {line: _SHORT_DOTTED_DATE.sub(r"\g<1>20\2", c) for line, c in column.items()}
    dates, standard, line = {}, {}, 0
    try:
        for line, cell in column.items():
            dates[line] = {} if _ISO_DATE.fullmatch(cell) else date_readings(cell)
        orders = {"dmy", "mdy", "ymd"}.intersection(
            *(dates[line] for line, cell in column.items() if dates[line] and _is_local(cell))
        )
        marks = _decimal_marks(column.values()) or file_marks
        for line, cell in column.items():
            if dates[line]:
                standard[line] = _iso_date(cell, dates[line], orders)
            else:
                standard[line] = _with_decimal_point(cell, marks, separator)
    except InputError as error:
        raise FormatError(error.cause, line=line) from None
    return standard


def _is_local(cell: str) -> bool:
    """Whether a date is written in an order that differs between countries."""
    return re.match(r"\d\d?[-/]\d", cell) is not None


def _iso_date(cell: str, readings: Mapping[str, date], orders: set[str]) -> str:
    settled = set(readings.values())
    if len(settled) > 1:
        settled = {readings[order] for order in orders & readings.keys()}
    if len(settled) != 1:
        raise ambiguous_date(cell)
    (day,) = settled
    if not isinstance(day, datetime):
        return day.isoformat()
    return day.isoformat(" ", "auto" if day.second or cell.count(":") > 1 else "minutes")


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks of those numbers that can be read in only one way."""
    readings = map(number_readings, {cell for cell in cells if "." in cell or "," in cell})
    return {mark for found in readings if len(found) == 1 for mark in found}


def _with_decimal_point(cell: str, marks: set[str], separator: str) -> str:
    """`marks` are those in use around it. Files with decimal commas have semicolons."""
    readings = number_readings(cell)
    if len(set(readings.values())) > 1:
        if len(marks) == 1:
            (mark,) = marks
        elif not marks and (separator == ";") == ("," in cell):
            mark = "," if separator == ";" else "."
        else:
            raise ambiguous_number(cell)
    else:
        mark = next(iter(readings), None) or "."
    if not readings or (mark == "." and "," not in cell):
        return cell
    return _DIGITS.sub(f"{readings[mark].copy_abs():f}", cell)
