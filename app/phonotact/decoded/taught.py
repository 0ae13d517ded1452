"""What a taught language's own CTC head heard, and the text that was read from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray
from phonotact.decoded.alphabet import FIRST_LETTER, Alphabet
from phonotact.decoded.ctc import BLANK, BOUNDARY, MAX_COST
from phonotact.lattice import FINE_FRAMES_PER_S

_ROUNDING_FRAMES = 0.3


@dataclass(frozen=True, eq=False)
class TaughtRows:
    """Rows in order of time, as in `CtcPosteriors`, for one language's speech in a channel."""

    alphabet: Alphabet
    frame: IntArray
    """Each row's time in 10 ms frames, shape (n_rows,)."""
    costs: ByteArray
    """Shape (n_rows, alphabet.n_units)."""
    path: ByteArray
    """The text's unit at each row, or the blank."""

    @classmethod
    def join(cls, alphabet: Alphabet, parts: Sequence["TaughtRows"]) -> "TaughtRows":
        """Of parts that follow each other in time. They may be from an earlier teaching."""
        none = np.empty((0, alphabet.n_units), np.uint8)
        parts = [part._in(alphabet) for part in parts]
        return cls(
            alphabet,
            frame=np.concatenate([np.empty(0, np.int32), *(part.frame for part in parts)]),
            costs=np.concatenate([none, *(part.costs for part in parts)]),
            path=np.concatenate([none[:, 0], *(part.path for part in parts)]),
        )

    def take(self, rows: slice | BoolArray) -> "TaughtRows":
        return TaughtRows(self.alphabet, self.frame[rows], self.costs[rows], self.path[rows])

    def between(self, first_frame: int, stop_frame: int) -> "TaughtRows":
        return self.take(slice(*self.frame.searchsorted([first_frame, stop_frame])))

    def shifted(self, n_frames: int) -> "TaughtRows":
        return replace(self, frame=(self.frame + n_frames).astype(np.int32))

    def has_rows_in(self, start_s: FloatArray, end_s: FloatArray) -> BoolArray:
        first = self.frame.searchsorted(start_s * FINE_FRAMES_PER_S - _ROUNDING_FRAMES)
        return first < self.frame.searchsorted(end_s * FINE_FRAMES_PER_S + _ROUNDING_FRAMES)

    @property
    def spikes(self) -> IntArray:
        """The row at which each unit of the text begins. Boundaries in a row count as one."""
        rows = np.flatnonzero((self.path != BLANK) & (np.diff(self.path, prepend=BLANK) != 0))
        is_boundary = self.path[rows] == BOUNDARY
        return np.delete(rows, 1 + np.flatnonzero(is_boundary[:-1] & is_boundary[1:]))

    def _in(self, alphabet: Alphabet) -> "TaughtRows":
        if alphabet == self.alphabet:
            return self
        found = np.array([alphabet.letters.find(letter) for letter in self.alphabet.letters])
        unit = np.r_[BLANK, BOUNDARY, np.where(found < 0, BLANK, found + FIRST_LETTER)]
        is_shared = np.r_[True, True, found >= 0]
        costs = np.full((len(self.frame), alphabet.n_units), MAX_COST, np.uint8)
        costs[:, unit[is_shared]] = self.costs[:, is_shared]
        return TaughtRows(alphabet, self.frame, costs, unit[self.path].astype(np.uint8))


def by_language(parts: Iterable[TaughtRows]) -> tuple[TaughtRows, ...]:
    """Each language's parts, joined. They must be in order of time."""
    groups: dict[Alphabet, list[TaughtRows]] = {}
    for part in parts:
        groups.setdefault(part.alphabet, []).append(part)
    return tuple(TaughtRows.join(*group) for group in groups.items())
