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
from tests.released.inputs import TRANSCRIPTS, with_examples

RELEASE = Path(__file__).parent / "0.1.0"
ANSWERS = json.loads(lzma.decompress((RELEASE / "answers.json.xz").read_bytes()))
PROSE = {"notes", "context"}
OF_THE_STARTER = {"needs_rescoring", "pieces", "speech"}
"""These follow the bundled model, which later releases replace."""


def unpacked(name, folder):
    (path := folder / name).write_bytes(lzma.decompress((RELEASE / f"{name}.xz").read_bytes()))
    return path


@pytest.fixture(params=["its own file", "a backup in SQLite", "a backup in PostgreSQL"])
def released_url(request, tmp_path, monkeypatch):
    if request.param == "its own file":
        url = f"sqlite:///{unpacked('phonotact.db', tmp_path)}"
    else:
        url = request.getfixturevalue("sqlite_url" if "SQLite" in request.param else "postgres_url")
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", url)
    if "backup" in request.param:
        phonotact("import", unpacked("backup.db", tmp_path))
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


def assert_answers(model):
    ignored = PROSE if model else PROSE | OF_THE_STARTER
    with serving(model=RELEASE / model if model else None) as client:
        for answer in [answer for answer in ANSWERS if answer["model"] == model]:
            method, path, body = answer["request"]
            now = client.request(method, path, json=with_examples(body)).json()
            then = answer["response"]
            if path.endswith("/transcripts/search"):
                now, then = by_place(now), by_place(then)
            assert_holds(now, then, ignored, path)


@pytest.mark.parametrize("model", ["", "own"])
def test_the_database_and_the_models_give_the_answers_that_they_gave(released_url, model):
    assert_answers(model)


def test_a_migrated_collection_answers_as_a_new_one_does(released_url):
    asked = {"terms": ["re-fund", "sun*", "cafe", "no refund on a monday", "refund on", "refunt"]}
    with serving() as client:
        for name, text in TRANSCRIPTS.items():
            client.put(f"/v1/collections/new/recordings/{Path(name).stem}", json={"words": text})
        old, new = (
            client.post(f"/v1/collections/{name}/search", json=asked).json()
            for name in ("transcripts", "new")
        )
    assert {hit["term"] for hit in new["hits"]} == set(asked["terms"])
    # That release kept neither the spelling of a transcript nor the language that it stated.
    assert_holds(by_place(old), by_place(new), {"text", "language", *PROSE}, "hits")


def test_deleting_a_migrated_recording_leaves_no_posting(released_url):
    with serving() as client:
        for name in TRANSCRIPTS:
            path = f"/v1/collections/transcripts/recordings/{Path(name).stem}"
            assert client.delete(path).is_success
        with client.app.state.services.database.read() as connection:
            left = "SELECT count(*) FROM postings WHERE channel NOT IN (SELECT id FROM channels)"
            assert connection.exec_driver_sql(left).scalar() == 0


def test_a_released_postgresql_database_is_migrated_in_place(postgres_url, tmp_path, monkeypatch):
    from sqlalchemy import MetaData

    from phonotact.store.database import Database, upgrade

    old, new = Database(unpacked("phonotact.db", tmp_path)), Database(postgres_url)
    with old.read() as source, new.write() as target:
        upgrade(target, "0001")
        (tables := MetaData()).reflect(source)
        for table in tables.sorted_tables:
            target.execute(table.delete())
            target.execute(
                table.insert(), [row._asdict() for row in source.execute(table.select())]
            )
    old.close()
    new.close()
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", postgres_url)
    assert_answers("")


def test_a_model_trained_on_audio_still_names_languages(whisper, sqlite_url):
    (answer,) = (answer for answer in ANSWERS if answer["model"] == "audio")
    method, path, body = answer["request"]
    with serving(model=RELEASE / "audio", database_url=sqlite_url) as client:
        now = client.request(method, path, json=with_examples(body)).json()
    assert now["language"] == answer["response"]["language"] == "es"


def test_the_collections_can_be_resumed_rescored_and_emptied(released_url, tmp_path):
    def places(collection, *terms):
        found = json.loads(
            phonotact("search", collection, *terms, "--match", "words", "--json").out
        )
        return {(hit["recording"], hit["start"]) for hit in found["hits"] if hit["decision"]}

    (folder := tmp_path / "calls").mkdir()
    for name, text in TRANSCRIPTS.items():
        (folder / name).write_text(text, "utf-8")
    # JSON is read once more, since its language and its pieces of words were not kept.
    for n_unchanged in (1, 2):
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
    path = unpacked("phonotact.db", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:  # as 0.1.0 stores call-1.mp3
        database.execute(
            "UPDATE recordings SET name = 'call-1', source = '9130e39184093287d73c904c1142'"
            " WHERE name = 'heard'"
        )
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{path}")
    for n_indexed in (1, 0):
        ran = phonotact("index", "lattices", EXAMPLES / "calls/call-1.mp3", "--workers", 1)
        assert f"Indexed {n_indexed} " in ran.out


def test_a_released_model_folder_takes_a_new_part(mixed, tmp_path):
    model = shutil.copytree(RELEASE / "own", tmp_path / "model")
    (mixed / "ref.rttm").unlink()
    phonotact("train", "terms", mixed, "--out", model, "--language", "xx", "--recognizer", "other")
    with serving(model=model) as client:
        described = client.get("/v1/model").json()
    assert [part["recognizers"] for part in described["all_terms"]] == [["mine"], ["other"]]
    assert (
        described["id"] == json.loads((RELEASE / "own/manifest.json").read_text())["language"]["id"]
    )
