import io
import wave
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import func, select

import phonotact as library
from phonotact.archive import kept_audio
from phonotact.ingest.speech import Ingest
from phonotact.recognizers.registry import has_audio_extra
from phonotact.store import schema
from tests.builders import ctm
from tests.commands import phonotact
from tests.conftest import need

CALL = "/v1/collections/calls/recordings/call"
AUDIO = "/v1/collections/calls/audio?recording=call"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Small parts, and no gate from the audio: the words come with it."""
    need(has_audio_extra(), "the audio extra")
    monkeypatch.setattr(kept_audio, "PART_BYTES", 500)
    monkeypatch.setattr("phonotact.services.kept_audio._BYTES_AT_ONCE", 2000)
    monkeypatch.setattr(Ingest, "recognize", lambda *_, **__: [])


@pytest.fixture
def client(emptied):
    return emptied


def beeps(n_channels=2, rate=8000):
    """Channel k has a tone from second k + 1, for half a second."""
    time_s = np.arange((n_channels + 2) * rate)[:, None] / rate - np.arange(1, n_channels + 1)
    samples = 9000 * np.sin(2 * np.pi * 440 * time_s) * ((time_s >= 0) & (time_s < 0.5))
    with wave.open(file := io.BytesIO(), "wb") as wav:
        wav.setparams((n_channels, 2, rate, 0, "NONE", ""))
        wav.writeframes(samples.astype("<i2").tobytes())
    return file.getvalue()


def put(client, audio, **fields):
    files = {"words": ctm("one two"), "audio": audio}
    return client.put(CALL, files=files, data=fields).raise_for_status().json()


def n_parts(client):
    with client.app.state.services.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(schema.audio))


@pytest.mark.parametrize(("n_channels", "offset_s"), [(1, 0), (2, 11.5), (3, 0), (6, 0)])
def test_the_copy_has_each_channel_on_the_clock_of_the_hits(sqlite_url, n_channels, offset_s):
    from phonotact.audio.decode import decode

    audio = {"data": beeps(n_channels), "offset": offset_s}
    with library.open(sqlite_url) as service:
        service.put_recording("calls", "call", words=ctm("one"), audio=audio, keep_audio=True)
        channels, notes = decode(service.audio("calls", "call"))
    assert (len(channels), notes) == (n_channels, ())
    for k, samples in enumerate(channels):
        loud_s = np.flatnonzero(abs(samples) > 3000) / 16000 - offset_s
        assert (loud_s[0], loud_s[-1]) == pytest.approx((k + 1, k + 1.5), abs=0.02)
        assert len(samples) / 16000 == pytest.approx(offset_s + n_channels + 2, abs=0.02)


def test_the_copys_size_follows_the_bit_rate(sqlite_url, monkeypatch):
    noise, sizes = np.random.default_rng(0).normal(0, 3000, 4 * 16000).astype(np.int16), {}
    for kbps in (16, 48):
        monkeypatch.setenv("PHONOTACT_OPUS_KBPS", str(kbps))
        with library.open(sqlite_url) as service:
            service.put_recording("a", "a", words=ctm("one"), audio=(noise, 16000), keep_audio=True)
            sizes[kbps] = len(service.audio("a", "a"))
    assert sizes == pytest.approx({16: 8000, 48: 24000}, rel=0.3)


def test_ranges(client):
    put(client, beeps(), keep_audio=True)
    whole = client.get(AUDIO)
    data, size = whole.content, len(whole.content)
    assert (whole.headers["content-type"], data[:4], size > 4000) == ("audio/ogg", b"OggS", True)
    for asked, first, last in [
        ("0-0", 0, 0),
        ("499-500", 499, 500),
        ("500-999", 500, 999),
        ("777-", 777, size - 1),
        ("1-99999999999999999999", 1, size - 1),
        ("-10", size - 10, size - 1),
        ("-999999", 0, size - 1),
    ]:
        part = client.get(
            AUDIO, headers={"Range": f"bytes={asked}", "If-Range": whole.headers["etag"]}
        )
        assert (part.status_code, part.content) == (206, data[first : last + 1])
        assert part.headers["content-range"] == f"bytes {first}-{last}/{size}"
    for headers in [{"Range": "bytes=0-1", "If-Range": '"old"'}, {"Range": "bytes=5-1"}]:
        assert client.get(AUDIO, headers=headers).content == data
    past = client.get(AUDIO, headers={"Range": f"bytes={size}-"})
    assert (past.status_code, past.headers["content-range"]) == (416, f"bytes */{size}")


def test_the_copy_goes_with_its_recording(client):
    assert client.put(CALL, json={"words": ctm("a"), "keep_audio": True}).status_code == 422
    for ending in [
        lambda: put(client, beeps()),
        lambda: client.delete(CALL),
        lambda: client.delete("/v1/collections/calls"),
    ]:
        assert put(client, beeps(1), keep_audio=True)["has_audio"]
        first = client.get(AUDIO).content
        put(client, beeps(2), keep_audio=True)
        assert (data := client.get(AUDIO).content) != first
        assert client.get(CALL).json()["has_audio"]
        ending()
        assert (client.get(AUDIO).status_code, n_parts(client)) == (404, 0)
        if (database := client.app.state.services.database).is_sqlite:
            folder = Path(database.engine.url.database).parent
            assert not any(data[1500:1550] in file.read_bytes() for file in folder.iterdir())
    assert not put(client, beeps())["has_audio"]
    assert "no audio was kept" in client.get(AUDIO).json()["detail"]
    assert "no recording" in client.get(f"{AUDIO}2").json()["detail"]


def test_index_adds_it_and_it_outlives_rescoring_and_a_backup(client, tmp_path, monkeypatch):
    (folder := tmp_path / "calls").mkdir()
    (folder / "call.ctm").write_text(ctm("one two"))
    (folder / "call.wav").write_bytes(beeps())
    index = "index", "calls", folder, "--workers", 1
    phonotact(*index)
    assert "Indexed 1" in phonotact(*index, "--keep-audio").out
    assert "Indexed 0" in phonotact(*index).out
    (folder / "mute.ctm").write_text(ctm("three", "mute"))
    again = phonotact(*index, "--keep-audio", status=1)
    assert ("Indexed 0" in again.out, "no audio of the same name" in again.err) == (True, True)
    data = client.get(AUDIO).raise_for_status().content
    with client.app.state.services.database.write() as connection:
        connection.execute(schema.recordings.update().values(model="older"))
    phonotact("rescore", "calls", "--workers", 1)
    phonotact("export", tmp_path / "backup.db")
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{tmp_path}/restored.db")
    phonotact("import", tmp_path / "backup.db")
    with library.open() as restored:
        (info,) = restored.recordings("calls")
        assert (info.has_audio, info.needs_rescoring) == (True, False)
        assert restored.audio("calls", "call") == data


def test_index_again_removes_nothing_unless_it_is_told_to(client, tmp_path):
    def index(path, *options):
        phonotact("index", "calls", path, "--workers", 1, *options)
        return client.get(CALL).json()["metadata"], client.get(AUDIO).content

    (folder := tmp_path / "calls").mkdir()
    (words := folder / "call.ctm").write_text(ctm("one two"))
    (folder / "call.wav").write_bytes(beeps())
    _, copy = index(folder, "--keep-audio", "--metadata", "day=monday")
    client.patch(CALL, json={"metadata": {"legal_hold": True}})
    held = {"day": "monday", "legal_hold": True}
    assert index(folder, "--language", "en") == (held, copy)
    assert index(words, "--replace", "--metadata", "day=friday") == (held | {"day": "friday"}, copy)
    (folder / "call.wav").write_bytes(beeps(1))
    assert index(folder)[1] not in (copy, b"") and client.get(CALL).json()["has_audio"]
    for options in ([], ["--metadata", "n=1"]):  # with the speech as it is, and read again
        index(folder, "--keep-audio")
        client.patch(CALL, json={"metadata": {"legal_hold": True}})
        assert index(folder, "--reset", *options)[0] == ({"n": "1"} if options else {})
        assert not client.get(CALL).json()["has_audio"]
    index(folder, "--keep-audio")
    (other := tmp_path / "other.ctm").write_text(ctm("another call"))
    assert index(other, "--replace")[0] == {} and not client.get(CALL).json()["has_audio"]
