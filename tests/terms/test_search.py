import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.ndimage import median_filter

from phonotact import limits
from phonotact.errors import LimitError
from phonotact.gate.inputs import GateInput
from phonotact.gate.measures import measure, median_filtered
from phonotact.gate.model import smooth
from phonotact.lattice.lexicon import flatten
from phonotact.lattice.spans import Spans, cluster, merge
from phonotact.models import folder
from phonotact.terms.chains import Chains
from phonotact.terms.hits import Hits
from phonotact.terms.matchers import phonetic
from phonotact.terms.phrases import Phrase, WordLattice, phrase_spans
from tests.builders import brute_force, graphs, make_lattice, read_one, slf


def phrase(lattice, text):
    if not set(text.split()) <= set(lattice.symbols):
        return np.empty((0, 3))
    return np.array(phrase_spans(WordLattice.whole(lattice), Phrase.exactly(text.split()))[1:]).T


def test_a_phrases_posterior_is_its_paths_not_the_product_of_its_words():
    #  (0) --a--> (1) --b--> (3)   0.6
    #  (0) --c--> (2) --d--> (3)   0.4
    lattice = make_lattice([(0, 1, "a", 3), (1, 3, "b", 1), (0, 2, "c", 2), (2, 3, "d", 1)])
    assert_allclose(phrase(lattice, "a b"), [[0, 0.3, 0.6]])
    assert not len(phrase(lattice, "a d"))


@pytest.mark.parametrize(("pause_s", "n_hits"), [(0.5, 1), (0.52, 0)])
def test_a_phrase_crosses_pauses_of_up_to_half_a_second(pause_s, n_hits):
    arcs = [(0, 1, "a", 1), (1, 2, "", 1), (2, 3, "", 1), (3, 4, "b", 1)]
    assert len(phrase(make_lattice(arcs, [0, 1.1, 1.3, 1.1 + pause_s, 2]), "a b")) == n_hits


@given(graphs(("a", "b", "")), st.sampled_from(["a b", "a a", "b a b"]))
def test_phrase_posteriors_equal_brute_force(graph, text):
    hypotheses = np.array(
        [(*span, p) for span, p in brute_force(*graph, text.split()).items()]
    ).reshape(-1, 3)
    merged = merge(Spans(np.zeros(len(hypotheses), int), *hypotheses.T)).spans
    found, wanted = phrase(read_one(slf(*graph)), text), np.array(cluster(merged).spans[1:]).T
    assert found[:, 2].sum() == pytest.approx(wanted[:, 2].sum())
    if len(set(merged.posterior.round(9))) == len(merged.posterior):  # with no ties, the same best
        assert_allclose(found, wanted)


def test_the_work_on_a_repeated_word_grows_only_as_the_lattice_does(monkeypatch):
    def found(n_nodes, most_steps):
        monkeypatch.setattr(limits, "PARTIAL_MATCHES", most_steps)
        arcs = [(n, n + 1, word, 1) for n in range(n_nodes) for word in ("the", "")]
        return phrase(make_lattice(arcs, [n / 100 for n in range(n_nodes + 1)]), "the " * 32)

    # Each of a node's 2 arcs extends up to 16 partial matches of each of 31 lengths.
    hits = found(600, 600 * 2 * 16 * 31)
    assert hits[:, 1].max() > 5.5 and hits[:, 2].max() == 1
    with pytest.raises(LimitError, match="partial matches"):
        found(600, 100_000)


def test_a_hit_links_to_the_next_word_only_within_its_slack():
    #  0.0   0.3      0.8      5.0   5.3      5.8
    #  |--a--| other  |--b--|  |--a--| pause  |--b--|
    def hits(start_s, end_s, score, slack_s):
        spans = Spans(np.zeros(2, int), np.array(start_s), np.array(end_s), np.ones(2))
        return Hits.of(spans, np.full(2, score), slack_s=np.array(slack_s))

    a, b = hits([0, 5.0], [0.3, 5.3], 1.0, [0.15, 0.6]), hits([0.8, 5.8], [1, 6.0], 0.5, [0.0, 0])
    assert_allclose(
        np.ravel(Chains.of(Phrase.exactly("ab"), {"a": a, "b": b}.get)[:4]),
        [5, 6, np.log(0.5), np.log(0.5)],
    )


def test_the_six_measures():
    #  0.0       0.1       0.2
    #  |---a 0.5-|---c 0.75-|
    #  |---b 0.25|
    #  |---------c 0.25-----|
    lattice = make_lattice([(0, 1, "a", 2), (0, 1, "b", 1), (1, 2, "c", 1), (0, 2, "c", 1)])
    found = measure(GateInput.of(lattice, None, None, "en"))
    assert found.e_phone is None
    assert_allclose([found.c_max[[0, 19]], found.c_mean[[0, 19]]], [[0.5, 1]] * 2)
    assert_allclose(found.e_word[[9, 10]], [1.5 * np.log(2), 0], atol=1e-9)
    assert_allclose([found.w_lat[[0, 19]], found.n_act[[0, 19]]], [[3, 2], [3, 1]])


def test_the_median_filter_drops_what_is_shorter_than_half_its_window():
    track = np.r_[np.zeros(50), np.ones(4), np.zeros(50), np.ones(30)]
    assert median_filtered(track[:, None], 0.1)[:, 0].tolist() == [0] * 104 + [1] * 30


@pytest.mark.parametrize(("n_frames", "size"), [(1, 1), (9, 17), (200, 31)])
def test_the_median_filter_agrees_with_scipy(n_frames, size):
    tracks = np.random.default_rng(0).integers(0, 9, (n_frames, 2)).astype(np.float32)
    assert (median_filtered(tracks, 0.3) == median_filter(tracks, (size, 1))).all()


def test_the_smoother_bridges_a_doubt_but_switches_at_a_pause():
    log_odds = np.r_[
        np.full(100, 2.0), np.full(10, -2), np.full(100, 2), np.zeros(20), np.full(100, -2)
    ]
    smoothed = smooth(log_odds, np.abs(np.sign(log_odds)))
    assert (smoothed[:205] > 0).all()
    assert (smoothed[235:] < 0).all()


def heard(phones):
    costs = np.full((len(phones), 5), phonetic.WORST, np.uint8)
    costs[np.arange(len(phones)), phones] = 0
    return costs


@pytest.mark.parametrize("between", [[], [0] * 5])
def test_sounds_match_with_or_without_a_pause_between_words(between):
    costs, said = heard([4] * 9 + [1, 2, 2, *between, 3] + [4] * 9), [bytes([1, 2, 0, 3])]
    matches = phonetic.spot(costs, said, np.array([10.0, 0]))
    assert np.ravel(matches).tolist() == [0, 9, 13 + len(between), len(between)]
    assert phonetic.fit(costs, flatten(said), *matches[:3]).tolist() == [[0, 0]]


def test_a_wrong_phone_costs_what_the_model_says():
    costs = heard([4] * 9 + [1, 4, 3] + [4] * 9)
    costs[10, 2] = 6
    matches = phonetic.spot(costs, [bytes([1, 2, 3])], np.array([10.0, 0]))
    assert phonetic.fit(costs, flatten([bytes([1, 2, 3])]), *matches[:3]).tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("word", "phones"), [("blorting", "B L AO R T IH NG"), ("snéck", "S N EH K")]
)
def test_the_starter_can_pronounce_new_words(word, phones):
    dictionary = folder.load(None).terms.model.dictionary
    term = dictionary.term(word)
    assert term.unknown_words == (word,)
    assert term.pronunciations[0] == dictionary.term(word, [phones]).pronunciations[0]
