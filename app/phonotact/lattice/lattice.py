"""The lattice type."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, as_rows, group_offsets
from phonotact.lazy import lazy

EMPTY = 0
"""The label of an arc that carries no speech: an epsilon, a pause or a noise."""

FINE_FRAMES_PER_S = 100


class Turn(NamedTuple):
    """A segment of one language."""

    start_s: float
    end_s: float
    name: str


@dataclass(frozen=True)
class Origin:
    """Which recording and recognizer a lattice is from, and what else its file states."""

    recording: str | None = None
    channel: str | None = None
    recognizer: str | None = None
    timed: bool = True
    """False when the file has no times. The arcs then have nominal ones."""
    notes: tuple[str, ...] = ()
    language: str | None = field(default=None, repr=False)
    """That of the words, where the file or the user states it."""
    languages: tuple[Turn, ...] = field(default=(), repr=False)
    """Where the file states more than one. In order of time."""
    speakers: tuple[str | None, ...] = field(default=(), repr=False)
    """The names of speakers 1, 2 and so on. None is for words that the file gives to nobody."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic graph of word or phone hypotheses, as parallel arrays with one entry an arc.

    Nodes are numbered topologically and in order of time, so `source < target`. Arcs are sorted
    by `source`. Times belong to arcs, because transcripts have gaps and overlaps.

    Posteriors are those of the recognizer's whole lattice. Pruning and word confidences leave
    mass unaccounted for, so the arcs that leave a node may sum to less than `node_posterior`.
    The posterior of a path is its first arc's, times `posterior / node_posterior[source]` for
    each further arc.
    """

    source: IntArray
    target: IntArray
    label: IntArray
    """Index into `symbols`, whose entry `EMPTY` is the empty string."""
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    node_posterior: FloatArray
    symbols: tuple[str, ...]
    origin: Origin = field(default_factory=Origin)
    acoustic: FloatArray | None = None
    """Each arc's acoustic log likelihood, unscaled, where the file has one."""
    speaker: IntArray | None = None
    """Each arc's speaker, counted from 1, where the file names any. Words of speakers who talk at
    once are interleaved on the same paths, in order of time."""

    @property
    def n_arcs(self) -> int:
        return len(self.source)

    @property
    def n_nodes(self) -> int:
        return len(self.node_posterior)

    @lazy
    def first_arc(self) -> IntArray:
        """The arcs that leave node n are `first_arc[n]:first_arc[n + 1]`."""
        return group_offsets(self.source, self.n_nodes)

    @lazy
    def has_choices(self) -> bool:
        """False for a transcript: a single path."""
        return bool((self.source[1:] == self.source[:-1]).any())

    @property
    def arc_speakers(self) -> IntArray:
        """`speaker`, or 0 for every arc if there is none."""
        return np.zeros(self.n_arcs, np.int32) if self.speaker is None else self.speaker

    @lazy
    def duration_s(self) -> float:
        """Time from the start of the recording to the end of the last arc."""
        return float(self.end_s.max(initial=0.0))

    @lazy
    def fine_frames(self) -> tuple[IntArray, IntArray]:
        """Each arc's first 10 ms frame, and the one after its last."""
        return to_fine_frames(self.start_s), to_fine_frames(self.end_s)

    @property
    def n_fine_frames(self) -> int:
        return round(self.duration_s * FINE_FRAMES_PER_S)

    def select(self, arcs: BoolArray | IntArray) -> "Lattice":
        """The lattice with only these arcs, in ascending order, and the nodes that they touch."""
        arcs = as_rows(arcs)
        source, target = self.source[arcs], self.target[arcs]
        used = np.zeros(self.n_nodes, np.bool_)
        used[source] = used[target] = True
        number = np.cumsum(used, dtype=np.int32) - np.int32(1)
        return replace(
            self,
            source=number.take(source),
            target=number.take(target),
            label=self.label[arcs],
            start_s=self.start_s[arcs],
            end_s=self.end_s[arcs],
            posterior=self.posterior[arcs],
            node_posterior=self.node_posterior[used],
            acoustic=None if self.acoustic is None else self.acoustic[arcs],
            speaker=None if self.speaker is None else self.speaker[arcs],
        )

    def noting(self, *notes: str) -> "Lattice":
        return replace(self, origin=replace(self.origin, notes=self.origin.notes + notes))


def to_fine_frames(time_s: FloatArray) -> IntArray:
    return np.asarray(np.rint(time_s * FINE_FRAMES_PER_S), dtype=np.int32)
