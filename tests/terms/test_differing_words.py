"""Matches by sound in audio, where Whisper is sure of other words and where it wrote none."""

from dataclasses import replace

import pytest

from phonotact.archive import recordings, writing
from phonotact.archive.entries import make_entry
from phonotact.decoded.spans import TimeSpan
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.services.terms import find_terms
from phonotact.terms.options import SearchOptions, TermQuery
from tests.builders import example


@pytest.fixture(scope="module")
def services(whisper, starter):
    return starter.app.state.services


@pytest.fixture(scope="module")
def call(services):
    return services.terms_ingest().channels(SpeechInput(audio=Output(example("call.mp3"))))[0]


def best_hit(services, call, term):
    options = SearchOptions(match="sounds")
    return find_terms(services.models, [call], [TermQuery(term)], options).hits[0]


@pytest.mark.parametrize(
    ("said", "other"),
    [
        ("nobody is available to take your call", "nobody is unavailable to take your call"),
        ("the only person in this conference", "the lonely person in this conference"),
    ],
)
def test_a_near_match_is_listed_and_is_no_yes(services, call, said, other):
    right, wrong = (best_hit(services, call, term) for term in (said, other))
    assert wrong.start == pytest.approx(right.start, abs=0.2)
    assert (right.decision, wrong.decision) == (True, False)


def test_speech_without_words_is_scored_as_if_there_were_no_decoder(services, call):
    words, term = call.words, "representantes"
    english = words.select((words.end_s < 7) | (words.start_s > 19.2))
    wordless = replace(call, words=english, wordless=(TimeSpan(7.0, 19.2),))
    alone = replace(call, posteriors=replace(call.posteriors, has_decoder=False))
    hit = best_hit(services, wordless, term)
    assert hit.decision and hit.score == pytest.approx(best_hit(services, alone, term).score)

    with services.database.write() as connection:
        collection = recordings.make_collection(connection, "wordless")
        entry = make_entry(services.models, "call", [wordless], {})
        writing.put(connection, collection, [entry], iter([1]))
    stored = services.search.page("wordless", [TermQuery(term)], SearchOptions(), {}, 1).hits[0]
    assert (stored.start, stored.score) == pytest.approx((hit.start, hit.score))
