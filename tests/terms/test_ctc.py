"""Paths through CTC posteriors, against every path of small ones; and their stored form."""

from itertools import groupby, product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from phonotact.decoded.ctc import (
    BLANK,
    BOUNDARY,
    MAX_COST,
    MAX_GAP_FRAMES,
    N_LETTER_UNITS,
    CtcPosteriors,
    align,
    letter_units,
)
from phonotact.terms.ctc.evidence import CtcEvidence
from phonotact.terms.ctc.packing import Rows, pack_evidence, read_evidence
from phonotact.terms.matchers.spotting import spot, window_costs

N_ROWS, N_UNITS = 6, 4
SEQUENCES = [(2,), (2, 3), (2, 2), (3, 1, 2)]


def random_costs(seed):
    return np.random.default_rng(seed).integers(0, 6, (N_ROWS, N_UNITS)).astype(np.uint8)


def cheapest(costs, units):
    """Of all paths over these rows that spell the units."""
    paths = product(range(N_UNITS), repeat=len(costs))
    spelling = (p for p in paths if tuple(u for u, _ in groupby(p) if u != BLANK) == units)
    return min((int(costs[np.arange(len(costs)), p].sum()) for p in spelling), default=np.inf)


def cheapest_anywhere(costs, units):
    spans = [(a, b) for a in range(len(costs)) for b in range(a + 1, len(costs) + 1)]
    return min(cheapest(costs[a:b], units) for a, b in spans)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("units", SEQUENCES)
def test_the_kernels_find_the_cheapest_of_all_paths(seed, units):
    costs, sequence = random_costs(seed), np.array(units, np.uint8)
    index, cost = align(costs, sequence)
    path = np.where(index < 0, BLANK, sequence[index])
    assert cost == cheapest(costs, units) == costs[np.arange(N_ROWS), path].sum()

    matches = spot(costs, np.arange(N_ROWS, dtype=np.int32), sequence, 100)
    assert matches[:, 2].min() == cheapest_anywhere(costs, units)

    window = np.array([0, len(units)]), np.array([0]), np.array([[0, N_ROWS]])
    bounded = units, (BOUNDARY, *units), (BOUNDARY, *units, BOUNDARY)
    expected = [min(cheapest_anywhere(costs, each), MAX_COST * len(units)) for each in bounded]
    assert window_costs(costs, sequence, *window)[0].tolist() == expected


def test_a_doubled_letter_needs_a_blank_between():
    assert align(np.zeros((2, N_UNITS), np.uint8), np.array([2, 2], np.uint8))[1] == -1


def test_no_match_spans_a_long_pause():
    costs = np.full((2, N_UNITS), MAX_COST, np.uint8)
    costs[[0, 1], [2, 3]] = 0
    found = [
        len(spot(costs, np.array([0, gap], np.int32), np.array([2, 3], np.uint8), 5))
        for gap in (MAX_GAP_FRAMES, MAX_GAP_FRAMES + 1)
    ]
    assert found == [1, 0]


def test_scripts_share_the_letters_and_digits_have_none():
    assert letter_units("Москва") == letter_units("moskva") == letter_units("MÖSKVA!")
    assert letter_units("b2b") == b""


def test_evidence_is_stored_exactly():
    rng = np.random.default_rng(0)
    letters, phones = (
        rng.integers(0, 40, (50, n)).clip(0, MAX_COST).astype(np.uint8)
        for n in (N_LETTER_UNITS, 41)
    )
    frame = (4_000_000 + rng.integers(0, 300, 50).cumsum()).astype(np.int32)
    written = rng.integers(0, 256, (50, 4)).astype(np.uint8)
    evidence = CtcEvidence(CtcPosteriors(frame, letters, phones), written)
    packed = pack_evidence(evidence, 0, 5_000_000)
    back = read_evidence([Rows(packed, 0, int(frame[20])), Rows(packed, int(frame[20]))])
    for name in ("frame", "letters", "phones"):
        assert_array_equal(getattr(back.posteriors, name), getattr(evidence.posteriors, name))
    assert_array_equal(back.written, written)
    assert pack_evidence(evidence, 0, 100) is None
