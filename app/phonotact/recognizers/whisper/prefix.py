"""How well the start of a text agrees with the letters that the CTC head heard.

This is the prefix score of joint CTC and attention decoding (Watanabe et al. 2017), with the best
path in place of the sum. It makes the text cover the speech: a hypothesis pays for each heard
letter that it skips, for each that it invents, and when it ends, for all that is left.
"""

import unicodedata
from functools import lru_cache

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, kernel
from phonotact.decoded.ctc import BOUNDARY, COST_NATS, MAX_COST, N_LETTER_UNITS, letter_units
from phonotact.recognizers.whisper.spoken import ways_to_say
from phonotact.text.words import SIGNS

_FREE, _DOUBTFUL = N_LETTER_UNITS, N_LETTER_UNITS + 1
"""Wildcards: any one letter, or none. Free ones stand for a character of a script that the head
cannot be relied on to spell. Doubtful ones stand for a figure or a sign that is read in some way
that we do not know, and they cost a little, or a few figures could swallow a sentence."""
_DOUBTFUL_COST = 9
_LETTERS_A_FIGURE, _LETTERS_A_SYLLABLE, _LETTERS_A_CHARACTER = 9, 4, 2
_FIRST_LEAD_BYTE, _FIRST_SYLLABIC_BYTE = 0xC2, 0xE3
"""In UTF-8, characters past ASCII begin from the first; kana, hanzi and Hangul from the second."""

_WEIGHT, _SKIP_WEIGHT = 0.1, 0.13
"""Beside the decoder's log probability, these multiply the head's: of the letters written, and of
the rows passed over. On the development sets, greater ones let the head's own errors through."""
_LETTER_BONUS = 0.15
"""In nats for each letter written, since even the right text costs something."""


class PrefixScorer:
    """For one segment. A text's *paths* are the cost of spelling it in each number of rows."""

    def __init__(self, letters: ByteArray, language: str) -> None:
        """`letters` holds the head's costs, shape (n_rows, N_LETTER_UNITS)."""
        self._language = language
        cheapest = letters[:, BOUNDARY + 1 :].min(axis=1, keepdims=True)
        costs = np.hstack([letters, cheapest, cheapest + _DOUBTFUL_COST])[cheapest[:, 0] < MAX_COST]
        self._nats = np.ascontiguousarray(costs.T * np.float32(_WEIGHT * COST_NATS))
        gaps = costs[:, : BOUNDARY + 1].min(axis=1)
        self._gap_nats = gaps * np.float32(_SKIP_WEIGHT * COST_NATS)
        self._unheard_nats = _WEIGHT * COST_NATS * MAX_COST
        self.empty: FloatArray = np.r_[0, np.cumsum(self._gap_nats)].astype(np.float32)
        """The paths of the empty text, shape (n_rows + 1,)."""

    def extend(self, paths: FloatArray, piece: bytes) -> tuple[FloatArray, float]:
        """The paths of a text that goes on with this piece of UTF-8, and the least of them."""
        best, *others = [
            _extend(paths, units, self._nats, self._gap_nats, self._unheard_nats, _LETTER_BONUS)
            for units in _ways_to_hear(piece, self._language)
        ]
        for more, least in others:
            best = np.minimum(best[0], more), min(best[1], least)
        return best

    def most_gain(self, piece: bytes) -> float:
        """The most by which `extend` can lower the least of the paths."""
        return _LETTER_BONUS * max(map(len, _ways_to_hear(piece, self._language)))


@lru_cache(maxsize=2**14)
def _ways_to_hear(piece: bytes, language: str) -> list[ByteArray]:
    """A token's letters, in each way to read it. It may begin or end inside a character."""
    text, units = piece.decode(errors="surrogateescape"), b""
    for character in text:
        lead = character.encode(errors="surrogateescape")[0]
        if unicodedata.name(character, "").startswith(("LATIN", "CYRILLIC")):
            units += letter_units(character)
        elif character.isdigit() or character in SIGNS:
            units += bytes([_DOUBTFUL]) * _LETTERS_A_FIGURE
        elif lead >= _FIRST_LEAD_BYTE and unicodedata.category(character)[0] not in "PZ":
            is_syllable = lead >= _FIRST_SYLLABIC_BYTE
            units += bytes([_FREE]) * (_LETTERS_A_SYLLABLE if is_syllable else _LETTERS_A_CHARACTER)
    readings = filter(None, ways_to_say(text, language)) if piece.strip().isdigit() else ()
    return [np.frombuffer(bytearray(way), np.uint8) for way in (units, *readings)]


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
        is_wild = unit >= _FREE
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
