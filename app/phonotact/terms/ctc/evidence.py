"""What a CTC model and a decoder's best words say at each row, in letters and in phones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, groupby, pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, kernel
from phonotact.decoded.ctc import (
    BLANK,
    BOUNDARY,
    MAX_COST,
    CtcPosteriors,
    align,
    between_boundaries,
)
from phonotact.decoded.spans import TimeSpan
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.spans import Spans
from phonotact.lazy import lazy
from phonotact.terms.ctc.targets import Target, as_text

LEVELS = 15
LETTER, PHONE, CONFIDENCE, COMMONNESS = range(N_WRITTEN := 4)
"""The columns of `CtcEvidence.written`."""

_UNWRITTEN = 255
_DEPARTURE_COST = 3
"""What it costs, beyond the CTC model's own cost, to leave the written words for one row."""

_WORDS_ALIGNED_AT_ONCE = 30
_LONGEST_WORD_S = 1.0
_WORD = re.compile(rb"[\x02-\xfe](?:[\x00\x02-\xfe]*[\x02-\xfe])?")
"""In a path of letters: from a word's first to its last, with any blanks between."""


class WrittenWord(NamedTuple):
    text: str
    """Romanised."""
    posterior: float
    is_coined: bool
    """Whether it is in the dictionary's language, and not in the dictionary."""


class UnitCosts(NamedTuple):
    """Two matrices of the costs of letters, or of phones, each of shape (n_rows, n_units)."""

    acoustic: ByteArray
    """The CTC model's own."""
    along_words: ByteArray
    """0 along the decoder's words. A match's cost is then an edit distance from those words, in
    which an edit is cheap if the CTC model agrees with it."""
    is_covered: BoolArray
    """A mask of the rows for which the model gives these units, shape (n_rows,)."""


