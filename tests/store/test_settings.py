import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from phonotact.archive.settings import CollectionSettings
from phonotact.formats.read import Output
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.recognizers.registry import has_audio_extra
from phonotact.services.collection_settings import delete_all_expired
from phonotact.services.intake import Intake
from phonotact.store import schema
from tests.builders import ctm, example
from tests.commands import phonotact, wait_for
from tests.conftest import need, serving
from tests.store.test_kept_audio import AUDIO, beeps

CALLS = "/v1/collections/calls"
CALL = f"{CALLS}/recordings/call"
STEREO = ctm("this call is recorded") + ctm("i want a refund", channel="B", start=2)
SPEAKERS = {"channels": {"1": "agent", "2": "caller"}}


@pytest.fixture
def client(emptied):
    return emptied


@pytest.fixture
def unrecognized(monkeypatch):
    need(has_audio_extra(), "the audio extra")
    monkeypatch.setattr(Ingest, "recognize", lambda *_, **__: [])


def holding(client, query, **fields):
    found = client.post(f"{CALLS}/query", json={"query": query, **fields}).raise_for_status()
    return [match["recording"] for match in found.json()["recordings"]]


def age(client, days, *ids):
    r = schema.recordings
    with client.app.state.services.database.write() as connection:
        older = r.update().where(r.c.name.in_(ids))
        connection.execute(older.values(stored_s=time.time() - 86_400 * days))


def test_a_setting_that_is_left_out_stays_and_null_removes_one(client):
    client.put(CALLS, json=SPEAKERS | {"candidates": ["en", "es-MX"], "keep_days": 3})
    changed = client.put(CALLS, json={"keep_days": None, "keep_audio": False}).json()
    assert changed == client.get(CALLS).json()
    assert changed.items() >= (SPEAKERS | {"keep_days": None, "keep_audio": False}).items()
    assert client.put(CALLS, json={"channels": None}).json()["channels"] == {}
    for wrong in [
        {"candidates": ["klingon"]},
        {"keep_days": 0},
        {"channels": {"0": "agent"}},
        {"channels": {"1": "agent", "A": "caller"}},
    ]:
        assert client.put(CALLS, json=wrong).json()["field"] == next(iter(wrong))


def test_channels_name_the_speakers_of_a_stereo_call_only(client):
    client.put(CALLS, json=SPEAKERS)
    client.put(CALL, json={"words": STEREO})
    mixed = client.put(f"{CALL}-mixed", json={"words": ctm("recorded refund")}).json()
    assert "both sides" in mixed["notes"][0]
    assert holding(client, 'speaker:agent "is recorded" speaker:caller refund') == ["call"]
    assert holding(client, "speaker:agent refund") == []
    words = client.get(f"{CALLS}/transcript?recording=call").json()["words"]
    assert [word["speaker"] for word in words] == ["agent"] * 4 + ["caller"] * 4


def test_naming_a_lattices_speaker_changes_no_score(client):
    services = client.app.state.services
    (one,) = services.terms_ingest().channels(SpeechInput(Output(example("call.words.slf.gz"))))
    second = [replace(one, origin=replace(one.origin, channel="2"))]
    intake = Intake(services.terms_ingest(), CollectionSettings(**SPEAKERS), 16)
    named = intake.prepare(services.models, second, None, keep_audio=False, came_with_words=True)
    found = []
    for channels in (second, named.channels):
        services.collections.put("calls", "call", channels, {})
        asked = {"terms": ["conference", "your password", "passwerd"]}
        found.append(client.post(f"{CALLS}/search", json=asked).json()["hits"])
    assert found[0] and [hit | {"speaker": "caller"} for hit in found[0]] == found[1]


def test_the_collection_overrules_a_request_about_audio(client, unrecognized):
    files = {"words": ctm("one two"), "audio": beeps()}
    for setting, asked, is_kept in [
        (False, True, False),
        (None, False, False),
        (True, False, True),
    ]:
        client.put(CALLS, json={"keep_audio": setting})
        stored = client.put(CALL, files=files, data={"keep_audio": asked}).json()
        assert (stored["has_audio"], "not kept" in str(stored["notes"])) == (is_kept, asked)
    assert client.put(f"{CALL}2", json={"words": ctm("no audio")}).is_success
    assert [client.delete(path).status_code for path in (AUDIO, f"{AUDIO}3")] == [204, 404]
    assert (client.get(AUDIO).status_code, holding(client, "one")) == (404, ["call"])


