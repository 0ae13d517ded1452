"""Approximate phonetic search.

A network reads the phone lattice and the pronunciations of the word lattice, and gives the cost of
each phone at each frame: what it has learned of the recognizers' confusions. A term matches where
its phones can be laid over the frames cheaply.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Flat, Pronunciation, flatten
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network
from phonotact.terms.tolerance import LONGEST_PAUSE_S

CONTEXT = 2
"""Frames on each side that the network sees."""

NATS = 0.5
WORST = 15
"""Costs are whole multiples of `NATS`, up to this many, so that an archive can store them."""

WALL = 255
"""A frame with this cost separates two recordings that are searched as one."""

_PAUSE_COST = 1
_PAUSE_FRAMES = round(LONGEST_PAUSE_S / FRAME_S)
_EDGE_FRAMES = 2
_LONGEST_FRAMES = 400
_BATCH_FRAMES = 4096
_SPOTTED_FRAMES = 2**21
"""Frames times pronunciations between two checkpoints: a few hundredths of a second."""

_START_BITS = 24
_NEVER = 1 << 60


@dataclass(frozen=True, eq=False)
class PhoneticModel:
    network: Network
    reach: FloatArray
    """A match of n phones may cost up to `reach[0] + n * reach[1]`."""


def context(grams: FloatArray, frames: IntArray) -> FloatArray:
    """The network's input, shape (len(frames), (2 * CONTEXT + 1) * n_columns).

    `grams`, shape (n_frames, n_columns), holds the posteriorgrams side by side.
    """
    window = np.clip(frames[:, None] + np.arange(-CONTEXT, CONTEXT + 1), 0, len(grams) - 1)
    inputs = grams.take(window, axis=0).reshape(len(frames), window.shape[1] * grams.shape[1])
    return np.asarray(np.sqrt(inputs, out=inputs))


def phone_costs(network: Network, grams: FloatArray) -> ByteArray:
    """Shape (n_frames, n_phones): minus the log probability, in units of `NATS`."""
    costs = []
    for first in work.paced(range(0, len(grams), _BATCH_FRAMES)):
        logits = network.logits(
            context(grams, np.arange(first, min(first + _BATCH_FRAMES, len(grams))))
        )
        logits -= logits.max(axis=1, keepdims=True)
        cost = np.log(np.exp(logits).sum(axis=1, keepdims=True)) - logits
        costs.append(np.minimum(cost * (1 / NATS) + 0.5, WORST).astype(np.uint8))
    return np.concatenate(costs)


class Matches(NamedTuple):
    """Columns of shape (n_matches,). `first` and `stop` are frames; `cost` is in `NATS`."""

    pronunciation: IntArray
    first: IntArray
    stop: IntArray
    cost: IntArray


def spot(costs: ByteArray, pronunciations: Sequence[Pronunciation], reach: FloatArray) -> Matches:
    """The locally cheapest matches of each pronunciation, in O(frames * phones)."""
    n_at_once = max(_SPOTTED_FRAMES // max(len(costs), 1), 1)
    tables: list[IntArray] = [np.empty((0, 4), np.int64)]
    for first in work.paced(range(0, len(pronunciations), n_at_once)):
        said = flatten(pronunciations[first : first + n_at_once])
        tables.append(_spot(costs, *said, reach[0], reach[1]))
        tables[-1][:, 0] += first
    return Matches(*np.concatenate(tables).T)


def fit(
    costs: ByteArray,
    pronunciations: Flat,
    which: IntArray,
    first: IntArray,
    stop: IntArray,
) -> FloatArray:
    """How well pronunciation `which` fits each span, whose ends may move a little.

    Shape (n_spans, 2): the mean and the worst of its phones' mean costs, in nats. Both are the
    worst possible where it does not fit, or needs a pause of over `LONGEST_PAUSE_S`.
    """
    return _fit(costs, *pronunciations, which, first, stop) * NATS


@kernel
def _spot(
    costs: ByteArray, phones: ByteArray, offsets: IntArray, base: float, per_phone: float
) -> IntArray:
    # A state holds its path's cost in the high bits and its first frame in the low ones, so one
    # integer minimum carries both.
    n_frames = len(costs)
    found = [(0, 0, 0, 0)]
    ending = np.empty(n_frames, np.int64)
    for which in range(len(offsets) - 1):
        said = phones[offsets[which] : offsets[which + 1]]
        n, n_phones = len(said), int(np.count_nonzero(said))
        state = np.full(n + 1, _NEVER, np.int64)
        for frame in range(n_frames):
            before, skipping = np.int64(frame), np.int64(_NEVER)
            for k in range(n):
                here, cost = state[k + 1], np.int64(costs[frame, said[k]])
                is_pause = said[k] == EMPTY
                state[k + 1] = min(here, before, skipping) + (
                    cost + is_pause * _PAUSE_COST << _START_BITS
                )
                skipping = before if is_pause else np.int64(_NEVER)
                before = here
            ending[frame] = state[n]
        max_cost = base + per_phone * n_phones
        for frame in range(n_frames):
            cost = ending[frame] >> _START_BITS
            if cost > max_cost:
                continue
            is_lowest = True
            for other in range(max(frame - n_phones, 0), min(frame + n_phones + 1, n_frames)):
                rival = ending[other] >> _START_BITS
                is_lowest &= rival > cost or (rival == cost and other <= frame)
            if is_lowest:
                found.append((which, ending[frame] & ((1 << _START_BITS) - 1), frame + 1, cost))
    table = np.empty((len(found) - 1, 4), np.int64)
    for row in range(len(table)):
        table[row, 0], table[row, 1], table[row, 2], table[row, 3] = found[row + 1]
    return table


@kernel
def _fit(
    costs: ByteArray,
    phones: ByteArray,
    offsets: IntArray,
    which: IntArray,
    first: IntArray,
    stop: IntArray,
) -> FloatArray:
    out = np.full((len(which), 2), float(WORST))
    widest = 1
    for k in range(len(offsets) - 1):
        widest = max(widest, offsets[k + 1] - offsets[k])
    table = np.empty((_LONGEST_FRAMES + 1, widest + 1), np.int64)
    state = np.empty(_LONGEST_FRAMES, np.int64)
    for hit in range(len(which)):
        said = phones[offsets[which[hit]] : offsets[which[hit] + 1]]
        begin, end = max(first[hit] - _EDGE_FRAMES, 0), min(stop[hit] + _EDGE_FRAMES, len(costs))
        while begin < first[hit] and costs[begin, 0] == WALL:
            begin += 1
        while end > stop[hit] and costs[end - 1, 0] == WALL:
            end -= 1
        if not len(said) or end - begin > _LONGEST_FRAMES:
            continue
        a, b = align(costs[begin:end], said, 2 * _EDGE_FRAMES, table, state)
        total, worst, n_phones, fits = 0.0, 0.0, 0, b > a
        while a < b:
            k, cost, length = state[a], 0, 0
            while a < b and state[a] == k:
                cost += costs[begin + a, said[k]]
                a, length = a + 1, length + 1
            if said[k] == EMPTY:
                fits &= length <= _PAUSE_FRAMES
            else:
                total = total + cost / length
                worst = max(worst, cost / length)
                n_phones = n_phones + 1
        if fits:
            out[hit, 0], out[hit, 1] = total / n_phones, worst
    return out


@kernel
def align(
    costs: ByteArray, said: ByteArray, slack: int, table: IntArray, state: IntArray
) -> tuple[int, int]:
    """Lay `said` over the frames, leaving out up to `slack` at each end. `table` is scratch space.

    Writes each frame's index into `said` to `state`, and gives the frames used, or (0, 0).
    """
    n_frames, n = len(costs), len(said)
    for k in range(n + 1):
        table[0, k] = _NEVER if k else 0
    for t in range(n_frames):
        table[t + 1, 0] = 0 if t < slack else _NEVER
        for k in range(n):
            best = min(table[t, k + 1], table[t, k])
            if k and said[k - 1] == EMPTY:
                best = min(best, table[t, k - 1])
            table[t + 1, k + 1] = best + costs[t, said[k]] + (said[k] == EMPTY) * _PAUSE_COST
    end = n_frames
    for t in range(max(n_frames - slack, 0), n_frames):
        if table[t, n] < table[end, n]:
            end = t
    if table[end, n] >= _NEVER:
        return 0, 0
    t, k = end, n
    while k:
        t -= 1
        state[t] = k - 1
        came = k - 1 if table[t, k - 1] <= table[t, k] else k
        if k > 1 and said[k - 2] == EMPTY and table[t, k - 2] < table[t, came]:
            came = k - 2
        k = came
    return t, end
