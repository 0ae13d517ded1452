"""Phone trigrams, which tell a large archive where a search by sound is worth making."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import ByteArray, FloatArray, IntArray
from app.lattice import EMPTY
from app.lattice.lexicon import Pronunciation

STEPS_A_PHONE = 2.8
_MOST_COST = 2
"""Less certain trigrams are a third of all, and found no more terms in the training recordings."""
_NEAR_STEPS = 15
"""Two trigrams agree if they put the term's end within this many steps of each other."""


class Seeds(NamedTuple):
    """Sorted by trigram, then by step."""

    trigram: IntArray
    step: IntArray
    cost: IntArray


def seeds_of(costs: ByteArray) -> Seeds:
    """The trigrams of the sequence of cheapest phones, without its pauses."""
    if not costs.size:
        return Seeds(*np.empty((3, 0), np.int64))
    best = costs.argmin(axis=1)
    step = np.flatnonzero(np.diff(best, prepend=-1))
    cost = np.minimum.reduceat(costs[np.arange(len(best)), best], step).astype(np.int64)
    step, cost = step[best[step] != EMPTY], cost[best[step] != EMPTY]
    trigram, cost = _trigrams(best[step]), cost[:-2] + cost[1:-1] + cost[2:]
    order = np.argsort(trigram, kind="stable")
    order = order[cost[order] <= _MOST_COST]
    return Seeds(trigram[order], step[order], cost[order])


def trigrams_of(pronunciations: Sequence[Pronunciation]) -> dict[int, float]:
    """Each trigram of a term, and the steps from its start to the term's end."""
    found: dict[int, float] = {}
    for said in pronunciations:
        phones = np.frombuffer(said.replace(bytes([EMPTY]), b""), np.uint8).astype(np.int64)
        for position, trigram in enumerate(_trigrams(phones).tolist()):
            found.setdefault(trigram, (len(phones) - position) * STEPS_A_PHONE)
    return found


def votes(place: FloatArray, weight: FloatArray) -> FloatArray:
    """For each seed, the weight of all those that point to about the same place."""
    order = place.argsort()
    total = np.concatenate([[0.0], np.cumsum(weight[order])])
    low, high = (np.searchsorted(place[order], place + side * _NEAR_STEPS / 2) for side in (-1, 1))
    return np.asarray(total[high] - total[low])


def _trigrams(phones: IntArray) -> IntArray:
    return phones[:-2] << 16 | phones[1:-1] << 8 | phones[2:]
