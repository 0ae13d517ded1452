"""Where a channel has speech, and where to cut it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lattice import FINE_FRAMES_PER_S

_GAP_FRAMES = 15
"""A gap between words is judged over this long, so that a stop's closure does not pass for one."""
_OFF_CENTRE_DB = 3.0
"""Of two gaps that are about as quiet, the one nearer the middle is cut."""


@dataclass(frozen=True, eq=False)
class VoiceActivity:
    """One channel's speech. Both arrays have shape (n_frames,), for frames of 10 ms."""

    is_speech: BoolArray
    level_db: FloatArray

    @classmethod
    def join(cls, parts: Sequence["VoiceActivity"]) -> "VoiceActivity":
        """Of parts that follow each other in time."""
        return cls(
            is_speech=np.concatenate([np.empty(0, np.bool_), *(p.is_speech for p in parts)]),
            level_db=np.concatenate([np.empty(0), *(p.level_db for p in parts)]),
        )

    def __getitem__(self, frames: slice) -> "VoiceActivity":
        return VoiceActivity(self.is_speech[frames], self.level_db[frames])

    @property
    def n_frames(self) -> int:
        return len(self.is_speech)

    def widened(self, n_frames: int) -> "VoiceActivity":
        """With this many more frames of speech on each side of every run."""
        return VoiceActivity(around(self.is_speech, n_frames, n_frames).max(1), self.level_db)

    def runs(self, min_pause_s: float = 0.0) -> IntArray:
        """Each run of speech as (first frame, frame after the last), shape (n_runs, 2).

        Runs with less than `min_pause_s` between them are joined.
        """
        edges = np.flatnonzero(np.diff(self.is_speech, prepend=False, append=False))
        is_kept = np.ones(len(edges), np.bool_)
        is_kept[1:-1] = np.repeat(edges[2::2] - edges[1:-1:2] >= min_pause_s * FINE_FRAMES_PER_S, 2)
        return edges[is_kept].reshape(-1, 2)

    def best_break(self) -> int:
        """The frame in the middle of the longest pause, or with no pause, the quietest."""
        pauses = VoiceActivity(~self.is_speech, self.level_db).runs()
        if not len(pauses):
            return int(_gap_db(self.level_db).argmin())
        return int(pauses[np.diff(pauses).argmax()].mean())

    def windows(self, usual_s: float) -> list[IntArray]:
        """All the speech, as `cut` divides it."""
        return self.cut(np.flatnonzero(self.is_speech), usual_s)

    def cut(self, frames: IntArray, usual_s: float) -> list[IntArray]:
        """Divide some frames, given by their numbers, into pieces of 0.5 to 1.5 times `usual_s`.

        Each cut is at the longest stretch that `frames` skips, or else at the quietest gap, so
        the clearest breaks are always among the cuts. Too few frames make one short piece.
        """
        if not len(frames):
            return []
        least = round(usual_s * FINE_FRAMES_PER_S / 2)
        merit = 100.0 * np.diff(frames, prepend=frames[0]) - _gap_db(self.level_db[frames])
        pieces, left = [], [(0, len(frames))]
        while left:
            first, stop = left.pop()
            if stop - first <= 3 * least:
                pieces.append(frames[first:stop])
                continue
            choices = merit[first + least : stop - least]
            off_centre = np.abs(np.linspace(-_OFF_CENTRE_DB, _OFF_CENTRE_DB, len(choices)))
            middle = first + least + int((choices - off_centre).argmax())
            left += [(middle, stop), (first, middle)]
        return pieces


def _gap_db(level_db: FloatArray) -> FloatArray:
    padded = np.pad(level_db, _GAP_FRAMES // 2, "edge")
    return np.asarray(sliding_window_view(padded, _GAP_FRAMES).mean(1))


def around(values: NDArray[Any], before: int, after: int) -> NDArray[Any]:
    """A view of each value among its neighbours, from (..., n) to (..., n, before + 1 + after).

    Beyond the ends are zeros. SciPy has such filters, but importing them would add a tenth to the
    time of a short command.
    """
    if not values.shape[-1]:
        return np.empty((*values.shape, before + 1 + after), values.dtype)
    # `np.pad` and `sliding_window_view` would take most of the time of a live call's small arrays.
    padded = np.zeros((*values.shape[:-1], before + values.shape[-1] + after), values.dtype)
    padded[..., before : before + values.shape[-1]] = values
    shape, strides = (*values.shape, before + 1 + after), (*padded.strides, padded.itemsize)
    return np.ndarray(shape, padded.dtype, padded, strides=strides)
