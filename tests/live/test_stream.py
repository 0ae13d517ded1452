"""`/v1/stream`, the command and the iterator, on real speech."""

import io
import json
from dataclasses import asdict
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phonotact
from phonotact.audio.samples import RawFormat
from phonotact.errors import StoreError
from phonotact.services.live import keeping
from tests.api.test_audio import encode
from tests.commands import phonotact as command
from tests.live.calls import (
    ASKED,
    END,
    frames,
    hang_up,
    logged,
    of_type,
    prompt,
    send,
    stored,
    talk,
    telephone,
    until_closed,
)

INTO = {"collection": "calls", "recording": "a"}
SILENCE = bytes(32_000)


@pytest.fixture(scope="module")
def told(_service):
    events, closing = talk(_service, ASKED, *frames(prompt().tobytes(), 640), END)
    assert closing["code"] == 1000
    return events


def test_a_call_tells_its_language_words_and_hits(client, told):
    assert [told[0]["type"], told[1]["type"], told[1]["language"]] == ["ready", "language", "en"]
    assert (told[-1]["type"], told[-1]["duration"], told[-1]["notes"]) == ("end", 4.0, [])
    assert "your password" in " ".join(event["text"] for event in of_type(told, "words"))
    files = {"audio": encode([prompt()])}
    asked = {"terms": ASKED["terms"], "min_score": 0.5, "transcript": True}
    posted = client.post("/v1/terms", data=asked, files=files).json()
    assert of_type(told, "words")[0]["words"][0].keys() == posted["transcript"][0].keys()
    hits = sorted(posted["hits"], key=lambda hit: hit["start"])
    assert [hit["term"] for hit in hits] == ASKED["terms"]
    for live, hit in zip(of_type(told, "hit"), hits, strict=True):
        assert (live.keys() - hit.keys(), live["term"]) == ({"type"}, hit["term"])
        assert live["start"] == pytest.approx(hit["start"], abs=0.2)


def test_frames_of_any_size_and_options_in_the_address_give_the_same_events(client, told):
    path = "/v1/stream?terms=password&terms=pound+key&sample_rate=16000"
    data = prompt().tobytes()
    with client.websocket_connect(path) as socket:
        assert socket.receive_json() == told[0]  # it does not wait for a frame
        send(socket, *frames(data[:999], 1), b"", data[999:], END)
        assert until_closed(socket)[0] == told[1:]


@pytest.mark.usefixtures("whisper")
@settings(max_examples=15)
@given(
    st.sampled_from([8000, 16_000, 22_050, 48_000]),
    st.sampled_from(["pcm16", "mulaw", "alaw"]),
    st.integers(1, 3),
    st.integers(1, 5000),
)
def test_decoding_does_not_depend_on_the_frames(rate, encoding, n_channels, size):
    from phonotact.audio.raw import RawDecoder

    raw = RawFormat(rate, encoding, n_channels)
    data = np.random.default_rng(0).bytes(raw.bytes_a_second // 10)

    def decoded(parts):
        decoder = RawDecoder(raw)
        return np.hstack([*map(decoder.accept, parts), decoder.finish()])

    whole = decoded([data])
    assert whole.shape == (n_channels, 1600)
    assert np.array_equal(decoded(frames(data, size)), whole)


@pytest.mark.usefixtures("whisper")
@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_g711_gives_the_samples_that_a_posted_file_does(law):
    from phonotact.audio.decode import decode
    from phonotact.audio.raw import RawDecoder

    decoder = RawDecoder(RawFormat(8000, law))
    (live,) = np.hstack([decoder.accept(telephone(f"pcm_{law}")), decoder.finish()])
    assert np.array_equal(live, decode(encode([prompt()], "wav", f"pcm_{law}", 8000)).channels[0])


def test_python_and_the_command_give_those_events_too(told, monkeypatch):
    blocks = np.array_split(prompt(), 7)
    events = phonotact.listen(blocks, ASKED["terms"], sample_rate=16_000)
    assert list(map(asdict, events)) == told
    pipe = io.BufferedReader(io.BytesIO(encode([prompt()])))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(pipe))
    assert list(map(json.loads, command("listen", *ASKED["terms"]).out.splitlines())) == told


def test_the_command_takes_a_file_and_says_when_there_is_none(tmp_path, monkeypatch, whisper):
    (path := tmp_path / "quiet.wav").write_bytes(encode([np.zeros(8000)]))
    assert json.loads(command("listen", path).out.splitlines()[-1])["duration"] == 0.5
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO())))
    assert "no file that exists" in command("listen", "absent.wav", "a", status=1).err


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ([{"terms": ["a"]}], 422, "sample_rate: give it"),
        ([SILENCE], 422, "sample_rate: give it"),
        (["terms=a"], 422, "not valid JSON"),
        (["[1]"], 422, "JSON object"),
        ([ASKED | {"redcat": []}], 422, "redcat"),
        ([ASKED | {"terms": ["a", "?"]}], 422, "terms.1"),
        ([ASKED | {"candidates": ["klingon"]}], 422, "candidates"),
        ([ASKED | {"redact": [{"text": "?"}]}], 422, "redact"),
        ([ASKED | {"keep_audio": True}], 422, "give a `collection`"),
        ([ASKED | {"collection": ".."}], 422, "cannot be called"),
        ([ASKED | {"channels": 4}], 503, "cannot keep up"),
        ([ASKED, {"redact": ["numbers"]}], 422, "options come first"),
        ([" " * (2**20 + 1)], 413, "text frame"),
    ],
)
def test_bad_input_gets_an_error_and_a_close_with_its_cause(client, sent, status, cause):
    events, closing = talk(client, *sent)
    (error,) = of_type(events, "error")
    assert (error["status"], cause in error["detail"]) == (status, True), error
    assert closing["code"] == {422: 1008, 413: 1009, 503: 1013}[status]
    assert error["detail"].startswith(closing["reason"])