@dataclass(frozen=True, eq=False)
class CtcEvidence:
    posteriors: CtcPosteriors
    written: ByteArray
    """Shape (n_rows, 4), for the decoder's best words: the letter and the phone aligned with each
    row; and out of `LEVELS`, the word's posterior and how common it is."""

    @classmethod
    def alone(cls, posteriors: CtcPosteriors) -> "CtcEvidence":
        written = np.zeros((len(posteriors.frame), N_WRITTEN), np.uint8)
        written[:, [LETTER, PHONE]] = _UNWRITTEN
        return cls(posteriors, written)

    @classmethod
    def with_words(
        cls,
        posteriors: CtcPosteriors,
        best: Spans,
        targets: Sequence[Target],
        wordless: Sequence[TimeSpan] = (),
    ) -> "CtcEvidence":
        """`best` holds the decoder's best words in order, and its labels index `targets`.

        The rows of `wordless` speech stay as they are without a decoder.
        """
        written, words = cls.alone(posteriors).written, [targets[k] for k in best.label.tolist()]
        if not words or not len(written):
            return cls(posteriors, written)
        between_s = np.maximum.accumulate(best.end_s[:-1] + best.start_s[1:]) / 2
        first_row = np.r_[0, posteriors.frame.searchsorted(between_s * FINE_FRAMES_PER_S)]
        first_row = np.append(first_row, len(written))
        shares = np.column_stack([best.posterior, [word.commonness for word in words]])
        levels = np.rint(LEVELS * shares.clip(0, 1))
        written[:, [CONFIDENCE, COMMONNESS]] = levels.repeat(np.diff(first_row), axis=0)

        has_words = np.ones(len(written), np.bool_)
        for span in wordless:
            has_words[slice(*posteriors.frame.searchsorted(FINE_FRAMES_PER_S * np.array(span)))] = (
                False
            )
        written[~has_words, CONFIDENCE:] = 0

        has_phones = _is_covered(posteriors.phones)
        middle_row = posteriors.frame.searchsorted(
            (best.start_s + best.end_s) * FINE_FRAMES_PER_S / 2
        )
        is_pronounced = has_phones[middle_row.clip(max=len(written) - 1)]
        for first, stop in pairwise([*range(0, len(words), _WORDS_ALIGNED_AT_ONCE), len(words)]):
            rows, some = np.arange(first_row[first], first_row[stop]), words[first:stop]
            rows = rows[has_words[rows]]
            written[rows, LETTER] = _path(posteriors.letters[rows], [w.letters for w in some])
            said = [b"".join(w.phones[:1]) for w in compress(some, is_pronounced[first:stop])]
            rows = rows[has_phones[rows]]
            written[rows, PHONE] = _path(posteriors.phones[rows], said)
        return cls(posteriors, written)

    def is_wordless(self, time_s: FloatArray) -> BoolArray:
        """Whether no word of a decoder accounts for the row at each time."""
        rows = self.posteriors.frame.searchsorted(FINE_FRAMES_PER_S * time_s)
        written = self.written.take(rows, axis=0, mode="clip")
        return np.asarray((written[:, LETTER] == _UNWRITTEN) & (written[:, CONFIDENCE] == 0))

    def words_in(self, start_s: float, end_s: float) -> list[WrittenWord]:
        """The decoder's best words whose middles lie in a span."""
        frame = self.posteriors.frame
        edges = FINE_FRAMES_PER_S * np.array([start_s - _LONGEST_WORD_S, end_s + _LONGEST_WORD_S])
        first, stop = frame.searchsorted(edges).tolist()
        path = self.written[first:stop, LETTER].tobytes()
        found = []
        for word in _WORD.finditer(path):
            rows = slice(first + word.start(), first + word.end())
            if start_s <= fmean(frame[rows].tolist()) / FINE_FRAMES_PER_S <= end_s:
                letters = bytes(unit for unit, _ in groupby(word[0]) if unit != BLANK)
                posterior, commonness = map(median, self.written[rows, CONFIDENCE:].T.tolist())
                is_coined = self.phones.is_covered[rows.start] and not commonness
                found.append(WrittenWord(as_text(letters), posterior / LEVELS, is_coined))
        return found

    @lazy
    def letters(self) -> UnitCosts:
        return _unit_costs(self.posteriors.letters, self.written[:, LETTER])

    @lazy
    def phones(self) -> UnitCosts:
        return _unit_costs(self.posteriors.phones, self.written[:, PHONE])


@kernel
def _is_covered(costs: ByteArray) -> BoolArray:
    """A row that the model says something about has a best unit, which costs nothing."""
    found = np.zeros(len(costs), np.bool_)
    for row in range(len(costs)):
        for cost in costs[row]:
            if cost == 0:
                found[row] = True
                break
    return found


def _path(costs: ByteArray, words: Sequence[bytes]) -> ByteArray:
    """The unit of these words that each row is aligned with. `ANY` reads as unwritten."""
    index, cost = align(costs, units := between_boundaries(words))
    return np.where(index < 0, BLANK if cost >= 0 else _UNWRITTEN, units[index]).astype(np.uint8)


def _unit_costs(acoustic: ByteArray, path: ByteArray) -> UnitCosts:
    return UnitCosts(
        acoustic, costs_along(acoustic, np.ascontiguousarray(path)), _is_covered(acoustic)
    )


@kernel
def costs_along(acoustic: ByteArray, path: ByteArray) -> ByteArray:
    """`UnitCosts.along_words`, from the unit of each row."""
    dearer = np.minimum(acoustic.ravel(), np.uint8(MAX_COST - _DEPARTURE_COST))
    dearer += np.uint8(_DEPARTURE_COST)
    written = dearer.reshape(acoustic.shape)
    for row, unit in enumerate(path):
        if unit == _UNWRITTEN:
            written[row] = acoustic[row]
        else:
            written[row, unit] = 0
            if acoustic[row, BLANK] == 0 and acoustic[row, BOUNDARY] == 0:  # in a pause
                written[row, BOUNDARY] = 0
    return written
