from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from phonotact.lattice.edit import as_words, prune
from phonotact.lattice.ngrams import expected_ngrams
from phonotact.lattice.posteriors import best_arcs, rescored
from phonotact.lattice.spans import cluster, merge, spans_of
from tests.builders import brute_force, graphs, make_lattice, paths, read_one, slf, spoken


def test_parallel_arcs_share_the_posterior():
    #  (0) --a 0.3--> (1)
    #  (0) --b 0.1--> (1)
    assert_allclose(make_lattice([(0, 1, "a", 0.3), (0, 1, "b", 0.1)]).posterior, [0.75, 0.25])


def test_an_arc_on_no_whole_path_is_left_out():
    lattice = make_lattice([(0, 1, "dead", 9.0), (0, 2, "live", 0.1)])
    assert spoken(lattice) == [("live", 0.0, 0.2, 1.0)]


@given(graphs())
def test_posteriors_equal_brute_force(graph):
    lattice = read_one(slf(*graph))
    assert (lattice.source < lattice.target).all()
    assert (np.diff(lattice.source) >= 0).all()
    spans = merge(spans_of(lattice)).spans
    for word in "abc":
        found = {(a, b): p for k, a, b, p in zip(*spans, strict=True) if lattice.symbols[k] == word}
        assert found == pytest.approx(dict(brute_force(*graph, [word])))


@given(graphs())
def test_the_best_path_is_the_most_probable(graph):
    lattice = read_one(slf(*graph))
    arcs = best_arcs(lattice)
    probability = np.prod(lattice.posterior[arcs] / lattice.node_posterior[lattice.source[arcs]])
    assert probability == pytest.approx(max(p for p, _ in paths(*graph)))


@given(graphs())
def test_expected_trigrams_equal_brute_force(graph):
    lattice, wanted = read_one(slf(*graph)), Counter()
    for probability, path in paths(*graph):
        said = [0, 0]
        for word, _, _ in path:
            if word or said[-1]:
                said.append(lattice.symbols.index(word))
                wanted[16 * said[-3] + 4 * said[-2] + said[-1]] += probability
    found = Counter()
    for code, count, _ in zip(
        *expected_ngrams(lattice, lattice.label, 4, 3, floor=0.0), strict=True
    ):
        found[code] += count
    assert dict(found) == pytest.approx(dict(wanted))


def test_a_weak_hypothesis_does_not_weld_two_occurrences():
    #  |--no--||--no--|   0.9
    #  |-------no-----|   0.1
    lattice = make_lattice([(0, 1, "no", 0.9), (1, 2, "no", 1), (0, 2, "no", 0.1)], [0, 0.3, 0.5])
    hits = cluster(merge(spans_of(lattice)).spans).spans
    assert_allclose(np.array(hits[1:]).T, [[0, 0.3, 1.0], [0.3, 0.5, 0.9]])


def test_pruning_leaves_the_other_posteriors_alone():
    lattice = make_lattice([(0, 1, "a", 0.9), (0, 1, "b", 0.1), (1, 2, "c", 1)])
    assert spoken(prune(lattice, 0.2)) == [("a", 0, 0.1, 0.9), ("c", 0.1, 0.2, 1)]


def test_rescoring_gives_the_acoustic_scores_more_say():
    text = "N=2 L=2\nI=0 t=0\nI=1 t=1\nJ=0 S=0 E=1 W=a a=-10 p=0.5\nJ=1 S=0 E=1 W=b a=-20 p=0.5"
    assert_allclose(rescored(read_one(text), 1.0, 0.1), np.array([np.e, 1]) / (np.e + 1))


def test_an_arc_with_several_words_is_split_in_order():
    lattice = as_words(
        make_lattice([(0, 1, "New_York", 3), (0, 1, "Newark", 1), (1, 2, "x-ray", 1)])
    )
    assert spoken(lattice) == [
        ("new", 0, 0.05, 0.75),
        ("newark", 0, 0.1, 0.25),
        ("york", 0.05, 0.1, 0.75),
        ("x", 0.1, 0.15, 1),
        ("ray", 0.15, 0.2, 1),
    ]
    assert (lattice.source < lattice.target).all()
