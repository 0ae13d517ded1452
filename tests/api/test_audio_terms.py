"""Terms from audio. The example call is English until 7 s, Spanish until 19 s, and then English."""

import json
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest

import phonotact
from phonotact.archive import recordings
from phonotact.archive.entries import rescored_entry
from phonotact.errors import ModelError
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.library import Service
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.services.container import Services
from phonotact.services.terms import find_terms
from phonotact.settings import Settings
from phonotact.terms.options import SearchOptions, TermQuery
from tests import commands
from tests.api.test_audio import encode, samples
from tests.builders import ctm, example
from tests.conftest import serving

pytestmark = pytest.mark.usefixtures("whisper")

TERMS = [
    TermQuery("password"),
    TermQuery("only person"),
    TermQuery("representantes", language="Spanish"),
    TermQuery("ocupados", language="en"),
    TermQuery("atenderemoz"),
    TermQuery("anaconda"),
]
QUICK_STARTS = (np.arange(2, 22) / 8).tolist()


@pytest.fixture(scope="module")
def services(starter):
    return starter.app.state.services


@pytest.fixture(scope="module")
def call(services):
    return services.terms_ingest().channels(SpeechInput(audio=Output(example("call.mp3"))))


@pytest.fixture(scope="module")
def opening():
    """Three seconds of English."""
    return encode([samples("call.mp3")[:52_000]])


def three_seconds_of_spanish():
    return samples("call.mp3")[120_000:168_000]


def test_each_language_is_transcribed_and_searched(services, call):
    result = find_terms(services.models, call, TERMS, SearchOptions(), transcript=True)
    assert {(h.term, h.language, h.match) for h in result.hits if h.score > 0.2} == {
        ("password", "en", "words"),
        ("only person", "en", "words"),
        ("representantes", "es", "words"),
        ("atenderemoz", "es", "sounds"),
    }
    (password,) = (hit for hit in result.hits if hit.term == "password")
    assert (password.start, password.end) == pytest.approx((20.1, 20.85), abs=0.15)
    assert "'ocupados': its hits are in speech of another language" in " ".join(result.notes)
    spanish = " ".join(word.text for word in result.transcript if word.language == "es")
    assert spanish.startswith("Todos nuestros representantes")


def test_a_stored_call_answers_as_a_posted_one_before_and_after_rescoring(call, database_url):
    def scores(hits):
        return {(h.term, h.start, h.end, h.language, h.text): h.score for h in hits}

    with serving(database_url=database_url) as client:
        services = client.app.state.services
        posted = find_terms(services.models, call, TERMS, SearchOptions(), transcript=True)
        stored = services.collections.put("c", "a", call, {})
        for _ in range(2):
            found = services.search.page("c", TERMS, SearchOptions(), {"language": ["es"]}, 10)
            assert scores(found.hits) == pytest.approx(scores(posted.hits), abs=0.01)
            with services.database.read() as connection:
                channels = recordings.load(
                    connection, recordings.find_collection(connection, "c"), "a"
                )
            services.collections.store("c", [rescored_entry(services.models, "a", channels)])
        assert services.collections.get("c", "a") == stored

        route = "/v1/collections/c/transcript"
        words = client.get(route, params={"recording": "a"}).json()["words"]
        # A stored posterior keeps three digits.
        assert words == [
            asdict(word)
            | {"recording": "a", "confidence": pytest.approx(word.confidence, abs=0.005)}
            for word in posted.transcript
        ]
        webvtt = client.get(route, params={"recording": "a"}, headers={"Accept": "text/vtt"}).text
        assert webvtt.startswith("WEBVTT\n\n00:00:00.")
        assert "<lang es>Todos nuestros" in webvtt
        assert client.get(route, params={"recording": "b"}).status_code == 404


def test_the_index_finds_letters_in_a_large_collection(call, sqlite_url, monkeypatch):
    monkeypatch.setattr("phonotact.archive.phonetic.BLOCKS_IF_UNKNOWN", 1)
    monkeypatch.setattr("phonotact.archive.phonetic._MAX_ROUNDS", 1)  # else a yes widens it
    with phonotact.open(sqlite_url) as service:
        for id_ in "ab":
            service._services.collections.put("c", id_, call, {})
        result = service.search("c", ["atenderemoz"])
    assert [hit.text for hit in result.hits] == ["atenderemos."]
    assert "The collection is large" in result.notes[0]


