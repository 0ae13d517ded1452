"""Kaldi's binary lattice archives: for each utterance a key, a space, and an OpenFst vector FST."""

import struct
from collections.abc import Iterator

import numpy as np

from phonotact.arrays import FloatArray, IntArray, checked_kernel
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
from phonotact.formats.symbols import spell
from phonotact.lattice import Lattice

MAGIC = bytes.fromhex("d6fdb27e")

_IS_COMPACT = {b"compactlattice44": True, b"lattice4": False}
_HEADER = struct.Struct("<iiQqqq")
"""Version, flags, properties, start state, number of states, number of arcs."""


def read(data: bytes, options: ReadOptions) -> Iterator[Lattice]:
    at = 0
    while data[at : at + 1024].strip():
        magic = data.find(MAGIC, at, at + 1024)
        if magic < 0:
            raise FormatError(f"no lattice begins at byte {at}. Is the archive damaged?")
        key = data[at:magic].removesuffix(b"\0B").strip().decode(errors="replace")
        try:
            container, at = _string(data, magic + len(MAGIC))
            arc_type, at = _string(data, at)
            _, flags, _, start, n_states, _ = _HEADER.unpack_from(data, at)
        except struct.error:
            raise FormatError(f"the archive is cut short in the header of {quoted(key)}") from None
        if container != b"vector" or arc_type not in _IS_COMPACT or flags & 3:
            raise FormatError(f"{quoted(key)} is an FST, but not a Lattice or a CompactLattice")
        at += _HEADER.size
        # All that follows is made of 32-bit words.
        words = np.frombuffer(data, "<i4", (len(data) - at) // 4, at)
        compact, costs = _IS_COMPACT[arc_type], words.view("<f4")
        n_rows, n_words = _walk(words, costs, n_states, compact, np.empty((0, 0)))
        if n_rows < 0 or (n_states and not 0 <= start < n_states):
            raise FormatError(f"the archive is cut short or damaged in {quoted(key)}")
        check_size(n_rows // 2)
        table = np.zeros((LINE + 1, n_rows))
        _walk(words, costs, n_states, compact, table)
        at += 4 * n_words
        ids, table[LABEL] = np.unique(table[LABEL].astype(np.int64), return_inverse=True)
        spellings = spell([str(id_) for id_ in ids.tolist()], options)
        yield kaldi.to_lattice(
            key, table, spellings, start if n_states else 0, options, compact=compact
        )


def _string(data: bytes, at: int) -> tuple[bytes, int]:
    (length,) = struct.unpack_from("<I", data, at)
    return data[at + 4 : at + 4 + min(length, 64)], at + 4 + length


@checked_kernel
def _walk(
    words: IntArray, costs: FloatArray, n_states: int, compact: bool, table: FloatArray
) -> tuple[int, int]:
    """Walk one FST's states, filling `table` (n_columns, n_rows) unless it is empty.

    Gives the number of rows, or -1 if the FST is damaged, and the 32-bit words that they take.
    """
    n_rows = at = 0
    for state in range(n_states):
        # A state is its final weight, a 64-bit count, and that many (in, out, weight, next).
        entry = n_arcs = 0
        while entry <= n_arcs:
            weight = at + 2 * (entry > 0)
            if weight + 2 + compact > len(words):
                return -1, 0
            n_ids = np.int64(words[weight + 2]) if compact else 0
            after = weight + 2 + compact + n_ids
            if n_ids < 0 or after + 1 + (entry == 0) > len(words):
                return -1, 0
            target, label, frames = FINAL, 0, n_ids
            if entry:
                target, label = words[after], words[at + 1]
                frames = n_ids if compact else np.int64(words[at] != 0)
            else:
                n_arcs = words[after]
            if n_arcs < 0 or label < 0 or (entry and not 0 <= target < n_states):
                return -1, 0
            if entry or costs[weight] != np.inf:
                if len(table):
                    table[SOURCE, n_rows], table[TARGET, n_rows] = state, target
                    table[LABEL, n_rows], table[FRAMES, n_rows] = label, frames
                    table[GRAPH_COST, n_rows] = costs[weight]
                    table[ACOUSTIC_COST, n_rows] = costs[weight + 1]
                n_rows += 1
            at = int(after) + 1 + (entry == 0)
            entry += 1
    return (n_rows, at) if n_states >= 0 else (-1, 0)
