"""Keyword spotting in CTC posteriors: where a sequence of units can be laid over the rows cheaply.

A match's cost is that of its best path against the free path's, which costs nothing.
"""

import numpy as np

from phonotact.arrays import ByteArray, IntArray, kernel
from phonotact.decoded.ctc import BLANK, BOUNDARY, MAX_COST, MAX_GAP_FRAMES

_ROW_BITS = 32
_NEVER = 1 << 60


@kernel
def spot(costs: ByteArray, frame: IntArray, units: ByteArray, max_cost: int) -> IntArray:
    """The first row, last row and cost of each locally cheapest match, shape (n_matches, 3).

    It takes O(n_rows * n_units) at most, and far less where nothing sounds like the first units.
    """
    # A state holds its path's cost in the high bits and its first row in the low ones, so one
    # integer minimum carries both. Even states are units, and odd ones the blanks between.
    n_states, limit = 2 * len(units) - 1, (max_cost + 1) << _ROW_BITS
    total = np.full(n_states, _NEVER, np.int64)
    matches, n_matches, n_active = np.empty((16, 3), np.int64), 0, 0
    for row in range(len(costs)):
        if row and frame[row] - frame[row - 1] > MAX_GAP_FRAMES:
            total[:], n_active = _NEVER, 0
        n_active = min(n_active + 2, n_states)
        blank = np.int64(costs[row, BLANK]) << _ROW_BITS
        for state in range(n_active - 1, 0, -1):
            best = min(total[state], total[state - 1])
            if state % 2:
                total[state] = best + blank
                continue
            unit = units[state // 2]
            if unit != units[state // 2 - 1]:
                best = min(best, total[state - 2])
            total[state] = best + (np.int64(costs[row, unit]) << _ROW_BITS)
        total[0] = row + (np.int64(costs[row, units[0]]) << _ROW_BITS)
        while n_active and total[n_active - 1] >= limit:
            n_active -= 1
            total[n_active] = _NEVER
        if n_active < n_states:
            continue
        first, cost = total[-1] & ((1 << _ROW_BITS) - 1), total[-1] >> _ROW_BITS
        if n_matches and first <= matches[n_matches - 1, 1]:
            if cost >= matches[n_matches - 1, 2]:
                continue
            n_matches -= 1
        if n_matches == len(matches):
            matches = np.concatenate((matches, matches))
        matches[n_matches, 0], matches[n_matches, 1], matches[n_matches, 2] = first, row, cost
        n_matches += 1
    return matches[:n_matches]


@kernel
def window_costs(
    costs: ByteArray, units: ByteArray, offsets: IntArray, which: IntArray, windows: IntArray
) -> IntArray:
    """The cost of the best match in each window of rows (first, stop), shape (n_windows, 3).

    Window k is matched with sequence `which[k]`, and sequence i is `units[offsets[i]:offsets[i +
    1]]`. The columns are for the sequence alone, after a word boundary, and between two. None is
    over `MAX_COST` for each unit.
    """
    found = np.empty((len(windows), 3), np.int64)
    for k in range(len(windows)):
        first, stop = offsets[which[k]], offsets[which[k] + 1]
        spelt = np.full(stop - first + 2, BOUNDARY, np.uint8)
        spelt[1:-1] = units[first:stop]
        found[k] = MAX_COST * (stop - first)
        free, bounded = np.full(2 * len(spelt) - 1, _NEVER), np.full(2 * len(spelt) - 1, _NEVER)
        free[1] = 0
        for row in range(windows[k, 0], windows[k, 1]):
            for state in range(len(free) - 1, 0, -1):
                unit = BLANK if state % 2 else spelt[state // 2]
                back = 2 if state % 2 == 0 and unit != spelt[state // 2 - 1] else 1
                cost = costs[row, unit]
                free[state] = cost + min(free[state], free[state - 1], free[state - back])
                bounded[state] = cost + min(
                    bounded[state], bounded[state - 1], bounded[state - back]
                )
            free[1], bounded[0] = 0, costs[row, BOUNDARY]
            found[k, 0] = min(found[k, 0], free[-3])
            found[k, 1] = min(found[k, 1], bounded[-3])
            found[k, 2] = min(found[k, 2], bounded[-1])
    return found
