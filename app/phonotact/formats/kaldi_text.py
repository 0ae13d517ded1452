"""Kaldi's lattice archives as text: a key, then arcs and final states.

CompactLattice: `from to word [graph,acoustic,id_id_id]` and `state [graph,acoustic,ids]`.
Lattice: `from to transition-id word [graph,acoustic]` and `state [graph,acoustic]`.
"""

from collections.abc import Iterator

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, checked_kernel
from phonotact.errors import FormatError, quoted
from phonotact.formats import kaldi
from phonotact.formats.graph import check_size
from phonotact.formats.kaldi import (
    ACOUSTIC_COST,
    FINAL,
    FRAMES,
    GRAPH_COST,
    LABEL,
    LINE,
    SOURCE,
    TARGET,
)
from phonotact.formats.options import ReadOptions
from phonotact.formats.scan import NEWLINE, SPACE, as_bytes, scan_number, spellings
from phonotact.formats.symbols import spell
from phonotact.lattice import Lattice

# The scanner's further columns. It leaves the offset of a word, or of a key, in LABEL.
_LABEL_END, _KIND = LINE + 1, LINE + 2
_KEY, _COMPACT, _PER_FRAME, _FINAL_STATE = range(4)
_COMMA, _UNDERSCORE, _ZERO, _NINE, _I = b",_09I"


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    data, view = as_bytes(text)
    n_rows = min(int(np.count_nonzero(view == NEWLINE)), len(data) // 2)
    check_size(n_rows // 2)
    rows, fault_line, fault_at = _scan(view, n_rows)
    if fault_line:
        found = quoted(data[fault_at : fault_at + 80].split(b"\n")[0].decode(errors="replace"))
        cause = f"expected `from to word graph,acoustic,ids` or a final state, found {found}"
        raise FormatError(cause, line=fault_line)
    is_key = rows[:, _KIND] == _KEY
    number, distinct = spellings(data, rows[~is_key, LABEL], rows[~is_key, _LABEL_END])
    rows[~is_key, LABEL] = number
    # The whole archive says whether its labels are ids. One lattice might hold just the word `1`.
    words = spell([word.decode() or "0" for word in distinct], options)
    for part in np.split(rows, np.flatnonzero(is_key))[1:]:
        key = data[int(part[0, LABEL]) : int(part[0, _LABEL_END])].decode().strip()
        table = np.ascontiguousarray(part[1:].T)
        used, table[LABEL] = np.unique(table[LABEL].astype(np.int64), return_inverse=True)
        kinds = set(np.unique(table[_KIND]).tolist())
        if kinds >= {_COMPACT, _PER_FRAME}:
            line = int(table[LINE, (table[_KIND] != table[_KIND, 0]).argmax()])
            raise FormatError("this lattice mixes Lattice and CompactLattice arcs", line=line)
        start = int(table[SOURCE, 0]) if len(part) > 1 else 0
        used_words = [words[k] for k in used.tolist()]
        yield kaldi.to_lattice(
            key, table, used_words, start, options, compact=_PER_FRAME not in kinds
        )


@checked_kernel
def _scan(data: ByteArray, max_rows: int) -> tuple[FloatArray, int, int]:
    """The table, one row a line; and the line and offset of the first bad line, if any."""
    table = np.zeros((max_rows, _KIND + 1))
    begin, end = np.zeros(6, np.int64), np.zeros(6, np.int64)
    n_rows = line = at = 0
    after_blank, keys_are_numbers = True, False
    while at < len(data):
        line += 1
        n_fields = n_bars = 0
        while True:
            while data[at] <= SPACE and data[at] != NEWLINE:
                at += 1
            if data[at] == NEWLINE:
                break
            field = min(n_fields, 5)
            begin[field], n_bars = at, 0
            while data[at] > SPACE:
                n_bars += data[at] == _UNDERSCORE
                at += 1
            end[field], n_fields = at, n_fields + 1
        at += 1
        if n_fields == 0:
            after_blank = True
            continue
        row = table[n_rows]
        row[LINE], row[SOURCE] = line, _state(data, begin[0], end[0])
        is_number = row[SOURCE] >= 0 and n_fields == 1
        keys_are_numbers |= is_number and n_rows == 0
        if (row[SOURCE] < 0 and (after_blank or n_fields == 1)) or (
            is_number and after_blank and keys_are_numbers
        ):
            row[_KIND], row[LABEL], row[_LABEL_END] = _KEY, begin[0], at
        elif n_rows == 0 or n_fields > 5 or not _fill(row, data, begin, end, n_fields, n_bars):
            return table[:0], line, begin[0]
        n_rows, after_blank = n_rows + 1, False
    return table[:n_rows], 0, 0


@checked_kernel
def _fill(
    row: FloatArray, data: ByteArray, begin: np.ndarray, end: np.ndarray, n_fields: int, n_bars: int
) -> bool:
    last = n_fields - 1
    weighed = n_fields in (2, 5)
    if n_fields == 4:
        value, at = scan_number(data, begin[last])
        weighed = data[begin[last]] == _I or not np.isnan(value)
        weighed &= data[at] == _COMMA or (
            end[last] - begin[last] > 8 and data[begin[last] + 8] == _COMMA
        )
    if n_fields < 3:
        row[_KIND], row[TARGET] = _FINAL_STATE, FINAL
    else:
        word = last - weighed
        row[_KIND] = _COMPACT if word == 2 else _PER_FRAME
        row[TARGET] = _state(data, begin[1], end[1])
        row[LABEL], row[_LABEL_END] = begin[word], end[word]
        transition = _state(data, begin[2], end[2]) if word == 3 else 0
        row[FRAMES] = transition > 0
        if row[TARGET] < 0 or transition < 0:
            return False
    if weighed:
        at = begin[last] - 1
        for column in (GRAPH_COST, ACOUSTIC_COST):
            if at >= end[last] or (column == ACOUSTIC_COST and data[at] != _COMMA):
                return False
            if data[at + 1] == _I and at + 9 <= end[last]:
                row[column], at = np.inf, at + 9
            else:
                row[column], at = scan_number(data, at + 1)
        if at < end[last] and data[at] != _COMMA:
            return False
        if at + 1 < end[last]:
            row[FRAMES] = n_bars + 1
    return row[SOURCE] >= 0 and not np.isnan(row[GRAPH_COST] + row[ACOUSTIC_COST])


@checked_kernel
def _state(data: ByteArray, begin: int, end: int) -> int:
    """The whole number in these bytes, or -1."""
    value = 0
    for at in range(begin, end):
        if not _ZERO <= data[at] <= _NINE or at - begin > 14:
            return -1
        value = value * 10 + (int(data[at]) - _ZERO)
    return value
