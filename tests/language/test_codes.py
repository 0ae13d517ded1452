import pytest

from phonotact.language.codes import resolve, unify


@pytest.mark.parametrize(
    ("label", "known", "meant"),
    [
        ("EN", "de en", "en"),
        ("en-US", "de en", "en"),
        ("zh_Hans_CN", "zh", "zh"),
        ("es-419", "es", "es"),
        ("jv", "jw", "jw"),
        ("jw", "jv", "jv"),
        ("iw", "he", "he"),
        ("en_gb", "en en-GB en-US", "en-GB"),
        ("en", "de-DE en-US", "en-US"),
        ("en", "en-GB en-US", None),
        ("en-GB", "en-US", None),
        ("en-scottish", "en", None),
        ("english", "English", "English"),
    ],
)
def test_a_label_means_a_known_language(label, known, meant):
    assert resolve(label, known.split()) == meant


def test_a_data_set_keeps_only_the_varieties_that_it_tells_apart():
    labels = ["de-DE", "DE", "en-US", "EN-us", "en-GB", "iw", "Welsh", "welsh"]
    expected = ["de", "de", "en-US", "en-US", "en-GB", "he", "Welsh", "Welsh"]
    assert list(unify(labels).values()) == expected
