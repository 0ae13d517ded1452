"""What is redacted is in no answer, no table and no file."""

import csv
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select

import phonotact as library
from phonotact.archive import layout, recordings
from phonotact.bundled import EXAMPLES
from phonotact.compression import decompress
from phonotact.formats.packed import unpack
from phonotact.lattice.labels import REDACTED
from phonotact.store import schema
from phonotact.terms.ctc.packing import whole_posteriors
from tests.builders import ctm, example
from tests.commands import phonotact
from tests.conftest import serving
from tests.jobs.test_records import CALL, CALLS, attempt, run, said, submit, take
from tests.redaction.test_finding import dialled

SECRETS = [b"4929173650821147", b"swordfish"]
SPEECH = "my card is 4929173650821147 and my password is swordfish thank you"
REDACT = {"redact": ["numbers", {"text": "swordf*"}]}
ZSTD = b"\x28\xb5\x2f\xfd"


@pytest.fixture
def client(emptied):
    return emptied


def leaked(client):
    """The secrets in any value of any table, unpacked, or in the bytes of SQLite's files."""
    database, content = client.app.state.services.database, []
    with database.read() as connection:
        for table in schema.metadata.sorted_tables:
            rows = [] if "reference" in table.name else connection.execute(select(table))
            for value in (value for row in rows for value in row):
                content.append(value if isinstance(value, bytes) else repr(value).encode())
                if ZSTD in content[-1][:12]:
                    content.append(decompress(value[value.index(ZSTD) :]))
    if database.is_sqlite:
        content += [
            file.read_bytes() for file in Path(database.engine.url.database).parent.iterdir()
        ]
    return [secret for secret in SECRETS if any(secret in each for each in content)]


def stored(client, id_="call"):
    with client.app.state.services.database.read() as connection:
        return recordings.load(connection, recordings.find_collection(connection, "calls"), id_)


def test_nothing_is_left_by_a_put_a_job_or_index(client, tmp_path):
    client.put(CALL, json={"words": ctm(SPEECH)})
    assert leaked(client) == SECRETS
    assert "stay as they are" in client.put(CALLS, json=REDACT).json()["notes"][0]
    client.put(f"{CALLS}/rules/card", json={"query": "card", "quotes": True})
    (file := tmp_path / "call.ctm").write_text(ctm(SPEECH))
    for store in [
        lambda: (submit(client, SPEECH), run(client, take(client)), run(client, take(client))),
        lambda: client.put(CALL, json={"words": ctm(SPEECH), "redact": []}),
        lambda: phonotact("index", "calls", file, "--replace", "--workers", 1),
    ]:
        store()
        assert (
            " ".join(said(client)).replace(REDACTED, "#")
            == "my card is # and my password is # thank you"
        )
        assert leaked(client) == []
    assert REDACTED in client.get("/v1/events?type=rule").json()["items"][-1]["quotes"][0]
    marker = client.get(f"{CALLS}/transcript?recording=call").json()["words"][3]
    assert (marker["start"], marker["end"]) == (0.9, 1.2)
    asked = {"terms": [*map(bytes.decode, SECRETS), "redacted"], "min_score": 0}
    assert client.post(f"{CALLS}/search", json=asked).json()["hits"] == []


def test_neither_a_failure_nor_a_backup_has_a_jobs_speech(client, tmp_path, monkeypatch):
    failed = submit(client, "", "bad", words=ctm("a") + "call 1 4929173650821147x 1 a", **REDACT)
    attempt(client, take(client))
    assert (REDACTED in client.get(failed).text, leaked(client)) == (True, [])
    raw, plain = submit(client, SPEECH, **REDACT), submit(client, "hello", "other")
    phonotact("export", backup := tmp_path / "backup.db")
    with closing(sqlite3.connect(backup)) as file:
        ((kept,),) = file.execute("SELECT DISTINCT job FROM job_requests")
        (state, outcome) = file.execute(
            "SELECT state, outcome FROM jobs WHERE id = ?", [raw[-32:]]
        ).fetchone()
    assert (kept, state, "Send it again" in outcome) == (plain[-32:], "failed", True)
    while lease := take(client):
        run(client, lease)
    assert (said(client)[3], leaked(client)) == (REDACTED, [])


