"""What users stored with a release opens whole, on both databases, and gives the same answers.

`recipes/released.py` made the files beside this one. They are never made again with later code.
"""

import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from phonotact.bundled import EXAMPLES
from tests.commands import phonotact
from tests.conftest import serving
from tests.jobs.test_records import run, take
from tests.released.inputs import TRANSCRIPTS, asked

REVISIONS = {"0.1.0": "0001", "fb4f76e": "0008"}
"""Each release's folder, and the revision of its database."""
PROSE = {"notes", "context", "title"}
"""A problem's `title` is Python's name for its status, and 3.13 renamed 422."""
OF_THE_STARTER = {"needs_rescoring", "pieces", "speech"}
"""These follow the bundled model, which later releases replace."""

with_audio_and_jobs = pytest.mark.parametrize("release", list(REVISIONS)[1:], indirect=True)
in_both_databases = pytest.mark.parametrize(
    "released_url", ["its own file", "a backup in PostgreSQL"], indirect=True
)


def unpacked(release, name, folder):
    (path := folder / name).write_bytes(lzma.decompress((release / f"{name}.xz").read_bytes()))
    return path


def corrected(item):
    """`gated` is words with 25.951 s of audio. The release ended it at its last word."""
    if item.get("id") == "gated" and "channels" in item:
        for part in (item, *item["channels"]):
            part["duration"] = 25.951
    return item


def answers_of(release, model):
    packed = (release / "answers.json.xz").read_bytes()
    answers = json.loads(lzma.decompress(packed), object_hook=corrected)
    return [(each["request"], each["response"]) for each in answers if each["model"] == model]


@pytest.fixture(params=REVISIONS)
def release(request):
    return Path(__file__).parent / request.param


@pytest.fixture(params=["its own file", "a backup in SQLite", "a backup in PostgreSQL"])
def released_url(request, release, tmp_path, monkeypatch):
    if request.param == "its own file":
        url = f"sqlite:///{unpacked(release, 'phonotact.db', tmp_path)}"
    else:
        url = request.getfixturevalue("sqlite_url" if "SQLite" in request.param else "postgres_url")
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", url)
    monkeypatch.setenv("PHONOTACT_RUN_JOBS", "false")
    if "backup" in request.param:
        phonotact("import", unpacked(release, "backup.db", tmp_path))
    return url


def assert_holds(now, then, ignored, where):
    """A response may have gained fields."""
    if isinstance(then, dict):
        for key in then.keys() - ignored:
            assert_holds(now[key], then[key], ignored, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for k, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, ignored, f"{where}.{k}")
    else:
        assert now == (pytest.approx(then, abs=2e-3) if isinstance(then, float) else then), where


def by_place(found):
    """Hits with the same score may come in another order."""
    return sorted(found["hits"], key=lambda hit: (hit["term"], hit["recording"], hit["start"]))


def assert_finds_again(now, then):
    """Each yes is still a hit, and a word is a yes only where the release had a hit."""

    def is_among(hit, others):
        return any(
            all(
                hit.get(key) == other.get(key)
                for key in ("term", "recording", "channel", "speaker")
            )
            and abs(hit["start"] - other["start"]) < 0.2
            for other in others
        )

    yeses = [hit for hit in then if hit["decision"]]
    words = [hit for hit in now if hit["decision"] and hit["match"] == "words"]
    assert yeses
    assert [hit for hit in yeses if not is_among(hit, now)] == []
    assert [hit for hit in words if not is_among(hit, then)] == []


def assert_answers(release, model):
    ignored = PROSE if model else PROSE | OF_THE_STARTER
    with serving(model=release / model if model else None, run_jobs=False) as client:
        for request, then in answers_of(release, model):
            now, path = asked(client, *request), request[1]
            if path.endswith("/search") and not model and release.name != "0.1.0":
                assert_finds_again(now["hits"], then["hits"])  # today's starter scores them
            elif path.endswith("/query"):
                assert_holds(now, then, ignored | {"probability", "score"}, path)
            elif path.endswith("/transcripts/search"):
                assert_holds(by_place(now), by_place(then), ignored, path)
            else:
                assert_holds(now, then, ignored, path)


@pytest.mark.parametrize("model", ["", "own"])
def test_the_database_and_the_models_give_the_answers_that_they_gave(release, released_url, model):
    assert_answers(release, model)


def test_a_migrated_collection_answers_as_a_new_one_does(release, released_url):
    sought = {"terms": ["re-fund", "sun*", "cafe", "no refund on a monday", "refund on", "refunt"]}
    with serving() as client:
        for name, text in TRANSCRIPTS.items():
            client.put(f"/v1/collections/new/recordings/{Path(name).stem}", json={"words": text})
        old, new = (
            client.post(f"/v1/collections/{name}/search", json=sought).json()
            for name in ("transcripts", "new")
        )
    assert {hit["term"] for hit in new["hits"]} == set(sought["terms"])
    # The first kept neither the spelling of a transcript nor the language that it stated.
    lost = {"text", "language"} if release.name == "0.1.0" else set()
    assert_holds(by_place(old), by_place(new), lost | PROSE, "hits")


