"""A language model of letters and word boundaries: n-grams with interpolated Kneser-Ney smoothing.

Its contexts are long enough to hold a word, so it serves as a word list that also admits new words,
and above all those that are made of known stems and endings.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.decoded.ctc import BLANK, BOUNDARY

ORDER = 9
_DISCOUNT = 0.85
_UNIT_BITS = 8


class LetterModel(NamedTuple):
    """A state for each n-gram of the text, shorter ones first. State 0 is the empty one."""

    key: IntArray
    """The state of the n-gram without its last unit, and that unit in the low bits. They ascend."""
    cost: FloatArray
    """Of the last unit after the others, in nats."""
    shorter: IntArray
    """The state of the n-gram without its first unit."""
    backoff_cost: FloatArray
    """Of turning to that state, for a unit that never follows this n-gram."""
    unit_shares: FloatArray
    """Of the text, shape (n_units,). None is 0."""

    @classmethod
    def of(cls, text: ByteArray, n_units: int, order: int = ORDER) -> "LetterModel":
        """From units that are all under `n_units`, in O(order * len(text) * log(len(text)))."""
        text = np.concatenate([np.arange(n_units), text])  # so that each unit has a state
        keys, shorters, n_states = [np.array([-1])], [np.array([0])], 1
        state = np.zeros(len(text) + 1, np.int64)  # of the n-gram that begins at each place
        for n in range(order):
            key, first, inverse, count = np.unique(
                state[:-1] << _UNIT_BITS | text[n:], True, True, True
            )
            keys.append(key)
            shorters.append(state[first + 1])
            state, n_states = n_states + inverse, n_states + len(key)
        key, shorter = np.concatenate(keys), np.concatenate(shorters)

        # Below the highest order, an n-gram counts once for each unit that it follows.
        counts = np.maximum(np.bincount(shorter, minlength=n_states), 1)
        counts[n_states - len(count) :] = count
        context = key[1:] >> _UNIT_BITS
        total = np.bincount(context, counts[1:], n_states)
        n_followers = np.bincount(context, minlength=n_states)
        backoff = np.where(total > 0, _DISCOUNT * n_followers / np.maximum(total, 1), 1.0)
        probability, stop = np.full(n_states, 1 / n_units), 1
        for of_order in keys[1:]:
            own, stop = np.arange(stop, stop + len(of_order)), stop + len(of_order)
            before = context[own - 1]
            probability[own] = (counts[own] - _DISCOUNT) / total[before]
            probability[own] += backoff[before] * probability[shorter[own]]
        cost, backoff_cost = -np.log([probability, backoff], dtype=np.float32)
        return cls(key, cost, shorter.astype(np.int32), backoff_cost, np.bincount(text) / len(text))


@kernel
def step(model: LetterModel, state: int, unit: int) -> tuple[int, float]:
    """The state after one more unit, and that unit's cost."""
    cost = 0.0
    while True:
        key = np.int64(state) << _UNIT_BITS | np.int64(unit)
        at = np.searchsorted(model.key, key)
        if at < len(model.key) and model.key[at] == key:
            return int(at), cost + model.cost[at]
        cost += model.backoff_cost[state]
        state = model.shorter[state]


@kernel
def unit_costs(model: LetterModel, units: ByteArray) -> FloatArray:
    """The cost of each unit after those before it."""
    costs, state = np.empty(len(units)), 0
    for k, unit in enumerate(units):
        state, costs[k] = step(model, state, unit)
    return costs


@kernel
def substitution_costs(
    model: LetterModel, text: ByteArray, places: IntArray, units: ByteArray, offsets: IntArray
) -> FloatArray:
    """How much more `text` costs after each substitution, with its effect on what follows.

    A row of `places` is (first, stop, i): `text[first:stop]` becomes `units[offsets[i]:offsets[i +
    1]]`. Boundaries that then stand together count as one.
    """
    more = np.zeros(len(places))
    for k, (first, stop, i) in enumerate(places):
        before, after = text[max(first - ORDER, 0) : first], text[stop : stop + ORDER]
        for sign, middle in ((-1, text[first:stop]), (1, units[offsets[i] : offsets[i + 1]])):
            state, last = 0, BLANK
            for unit in np.concatenate((before, middle, after)):
                if unit != BOUNDARY or last != BOUNDARY:
                    state, cost = step(model, state, unit)
                    more[k] += sign * cost
                last = unit
    return more
