"""Long silences, cut out so that frame-by-frame work follows the speech and not the clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.lattice.lattice import Lattice
from phonotact.lattice.tracks import FRAME_S

_MARGIN_S = 6
"""The silence that stays on each side of a cut. No window of the gate reaches across both."""

_GRID_S = 3
"""Cuts begin and end at multiples of this, which is a whole number of frames of every length."""


@dataclass(frozen=True)
class Silences:
    """Each cut's start on the recording's clock, and its length. No arc starts or ends in one."""

    start_s: FloatArray
    length_s: FloatArray

    @classmethod
    def of(cls, lattices: Sequence[Lattice]) -> "Silences":
        """The long gaps that all of these lattices share, in O(n_arcs + duration)."""
        times_s = [time_s for lattice in lattices for time_s in (lattice.start_s, lattice.end_s)]
        is_busy = np.zeros(
            int(max(lattice.duration_s for lattice in lattices) / _GRID_S) + 2, np.bool_
        )
        for time_s in times_s:
            is_busy[(time_s * (1 / _GRID_S)).astype(np.intp)] = True
        busy_s = np.flatnonzero(is_busy) * float(_GRID_S)
        start_s = np.append(0.0, busy_s + _GRID_S)[:-1] + _MARGIN_S
        length_s = busy_s - _MARGIN_S - start_s
        return cls(start_s[length_s > 0], length_s[length_s > 0])

    def __bool__(self) -> bool:
        return bool(len(self.start_s))

    def cut(self, time_s: FloatArray) -> FloatArray:
        """Times of the recording, on the clock without the silences."""
        edges_s = np.column_stack([self.start_s, self.start_s + self.length_s]).ravel()
        removed_s = np.repeat(np.append(0.0, np.cumsum(self.length_s)), 2)[1:-1]
        return np.asarray(time_s - np.interp(time_s, edges_s, removed_s))

    def restore(self, time_s: FloatArray) -> FloatArray:
        """The inverse of `cut`, outside the silences."""
        if not self:
            return time_s
        removed_s = np.append(0.0, np.cumsum(self.length_s))
        return np.asarray(
            time_s + removed_s[np.searchsorted(self.start_s - removed_s[:-1], time_s)]
        )

    def cut_from(self, lattice: Lattice) -> Lattice:
        return replace(lattice, start_s=self.cut(lattice.start_s), end_s=self.cut(lattice.end_s))

    def restore_to(self, lattice: Lattice) -> Lattice:
        if not self:
            return lattice
        start_s, end_s = self.restore(lattice.start_s), self.restore(lattice.end_s)
        return replace(lattice, start_s=start_s, end_s=end_s)

    def frames(self, n_frames: int) -> IntArray:
        """The index of each 30 ms frame once the silences are cut: shape (n_frames,)."""
        return np.asarray(self.cut((np.arange(n_frames) + 0.5) * FRAME_S) / FRAME_S, np.int64)