def test_deleting_a_migrated_recording_leaves_no_posting(released_url):
    with serving() as client:
        for name in TRANSCRIPTS:
            path = f"/v1/collections/transcripts/recordings/{Path(name).stem}"
            assert client.delete(path).is_success
        with client.app.state.services.database.read() as connection:
            left = "SELECT count(*) FROM postings WHERE channel NOT IN (SELECT id FROM channels)"
            assert connection.exec_driver_sql(left).scalar() == 0


def test_a_released_postgresql_database_is_migrated_in_place(
    release, postgres_url, tmp_path, monkeypatch
):
    from sqlalchemy import MetaData

    from phonotact.store.database import Database, upgrade

    old, new = Database(unpacked(release, "backup.db", tmp_path)), Database(postgres_url)
    with old.read() as source, new.write() as target:
        upgrade(target, REVISIONS[release.name])
        (tables := MetaData()).reflect(source)
        for table in tables.sorted_tables:
            target.execute(table.delete())
            if rows := [row._asdict() for row in source.execute(table.select())]:
                target.execute(table.insert(), rows)
    old.close()
    new.close()
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", postgres_url)
    assert_answers(release, "")


def test_a_model_trained_on_audio_still_names_languages(release, whisper, sqlite_url):
    ((request, then),) = answers_of(release, "audio")
    with serving(model=release / "audio", database_url=sqlite_url) as client:
        assert asked(client, *request)["language"] == then["language"] == "es"


@with_audio_and_jobs
@in_both_databases
def test_stored_audio_can_be_rescored_and_is_then_found_as_before(release, released_url):
    with serving() as client:
        with client.app.state.services.database.write() as connection:
            connection.exec_driver_sql("UPDATE recordings SET model = 'another'")
        assert "Rescored 5 " in phonotact("rescore", "calls", "--workers", 1).out
        assert client.get("/v1/collections/calls").json()["needs_rescoring"] == 0
        for request, then in answers_of(release, ""):
            if "/calls/search" in request[1]:
                assert_finds_again(asked(client, *request)["hits"], then["hits"])
            elif "/calls/audio" in request[1]:
                assert asked(client, *request) == then


@with_audio_and_jobs
@in_both_databases
def test_the_open_jobs_are_finished(released_url, whisper):
    with serving() as client:
        client.app.state.jobs.recover()
        while lease := take(client):
            run(client, lease)
        stored = client.get("/v1/collections/jobs/recordings").json()["items"]
        sought = {"terms": ["a giraffe"], "filter": {"started": {"gte": "2026-03-04"}}}
        (hit,) = client.post("/v1/collections/jobs/search", json=sought).json()["hits"]
    assert {each["id"]: each["has_audio"] for each in stored} == {
        "audio": True,
        "done": False,
        "text": False,
    }
    assert (hit["recording"], hit["decision"]) == ("text", True)


def test_the_collections_can_be_resumed_rescored_and_emptied(release, released_url, tmp_path):
    def places(collection, *terms):
        found = json.loads(
            phonotact("search", collection, *terms, "--match", "words", "--json").out
        )
        return {(hit["recording"], hit["start"]) for hit in found["hits"] if hit["decision"]}

    (folder := tmp_path / "calls").mkdir()
    for name, text in TRANSCRIPTS.items():
        (folder / name).write_text(text, "utf-8")
    # The first did not keep the language of JSON or its pieces of words, so that is read once more.
    for n_unchanged in (1, 2) if release.name == "0.1.0" else (2,):
        ran = phonotact("index", "transcripts", folder, "--metadata", "day=monday")
        assert f"{n_unchanged} were there" in ran.out
    before = places("own", "password")
    assert "Rescored 1 " in phonotact("rescore", "own", "--workers", 1).out
    assert places("own", "password") == before != set()
    with serving() as client:
        for name in ("s3://b/call", "heard"):
            assert client.delete(f"/v1/collections/lattices/recordings/{name}").is_success
    assert places("lattices", "password", "conference") == set()


def test_a_folder_of_audio_that_the_release_indexed_can_be_indexed_again(
    whisper, tmp_path, monkeypatch
):
    path = unpacked(Path(__file__).parent / "0.1.0", "phonotact.db", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:  # as 0.1.0 stores call-1.mp3
        database.execute(
            "UPDATE recordings SET name = 'call-1', source = '9130e39184093287d73c904c1142'"
            " WHERE name = 'heard'"
        )
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{path}")
    for n_indexed in (1, 0):
        ran = phonotact("index", "lattices", EXAMPLES / "calls/call-1.mp3", "--workers", 1)
        assert f"Indexed {n_indexed} " in ran.out


def test_a_released_model_folder_takes_a_new_part(release, mixed, tmp_path):
    model = shutil.copytree(release / "own", tmp_path / "model")
    (mixed / "ref.rttm").unlink()
    phonotact("train", "terms", mixed, "--out", model, "--language", "xx", "--recognizer", "other")
    with serving(model=model) as client:
        described = client.get("/v1/model").json()
    assert [part["recognizers"] for part in described["all_terms"]] == [["mine"], ["other"]]
    assert (
        described["id"] == json.loads((release / "own/manifest.json").read_text())["language"]["id"]
    )
