"""A recognizer's best path as text, from which hits quote."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.labels import as_written, join_words
from phonotact.lattice.posteriors import best_arcs

CONTEXT_WORDS = 4
_CONTEXT_S = 3.0
_NEAR_S = 0.5
"""A hit that covers no word's middle quotes the nearest word, if its middle is this near."""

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
    speaker: IntArray
    """The number of each word's speaker, or 0 where the transcript names none."""
    names: Mapping[int, str | None]
    """The speakers' names, by their numbers."""

    @classmethod
    def empty(cls) -> "Transcript":
        return cls([], np.empty(0), np.empty(0, np.int64), {})

    @classmethod
    def of(cls, lattice: Lattice, among: BoolArray | None = None) -> "Transcript":
        """The words of the best path, or those `among` some arcs, as the recognizer spelt them."""
        arcs = best_arcs(lattice)
        arcs = arcs if among is None else arcs[among[arcs]]
        arcs = arcs[lattice.label[arcs] != EMPTY]
        written = [as_written(lattice.symbols[label]) for label in lattice.label[arcs].tolist()]
        n_words = np.fromiter(map(len, written), np.int64, len(written))
        # The words of one symbol share its time evenly.
        arc, first = np.repeat(arcs, n_words), np.repeat(np.cumsum(n_words) - n_words, n_words)
        share = (np.arange(len(arc)) - first + 0.5) / np.repeat(n_words, n_words)
        middle_s = (1 - share) * lattice.start_s[arc] + share * lattice.end_s[arc]
        speaker = lattice.arc_speakers[arc]
        # A speaker's words keep their order, whatever their times.
        by_speaker = speaker.argsort(kind="stable")
        for rows in np.split(by_speaker, np.flatnonzero(np.diff(speaker[by_speaker])) + 1):
            middle_s[rows] = np.maximum.accumulate(middle_s[rows])
        names = dict(enumerate(lattice.origin.speakers, 1))
        found = cls([word for words in written for word in words], middle_s, speaker, names)
        return found.take(middle_s.argsort(kind="stable")) if speaker.any() else found

    def take(self, rows: IntArray) -> "Transcript":
        words = list(map(self.words.__getitem__, rows.tolist()))
        return Transcript(words, self.middle_s[rows], self.speaker[rows], self.names)

    def said_by(self, speaker: int, start_s: float, end_s: float) -> "Transcript":
        """What one speaker says in and around a span. For speaker 0, it is all that anyone says."""
        if not speaker:
            return self
        low, high = self.middle_s.searchsorted([start_s - _CONTEXT_S, end_s + _CONTEXT_S])
        return self.take(low + np.flatnonzero(self.speaker[low:high] == speaker))

    def around(
        self, start_s: float, end_s: float, reach_s: float = 0.0
    ) -> tuple[list[str], list[str], list[str]]:
        """The words within `reach_s` before a span, those in it, and those as near after it."""
        edges_s = start_s - reach_s, start_s - _ROUNDING_S, end_s + _ROUNDING_S, end_s + reach_s
        low, first, stop, high = self.middle_s.searchsorted(edges_s).tolist()
        return self.words[low:first], self.words[first:stop], self.words[stop:high]

    def speaker_at(self, start_s: float, end_s: float) -> int:
        """The speaker of the word nearest to the middle of a span, or 0 if none is near."""
        if not self.names:
            return 0
        low, high = self.middle_s.searchsorted([start_s - _NEAR_S, end_s + _NEAR_S])
        distance_s = np.abs(self.middle_s[low:high] - (start_s + end_s) / 2)
        return int(self.speaker[low + distance_s.argmin()]) if low < high else 0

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
