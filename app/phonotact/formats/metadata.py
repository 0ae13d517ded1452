"""Recordings' metadata from a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator

from phonotact import limits
from phonotact.errors import FormatError, quoted

ID_COLUMNS = "recording", "id", "file", "filename"
_SEPARATORS = ",", ";", "\t"
_LOCAL_DATE = re.compile(r"\d{1,4}[/.-]\d{1,2}[/.-]\d{4}\b|\d{1,4}/\d{1,2}/\d{1,2}\b")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_ONE_DIGIT_HOUR = re.compile(r"^(\d{4}-\d\d-\d\d[T ])(?=\d:)")


def read_metadata(text: str) -> dict[str, dict[str, str]]:
    """Each row's cells that are not empty, by its id. Rows above the header are passed over."""
    header, rows = _table(text)
    id_column = next(
        k for name in ID_COLUMNS for k, cell in enumerate(header) if cell.lower() == name
    )
    table: dict[str, dict[str, str]] = {}
    for line, cells in rows:
        if not any(cells):
            continue
        named = [
            (header[k] if k < len(header) else "", cell) for k, cell in enumerate(cells) if cell
        ]
        if stray := [cell for name, cell in named if not name]:
            raise FormatError(f"{quoted(stray[0])} is in a column that has no name", line=line)
        metadata = {name: _value(cell, line) for name, cell in named if name != header[id_column]}
        id_ = cells[id_column] if id_column < len(cells) else ""
        if not id_ or table.setdefault(id_, metadata) != metadata:
            cause = (
                f"{quoted(id_)} is listed twice, with other values" if id_ else "the id is empty"
            )
            raise FormatError(cause, line=line)
    return table


def _table(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The separator is the one under which a row first has a cell that names the ids."""
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for line, cells in rows:
            if any(cell.lower() in ID_COLUMNS for cell in cells):
                names = list(filter(None, cells))
                if len(set(names)) < len(names) or len(names) > limits.METADATA_KEYS + 1:
                    cause = f"the columns need different names, up to {limits.METADATA_KEYS}"
                    raise FormatError(cause, line=line)
                return cells, rows
            if line > 20:
                break
    raise FormatError(f"no column is called {', '.join(ID_COLUMNS[:-1])} or {ID_COLUMNS[-1]}")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise FormatError(f"this is not valid CSV: {error}", line=reader.line_num) from None


def _value(cell: str, line: int) -> str:
    """What a range would silently miss is refused."""
    if _LOCAL_DATE.match(cell):
        cause = "may have its day or its month first. Format the column as YYYY-MM-DD"
    elif _DECIMAL_COMMA.fullmatch(cell):
        cause = "may have a decimal comma or a thousands separator. Write it as 1234.5"
    elif len(cell) > limits.METADATA_CHARACTERS or "\0" in cell:
        cause = f"is over {limits.METADATA_CHARACTERS} characters long, or is not text"
    else:
        return _ONE_DIGIT_HOUR.sub(r"\g<1>0", cell)
    raise FormatError(f"{quoted(cell)} {cause}", line=line)
