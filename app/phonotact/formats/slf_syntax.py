"""The `name=value` lines of HTK's Standard Lattice Format, scanned into one table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, checked_kernel
from phonotact.errors import FormatError, quoted
from phonotact.formats.graph import check_size
from phonotact.formats.scan import NEWLINE, SPACE, as_bytes, scan_number
from phonotact.formats.text import not_a_number

# The table's columns. A number is NaN where the line lacks it. A node's time shares a column
# with a link's start, and the word's two columns are offsets into the bytes.
KIND, LINE, ID, START, END, ACOUSTIC, LANGUAGE, PRONUNCIATION, POSTERIOR, WORD, WORD_END = range(11)
TIME = START
_HEADER, _NODE, _LINK = range(3)
_SKIP = -1

_COLUMNS = {
    _NODE: {"I": ID, "t": TIME, "time": TIME},
    _LINK: {"J": ID, "S": START, "START": START, "E": END, "END": END, "p": POSTERIOR},
}
_ON_BOTH = {
    **dict.fromkeys(["W", "WORD"], WORD),
    **dict.fromkeys(["a", "acoustic"], ACOUSTIC),
    **dict.fromkeys(["l", "language"], LANGUAGE),
    "r": PRONUNCIATION,
}
_LONG_NAMES = {"NODES": "N", "LINKS": "L", "UTTERANCE": "U", "SUBLAT": "S"}
_HEADER_FIELD = re.compile(r"""([^\s=]+)=("(?:\\.|[^"\\])*"(?!\S)|'[^']*'(?!\S)|\S*)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)", re.DOTALL)
_HASH, _EQUALS, _BACKSLASH, _QUOTE, _APOSTROPHE, _I, _J = b"#=\\\"'IJ"


class Field(NamedTuple):
    value: str
    line: int


@dataclass(frozen=True)
class Section:
    """One lattice of a file: its header under the short names, and its rows of the table."""

    data: bytes
    header: dict[str, Field]
    nodes: FloatArray
    links: FloatArray


