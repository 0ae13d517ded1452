"""What parallel recognizers made of some speech, and its cutting into query-sized windows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.phones import PhoneLattice
from phonotact.lattice import EMPTY, Lattice, Origin
from phonotact.lazy import lazy

WINDOW_S = 2.5
"""Speech in one window: what a three-second trial of the benchmark holds, less its pauses."""

LONGEST_PHONE_S = 0.3
"""A phone counts for at most this much speech. Longer ones are hum, music or a held vowel."""

_TICK_S = 0.05

_PAUSE_S = 2.0
"""The gap between utterances in `end_to_end`. No n-gram or overlap spans even half of it."""

NUDGE_S = 1e-7
"""Breaks the tie when a time falls on an edge, so that rounding in `end_to_end` changes nothing."""

Form = Literal["string", "path", "lattice"]
"""How rich the input is: phones without times, one timed path, or timed alternatives."""


class Windows(NamedTuple):
    """Window i lasts from `edges_s[i]` to `edges_s[i + 1]`."""

    edges_s: FloatArray
    size: FloatArray
    """The speech in each window, in units of `WINDOW_S`, shape (n_windows,)."""
    first: IntArray
    """Utterance k has the windows `first[k]:first[k + 1]`."""

    @property
    def n_windows(self) -> int:
        return len(self.size)

    def means(self, rows: FloatArray) -> FloatArray:
        """Each utterance's mean row, weighted by speech: (n_windows, d) to (n_utterances, d)."""
        if len(rows) < len(self.first):
            return rows
        size, first = self.size[:, None].clip(1e-9), self.first[:-1]  # one may have no speech
        return np.asarray(np.add.reduceat(rows * size, first) / np.add.reduceat(size, first))


@dataclass(frozen=True, eq=False)
class LidInput:
    """One utterance; or several, laid end to end with pauses between, to be scored at once."""

    tracks: dict[str, PhoneLattice]
    embeddings: dict[str, Embeddings] = field(default_factory=dict)
    breaks_s: FloatArray = field(default_factory=lambda: np.empty(0))
    """A time in each pause between utterances, in whole seconds, shape (n_utterances - 1,)."""

    @property
    def recognizers(self) -> list[str]:
        return [*self.tracks, *self.embeddings]

    def best_paths(self, but: Container[str] = ()) -> "LidInput":
        """With each lattice replaced by its best path, except those of the recognizers in `but`."""
        tracks = {name: track if name in but else track.best for name, track in self.tracks.items()}
        return LidInput(tracks, self.embeddings, self.breaks_s)

    @lazy
    def form(self) -> Form:
        lattices = [track.lattice for track in self.tracks.values()]
        if not all(lattice.origin.timed for lattice in lattices):
            return "string"
        return "lattice" if any(lattice.has_choices for lattice in lattices) else "path"

    @property
    def timed(self) -> bool:
        return self.form != "string" and all(
            embedded.timed for embedded in self.embeddings.values()
        )

    @lazy
    def duration_s(self) -> float:
        lengths_s = [track.lattice.duration_s for track in self.tracks.values()]
        return max(
            lengths_s + [w.duration_s for w in self.embeddings.values() if w.timed or not lengths_s]
        )

    @property
    def can_be_joined(self) -> bool:
        """Whether `end_to_end` takes it: single paths on one clock, and no embeddings."""
        if self.embeddings or any(track.lattice.has_choices for track in self.tracks.values()):
            return False
        return self.form == "path" or len(self.tracks) == 1

    def stretch(self, output: Lattice | Embeddings) -> float:
        """The factor that spreads output without times over the whole utterance."""
        timed = output.origin.timed if isinstance(output, Lattice) else output.timed
        return 1.0 if timed else max(self.duration_s, _TICK_S) / max(output.duration_s, _TICK_S)

    @lazy
    def _speech_until(self) -> FloatArray:
        """The seconds of speech before each tick of `_TICK_S`, averaged over the recognizers."""
        speech = np.zeros(int(self.duration_s / _TICK_S) + 3)
        for track in self.tracks.values():
            path = track.best.lattice
            _add_speech(
                speech, track.best.phone, path.start_s, path.end_s, self.stretch(track.lattice)
            )
        totals = [np.cumsum(speech) / len(self.tracks)] * len(self.tracks) if self.tracks else []
        for embedded in self.embeddings.values():
            if embedded.timed or not self.tracks:
                edges_s = np.column_stack(
                    [embedded.start_s, embedded.end_s]
                ).ravel() * self.stretch(embedded)
                until_s = np.repeat(np.r_[0, np.cumsum(embedded.speech_s)], 2)[:-1]
                totals.append(
                    np.interp(np.arange(len(speech)) * _TICK_S, np.r_[0, edges_s], until_s)
                )
        return totals[0] if len(totals) == len(self.tracks) else np.mean(totals, axis=0)

    @lazy
    def _amounts(self) -> tuple[IntArray, FloatArray]:
        return _measure(self._speech_until, self.breaks_s)

    @property
    def each_s(self) -> FloatArray:
        """The seconds of speech in each utterance, shape (n_utterances,)."""
        return self._amounts[1]

    @lazy
    def speech_s(self) -> float:
        return float(self.each_s.sum())

    def cut(self, window_s: float = WINDOW_S) -> Windows:
        """Split each utterance evenly, into windows of about `window_s` of speech."""
        return Windows(*_cut(self._speech_until, *self._amounts, window_s, self.duration_s))

    def speech_before(self, time_s: FloatArray) -> FloatArray:
        """The seconds of speech up to each time."""
        ticks_s = np.arange(len(self._speech_until)) * _TICK_S
        return np.interp(time_s, ticks_s, self._speech_until)

    def pauses(self, least_s: float) -> FloatArray:
        """The start and end of each stretch this long that has no speech, shape (n_pauses, 2)."""
        is_silent = np.r_[False, np.diff(self._speech_until) < 1e-9, False]
        edges_s = np.flatnonzero(np.diff(is_silent)).reshape(-1, 2) * _TICK_S
        return np.asarray(edges_s[edges_s[:, 1] - edges_s[:, 0] >= least_s])

    def as_embedded(self) -> Windows:
        """The windows that its first acoustic model heard. A pause is split between two."""
        heard = next(iter(self.embeddings.values()))
        edges_s = np.r_[0, (heard.end_s[:-1] + heard.start_s[1:]) / 2, self.duration_s]
        return Windows(edges_s, heard.speech_s / WINDOW_S, np.array([0, len(heard.speech_s)]))