def test_settings_that_change_during_a_put_hold_for_it(client, monkeypatch):
    prepare = Intake.prepare

    def overtaken(*arguments, **options):
        client.put(CALLS, json=SPEAKERS)
        return prepare(*arguments, **options)

    monkeypatch.setattr(Intake, "prepare", overtaken)
    client.put(CALL, json={"words": STEREO})
    assert holding(client, "speaker:caller refund") == ["call"]


def test_keep_days_says_what_would_go_and_replicas_delete_each_once(client, monkeypatch):
    monkeypatch.setattr("phonotact.services.collection_settings.DELETED_AT_ONCE", 2)
    for id_ in "abcdefg":
        client.put(f"{CALLS}/recordings/{id_}", json={"words": ctm("hello")})
    age(client, 31, "a")
    refused = client.put(CALLS, json={"keep_days": 30})
    assert (refused.status_code, "delete 1 of the 7" in refused.text) == (409, True)
    assert client.get(CALLS).json()["keep_days"] is None
    assert client.put(CALLS, json={"keep_days": 30, "confirm": True}).json()["recordings"] == 6
    age(client, 31, *"bcdef")
    age(client, 29, "g")
    with ThreadPoolExecutor(3) as replicas:
        counts = replicas.map(delete_all_expired, [client.app.state.services.collections] * 3)
    assert (sum(counts), holding(client, "hello")) == (5, ["g"])


def test_a_server_deletes_by_itself_and_reading_a_file_again_renews_nothing(
    sqlite_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    monkeypatch.setattr("phonotact.jobs.background._EXPIRY_S", 0.05)
    (file := tmp_path / "call.ctm").write_text(STEREO)
    index = "index", "calls", file, "--workers", 1
    with serving() as client:
        phonotact(*index)
        age(client, 29, "call")
        phonotact("collections", "set", "calls", "--channel", "2=caller", "--keep-days", 30)
        assert ["Indexed 1" in phonotact(*index).out for _ in range(2)] == [True, False]
        assert holding(client, "speaker:caller refund") == ["call"]
        assert client.put(CALLS, json={"keep_days": 28}).status_code == 409
        age(client, 31, "call")
        wait_for(lambda: client.get(CALL).status_code == 404)


def test_a_query_and_a_search_can_name_their_recordings(client):
    for id_ in "abc":
        client.put(f"{CALLS}/recordings/{id_}", json={"words": ctm("hello")})
    assert holding(client, "hello", recordings=["c", "a"]) == ["a", "c"]
    assert holding(client, "NOT goodbye", recordings=[]) == []
    asked = {"terms": ["hello"], "recordings": ["b", "z"]}
    found = client.post(f"{CALLS}/search", json=asked).json()
    assert ([hit["recording"] for hit in found["hits"]], "'z'" in found["notes"][0]) == (
        ["b"],
        True,
    )


def test_index_pairs_a_switchs_two_files_on_request(sqlite_url, whisper, tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    (folder := tmp_path / "monitor").mkdir()
    for name, number in {"c-in": 2, "c-out": 4, "c-lone-in": 5}.items():
        (folder / f"{name}.mp3").write_bytes(example(f"calls/call-{number}.mp3"))
    with serving(run_jobs=False) as client:
        client.put(CALLS, json=SPEAKERS | {"candidates": ["en", "es"]})
        phonotact("index", "calls", folder, "--pair-channels", "--workers", 1)
        paired, lone = client.get(f"{CALLS}/recordings").json()["items"]
        assert (paired["id"], lone["id"]) == ("c", "c-lone-in")
        assert lone["channels"][0]["languages"].keys() <= {"en", "es"}
        assert holding(client, "speaker:agent password speaker:caller contraseña") == ["c"]