def test_a_lattice_and_its_phones_lose_a_term_and_rescoring_brings_nothing_back(client):
    files = {"words": example("call.words.slf.gz"), "phones": example("call.phones.slf.gz")}
    client.put(CALL, files=files, data={"redact": '{"text": "password"}'}).raise_for_status()
    with client.app.state.services.database.write() as connection:
        connection.execute(schema.recordings.update().values(model="older"))
    phonotact("rescore", "calls", "--workers", 1)
    (channel,) = stored(client)
    phones, _ = unpack(channel.phones)
    for lattice in (layout.read_lattice(channel.head, channel.lattice), *phones.values()):
        assert not lattice.label[(lattice.end_s > 20.2) & (lattice.start_s < 20.8)].any()
    asked = {"terms": ["password", "conference"]}
    assert {h["term"] for h in client.post(f"{CALLS}/search", json=asked).json()["hits"]} == {
        "conference"
    }
    assert REDACTED in said(client)


@pytest.fixture(scope="module")
def card(shared, whisper):
    """Eight real digits between two prompts; and where the digits start and end."""
    from phonotact.audio.decode import decode

    folder = shared / "data/cards/dev"
    rows = list(csv.DictReader((folder / "sentences.tsv").read_text().splitlines(), delimiter="\t"))
    with tarfile.open(folder / "audio.tar") as tar:
        (digits,) = decode(tar.extractfile("dec00.opus").read()).channels
    (prompt,) = decode((EXAMPLES / "calls/call-2.mp3").read_bytes()).channels
    digits = digits[: round(16_000 * float(rows[7]["end"]))]
    return np.r_[prompt, digits, prompt], slice(len(prompt), len(prompt) + len(digits))


def test_real_digits_their_echo_and_key_tones_leave_the_audio_and_the_costs(card, sqlite_url):
    from phonotact.audio.decode import decode

    speech, digits = card
    caller = np.r_[speech, np.zeros(32_000, np.int16), dialled("1590", 0.1)]
    call = np.column_stack([caller, np.roll(caller, 4000) // 8])
    call[:16_000, 1] += speech[-16_000:]  # or it would be a copy of the first channel
    with (
        serving(database_url=sqlite_url, run_jobs=False) as client,
        library.open(sqlite_url) as service,
    ):
        service.put_collection("calls", redact=["numbers"], keep_audio=True)
        service.put_recording("calls", "call", audio=(call, 16_000))
        # Another recognizer's transcript may have masked the digits, and the audio has them still.
        service.put_recording("calls", "masked", audio=(speech, 16_000), words=ctm("xxxx", start=6))
        first, echo = decode(service.audio("calls", "call")).channels
        (masked,) = decode(service.audio("calls", "masked")).channels
        heard = [first[digits], echo[digits.start + 8000 : digits.stop + 4000], masked[digits]]
        heard += [channel[len(speech) + 32_000 :] for channel in (first, echo)]
        assert max(np.abs(part[4000:]).max() for part in heard) < 30
        assert first[: digits.start].std() > 0.7 * speech[: digits.start].std()
        for channel in stored(client):
            row_s = whole_posteriors(channel.sounds, has_decoder=True).frame / 100
            assert not (
                (row_s > digits.start / 16_000 + 0.3) & (row_s < digits.stop / 16_000)
            ).any()
        hits = service.search(
            "calls", ["seven", "nine nine", "1759", "password"], min_score=0.05
        ).hits
        assert {hit.term for hit in hits} == {"password"}


def test_every_door_to_transcription_redacts(card, starter, tmp_path):
    from benchmarks.clips import as_wav

    speech, digits = card
    (file := tmp_path / "call.wav").write_bytes(as_wav(speech[digits]))
    fields = {"model": "whisper-1", "redact[]": "numbers", "stream": "true"}
    streamed = starter.post(
        "/v1/audio/transcriptions", files={"file": file.read_bytes()}, data=fields
    )
    assert f'"text":"{REDACTED}"' in streamed.text.replace(": ", ":")
    assert phonotact("transcribe", file, "--redact", "numbers", "--workers", 1).out.split() == [
        REDACTED
    ]
