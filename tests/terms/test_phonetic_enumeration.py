"""Phonetic alignment and spotting against a list of every way to lay phones over frames."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import flatten
from phonotact.terms.matchers import phonetic

PAUSE_COST = 1
EDGE_FRAMES = 2
PRONUNCIATIONS = [
    bytes(phones)
    for phones in ([1], [1, 2], [2, 2], [3, 1, 2], [1, EMPTY, 2], [2, EMPTY, 1, EMPTY, 3])
]


def random_costs(rng, n_frames):
    return rng.integers(0, phonetic.WORST + 1, (n_frames, 4), np.uint8)


def alignments(costs, said, first, stop):
    """The cost of each path over these frames. A path is each frame's index into `said`.

    A phone takes at least one frame, and a pause any number.
    """
    found = {}
    for lengths in product(*(range(phone != EMPTY, stop - first + 1) for phone in said)):
        if sum(lengths) == stop - first:
            path = tuple(np.repeat(np.arange(len(said)), lengths).tolist())
            found[path] = sum(
                int(costs[frame, said[k]]) + PAUSE_COST * (said[k] == EMPTY)
                for frame, k in enumerate(path, first)
            )
    return found


def placements(costs, said, firsts, stops):
    """The cost of each (first frame, path) that begins and ends where it may."""
    return {
        (first, path): cost
        for first, stop in product(firsts, stops)
        for path, cost in alignments(costs, said, first, stop).items()
    }


@pytest.mark.parametrize("said", PRONUNCIATIONS, ids=bytes.hex)
def test_alignment_is_the_cheapest_of_all(said):
    rng = np.random.default_rng(0)
    for n_frames, slack, _ in product(range(1, 7), range(3), range(3)):
        costs = random_costs(rng, n_frames)
        stops = range(max(n_frames - slack, 0), n_frames + 1)
        every = placements(costs, said, range(slack + 1), stops)
        table, state = np.empty((n_frames + 1, len(said) + 1), np.int64), np.full(n_frames, -1)
        first, stop = phonetic.align(costs, flatten([said]).phones, slack, table, state)
        if every:
            assert every[first, tuple(state[first:stop].tolist())] == min(every.values())
        else:
            assert (first, stop) == (0, 0)


def local_minima(costs, said, reach):
    """(first, stop, cost) of the matches within reach that no match ending nearby beats."""
    n_phones = np.count_nonzero(list(said))
    best = {}
    for stop in range(1, len(costs) + 1):
        if every := placements(costs, said, range(stop), [stop]):
            best[stop] = min((cost, first) for (first, _), cost in every.items())
    found = []
    for stop, (cost, first) in best.items():
        nearby = [other for other in best if abs(other - stop) <= n_phones]
        winner = min(nearby, key=lambda other: (best[other][0], -other))  # ties go to the latest
        if winner == stop and cost <= reach[0] + n_phones * reach[1]:
            found.append((first, stop, cost))
    return found


@pytest.mark.parametrize("seed", range(8))
def test_spotting_finds_each_local_minimum_within_reach(seed):
    costs, reach = random_costs(np.random.default_rng(seed), 8), np.array([2.0, 4.0])
    expected = [
        (k, *match)
        for k, said in enumerate(PRONUNCIATIONS)
        for match in local_minima(costs, said, reach)
    ]
    found = phonetic.spot(costs, PRONUNCIATIONS, reach)
    assert expected
    columns = found.pronunciation, found.first, found.stop, found.cost
    assert list(zip(*columns, strict=True)) == expected


@pytest.mark.parametrize("said", PRONUNCIATIONS, ids=bytes.hex)
def test_fit_gives_the_phone_costs_of_a_cheapest_alignment(said):
    rng, first, stop = np.random.default_rng(1), 3, 7
    for _ in range(4):
        costs = random_costs(rng, 10)
        firsts, stops = (range(at - EDGE_FRAMES, at + EDGE_FRAMES + 1) for at in (first, stop))
        every = placements(costs, said, firsts, stops)
        lowest, allowed = min(every.values()), []
        for begin, path in (placement for placement, cost in every.items() if cost == lowest):
            phone_means = [
                costs[begin + np.flatnonzero(np.equal(path, k)), phone].mean()
                for k, phone in enumerate(said)
                if phone != EMPTY
            ]
            allowed.append(phonetic.NATS * np.array([np.mean(phone_means), max(phone_means)]))
        (found,) = phonetic.fit(costs, flatten([said]), *np.array([[0], [first], [stop]]))
        assert_allclose(found, min(allowed, key=lambda row: np.abs(row - found).sum()))
