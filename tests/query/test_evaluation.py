from dataclasses import replace

import pytest

from phonotact.bundled import EXAMPLES
from phonotact.decoded.spans import TimeSpan
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.query.syntax import parse
from phonotact.terms.options import SearchOptions
from tests.builders import ctm
from tests.commands import phonotact
from tests.query.in_memory import InMemoryRecording
from tests.query.test_queries import CALLS, ask

STEREO = ctm("hello there", channel="A") + ctm("cancel it", channel="B", start=50, confidence=0.8)
VTT = "WEBVTT\n\n00:00.000 --> 00:02.000\n<v Kim>the pound key\n"
VTT += "\n00:03.000 --> 00:05.000\n<v Lee>a password\n"


def decoded(client, words, **options):
    speech = SpeechInput(Output(words, ReadOptions(**options)))
    return client.app.state.services.terms_ingest().channels(speech)


def both_answers(client, channels, queries):
    """Each query's probability, which must be the same in memory and once stored."""
    services = client.app.state.services
    services.collections.put("calls", "a", channels, {})
    held = InMemoryRecording(services.models.backend_for(channels[0]), channels)
    answers = []
    for query in queries:
        probability, hits = held.ask(parse(query), SearchOptions())
        (stored,) = ask(client, query, min_probability=0)["recordings"]
        assert probability == pytest.approx(stored["probability"], abs=2e-3), query
        assert [(hit.text, hit.channel, hit.speaker) for hit in hits] == [
            (hit["text"], hit["channel"], hit["speaker"]) for hit in stored["hits"]
        ], query
        answers.append(probability)
    return answers


def test_a_recording_in_memory_answers_as_it_does_once_stored(emptied):
    queries = [
        "conference NEAR pound AND NOT first:0.5 conference",
        'language:en "pound key" OR channel:2 last:3 cancel',
        "speaker:lee password -speaker:lee pound",
        "passwerd OR first:1 hello",
    ]
    lattice = (EXAMPLES / "call.words.slf.gz").read_bytes()
    answers = [both_answers(emptied, decoded(emptied, w), queries) for w in (lattice, STEREO, VTT)]
    assert all(max(each) - min(each) > 0.5 for each in zip(*answers, strict=True)), answers


def test_speech_with_no_words_counts_against_absence_within_a_terms_scope(emptied):
    #  A: hello there ... [10 s with no words from 20 s] ...
    #  B:                                                    cancel it (0.8)
    first, second = decoded(emptied, STEREO, language="en")
    channels = [replace(first, wordless=(TimeSpan(20, 30),)), second]
    wanted = {
        "NOT refund": 0.5,
        "NOT first:25 refund": 0.5**0.5,
        "NOT cancel": 0.2 * 0.5,
        "(NOT refund) AND (NOT Refund)": 0.5,
        "refund OR NOT refund": 0.5,
        "NOT language:en refund": 0.5,
        "NOT hello NEAR refund": 0.5,
        **{f"NOT {scope} refund": 1 for scope in ("channel:2", "last:9", "language:es")},
        "refund": 0,
        "NOT NOT refund": 0,
    }
    answers = both_answers(emptied, channels, wanted)
    assert dict(zip(wanted, answers, strict=True)) == pytest.approx(wanted, abs=1e-3)
    assert "no words" in str(ask(emptied, "NOT refund")["notes"])


def test_a_recording_ends_with_its_audio(emptied, whisper):
    files = {
        "words": ("a.ctm", ctm("hello")),
        "audio": (EXAMPLES / "calls/call-1.mp3").read_bytes(),
    }
    stored = emptied.put(f"{CALLS}/recordings/a", files=files).json()
    assert stored["duration"] == pytest.approx(7.33, abs=0.05)
    assert [ask(emptied, f"last:{n} hello")["total"] for n in (3, 8)] == [0, 1]


def test_answers_say_where_speech_has_no_words(emptied, whisper, monkeypatch):
    (channel,) = decoded(emptied, ctm("hello"))
    heard = replace(channel, wordless=(TimeSpan(2, 4.5),))
    monkeypatch.setattr("phonotact.recognizers.registry.Registry.recognize", lambda *_: heard)
    path = EXAMPLES / "calls/call-1.mp3"
    files = {"audio": path.read_bytes()}
    for told in [
        emptied.post("/v1/terms", files=files, data={"terms": "hello"}).json()["notes"],
        emptied.put(f"{CALLS}/recordings/a", files=files).json()["notes"],
        phonotact("index", "calls", path, "--workers", 1).err,
    ]:
        assert "Speech at 2.0 to 4.5 s of channel 1 has no words" in str(told)
    posted = emptied.post("/v1/terms", files=files, data={"transcript": True}).json()
    stored = emptied.get(f"{CALLS}/transcript?recording=a").json()
    assert posted["wordless"] == stored["wordless"] == [{"start": 2, "end": 4.5, "channel": "1"}]