def test_a_call_is_stored_with_its_collections_settings_and_rules(client):
    settings = {"channels": {"1": "caller", "2": "agent"}, "keep_audio": True}
    client.put("/v1/collections/calls", json=settings)
    rules = {
        "said": "speaker:agent password NEAR pound",
        "late": 'NOT first:0.5 "pound key"',
        "never": "NOT anaconda",
        "closing": "last:9 password",
        "undone": "password AND NOT key",
        "wrong-side": "speaker:caller password",
        "english": "language:en password",
    }
    for name, query in rules.items():
        client.put(f"/v1/collections/calls/rules/{name}", json={"query": query, "quotes": True})
    agent = np.pad(prompt(), (0, 4 * 16_000))
    stereo = np.column_stack([np.zeros_like(agent), agent]).tobytes()
    options = ASKED | INTO | {"channels": 2, "metadata": {"queue": 7}}
    events, _ = talk(client, options, stereo, END)

    assert {(h["channel"], h["speaker"], h["recording"]) for h in of_type(events, "hit")} == {
        ("2", "agent", "a")
    }
    recording, told = stored(client, "a"), of_type(events, "rule")
    assert (recording["metadata"], recording["has_audio"]) == ({"queue": 7}, True)
    assert (recording["duration"], recording["notes"]) == (8.0, [])
    assert events[-1]["rules"] == recording["rules"]
    holding = {name: p for name, p in recording["rules"].items() if p >= 0.5}
    assert len(told) == len(holding)
    assert {rule["rule"]: rule["probability"] for rule in told} == pytest.approx(holding, abs=0.02)
    is_early = {rule["rule"]: rule["at"] < 8 for rule in told}
    assert is_early == {
        "said": True,
        "late": True,
        "english": True,
        "never": False,
        "closing": False,
    }

    log = logged(client)
    assert sorted(event["rule"] for event in of_type(log, "rule")) == sorted(holding)
    assert [(e["term"], e["start"]) for e in of_type(log, "hit")] == [
        (e["term"], e["start"]) for e in of_type(events, "hit")
    ]
    assert [(e["language"], e["channel"]) for e in of_type(log, "language")] == [("en", "2")]
    words = client.get("/v1/collections/calls/transcript?recording=a").json()["words"]
    said = [word["text"] for event in of_type(events, "words") for word in event["words"]]
    assert [word["text"] for word in words] == said


def test_a_call_that_drops_is_stored_with_a_note_and_replaces_nothing(client):
    hang_up(client, ASKED | INTO, prompt()[:40_000].tobytes(), code=1006)
    hang_up(client, ASKED | INTO, SILENCE)
    hang_up(client, ASKED | INTO)
    assert stored(client, "a")["notes"] == [
        "The call was cut short at 2.5 s: the connection dropped."
    ]
    assert "closed its connection" in stored(client, "a-2")["notes"][0]
    assert stored(client, "a-3")["status"] == 404
    (hit,) = client.post("/v1/collections/calls/search", json={"terms": ["password"]}).json()[
        "hits"
    ]
    assert (hit["recording"], hit["decision"]) == ("a", True)


def test_a_recording_that_takes_the_id_meanwhile_stays(client):
    with client.websocket_connect("/v1/stream") as socket:
        send(socket, ASKED | INTO, SILENCE)
        assert socket.receive_json()["recording"] == "a"
        client.put("/v1/collections/calls/recordings/a", json={"words": "a 1 0 0.3 hello"})
        send(socket, END)
        assert until_closed(socket)[0][-1]["recording"] == "a-2"
    assert [stored(client, id_)["duration"] for id_ in ("a", "a-2")] == [0.3, 1.0]


def test_storing_outlasts_an_outage(client, monkeypatch):
    collections, faults = client.app.state.services.collections, [StoreError("it is away")] * 2
    put = collections.put

    def failing(*arguments, **keywords):
        if faults:
            raise faults.pop()
        return put(*arguments, **keywords)

    monkeypatch.setattr(collections, "put", failing)
    monkeypatch.setattr(keeping, "_RETRY_S", 0)
    assert talk(client, ASKED | INTO, SILENCE, END)[0][-1]["recording"] == "a"
    assert (faults, stored(client, "a")["duration"]) == ([], 1.0)


def test_an_iterator_that_is_left_stores_what_it_heard(database_url, whisper):
    with phonotact.open(database_url) as service:
        blocks = frames(prompt().tobytes(), 3200)
        events = service.listen(blocks, sample_rate=16_000, **INTO)
        assert [event.type for event in islice(events, 2)] == ["ready", "language"]
        events.close()
        assert "cut short" in service.get_recording("calls", "a").notes[0]
        assert [event.type for event in service.events()] == ["language", "stored"]