@pytest.mark.parametrize("few", [1, 1000])
def test_audio_and_transcripts_are_searched_together(call, database_url, monkeypatch, few):
    monkeypatch.setattr("phonotact.archive.search._FEW_CHANNELS", few)
    with serving() as client:
        client.app.state.services.collections.put("c", "heard", call, {})
        client.put("/v1/collections/c/recordings/typed", json={"words": ctm("the only person")})
        found = client.post("/v1/collections/c/search", json={"terms": ["person", "only person"]})
    said = [(hit["term"], hit["recording"]) for hit in found.json()["hits"] if hit["decision"]]
    assert sorted(said) == sorted(product(["person", "only person"], ["heard", "typed"]))


def test_any_recognizers_words_are_gated_by_their_audio(starter):
    words = [{"word": "refund", "start": start, "end": start + 0.5} for start in (2, 12)]
    files = {"words": json.dumps({"segments": [{"words": words}]}), "audio": example("call.mp3")}
    result = starter.post(
        "/v1/terms", files=files, data={"terms": "refund", "language": "es"}
    ).json()
    assert [(hit["start"], hit["language"]) for hit in result["hits"] if hit["decision"]] == [
        (12, "es")
    ]


@pytest.mark.parametrize(
    ("channel", "starts", "expected"),
    [
        *((channel, (1, 5), {1: "en", 5: "es"}) for channel in (None, "A", "0")),
        ("1", (*QUICK_STARTS, 5), dict.fromkeys(QUICK_STARTS, "en") | {5: "es"}),
        ("2", (1,), {1: "es"}),
    ],
)
def test_one_transcript_of_two_channels_is_gated_by_both(starter, channel, starts, expected):
    #  channel 1   English, 0-3 s
    #  channel 2                    Spanish, 4-10 s
    (english, spanish), call = np.zeros((2, 10 * 16_000)), samples("call.mp3")
    english[:48_000], spanish[-96_000:] = call[:48_000], call[112_000:208_000]
    words = [{"word": "refund", "start": start, "end": start + 0.5} for start in starts]
    text = "".join(f"call {channel} {start} 0.1 refund\n" for start in starts)
    files = {
        "words": text if channel else json.dumps({"segments": [{"words": words}]}),
        "audio": encode([english, spanish]),
    }
    fields = {"terms": "refund", "language": "es", "min_score": 0}
    hits = starter.post("/v1/terms", files=files, data=fields).json()["hits"]
    assert {hit["start"]: hit["language"] for hit in hits} == expected
    assert all(hit["decision"] == (hit["language"] == "es") for hit in hits)


def test_notes_tell_of_words_past_the_audio_and_not_of_one_silent_channel(starter):
    def notes(*channels, **files):
        files["audio"] = encode(channels)
        return " ".join(starter.post("/v1/terms", files=files, data={"terms": "a"}).json()["notes"])

    speech = samples("call.mp3")[:32_000]
    assert "audio ends at 2.0 s" in notes(speech, words="call 1 60 0.5 refund\n")
    assert "audio ends" not in notes(speech, words="call 1 1.8 0.5 refund\n")
    assert "no speech" not in notes(speech, 0 * speech)
    assert "no speech" in notes(0 * speech)


def test_the_first_channels_own_words_are_gated_by_it_alone(starter):
    call = samples("call.mp3")
    files = {
        "words": "call A 1 0.5 refund\n",
        "audio": encode([call[:48_000] / 2, three_seconds_of_spanish()]),
    }
    fields = {"terms": "refund", "language": "en"}
    (hit,) = starter.post("/v1/terms", files=files, data=fields).json()["hits"]
    assert (hit["decision"], hit["language"]) == (True, "en")


