"""Loops: the runs of words in which a recognizer such as Whisper got stuck and repeated itself."""

import re
from collections.abc import Sequence

import numpy as np

from phonotact.arrays import BoolArray
from phonotact.text.words import word_keys

INVENTED = 0.012
"""The confidence of a word in a loop or over silence: listed by default, and never a yes."""

_MAX_PERIOD = 30
"""The most words in the phrase that is repeated."""

_MIN_REPEATS, _MIN_WORDS = 4, 12
"""People do repeat themselves ("no, no, no, no"), but not this often at this length."""

_MIN_DIGITS = 24
"""An account number may have many zeros, or pairs of digits."""

_HASTY_REPEATS, _HASTY_WORD_S = 3, 0.06
"""Fewer repeats make a loop if nobody could speak that fast."""

_DIGIT = re.compile(r"\d|zero|oh|one|two|three|four|five|six|seven|eight|nine")


def in_loops(words: Sequence[str], duration_s: Sequence[float]) -> BoolArray:
    """Whether each word is in a loop, shape (n_words,). In O(n_words * `_MAX_PERIOD`)."""
    keys = [" ".join(word_keys(word)) for word in words]
    numbers: dict[str, int] = {}
    label = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    elapsed_s = np.concatenate([[0.0], np.cumsum(duration_s)])
    looping = np.zeros(len(label), np.bool_)
    for period in range(1, min(_MAX_PERIOD, len(label) // _HASTY_REPEATS) + 1):
        repeats = np.diff(label[period:] == label[:-period], prepend=False, append=False)
        edges = np.flatnonzero(repeats)
        first, stop = edges[::2], edges[1::2] + period
        is_long = stop - first >= _HASTY_REPEATS * period
        for a, b in zip(first[is_long].tolist(), stop[is_long].tolist(), strict=True):
            min_words = (
                _MIN_DIGITS if all(map(_DIGIT.fullmatch, keys[a : a + period])) else _MIN_WORDS
            )
            is_hasty = elapsed_s[b] - elapsed_s[a] < _HASTY_WORD_S * (b - a)
            looping[a:b] |= is_hasty or b - a >= max(_MIN_REPEATS * period, min_words)
    return looping
