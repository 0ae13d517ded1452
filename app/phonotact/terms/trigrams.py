"""Phone and letter trigrams, which tell a large archive where a phonetic search is worth making."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray
from phonotact.decoded.ctc import BOUNDARY, letter_spikes, letter_units
from phonotact.decoded.taught import TaughtRows
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S
from phonotact.lattice.lexicon import Pronunciation
from phonotact.lattice.tracks import FRAME_S

FRAMES_A_PHONE = 2.8
_MAX_COST = 2
"""Less certain trigrams are a third of all, and found no more terms in the training recordings."""
_FIRST_LETTER = 224
"""Letters are numbered from here, so that their trigrams are not those of phones."""
_NEAR_FRAMES = 15
"""Two trigrams agree if they put the term's end within this many frames of each other."""


class Trigrams(NamedTuple):
    """Sorted by trigram, then by frame."""

    trigram: IntArray
    frame: IntArray
    cost: IntArray


def likely_trigrams(costs: ByteArray) -> Trigrams:
    """The trigrams of the cheapest phones, without pauses. `costs` is (n_frames, n_phones)."""
    if not costs.size:
        return Trigrams(*np.empty((3, 0), np.int64))
    best = costs.argmin(axis=1)
    frame = np.flatnonzero(np.diff(best, prepend=-1))
    cost = np.minimum.reduceat(costs[np.arange(len(best)), best], frame).astype(np.int64)
    frame, cost = frame[best[frame] != EMPTY], cost[best[frame] != EMPTY]
    trigram, cost = _trigrams(best[frame]), cost[:-2] + cost[1:-1] + cost[2:]
    order = np.argsort(trigram, kind="stable")
    order = order[cost[order] <= _MAX_COST]
    return Trigrams(trigram=trigram[order], frame=frame[order], cost=cost[order])


def letter_trigrams(
    costs: ByteArray, fine_frame: IntArray, taught: Sequence[TaughtRows]
) -> Trigrams:
    """The trigrams of a CTC model's cheapest letters, and of taught languages' text, romanised.

    `fine_frame` holds the time of each row of `costs`.
    """
    rows = letter_spikes(costs)
    runs = [(costs[rows].argmin(axis=1), fine_frame[rows]), *map(_romanised, taught)]
    trigram = np.concatenate([_trigrams(letters + _FIRST_LETTER) for letters, _ in runs])
    fine_frame = np.concatenate([frame[:-2] for _, frame in runs])
    order = np.lexsort((fine_frame, trigram))
    frame = (fine_frame[order] / (FINE_FRAMES_PER_S * FRAME_S)).astype(np.int64)
    return Trigrams(trigram=trigram[order], frame=frame, cost=np.zeros(len(order), np.int64))


def _romanised(rows: TaughtRows) -> tuple[IntArray, IntArray]:
    """The letters of the text, and the time of each."""
    roman = [b"", b"", *map(letter_units, rows.alphabet.letters)]
    spelt = [roman[unit] for unit in rows.path[rows.spikes].tolist()]
    letters = np.frombuffer(b"".join(spelt), np.uint8).astype(np.int64)
    return letters, rows.frame[rows.spikes].repeat(list(map(len, spelt)))


def as_indexed(letters: bytes) -> Pronunciation:
    """CTC units as `trigrams_of` takes them."""
    return bytes(unit + _FIRST_LETTER for unit in letters if unit > BOUNDARY)


def trigrams_of(pronunciations: Sequence[Pronunciation]) -> dict[int, float]:
    """Each trigram of a term, and the frames from its start to the term's end."""
    found: dict[int, float] = {}
    for said in pronunciations:
        phones = np.frombuffer(said.replace(bytes([EMPTY]), b""), np.uint8).astype(np.int64)
        for position, trigram in enumerate(_trigrams(phones).tolist()):
            found.setdefault(trigram, (len(phones) - position) * FRAMES_A_PHONE)
    return found


def votes(place: FloatArray, weight: FloatArray) -> FloatArray:
    """For each trigram occurrence, the total weight of those that put the term's end near its own.

    `place` is that end, in frames. All three arrays have shape (n_occurrences,).
    """
    order = place.argsort()
    place, found = place[order], np.empty(len(place))
    total = np.concatenate([[0.0], np.cumsum(weight[order])])
    low, high = (np.searchsorted(place, place + side * _NEAR_FRAMES / 2) for side in (-1, 1))
    found[order] = total[high] - total[low]
    return found


def _trigrams(phones: IntArray) -> IntArray:
    return phones[:-2] << 16 | phones[1:-1] << 8 | phones[2:]