def end_to_end(utterances: Sequence[LidInput]) -> LidInput:
    """Join utterances to score them in one pass. Each gets the same windows and counts as alone.

    If there are several, they have the same recognizers and form, and each `can_be_joined`.
    """
    if len(utterances) == 1:
        return utterances[0]
    slot_s = np.ceil([utterance.duration_s for utterance in utterances]) + _PAUSE_S
    offset_s = np.cumsum(slot_s) - slot_s
    tracks = {
        name: _concatenated([utterance.tracks[name] for utterance in utterances], offset_s)
        for name in utterances[0].tracks
    }
    return LidInput(tracks, breaks_s=offset_s[1:] - _PAUSE_S / 2)


def _concatenated(tracks: Sequence[PhoneLattice], offset_s: FloatArray) -> PhoneLattice:
    """The tracks as one, each from its offset, shape (n_tracks,). No arc joins one to the next."""
    parts, phone_set = [track.lattice for track in tracks], tracks[0].phone_set
    n_arcs, n_nodes = np.array([(len(part.source), len(part.node_posterior)) for part in parts]).T
    first_node = np.repeat(np.cumsum(n_nodes) - n_nodes, n_arcs).astype(np.int32)
    shift_s, phone = np.repeat(offset_s, n_arcs), np.concatenate([track.phone for track in tracks])
    lattice = Lattice(
        source=np.concatenate([part.source for part in parts]) + first_node,
        target=np.concatenate([part.target for part in parts]) + first_node,
        label=phone,
        start_s=np.concatenate([part.start_s for part in parts]) + shift_s,
        end_s=np.concatenate([part.end_s for part in parts]) + shift_s,
        posterior=np.concatenate([part.posterior for part in parts]),
        node_posterior=np.concatenate([part.node_posterior for part in parts]),
        symbols=("", *phone_set.phones),
        origin=Origin(timed=parts[0].origin.timed),
    )
    return PhoneLattice(lattice, phone_set, phone)


@kernel
def _measure(speech_until: FloatArray, breaks_s: FloatArray) -> tuple[IntArray, FloatArray]:
    """The tick at which each utterance begins, and its seconds of speech: each (n_utterances,)."""
    ticks, each_s = np.zeros(len(breaks_s) + 1, np.int64), np.empty(len(breaks_s) + 1)
    stop = len(speech_until) - 1
    for k in range(len(breaks_s), -1, -1):
        ticks[k] = round(breaks_s[k - 1] / _TICK_S) if k else 0
        each_s[k] = round((speech_until[stop] - speech_until[ticks[k]]) * 1e6) / 1e6
        stop = ticks[k]
    return ticks, each_s


@kernel
def _cut(
    speech_until: FloatArray,
    ticks: IntArray,
    each_s: FloatArray,
    window_s: float,
    duration_s: float,
) -> tuple[FloatArray, FloatArray, IntArray]:
    first = np.zeros(len(ticks) + 1, np.int64)
    for k in range(len(ticks)):
        first[k + 1] = first[k] + max(1, round(each_s[k] / window_s))
    edges_s, size = np.empty(first[-1] + 1), np.empty(first[-1])
    for k in range(len(ticks)):
        tick, share_s = ticks[k], each_s[k] / (first[k + 1] - first[k])
        for window in range(first[k], first[k + 1]):
            before_s = speech_until[ticks[k]] + (window - first[k]) * share_s - NUDGE_S
            while speech_until[tick] < before_s:
                tick += 1
            edges_s[window], size[window] = tick * _TICK_S, share_s / WINDOW_S
    edges_s[-1] = max(duration_s, edges_s[-2])
    return edges_s, size, first


@kernel
def _add_speech(
    speech: FloatArray, phone: IntArray, start_s: FloatArray, end_s: FloatArray, stretch: float
) -> None:
    for arc in range(len(phone)):
        if phone[arc] != EMPTY:
            tick = int(((start_s[arc] + end_s[arc]) / 2 * stretch + NUDGE_S) / _TICK_S) + 1
            speech[tick] += min(end_s[arc] - start_s[arc], LONGEST_PHONE_S)
