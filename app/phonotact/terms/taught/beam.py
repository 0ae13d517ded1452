"""The likeliest text in CTC posteriors under a `LetterModel`, by a Viterbi beam search."""

import numpy as np

from phonotact.arrays import ByteArray, kernel
from phonotact.decoded.ctc import BLANK, BOUNDARY, COST_NATS, MAX_COST
from phonotact.terms.taught.letter_model import LetterModel, step

_WEIGHT, _UNIT_BONUS_NATS = 0.6, 0.6
"""The weight of the letter model, and what each unit gets back, so that the text is not short.

Word error is level from 0.5 to 0.7, with short words and with long ones.
"""

_WIDTH, _BEAM_NATS = 24, 10.0


@kernel
def best_path(costs: ByteArray, model: LetterModel) -> ByteArray:
    """The unit or blank at each row of `costs` (n_rows, n_units).

    Paths that reach the same state of the model with the same last row are merged.
    """
    n_rows, n_units = costs.shape
    unit_at = np.full((n_rows + 1, _WIDTH), BOUNDARY, np.uint8)
    came_from = np.zeros((n_rows + 1, _WIDTH), np.int64)
    states, totals, n_paths = np.full(_WIDTH, step(model, 0, BOUNDARY)[0]), np.zeros(_WIDTH), 1
    for row in range(n_rows):
        found = []
        for unit in range(n_units):
            for path in range(n_paths if costs[row, unit] < MAX_COST else 0):
                state, total = states[path], totals[path] + COST_NATS * costs[row, unit]
                is_after_boundary = model.key[state] & 255 == BOUNDARY
                is_same = unit == unit_at[row, path] or (unit == BOUNDARY and is_after_boundary)
                if unit != BLANK and not is_same:
                    state, cost = step(model, state, unit)
                    total += _WEIGHT * cost - _UNIT_BONUS_NATS
                found.append((total, state, unit, path))
        found.sort()
        n_paths = 0
        for total, state, unit, path in found:
            if n_paths == _WIDTH or total > found[0][0] + _BEAM_NATS:
                break
            is_new = True
            for other in range(n_paths):
                is_new &= states[other] != state or unit_at[row + 1, other] != unit
            if is_new:
                states[n_paths], totals[n_paths] = state, total
                unit_at[row + 1, n_paths], came_from[row + 1, n_paths] = unit, path
                n_paths += 1
    best, path = np.empty(n_rows, np.uint8), 0
    for row in range(n_rows, 0, -1):
        best[row - 1], path = unit_at[row, path], came_from[row, path]
    return best
