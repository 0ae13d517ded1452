"""Many short CTM files in one pass, for batches, where reading each apart costs more than scoring.

A file is plain if it is one track of timed tokens in order. Any other is left to `ctm.read`, which
knows the whole format and what to say of a fault.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray, checked_kernel
from phonotact.formats.ctm import MAX_CONFIDENCE
from phonotact.formats.detect import PLAIN_CTM
from phonotact.formats.scan import NEWLINE, SPACE, scan_number, spellings
from phonotact.lattice import Lattice

_LONGEST_S = 120.0
_MAX_CHARACTERS = 2**16
_SHORTEST_LINE = len("r 1 0 0 a\n")
_RETURN = ord("\r")


class PlainFiles(NamedTuple):
    """A file that is not plain has no rows."""

    names: list[tuple[str, str]]
    """Each file's recording and channel."""
    is_plain: BoolArray
    duration_s: FloatArray
    file: IntArray
    label: IntArray
    start_s: FloatArray
    end_s: FloatArray
    symbols: tuple[str, ...]

    def made_of(self, is_wanted: Sequence[bool]) -> BoolArray:
        """Which files are plain, and have only wanted symbols."""
        found = self.is_plain.copy()
        if not all(is_wanted):
            found[self.file[~np.array(is_wanted)[self.label]]] = False
        return found

    def end_to_end(self, kept: BoolArray, offset_s: FloatArray) -> Lattice:
        """These files as one lattice, each from its offset. No arc joins one to the next."""
        rows = slice(None) if kept.all() else kept[self.file]
        file, label = self.file[rows], self.label[rows]
        source, shift_s = np.arange(len(file), dtype=np.int32) + file, offset_s[file]
        start_s, end_s = self.start_s[rows] + shift_s, self.end_s[rows] + shift_s
        ones = np.ones(len(file) + len(kept))
        arcs = source, source + np.int32(1), label, start_s, end_s, ones[: len(file)]
        return Lattice(*arcs, ones, self.symbols)


def read_plain(texts: Sequence[str]) -> PlainFiles:
    openings = [PLAIN_CTM.match(text) if len(text) < _MAX_CHARACTERS else None for text in texts]
    parts = [opening.string.encode(errors="replace") if opening else b"" for opening in openings]
    data = b"\n".join([*parts, b""])
    sizes = np.array([len(part) + 1 for part in parts])
    is_plain, duration_s, file, times_s, spans = _scan(np.frombuffer(data, np.uint8), sizes)
    label, distinct = spellings(data, *spans)
    names = [(opening[1], opening[2]) if opening else ("", "") for opening in openings]
    symbols = ("", *map(bytes.decode, distinct))
    label += 1
    return PlainFiles(names, is_plain, duration_s, file, label, times_s[0], times_s[1], symbols)


@checked_kernel
def _scan(
    data: ByteArray, sizes: IntArray
) -> tuple[BoolArray, FloatArray, IntArray, FloatArray, IntArray]:
    most = len(data) // _SHORTEST_LINE + 1
    file = np.empty(most, np.int32)
    times_s = np.empty((2, most))
    spans = np.empty((2, most), np.int64)
    has_rows, duration_s, n, stop = np.zeros(len(sizes), np.bool_), np.zeros(len(sizes)), 0, 0
    for k in range(len(sizes)):
        first, stop, first_row = stop, stop + sizes[k], n
        at, n_spaces = first, 0
        while at < stop and n_spaces < 2:
            n_spaces += data[at] == SPACE
            at += 1
        name_size, at, earliest_s, is_plain = at - first, first, 0.0, True
        while is_plain and at < stop:
            if data[at] == NEWLINE:
                at += 1
                continue
            for place in range(first, first + name_size):
                if data[at] != data[place]:
                    is_plain = False
                    break
                at += 1
            start_s, length_s, begin, end, at = _fields(data, at)
            is_plain &= at > 0 and earliest_s <= start_s <= start_s + length_s <= _LONGEST_S
            if is_plain:
                file[n], times_s[0, n], times_s[1, n] = k, start_s, start_s + length_s
                spans[0, n], spans[1, n] = begin, end
                duration_s[k], earliest_s = max(duration_s[k], start_s + length_s), start_s
                n += 1
        if not is_plain:
            n = first_row
        has_rows[k] = n > first_row
    return has_rows, duration_s, file[:n], times_s[:, :n], spans[:, :n]


@checked_kernel
def _fields(data: ByteArray, at: int) -> tuple[float, float, int, int, int]:
    """`start duration token [confidence]`: the times, the token's span, and the next line or 0."""
    start_s, at = scan_number(data, at)
    if data[at] != SPACE:
        return 0.0, 0.0, 0, 0, 0
    length_s, at = scan_number(data, at + 1)
    if data[at] != SPACE or length_s < 0:
        return 0.0, 0.0, 0, 0, 0
    begin = end = at + 1
    while data[end] > SPACE:
        end += 1
    at, confidence = end + (data[end] == SPACE), 1.0
    if data[at] > SPACE:
        confidence, at = scan_number(data, at)
    at += data[at] == _RETURN
    is_whole = end > begin and data[at] == NEWLINE and 0 <= confidence <= MAX_CONFIDENCE
    return start_s, length_s, begin, end, (at + 1) * is_whole