def sections(text: str) -> Iterator[Section]:
    data, view = as_bytes(text)
    n_rows = int(np.count_nonzero(view == NEWLINE))
    check_size(min(n_rows, len(data) // 4) // 2)
    table, fault_line, fault_at = _scan(view, min(n_rows, len(data) // 2), *_NAMES)
    if fault_line:
        raise _fault(data[fault_at : fault_at + 80].split()[0].decode(errors="replace"), fault_line)
    is_header = table[:, KIND] == _HEADER
    for rows in np.split(table, np.flatnonzero(is_header[1:] & ~is_header[:-1]) + 1):
        header = _header(data, _of_kind(rows, _HEADER).T)
        yield Section(data, header, _of_kind(rows, _NODE), _of_kind(rows, _LINK))


def _of_kind(rows: FloatArray, kind: int) -> FloatArray:
    """The rows of one kind, transposed to (n_columns, n). Adjacent rows are not copied."""
    found = np.flatnonzero(rows[:, KIND] == kind)
    is_run = len(found) and found[-1] - found[0] == len(found) - 1
    return (rows[found[0] : found[-1] + 1] if is_run else rows[found]).T


def unescape_all(values: list[bytes]) -> list[str]:
    words = b"\n".join(values).decode().split("\n")[: len(values)]
    return [
        unescape(value) if "\\" in word or word[:1] in "\"'" else word
        for word, value in zip(words, values, strict=True)
    ]


def unescape(value: bytes) -> str:
    """An HTK string. Octal escapes are bytes of UTF-8, and an unclosed quote is a letter."""
    if len(value) > 1 and value[0] == value[-1] and value[0] in b"\"'":
        value = value[1:-1]
    if b"\\" in value:
        value = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        cause = f"the escapes in the word {value[:40]!r} are not UTF-8. Convert the dictionary"
        raise FormatError(cause) from None


def _header(data: bytes, rows: FloatArray) -> dict[str, Field]:
    header = {}
    for line, begin, end in rows[:, [LINE, WORD, WORD_END]].astype(np.int64).tolist():
        text = data[begin:end].decode(errors="replace")
        if not (found := _HEADER_FIELD.findall(text)) and text.strip() != ".":
            raise _fault(text, line)
        for name, value in found:
            header[_LONG_NAMES.get(name, name)] = Field(unescape(value.encode()), line)
    return header


def _fault(field: str, line: int) -> FormatError:
    name, equals, value = field.partition("=")
    if equals:
        return not_a_number(value, f"{name}=", line)
    if "~" in field:
        return FormatError("binary SLF is not read. Write the lattice as text", line=line)
    return FormatError(f"expected name=value, found {quoted(field)}", line=line)


def _name_table() -> tuple[np.ndarray, np.ndarray]:
    """For each kind of line: the column of each one-letter name, and (code, column) of the rest."""
    short, long = np.full((3, 256), _SKIP), np.zeros((3, 8, 2), np.int64)
    for kind, columns in _COLUMNS.items():
        longest_first = sorted((columns | _ON_BOTH).items(), key=lambda item: -len(item[0]))
        for k, (name, column) in enumerate(longest_first):
            if len(name) == 1:
                short[kind, ord(name)] = column
            else:
                long[kind, k] = int.from_bytes(name.encode()), column
    return short, long


_NAMES = _name_table()


@checked_kernel
def _scan(
    data: ByteArray, max_rows: int, short: np.ndarray, long: np.ndarray
) -> tuple[FloatArray, int, int]:
    """The table, one row a line; and the line and offset of the first bad field, if any."""
    table = np.empty((max_rows, WORD_END + 1))
    n_rows = line = at = 0
    while at < len(data):
        line += 1
        while data[at] <= SPACE and data[at] != NEWLINE:
            at += 1
        kind = _HEADER
        if data[at] != NEWLINE and data[at] != _HASH:
            if data[at + 1] == _EQUALS:
                kind = _NODE if data[at] == _I else _LINK if data[at] == _J else _HEADER
            for column in range(WORD_END + 1):
                table[n_rows, column] = np.nan
            table[n_rows, KIND], table[n_rows, LINE] = kind, line
            table[n_rows, WORD] = table[n_rows, WORD_END] = at
            n_rows += 1
            if kind == _HEADER:
                while data[at] != NEWLINE:
                    at += 1
                table[n_rows - 1, WORD_END] = at
        while kind != _HEADER and data[at] != NEWLINE and data[at] != _HASH:
            field, code = at, 0
            while data[at] > SPACE and data[at] != _EQUALS:
                code = code << 8 | int(data[at])
                at += 1
            if data[at] != _EQUALS:
                return table[:0], line, field
            column = short[kind, code] if at - field == 1 else _SKIP
            for k in range(long.shape[1] if 1 < at - field <= 8 else 0):
                if long[kind, k, 0] == code:
                    column = long[kind, k, 1]
            at += 1
            if column in (_SKIP, WORD):
                end = _value_end(data, at)
                if column == WORD:
                    table[n_rows - 1, WORD], table[n_rows - 1, WORD_END] = at, end
                at = end
            else:
                value, at = scan_number(data, at)
                if np.isnan(value) or data[at] > SPACE:
                    return table[:0], line, field
                table[n_rows - 1, column] = value
            while data[at] <= SPACE and data[at] != NEWLINE:
                at += 1
        while data[at] != NEWLINE:
            at += 1
        at += 1
    return table[:n_rows], 0, 0


@checked_kernel
def _value_end(data: ByteArray, start: int) -> int:
    # A quote opens a string only if its twin closes a field: `'em` is a word.
    quote = data[start]
    if quote in (_QUOTE, _APOSTROPHE):
        at = start + 1
        while data[at] != NEWLINE and data[at] != quote:
            at += 2 if data[at] == _BACKSLASH and data[at + 1] != NEWLINE else 1
        if data[at] == quote and data[at + 1] <= SPACE:
            return at + 1
    at = start
    while data[at] > SPACE:
        at += 2 if data[at] == _BACKSLASH and data[at + 1] >= SPACE else 1
    return at