def test_threads_change_no_result(monkeypatch):
    from phonotact.audio import voice
    from phonotact.recognizers.whisper import transcriber

    # As in a long recording: several blocks and batches.
    monkeypatch.setattr(voice, "_BLOCK_STEPS", 300)
    monkeypatch.setattr(transcriber, "_BATCH_S", 7)
    one, three = (
        Service(Settings(threads=n)).find(["password"], audio=example("call.mp3"), transcript=True)
        for n in (1, 3)
    )
    assert one == three
    assert [(hit.start, hit.decision) for hit in one.hits] == [(pytest.approx(20.1, abs=0.2), True)]
    assert one.transcript == sorted(one.transcript, key=lambda word: word.start)


def test_index_recognizes_again_after_the_recognizer_or_candidates_change(
    opening, sqlite_url, tmp_path, monkeypatch
):
    def is_recognized(*options):
        arguments = "index", "c", tmp_path / "a.wav", "--workers", 1, *options
        return "Indexed 1 " in "".join(commands.phonotact(*arguments))

    (tmp_path / "a.wav").write_bytes(opening)
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    assert [is_recognized(), is_recognized()] == [True, False]
    assert [is_recognized("--candidates", names) for names in ("en,es", "es,en")] == [True, False]
    for name in ("whisper-ctc", "whisper-tiny"):
        monkeypatch.setenv("PHONOTACT_RECOGNIZER", name)
        assert is_recognized("--candidates", "en,es")


def test_a_lattice_beside_its_audio_is_gated_as_when_both_are_posted(starter, opening, tmp_path):
    files = {"words": example("call.words.slf.gz"), "audio": opening}
    for name, content in zip(["call.slf.gz", "call.wav"], files.values(), strict=True):
        (tmp_path / name).write_bytes(content)
    posted = starter.post("/v1/terms", files=files, data={"terms": "conference"}).json()["hits"]
    found = json.loads(commands.phonotact("find", tmp_path, "conference", "--json").out)["hits"]
    assert [hit["score"] for hit in found] == pytest.approx([hit["score"] for hit in posted])


def test_words_in_no_known_language_are_not_gated(starter, opening):
    files = {"words": "call 1 1.0 0.5 refund\n", "audio": opening}
    for fields in [{}, {"language": "tlh"}]:
        result = starter.post("/v1/terms", files=files, data={"terms": "refund"} | fields).json()
        assert (result["hits"][0]["decision"], result["gate"]) == (True, "none")
        assert "There is no gate" in " ".join(result["notes"])


def test_foreign_speech_is_found_without_words_and_candidates_narrow_it(starter, opening):
    def foreign(**fields):
        return starter.post("/v1/out-of-language", files={"audio": opening}, data=fields).json()

    assert foreign()["segments"] == []
    assert len(foreign(language="es")["segments"]) == 1
    assert foreign(language="es", candidates="es")["segments"] == []
    assert "'xx' is not one of the languages" in foreign(candidates="xx")["detail"]


@pytest.mark.parametrize(
    ("recognizer", "match"),
    [("whisper-ctc", "sounds"), ("whisper-tiny", "words"), ("pocketsphinx", "words")],
)
def test_a_setting_chooses_the_recognizer(opening, recognizer, match):
    if recognizer == "pocketsphinx":
        pytest.importorskip(recognizer)
    services = Services(Settings(recognizer=recognizer))
    channels = services.terms_ingest().channels(SpeechInput(audio=Output(opening)))
    hit, *_ = find_terms(services.models, channels, [TermQuery("conference")], SearchOptions()).hits
    assert (hit.decision, hit.match) == (True, match)
    assert hit.start == pytest.approx(0.8, abs=0.15)


def test_a_users_model_for_pocketsphinx_chooses_it():
    registry = in_this_process(RecognizerSettings())
    assert registry.for_terms({"pocketsphinx"}).alone[0].name == "pocketsphinx"
    assert registry.for_terms({"kaldi"}).alone[0].name == "whisper"


def test_a_recognizer_that_cannot_be_used_stops_the_start(tmp_path):
    for name, cause in [
        ("whisper-huge", "is not whisper-SIZE"),
        (tmp_path, "has no model.safetensors"),
    ]:
        with pytest.raises(ModelError, match=f"PHONOTACT_RECOGNIZER: .*{cause}"):
            Services(Settings(recognizer=str(name))).registry.check_settings()
