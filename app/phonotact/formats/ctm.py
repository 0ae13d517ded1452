"""NIST's time-marked transcripts: `recording channel start duration token [confidence]`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from phonotact import limits
from phonotact.arrays import ByteArray, FloatArray, IntArray, checked_kernel
from phonotact.errors import FormatError, InputError
from phonotact.formats.confusion_network import Token, from_choices, from_columns
from phonotact.formats.graph import check_size, intern
from phonotact.formats.options import ReadOptions
from phonotact.formats.scan import NEWLINE, SPACE, as_bytes, distinct_spans, scan_number
from phonotact.formats.symbols import spell
from phonotact.formats.text import number
from phonotact.lattice import Lattice, Origin
from phonotact.lattice.labels import is_marker

_MAX_CHANNELS = 32
MAX_CONFIDENCE = 1.05
"""Decoders round, and write confidences such as 1.0002."""

_MIN_FIELDS, _MAX_FIELDS = 5, 8
_SHORTEST_LINE = len("r 1 0 0 a\n")
_EXACT_CHARACTERS = 16
"""`scan_number` rounds a decimal of up to this length as `float` does."""

_SHORT_PATH = 256
"""Paths of up to this many arcs share the arrays that depend only on their length."""

_OTHER_SPACE = re.compile(r"[^\S\n ]")
_LINE, _NAME, _LABEL = range(3)
_HASH, _SEMICOLON, _NINE = b"#;9"


class _Rows(NamedTuple):
    """The lines that are neither blank nor comments, as columns."""

    tokens: list[str]
    line: IntArray
    numbers: FloatArray
    """Start (s), duration (s) and confidence, shape (3, n_rows). NaN unless a plain decimal."""

    def select(self, rows: list[int]) -> "_Rows":
        tokens = [self.tokens[row] for row in rows]
        return _Rows(tokens, self.line[rows], self.numbers.take(rows, axis=1))


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    """A lattice for each channel of each recording. Lines end with a newline alone."""
    if not text.isascii():
        text = _OTHER_SPACE.sub(" ", text.replace("\ufeff", ""))
    words, indices, numbers, path_s, bad_line, n_fields = _scan(as_bytes(text)[1])
    if bad_line:
        raise FormatError(
            "expected `recording channel start duration token [confidence]`, found "
            f"{n_fields} fields{'. Is the file cut short?' if n_fields < _MIN_FIELDS else ''}",
            line=bad_line,
        )
    *names, spelt = words.tobytes().decode().split("\n")
    symbols = spelt.split(" ")
    has_ids = all(map(str.isdigit, symbols[1:])) and _takes_ids(names, options)
    if path_s <= limits.RECORDING_S and not has_ids:
        recording, channel = names[0].split()
        yield _as_scanned(symbols, indices[_LABEL], numbers, path_s, Origin(recording, channel))
        return
    tokens = list(map(symbols.__getitem__, indices[_LABEL].tolist()))
    every, lines = _Rows(tokens, indices[_LINE], numbers), text.split("\n")
    for (recording, channel), rows in _tracks(names, indices[_NAME]).items():
        origin = Origin(recording, channel)
        yield _lattice(every.select(rows), lines, origin, options if has_ids else None)


def _tracks(names: list[str], name_of_row: IntArray) -> dict[tuple[str, ...], list[int]]:
    """The rows of each recording and channel, however the two are spaced."""
    tracks: dict[tuple[str, ...], list[int]] = {}
    rows_of_name = [tracks.setdefault(tuple(name.split()), []) for name in names]
    for row, name in enumerate(name_of_row.tolist()):
        rows_of_name[name].append(row)
    return tracks


def _takes_ids(names: list[str], options: ReadOptions) -> bool:
    """Whether tokens that are all integers are ids, as Kaldi's programs write."""
    if len({name.split()[1] for name in names}) > _MAX_CHANNELS:
        raise InputError(
            "the second column is not a channel, so this is not a CTM. If it is from "
            "lattice-arc-post, send the lattice itself"
        )
    if names and options.symbols is None and not options.format:
        raise InputError(
            "every token is an integer. If they are Kaldi's ids, give `symbols`: the model's "
            "words.txt. If they are spoken numbers, give `format`: `ctm`",
            needs="symbols",
        )
    return options.symbols is not None


