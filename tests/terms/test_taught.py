"""A taught language's letters, letter model, beam search and stored rows."""

from itertools import groupby, product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from phonotact.decoded.alphabet import Alphabet
from phonotact.decoded.ctc import BLANK, BOUNDARY, COST_NATS, MAX_COST, between_boundaries
from phonotact.decoded.taught import TaughtRows
from phonotact.evaluation.text import n_errors
from phonotact.terms.taught import beam
from phonotact.terms.taught.letter_model import LetterModel, substitution_costs, unit_costs
from phonotact.terms.taught.model import Written
from phonotact.terms.taught.packing import pack_taught, whole_taught
from phonotact.terms.training.taught import speller_of
from phonotact.text.words import word_keys


@pytest.mark.parametrize(
    "text",
    [
        "bɛ be ŋa na ña",
        "má mà ma mā ɛ́ ɛ̀",
        "ma55 ma21 t7a",
        "ma˥˩ ma˩˥ ni˨˩hao˨˩˦",
        "ӄай кай",
        "ሰላም ሰለም",
        "한글 하글",
        "ခွေး ခေး",
    ],
)
def test_words_that_are_spelt_apart_stay_apart_and_read_back(text):
    words = word_keys(text)
    assert len(set(words)) >= len(text.split())
    alphabet = Alphabet.of("x", words)
    assert [alphabet.text(alphabet.units(word)) for word in words] == list(words)
    units = np.frombuffer(alphabet.spell(words), np.uint8)
    path = np.column_stack([units, np.zeros_like(units)]).ravel()
    rows = TaughtRows(alphabet, np.arange(len(path)), np.empty((len(path), 0)), path)
    assert list(map(alphabet.text, Written.of(rows).spellings)) == list(words)


def test_a_new_letter_is_romanised_and_a_number_has_no_spelling():
    alphabet = Alphabet.of("x", ["nasa"])
    assert alphabet.units("ñaşá") == alphabet.units("nasa")
    assert (
        alphabet.units("1995") == alphabet.units("привет") == alphabet.spell(["nasa", "5"]) == b""
    )


def test_a_script_of_more_letters_than_units_still_writes_its_known_words():
    words = [chr(code) * 2 for code in range(0xA000, 0xA000 + 400)]  # Yi syllables
    speller = speller_of(alphabet := Alphabet.of("ii", words), None, [words])
    assert alphabet.n_units <= 255
    assert [speller.word(alphabet.units(word)) for word in words] == words


def test_after_any_context_the_letters_probabilities_sum_to_one():
    rng = np.random.default_rng(0)
    model = LetterModel.of(text := rng.integers(1, 4, 300).astype(np.uint8), n_units=5)
    for context in (text[:0], text[:3], text[40:60], np.array([4, 4, 1], np.uint8)):
        costs = [unit_costs(model, np.append(context, np.uint8(unit)))[-1] for unit in range(5)]
        assert np.exp(-np.array(costs)).sum() == pytest.approx(1, abs=1e-5)


def test_a_substitution_costs_what_it_adds_to_the_whole_text():
    text = between_boundaries([b"\2\3", b"\3\3\2", b"\2\3\3"] * 4).copy()
    model, term = LetterModel.of(text, n_units=4), np.uint8([BOUNDARY, 3, 3, BOUNDARY])
    (more,) = substitution_costs(model, text, np.array([[15, 17, 0]]), term, np.array([0, 4]))
    parted = np.insert(text, 17, BOUNDARY)  # the word that begins at 15 is `3 3 2`
    assert more == pytest.approx(unit_costs(model, parted).sum() - unit_costs(model, text).sum())


@pytest.mark.parametrize("seed", range(5))
def test_the_beam_finds_the_best_of_all_paths(seed):
    model = LetterModel.of(between_boundaries([b"\2\3", b"\3\3\2", b"\2\3"]), n_units=4, order=2)
    costs = np.random.default_rng(seed).integers(0, 9, (5, 4)).astype(np.uint8)

    def total(path):
        units = [unit for unit, _ in groupby([BOUNDARY, *path]) if unit != BLANK]
        units = [b for a, b in zip([0, *units], units, strict=False) if not a == b == BOUNDARY]
        text = unit_costs(model, np.array(units, np.uint8))[1:]
        acoustic = COST_NATS * costs[range(5), list(path)].sum()
        return acoustic + (beam._WEIGHT * text - beam._UNIT_BONUS_NATS).sum()

    best = min(map(total, product(range(4), repeat=5)))
    assert total(beam.best_path(costs, model)) == pytest.approx(best)


def test_stored_rows_come_back_whole_and_suit_a_later_alphabet():
    rng = np.random.default_rng(0)
    costs = rng.integers(0, MAX_COST, (50, 4)).astype(np.uint8)
    rows = TaughtRows(Alphabet("x", "aŋ"), 70 * np.arange(50), costs, costs[:, 0] % 4)
    blocks = [pack_taught([rows], 0, 2000), pack_taught([rows], 1500, 9000)]
    (back,) = whole_taught(blocks)
    for column in ("frame", "costs", "path"):
        assert_array_equal(getattr(back, column), getattr(rows, column))
    later = TaughtRows.join(Alphabet("x", "abŋ"), [back])
    assert_array_equal(later.costs, np.insert(costs, 3, MAX_COST, axis=1))
    assert later.alphabet.text(later.path.tobytes()) == rows.alphabet.text(rows.path.tobytes())


def test_errors_are_the_fewest_edits():
    assert n_errors("kitten", "sitting") == 3
    assert n_errors([], ["a", "b"]) == n_errors(["a", "b"], []) == 2
