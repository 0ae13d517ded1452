"""How well the start of a text agrees with the letters that the CTC head heard.

This is the prefix score of joint CTC and attention decoding (Watanabe et al. 2017), with the best
path in place of the sum. It makes the text cover the speech: a hypothesis pays for each heard
letter that it skips, for each that it invents, and when it ends, for all that is left.
"""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, kernel
from phonotact.decoded.ctc import BOUNDARY, COST_NATS, MAX_COST, N_LETTER_UNITS, letter_units

_WILDCARD = N_LETTER_UNITS
"""Any one letter, or none. A few stand for a sign that the head cannot be relied on to spell."""
_LETTERS_A_DIGIT, _LETTERS_A_SYLLABLE, _LETTERS_A_SIGN = 9, 4, 2
_FIRST_SYLLABIC_BYTE = 0xE3
"""In UTF-8, kana, Chinese characters and Hangul begin with this byte or a later one."""


@dataclass(frozen=True)
class PrefixOptions:
    """In nats, beside the decoder's log probability."""

    weight: float = 0.15
    """Multiplies the head's log probabilities."""
    letter_bonus: float = 0.1
    """For each letter written, since even the right text costs something."""
    skip_weight: float = 0.15


OPTIONS = PrefixOptions()


class PrefixScorer:
    """For one segment. A text's *paths* are the cost of spelling it in each number of rows."""

    def __init__(self, letters: ByteArray) -> None:
        """`letters` holds the head's costs, shape (n_rows, N_LETTER_UNITS)."""
        options = OPTIONS
        cheapest = letters[:, BOUNDARY + 1 :].min(axis=1, keepdims=True)
        costs = np.hstack([letters, cheapest])[cheapest[:, 0] < MAX_COST]
        self._nats = np.ascontiguousarray(costs.T * np.float32(options.weight * COST_NATS))
        self._gap_nats = costs[:, : BOUNDARY + 1].min(axis=1) * np.float32(
            options.skip_weight * COST_NATS
        )
        self._unheard_nats = options.weight * COST_NATS * MAX_COST
        self._bonus = options.letter_bonus
        self.empty: FloatArray = np.r_[0, np.cumsum(self._gap_nats)].astype(np.float32)
        """The paths of the empty text, shape (n_rows + 1,)."""

    def extend(self, paths: FloatArray, piece: bytes) -> tuple[FloatArray, float]:
        """The paths of a text that goes on with this piece of UTF-8, and the least of them."""
        units = piece_units(piece)
        return _extend(paths, units, self._nats, self._gap_nats, self._unheard_nats, self._bonus)


@lru_cache(maxsize=2**14)
def piece_units(piece: bytes) -> ByteArray:
    """A token's letters. Its bytes may begin or end inside a character."""
    units = b""
    for sign in piece.decode(errors="surrogateescape"):
        lead = sign.encode(errors="surrogateescape")[0]
        if unicodedata.name(sign, "").startswith(("LATIN", "CYRILLIC")):
            units += letter_units(sign)
        elif sign.isdigit() or sign in "%$€£@&+":
            units += bytes([_WILDCARD]) * _LETTERS_A_DIGIT
        elif lead >= 0xC2 and unicodedata.category(sign)[0] not in "PZ":
            n_letters = _LETTERS_A_SYLLABLE if lead >= _FIRST_SYLLABIC_BYTE else _LETTERS_A_SIGN
            units += bytes([_WILDCARD]) * n_letters
    return np.frombuffer(bytearray(units), np.uint8)


@kernel
def _extend(
    before: FloatArray,
    units: ByteArray,
    nats: FloatArray,
    gap_nats: FloatArray,
    unheard_nats: float,
    bonus: float,
) -> tuple[FloatArray, float]:
    """In O(n_units * n_rows). A letter lies on a run of rows, or on none for `unheard_nats`."""
    paths = before.copy()
    for unit in units:
        is_wild = unit == _WILDCARD
        gain = np.float32(0 if is_wild else bonus)
        absent = np.float32(0 if is_wild else unheard_nats)
        inside, previous = np.float32(np.inf), paths[0] - gain
        paths[0] = previous + absent
        for row in range(len(gap_nats)):
            # A wildcard that could stay would swallow any run of letters.
            inside = (previous if is_wild else min(inside, previous)) + nats[unit, row]
            previous = paths[row + 1] - gain
            paths[row + 1] = min(inside, paths[row] + gap_nats[row], previous + absent)
    return paths, paths.min()
