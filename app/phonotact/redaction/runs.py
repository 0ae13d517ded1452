"""Runs of four or more digits, with the misheard digits and the pauses in them and at their ends.

A run starts from a *core*: a stretch whose words' weights add up to nearly four digits. It then
takes in its neighbours on much weaker evidence, since a digit that is missed there is a leak.
"""

from collections.abc import Iterator

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.decoded.spans import TimeSpan
from phonotact.redaction.digits import SUSPECT, Words

MIN_DIGITS = 4
_MIN_WEIGHT = MIN_DIGITS - SUSPECT - 1e-6
"""So one digit of four may be only a suspect; or all of seven."""
_ALTERNATIVE = (MIN_DIGITS - SUSPECT) / MIN_DIGITS
"""For a digit in an alternative, or a suspect between pauses. Four of them just make a core."""
_OTHER_WORD = -1.0

MAX_PAUSE_S = 4.0
"""Long enough to find the next group on a card, or for the listener to type the last."""
_MAX_SKIPPED = 3
"""A run goes on to a digit past one other word for each four digits that it has, up to this many,
as in "and the last is two"."""
_MAX_BRIDGE_S = 8.0
"""Between two runs, four words in this time may be a group that was misheard whole."""
_MAX_APART, _APART_S, _NEAR_S = 2, 0.15, 2.0
"""A word with pauses on both sides is said as digits are. So many in a row, each as near as
the last figure, join a run."""


def number_runs(words: Words) -> list[TimeSpan]:
    """They may overlap. Each speaker is also read alone, since another may talk across a number."""
    speakers = np.unique(words.speaker)
    alone = [words.take(words.speaker == k) for k in speakers] if len(speakers) > 1 else []
    return [span for some in (words, *alone) for span in _runs(some)]


def run_to_come(words: Words, now_s: float) -> TimeSpan:
    """The run that there would be if a long number came next. No other reaches further back."""
    n, at_s = MIN_DIGITS * _MAX_SKIPPED, max(now_s, words.end_s.max(initial=0) + 2 * _APART_S)
    number = Words(
        start_s=np.full(n, at_s),
        end_s=np.full(n, at_s),
        digits=np.ones(n),
        other_digits=np.zeros(n),
        is_suspect=np.zeros(n, np.bool_),
        is_joiner=np.zeros(n, np.bool_),
        speaker=np.zeros(n, np.int32),
    )
    number.digits[1] = n  # so that the first core is as long as one that may skip the most words
    both = Words._make(map(np.concatenate, zip(words, number, strict=True)))
    return min(run for run in _runs(both) if run.end_s >= at_s)


def _runs(words: Words) -> Iterator[TimeSpan]:
    pause_s = np.r_[np.inf, words.start_s[1:] - words.end_s[:-1], np.inf]
    """Word k lies between pauses k and k + 1."""
    is_apart = np.minimum(pause_s[:-1], pause_s[1:]) >= _APART_S
    run_first = reached = -1
    for first, last in _cores(_weights(words, is_apart), pause_s):
        if last > reached:
            first = _grown(words, pause_s, is_apart, last, first, reached)
            is_soon = words.start_s[first] - words.end_s[reached] <= _MAX_BRIDGE_S
            if reached >= 0 and is_soon and first - reached - 1 <= MIN_DIGITS:
                first = run_first
            run_first, reached = (
                first,
                _grown(words, pause_s, is_apart, first, last, len(words.digits)),
            )
            yield TimeSpan(
                float(words.start_s[first]), float(words.end_s[first : reached + 1].max())
            )


def _weights(words: Words, is_apart: BoolArray) -> FloatArray:
    """One unknown word between two single digits is a suspect too."""
    is_single = np.pad(words.digits == 1, 1)
    is_between = is_single[:-2] & is_single[2:] & ~words.is_joiner
    others = np.where(words.other_digits >= MIN_DIGITS, MIN_DIGITS, words.other_digits > 0)
    others = np.maximum(others, words.is_suspect & is_apart)
    digits = np.where(words.digits > 0, words.digits, _ALTERNATIVE * others)
    conditions = [digits > 0, words.is_suspect | is_between, words.is_joiner]
    return np.select(conditions, [digits, SUSPECT, 0.0], _OTHER_WORD)


def _cores(weights: FloatArray, pause_s: FloatArray) -> Iterator[tuple[int, int]]:
    """The first and last word of each stretch, as soon as its weights reach `_MIN_WEIGHT`."""
    first, total = 0, 0.0
    for k, (weight, before_s) in enumerate(zip(weights.tolist(), pause_s.tolist(), strict=False)):
        if total <= 0 or before_s > MAX_PAUSE_S:
            first, total = k, 0.0
        total += weight
        if total >= _MIN_WEIGHT:
            yield first, k
            total = 0.0


def _grown(
    words: Words, pause_s: FloatArray, is_apart: BoolArray, far: int, edge: int, stop: int
) -> int:
    """The outermost word of the run from `far` to `edge`, going on from `edge` until `stop`."""
    step, so_far = 1 if stop > edge else -1, slice(min(far, edge), max(far, edge) + 1)
    n_digits = np.maximum(words.digits[so_far], words.is_suspect[so_far]).sum()
    n_skipped = n_apart = 0
    for k in range(edge + step, stop, step):
        gap_s = pause_s[k if step > 0 else k + 1]
        if gap_s > MAX_PAUSE_S or n_skipped > min(max(n_digits // MIN_DIGITS, 1), _MAX_SKIPPED):
            break
        is_next = not n_skipped and gap_s <= _NEAR_S
        if words.digits[k] or (is_next and words.is_suspect[k]):
            edge, n_skipped, n_apart, n_digits = k, 0, 0, n_digits + max(words.digits[k], 1)
        elif is_next and is_apart[k] and not words.is_joiner[k] and n_apart < _MAX_APART:
            edge, n_apart = k, n_apart + 1
        elif not words.is_joiner[k]:
            n_skipped += 1
    return edge
