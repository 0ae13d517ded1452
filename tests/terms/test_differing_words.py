"""A word that Whisper is sure of is not overruled by a term that sounds nearly like it."""

import pytest

from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.services.terms import find_terms
from phonotact.terms.options import SearchOptions, TermQuery
from tests.builders import example


@pytest.fixture(scope="module")
def best_hit(whisper, starter):
    services = starter.app.state.services
    call = services.terms_ingest().channels(SpeechInput(audio=Output(example("call.mp3"))))

    def find(term):
        options = SearchOptions(match="sounds")
        return find_terms(services.models, call, [TermQuery(term)], options).hits[0]

    return find


@pytest.mark.parametrize(
    ("said", "other"),
    [
        ("nobody is available to take your call", "nobody is unavailable to take your call"),
        ("the only person in this conference", "the lonely person in this conference"),
    ],
)
def test_a_near_match_by_sound_is_listed_and_is_no_yes(best_hit, said, other):
    assert best_hit(said).decision
    assert best_hit(other).start == pytest.approx(best_hit(said).start, abs=0.2)
    assert not best_hit(other).decision
