"""A recognizer's best path as text, from which hits quote."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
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
        return cls([word for words in written for word in words], np.maximum.accumulate(middle_s))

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
