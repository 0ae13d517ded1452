"""A recognizer's best path as text, from which hits quote."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.lattice import EMPTY, Lattice, Turn
from phonotact.lattice.labels import as_written, join_words
from phonotact.lattice.posteriors import best_arcs

CONTEXT_WORDS = 4
_CONTEXT_S = 3.0
_NEAR_S = 0.5
"""A hit that covers no word's middle quotes the nearest word, if its middle is this near."""

_RUN_ON_S = 1.0
_OVERLAPPING_TURNS = 8
_ROUNDING_S = 0.001


class Quote(NamedTuple):
    text: str
    """The words at a hit."""
    context: str
    """`text` with the words before and after it."""


class Transcript(NamedTuple):
    words: list[str]
    middle_s: FloatArray
    """The middle of each word, ascending."""
    speakers: tuple[Turn, ...] = ()

    @classmethod
    def empty(cls) -> "Transcript":
        return cls([], np.empty(0))

    @classmethod
    def of(cls, lattice: Lattice) -> "Transcript":
        """The words of the best path, spelt as the recognizer wrote them."""
        arcs = best_arcs(lattice)
        arcs = arcs[lattice.label[arcs] != EMPTY]
        written = [as_written(lattice.symbols[label]) for label in lattice.label[arcs].tolist()]
        n_words = np.fromiter(map(len, written), np.int64, len(written))
        # The words of one symbol share its time evenly.
        arc, first = np.repeat(arcs, n_words), np.repeat(np.cumsum(n_words) - n_words, n_words)
        share = (np.arange(len(arc)) - first + 0.5) / np.repeat(n_words, n_words)
        middle_s = (1 - share) * lattice.start_s[arc] + share * lattice.end_s[arc]
        return cls(
            [word for words in written for word in words],
            np.maximum.accumulate(middle_s),
            lattice.origin.speakers,
        )

    def around(self, start_s: float, end_s: float) -> tuple[list[str], list[str], list[str]]:
        """The few words just before a span, those in it, and the few just after."""
        edges_s = start_s - _RUN_ON_S, start_s - _ROUNDING_S, end_s + _ROUNDING_S, end_s + _RUN_ON_S
        low, first, stop, high = self.middle_s.searchsorted(edges_s).tolist()
        return self.words[low:first], self.words[first:stop], self.words[stop:high]

    def speaker_at(self, start_s: float, end_s: float) -> str | None:
        """Who spoke at the middle of a span. Where turns overlap, the one who began last."""
        middle_s = (start_s + end_s) / 2
        begun = bisect_right(self.speakers, middle_s, key=lambda turn: turn.start_s)
        recent = reversed(self.speakers[max(begun - _OVERLAPPING_TURNS, 0) : begun])
        return next((turn.name for turn in recent if middle_s <= turn.end_s + _ROUNDING_S), None)

    def quote(self, start_s: float, end_s: float) -> Quote:
        edges_s = (
            start_s - _CONTEXT_S,
            start_s - _ROUNDING_S,
            end_s + _ROUNDING_S,
            end_s + _CONTEXT_S,
        )
        low, first, stop, high = self.middle_s.searchsorted(edges_s).tolist()
        if first == stop and low < high:
            distance_s = np.abs(self.middle_s[low:high] - (start_s + end_s) / 2)
            if distance_s.min() <= _NEAR_S:
                first = low + int(distance_s.argmin())
                stop = first + 1
        context = slice(max(low, first - CONTEXT_WORDS), min(high, stop + CONTEXT_WORDS))
        return Quote(join_words(self.words[first:stop]), join_words(self.words[context]))
