import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotact.lattice.labels import label_keys
from phonotact.lattice.phones import UNKNOWN, PhoneSet
from phonotact.lattice.wordlist import ABSENT, WordList, pack_words


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("  Pound\tKEY!", ("pound", "key")),
        ("cafe\u0301", ("caf\u00e9",)),
        ("STRASSE Straße", ("strasse", "strasse")),
        ("don\u2019t 'em", ("don't", "em")),
        ("was(2)", ("was",)),
        ("U.S. e-mail", ("us", "e", "mail")),
        ("1,000 3.5 C++", ("1000", "3.5", "c++")),
        ("ｆｕｌｌ\u00ad", ("full",)),
        ("東京 OK", ("東", "京", "ok")),
        ("हिन्दी", ("हिन्दी",)),
        ("[NOISE]", ()),
    ],
)
def test_words_match_whatever_their_form(text, keys):
    assert label_keys(text) == keys


@pytest.mark.parametrize("symbol", ["AH", "ah", "ah0", "AH1_B", "AH_B", "ah_e", "k-ah+t"])
def test_any_spelling_of_an_arpabet_phone_reaches_it(symbol):
    assert PhoneSet(("AA", "AH")).number(symbol) == 2


def test_case_counts_where_the_phone_set_needs_it():
    sampa = PhoneSet(("S", "s", "t_S", "t_s", "_2", "d_", "o"))
    assert [sampa.number(s) for s in ("S", "s", "t_S", "t_s", "_2", "d_", "s_E")] == [
        1,
        2,
        3,
        4,
        5,
        6,
        2,
    ]
    assert sampa.number("O") == UNKNOWN
    assert [sampa.number(s) for s in ("pau", "SIL", "int", "sil_S")] == [0, 0, 0, 0]


def test_a_phone_that_ends_like_a_word_position_keeps_its_name():
    from tests.builders import read_one

    assert PhoneSet.of([read_one("t_S a d_Z t t_s pau")]).phones == ("a", "d_Z", "t", "t_S", "t_s")
    assert PhoneSet.of([read_one("T_B AH_I T_E AH_S SIL")]).phones == ("AH", "T")


@given(st.lists(st.text("abé", min_size=1, max_size=3), unique=True), st.lists(st.text("abé")))
def test_a_word_list_finds_what_a_dict_would(known, asked):
    rows = {word: row for row, word in enumerate(known)}
    found = WordList(pack_words(known)).find(asked + known)
    assert found.tolist() == [rows.get(word, ABSENT) for word in asked + known]