def _as_scanned(
    symbols: list[str], label: IntArray, numbers: FloatArray, duration_s: float, origin: Origin
) -> Lattice:
    """Rows that are already one sound path, in which only markers are left to find."""
    check_size(len(label))
    if any(map(is_marker, filterfalse(str.isalnum, symbols))):
        relabelled, spoken = intern(symbols)
        label, symbols = relabelled[label], list(spoken)
    source, target, node_posterior = _path_nodes(len(label))
    start_s = numbers[0]
    arcs = source, target, label, start_s, start_s + numbers[1], numbers[2]
    lattice = Lattice(*arcs, node_posterior, tuple(symbols), origin)
    # On a short file, working these out again would cost as much as the scan.
    vars(lattice).update(has_choices=False, duration_s=duration_s)
    return lattice


def _path_nodes(n_arcs: int) -> tuple[IntArray, IntArray, FloatArray]:
    """The `source`, `target` and `node_posterior` of a single path."""
    return _short_path_nodes(n_arcs) if n_arcs <= _SHORT_PATH else _new_path_nodes(n_arcs)


def _new_path_nodes(n_arcs: int) -> tuple[IntArray, IntArray, FloatArray]:
    node = np.arange(n_arcs + 1, dtype=np.int32)
    return node[:-1], node[1:], np.ones(n_arcs + 1)


_short_path_nodes = cache(_new_path_nodes)


def _lattice(
    track: _Rows, lines: list[str], origin: Origin, spelling: ReadOptions | None
) -> Lattice:
    """A track that may be out of order, or have ids, alternatives or unusual numbers."""
    unread = track.line[np.isnan(track.numbers).any(axis=0)].tolist()
    fields = {line: lines[line - 1].split() for line in unread}
    markers = {line: fields[line][4].upper() for line in unread if fields[line][2] == "*"}
    rows = track
    if markers:
        rows = track.select(np.flatnonzero(~np.isin(track.line, list(markers))).tolist())
    _fill_in(rows, fields)
    start_s, duration_s, confidence = rows.numbers
    if ((confidence < 0) | (confidence > MAX_CONFIDENCE)).any():
        note = "The CTM's confidences are not all between 0 and 1, so they were not used."
        confidence[:], origin = 1.0, replace(origin, notes=(note,))
    np.minimum(confidence, 1.0, out=confidence)
    if spelling:
        rows = rows._replace(tokens=spell(rows.tokens, spelling))
    if markers:
        columns = (c.tolist() for c in (start_s, start_s + duration_s, confidence, rows.line))
        tokens = map(Token, rows.tokens, *columns)
        return from_choices(_blocks(track.line.tolist(), markers, tokens), origin)
    if (start_s[1:] < start_s[:-1]).any():
        rows = rows.select(start_s.argsort(kind="stable").tolist())
        start_s, duration_s, confidence = rows.numbers
    end_s = start_s + duration_s
    return from_columns(rows.tokens, start_s, end_s, confidence, rows.line.tolist(), origin)


def _fill_in(rows: _Rows, fields: dict[int, list[str]]) -> None:
    """Read the numbers that `_scan` left as NaN from the `fields` of their lines, or refuse."""
    columns = [(2, "the start"), (3, "the duration"), (5, "the confidence")]
    for values, (column, what) in zip(rows.numbers, columns, strict=True) if fields else ():
        unread = np.isnan(values)
        stated = [(fields[line][column], line) for line in rows.line[unread].tolist()]
        values[unread] = [
            1.0 if column == 5 and field.upper().strip("<>") == "NA" else number(field, what, line)
            for field, line in stated
        ]


def _blocks(
    lines: list[int], markers: dict[int, str], tokens: Iterator[Token]
) -> list[list[tuple[list[Token], float]]]:
    """Each block of alternatives, which are equally likely, and each token outside one.

    Each of the `lines` has either one of the `markers` or the next of the `tokens`.
    """
    blocks: list[list[list[Token]]] = []
    is_open = False
    for line in lines:
        marker = markers.get(line)
        if marker not in ((None, "<ALT>", "<ALT_END>") if is_open else (None, "<ALT_BEGIN>")):
            raise FormatError(
                "`*` as a time needs <ALT_BEGIN>, <ALT>, <ALT_END> in turn", line=line
            )
        if not is_open:
            blocks.append([[]])
        if marker == "<ALT>":
            blocks[-1].append([])
        elif marker:
            is_open = marker == "<ALT_BEGIN>"
        elif (token := next(tokens)).spelling != "@":
            blocks[-1][-1].append(token)
    if is_open:
        raise FormatError("<ALT_BEGIN> has no <ALT_END>. Is the file cut short?", line=lines[-1])
    blocks.sort(key=lambda block: min((run[0].start_s for run in block if run), default=0.0))
    return [[(run, 1 / len(block)) for run in block] for block in blocks]


