import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonotact.text.languages import language_code
from phonotact.text.numbers import numerals, readings


@settings(max_examples=25)
@given(st.integers(0, 10**7))
@pytest.mark.parametrize("language", ["en", "es", "fr", "de", "pt", "tr", "ru", "zh", "ko", "hi"])
def test_a_number_that_is_spelled_out_is_read_back(language, number):
    assert str(number) in numerals(readings(str(number), language)[0], language)


def test_words_that_only_hold_numbers_make_none():
    assert [numerals((word,), "en") for word in ("a", "and", "tone", "tenant")] == [[]] * 4


@pytest.mark.parametrize(
    ("stated", "code"),
    [
        *[(name, "fr") for name in ("fr-CA", "fra", "French", "fr_fr")],
        ("haitian creole", "ht"),
        ("nb-NO", "no"),
        *[(name, None) for name in ("auto", "", "mul", "12")],
    ],
)
def test_a_language_has_one_code_however_a_file_names_it(stated, code):
    assert language_code(stated) == code
