"""A CTC model's output, as the cost of each letter and phone over time, and paths through it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from anyascii import anyascii

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.text.words import TONE_LETTERS

BLANK, BOUNDARY = 0, 1
"""The first two units of both alphabets: CTC's blank, and the boundary between words."""
LETTERS = "abcdefghijklmnopqrstuvwxyz"
N_LETTER_UNITS = 2 + len(LETTERS)
ANY = 255
"""In an alignment, a unit that stands for a word whose sound is not known, such as `1995`."""

COST_NATS = 0.6
MAX_COST = 15
"""Costs are whole multiples of `COST_NATS`, up to this many, so that two fit in a byte."""

MAX_GAP_FRAMES = 70
"""No word or phrase spans two rows that are further apart than this."""

LEAD_S, LAG_S = 0.06, 0.05
"""A word starts this long before its first unit's spike, and ends this long after its last."""

_SURE_COST = 8
"""A row is silent if every unit but the blank costs at least this much."""
_PAUSE_FRAMES = 25
_ANY_COST = 2
_NEVER = 1 << 28

_NO_TONES = dict.fromkeys(map(ord, TONE_LETTERS))
_UNIT_OF_LETTER = bytes.maketrans(LETTERS.encode(), bytes(range(2, N_LETTER_UNITS)))


@dataclass(frozen=True, eq=False)
class CtcPosteriors:
    """Rows of costs, in order of time. A unit's cost is how far its log probability lies under
    that of the row's best unit. Of a run of silent rows, only the first and the last are kept."""

    frame: IntArray
    """Each row's time in 10 ms frames, shape (n_rows,)."""
    letters: ByteArray
    """Shape (n_rows, N_LETTER_UNITS), for romanised text."""
    phones: ByteArray
    """Shape (n_rows, 2 + n_phones). Unit k + 1 is the lexicon's phone k.

    In either alphabet, a row that the model says nothing about has `MAX_COST` throughout."""
    has_decoder: bool = False
    """Whether the channel's words are from the decoder that shares this model's encoder."""

    @classmethod
    def compact(cls, frame: IntArray, letters: ByteArray, phones: ByteArray) -> "CtcPosteriors":
        """From a row for every frame of the model. A long pause becomes a word boundary."""
        is_silent = np.minimum(letters[:, 1:].min(axis=1), phones[:, 1:].min(axis=1)) >= _SURE_COST
        around = np.pad(is_silent, 1)
        is_inner = is_silent & around[:-2] & around[2:]
        frame, letters, phones = frame[~is_inner], letters[~is_inner], phones[~is_inner]
        is_pause = np.diff(frame, prepend=-_PAUSE_FRAMES, append=2**30) >= _PAUSE_FRAMES
        for costs in (letters, phones):
            costs[(is_pause[:-1] | is_pause[1:]) & (costs[:, BLANK] == 0), BOUNDARY] = 0
        return cls(frame.astype(np.int32), letters, phones)

    @classmethod
    def join(
        cls, parts: Sequence["CtcPosteriors"], *, has_decoder: bool = False
    ) -> "CtcPosteriors":
        """Of parts that follow each other in time."""
        width = max((part.phones.shape[1] for part in parts), default=2)
        phones = [
            np.pad(
                part.phones, [(0, 0), (0, width - part.phones.shape[1])], constant_values=MAX_COST
            )
            for part in parts
        ]
        letters = [np.empty((0, N_LETTER_UNITS), np.uint8), *(part.letters for part in parts)]
        return cls(
            frame=np.concatenate([np.empty(0, np.int32), *(part.frame for part in parts)]),
            letters=np.concatenate(letters),
            phones=np.concatenate([np.empty((0, width), np.uint8), *phones]),
            has_decoder=has_decoder,
        )

    def shifted(self, n_frames: int) -> "CtcPosteriors":
        return replace(self, frame=(self.frame + n_frames).astype(np.int32))

    @property
    def duration_s(self) -> float:
        return float(self.frame.max(initial=0)) / FINE_FRAMES_PER_S


def to_costs(logits: FloatArray) -> ByteArray:
    """From logits or log probabilities, shape (n_rows, n_units)."""
    behind = logits.max(axis=1, keepdims=True) - logits
    return np.asarray(np.minimum(behind / COST_NATS + 0.5, MAX_COST), np.uint8)


def count_units(letters: ByteArray) -> int:
    """The number of letters and word boundaries on the head's best path."""
    best = letters.argmin(axis=1)
    return int(np.count_nonzero((best != BLANK) & (np.diff(best, prepend=-1) != 0)))


def letter_spikes(letters: ByteArray) -> IntArray:
    """The rows at which a letter begins on the head's best path."""
    best = letters.argmin(axis=1)
    return np.flatnonzero((best > BOUNDARY) & (np.diff(best, prepend=-1) != 0))


@lru_cache(maxsize=2**15)
def letter_units(word: str) -> bytes:
    """A word's romanised letters. It has none if it holds a digit, whose sound they do not give."""
    roman = anyascii(word.translate(_NO_TONES)).lower()
    if re.search(r"\d", roman):
        return b""
    return re.sub("[^a-z]", "", roman).encode().translate(_UNIT_OF_LETTER)


def between_boundaries(words: Sequence[bytes]) -> ByteArray:
    """The words' units, with a boundary around each. A word that has none becomes `ANY`."""
    units = bytes([BOUNDARY]).join([b"", *(word or bytes([ANY]) for word in words), b""])
    return np.frombuffer(bytearray(units), np.uint8)


@kernel
def align(costs: ByteArray, units: ByteArray) -> tuple[IntArray, int]:
    """The cheapest CTC path that spells `units` over all the rows, in O(n_rows * n_units).

    It gives each row's index into `units`, or -1 for a blank, and the path's cost. If there are
    too few rows, the cost is -1.
    """
    n_rows, n_states = len(costs), 2 * len(units) + 1
    total = np.full(n_states + 2, _NEVER, np.int32)  # state s is total[s + 2]; odd ones are units
    total[2] = 0
    advance = np.zeros((n_rows, n_states), np.uint8)
    for row in range(n_rows):
        for state in range(min(n_states - 1, 2 * row + 1), -1, -1):
            unit = units[state // 2] if state % 2 else BLANK
            step = 1 if total[state + 1] < total[state + 2] else 0
            may_skip = state % 2 and state > 1 and unit != units[state // 2 - 1]
            if may_skip and total[state] < total[state + 2 - step]:
                step = 2
            advance[row, state] = step
            cost = _ANY_COST if unit == ANY else costs[row, unit]
            total[state + 2] = total[state + 2 - step] + cost
    state = n_states - 1 if total[-1] <= total[-2] else n_states - 2
    index, cost = np.full(n_rows, -1), total[state + 2]
    if cost >= _NEVER:
        return index, -1
    for row in range(n_rows - 1, -1, -1):
        index[row] = state // 2 if state % 2 else -1
        state -= advance[row, state]
    return index, int(cost)