@checked_kernel
def _scan(data: ByteArray) -> tuple[ByteArray, IntArray, FloatArray, float, int, int]:
    """Split a file into rows, in O(n_bytes). Gives, in order:

    - text: a line for each distinct `recording channel`, then each distinct token after a space;
    - each row's `_LINE`, `_NAME` (from 0) and `_LABEL` (its token, from 1), shape (3, n_rows);
    - the `numbers` of `_Rows`;
    - the end in seconds if the rows are one track, in order, with sound numbers; else infinity;
    - the first line with too few or too many fields, or 0; and how many it has.
    """
    most = len(data) // _SHORTEST_LINE + 1
    rows, numbers = np.empty((5, most), np.int32), np.empty((3, most))
    line_of, name_begin, name_end, token_begin, token_end = rows
    begin, end = np.empty(_MAX_FIELDS, np.int64), np.empty(_MAX_FIELDS, np.int64)
    at = line = n = 0
    while at < len(data):
        line, n_fields = line + 1, 0
        while data[at] != NEWLINE:
            if _is_space(data[at]):
                at += 1
                continue
            field = min(n_fields, _MAX_FIELDS - 1)
            begin[field] = at
            while not _is_space(data[at]):
                at += 1
            end[field], n_fields = at, n_fields + 1
        at += 1
        if not n_fields or data[begin[0]] == _HASH:
            continue
        if data[begin[0]] == data[begin[0] + 1] == _SEMICOLON:
            continue
        if not _MIN_FIELDS <= n_fields <= _MAX_FIELDS:
            return np.empty(0, np.uint8), rows, numbers, np.inf, line, n_fields
        line_of[n], name_begin[n], name_end[n] = line, begin[0], end[1]
        token_begin[n], token_end[n] = begin[4], end[4]
        numbers[0, n] = _decimal(data, begin[2], end[2])
        numbers[1, n] = _decimal(data, begin[3], end[3])
        numbers[2, n] = _decimal(data, begin[5], end[5]) if n_fields > 5 else 1.0
        n += 1

    name, first_name = distinct_spans(data, name_begin[:n], name_end[:n])
    token, first_token = distinct_spans(data, token_begin[:n], token_end[:n])
    text, size = np.empty(len(data), np.uint8), 0
    for row in first_name:
        for at in range(name_begin[row], name_end[row] + 1):
            text[size], size = data[at], size + 1
        text[size - 1] = NEWLINE
    for row in first_token:
        text[size], size = SPACE, size + 1
        for at in range(token_begin[row], token_end[row]):
            text[size], size = data[at], size + 1
    indices, numbers = np.empty((3, n), np.int32), numbers[:, :n].copy()
    for row in range(n):
        indices[_LINE, row], indices[_NAME, row] = line_of[row], name[row]
        indices[_LABEL, row] = token[row] + 1
    path_s = _end_of_path(numbers) if len(first_name) == 1 else np.inf
    return text[:size], indices, numbers, path_s, 0, 0


@checked_kernel
def _end_of_path(numbers: FloatArray) -> float:
    """The latest end in seconds, or infinity if a row is out of order or needs a closer look."""
    earliest_s = end_s = 0.0
    for row in range(numbers.shape[1]):
        start_s, duration_s, confidence = numbers[0, row], numbers[1, row], numbers[2, row]
        if not (start_s >= earliest_s and duration_s >= 0 and 1e-9 <= confidence <= 1):
            return np.inf
        earliest_s, end_s = start_s, max(end_s, start_s + duration_s)
    return end_s


@checked_kernel
def _is_space(byte: int) -> bool:
    """As `str.split` has it, for ASCII."""
    return byte <= SPACE and (byte >= 0x1C or 0x09 <= byte <= 0x0D)


@checked_kernel
def _decimal(data: ByteArray, begin: int, end: int) -> float:
    """The field's value if it is a short decimal with no exponent, else NaN."""
    value, stop = scan_number(data, begin)
    is_plain = stop == end and end - begin <= _EXACT_CHARACTERS
    for at in range(begin, stop):
        is_plain &= data[at] <= _NINE
    return value if is_plain else np.nan
