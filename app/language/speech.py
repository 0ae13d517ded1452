"""What parallel recognizers made of one utterance, and its cutting into query-sized pieces."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from app.arrays import FloatArray, IntArray, kernel
from app.language.windows import Windows
from app.lattice import EMPTY, Lattice
from app.lattice.lexicon import flatten
from app.lattice.ngrams import Ngrams, expected_ngrams
from app.lattice.phones import PhoneSet
from app.lattice.posteriors import best_arcs
from app.lattice.spans import spans_of
from app.lattice.tracks import posteriorgram
from app.lazy import lazy

PIECE_S = 2.5
"""Speech in one piece: what a three-second trial of the benchmark holds, less its pauses."""

LONGEST_PHONE_S = 0.3
"""A phone counts for at most this much speech. Longer ones are hum, music or a held vowel."""

_TICK_S = 0.05

Form = Literal["string", "path", "lattice"]
"""How rich the input is: phones without times, one timed path, or timed alternatives."""


@dataclass(frozen=True, eq=False)
class Track:
    """One recognizer's output, in the numbers of its phone set."""

    lattice: Lattice
    phone_set: PhoneSet
    phone: IntArray

    @classmethod
    def of(cls, lattice: Lattice, phone_set: PhoneSet) -> "Track":
        return cls(lattice, phone_set, phone_set.arcs(lattice))

    @lazy
    def trigrams(self) -> Ngrams:
        return expected_ngrams(self.lattice, self.phone, self.phone_set.size, order=3)

    def posteriorgram(self, n_steps: int) -> FloatArray:
        size = self.phone_set.size
        spans = spans_of(self.lattice)._replace(label=self.phone)
        return posteriorgram(spans, *flatten([bytes([k]) for k in range(size)]), size, n_steps)

    @lazy
    def best(self) -> "Track":
        if not self.lattice.has_choices:
            return self
        arcs = best_arcs(self.lattice)
        return Track(self.lattice.select(arcs), self.phone_set, self.phone[arcs])


class Pieces(NamedTuple):
    """Piece i lasts from `edges_s[i]` to `edges_s[i + 1]`. All hold the same amount of speech."""

    edges_s: FloatArray
    speech_s: float

    @property
    def n_pieces(self) -> int:
        return len(self.edges_s) - 1

    @property
    def size(self) -> float:
        """The speech in one piece, in units of `PIECE_S`."""
        return self.speech_s / PIECE_S / self.n_pieces


@dataclass(frozen=True, eq=False)
class Speech:
    tracks: dict[str, Track]
    windows: dict[str, Windows] = field(default_factory=dict)

    @property
    def recognizers(self) -> list[str]:
        return [*self.tracks, *self.windows]

    def best_paths(self, but: Container[str] = ()) -> "Speech":
        """Each track's best path in place of its lattice, `but` for these recognizers."""
        return Speech(
            {name: t if name in but else t.best for name, t in self.tracks.items()}, self.windows
        )

    @lazy
    def form(self) -> Form:
        lattices = [track.lattice for track in self.tracks.values()]
        if not all(lattice.origin.timed for lattice in lattices):
            return "string"
        return "lattice" if any(lattice.has_choices for lattice in lattices) else "path"

    @property
    def timed(self) -> bool:
        return self.form != "string" and all(windows.timed for windows in self.windows.values())

    @lazy
    def duration_s(self) -> float:
        lengths_s = [track.lattice.duration_s for track in self.tracks.values()]
        return max(
            lengths_s + [w.duration_s for w in self.windows.values() if w.timed or not lengths_s]
        )

    def stretch(self, output: Lattice | Windows) -> float:
        """The factor that spreads output without times over the whole utterance."""
        timed = output.origin.timed if isinstance(output, Lattice) else output.timed
        return 1.0 if timed else max(self.duration_s, _TICK_S) / max(output.duration_s, _TICK_S)

    @lazy
    def _speech_until(self) -> FloatArray:
        """Seconds of speech before each tick, by the mean of the recognizers that can tell."""
        speech = np.zeros(int(self.duration_s / _TICK_S) + 3)
        for track in self.tracks.values():
            path = track.best.lattice
            _add_speech(
                speech, track.best.phone, path.start_s, path.end_s, self.stretch(track.lattice)
            )
        totals = [np.cumsum(speech) / len(self.tracks)] * len(self.tracks) if self.tracks else []
        for own in self.windows.values():
            if own.timed or not self.tracks:
                edges_s = np.column_stack([own.start_s, own.end_s]).ravel() * self.stretch(own)
                until_s = np.repeat(np.r_[0, np.cumsum(own.speech_s)], 2)[:-1]
                totals.append(
                    np.interp(np.arange(len(speech)) * _TICK_S, np.r_[0, edges_s], until_s)
                )
        return totals[0] if len(totals) == len(self.tracks) else np.mean(totals, axis=0)

    @lazy
    def speech_s(self) -> float:
        return float(self._speech_until[-1])

    def cut(self, piece_s: float = PIECE_S) -> Pieces:
        """Pieces that each hold as near `piece_s` of speech as an even split allows."""
        n_pieces = max(1, round(self.speech_s / piece_s))
        if n_pieces == 1:
            return Pieces(np.array([0.0, self.duration_s]), self.speech_s)
        shares = np.arange(n_pieces + 1) * (self.speech_s / n_pieces)
        edges_s = np.searchsorted(self._speech_until, shares) * _TICK_S
        edges_s[-1] = max(self.duration_s, edges_s[-2])
        return Pieces(edges_s, self.speech_s)


@kernel
def _add_speech(
    speech: FloatArray, phone: IntArray, start_s: FloatArray, end_s: FloatArray, stretch: float
) -> None:
    for arc in range(len(phone)):
        if phone[arc] != EMPTY:
            tick = int((start_s[arc] + end_s[arc]) / 2 * stretch / _TICK_S) + 1
            speech[tick] += min(end_s[arc] - start_s[arc], LONGEST_PHONE_S)
