import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from phonotact.formats import packed, write
from phonotact.formats.tables import (
    read_language_spans,
    read_lexicon,
    read_map,
    read_terms,
    read_unigrams,
)
from phonotact.formats.text import decode
from phonotact.lattice.posteriors import best_arcs
from phonotact.terms.phrases import Phrase, WordLattice, phrase_spans
from tests.builders import ctm, graphs, read_one, slf, spoken
from tests.formats.test_reading import SAVINGS

WORDS = ("a", "'em", "é\\\\", "1", "")


def through_kaldi(lattice):
    ids = {"<eps>": 0}
    text = "".join(write.kaldi([lattice], 0.01, ids))
    return read_one(text, frame_shift=0.01, symbols="".join(f"{w} {k}\n" for w, k in ids.items()))


TRIPS = {
    "slf": lambda lattice: read_one("".join(write.slf([lattice]))),
    "kaldi": through_kaldi,
    "packed": lambda lattice: packed.unpack(packed.pack({"words": lattice}, {}))[0]["words"],
}


def assert_same_words(found, wanted):
    found, wanted = sorted(spoken(found)), sorted(spoken(wanted))
    assert [row[:3] for row in found] == [row[:3] for row in wanted]
    assert_allclose([row[3] for row in found], [row[3] for row in wanted], atol=1.1e-3)


@pytest.mark.parametrize("trip", TRIPS)
@given(graphs(WORDS))
def test_a_lattice_comes_back_the_same(trip, graph):
    lattice = read_one(slf(*graph))
    assert_same_words(TRIPS[trip](lattice), lattice)


@given(graphs(("a", "b", "")))
def test_a_ctm_holds_the_best_path(graph):
    lattice = read_one(slf(*graph))
    path = [row[:3] for row in spoken(lattice.select(best_arcs(lattice)))]
    assert [row[:3] for row in spoken(read_one("".join(write.ctm([lattice]))))] == path


@pytest.mark.parametrize("trip", TRIPS)
def test_a_transcript_keeps_its_gaps_and_its_phrase_posteriors(trip):
    lattice = TRIPS[trip](
        read_one(ctm("a", start=5, confidence=0.5) + ctm("b", start=5.6, confidence=0.8))
    )
    spans = phrase_spans(WordLattice.whole(lattice), Phrase.exactly("ab"))
    assert_allclose(np.ravel(spans[1:]), [5, 5.9, 0.4], atol=1e-3)


@given(graphs(), st.integers(1, 6))
def test_blocks_unpack_together_or_alone(graph, cut):
    lattice = read_one(slf(*graph))
    cut = min(cut, lattice.n_nodes - 1)
    blocks = packed.pack_blocks(lattice, [0, cut])
    whole, first = (
        packed.unpack_blocks(own, lattice.symbols, lattice.origin) for own in (blocks, blocks[:1])
    )
    assert_array_equal(whole.target, lattice.target)
    assert_same_words(whole, lattice)
    assert_same_words(first, lattice.select(lattice.source < cut))


@given(graphs(), st.integers(1, 6), st.floats(0, 0.5), st.floats(0, 0.3))
def test_an_excerpt_has_the_arcs_that_start_in_it(graph, cut, start_s, length_s):
    lattice = read_one(slf(*graph))
    blocks = packed.pack_blocks(lattice, [0, min(cut, lattice.n_nodes - 1)])

    def inside(*between_s):
        own = packed.unpack_blocks(blocks, lattice.symbols, lattice.origin, *between_s)
        onward = own.posterior / own.node_posterior[own.source]
        arcs = np.column_stack([own.label, own.start_s, own.end_s, own.posterior, onward])
        return arcs[(own.start_s > start_s) & (own.start_s < start_s + length_s)]

    assert_array_equal(inside((start_s, start_s + length_s)), inside())


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (read_map, "u1 français\nu2 en\n"),
        (read_language_spans, "recording start end language speaker\na 0.5 2 français s1\n"),
        (read_lexicon, ";;; comment\nhello 0.5 HH AH0\nhello(2) HH EH0\ncafé K AE F\n"),
        (read_unigrams, "hello 3\ncafé 1\n"),
    ],
)
def test_the_tables_of_a_data_folder_survive_saving(parse, text):
    for saving, save in SAVINGS.items():
        if "gzip" not in saving and isinstance(saved := save(text), bytes):
            assert parse(decode(saved)) == parse(text), saving


def test_tables_are_read_rightly():
    assert read_terms("\ufeffone\r\n\r\n two words \r\n") == ["one", "two words"]
    assert read_lexicon("Was(2) 1.0 W AH Z # rare\nx-ray EH K S\n") == {"was": [["W", "AH", "Z"]]}
    arpa = "\\data\\\nngram 1=2\n\\1-grams:\n-1 a -0.3\n-2 b\n\\2-grams:\n-1 a b\n"
    assert read_unigrams(arpa) == pytest.approx({"a": np.log(10 / 11), "b": np.log(1 / 11)})
    (span,) = read_language_spans("Language\tEnd\tStart\tRecording\nen\t2\t1\ta b\n")
    assert span == ("a b", 1, 2, "en", None)
