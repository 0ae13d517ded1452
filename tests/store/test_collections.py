import csv
import json
import tarfile

import pytest
import xmlschema
from sqlalchemy import func, select

from phonotact.archive import phonetic, writing
from phonotact.formats import write
from phonotact.lattice.edit import join, prune, shift
from phonotact.store import schema
from phonotact.store.database import Database
from tests.api.test_terms import CALL, find
from tests.builders import ctm, read_one
from tests.commands import phonotact
from tests.conftest import serving

TERMS = [
    "conference",
    "the",
    "your password",
    "followed by the",
    "passwerd",
    "estimate",
    "pass-word",
    "giraffe",
]


@pytest.fixture
def client(database_url):
    with serving() as client:
        yield client


def put(client, id_, **body):
    response = client.put(f"/v1/collections/calls/recordings/{id_}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def search(client, terms, **options):
    response = client.post("/v1/collections/calls/search", json={"terms": terms, **options})
    assert response.status_code == 200, response.text
    return response.json()


def places(result):
    return [(hit["recording"], hit["start"]) for hit in result["hits"]]


def rows(database_url):
    database = Database(database_url)
    tables = (schema.recordings, schema.channels, schema.blocks, schema.postings, schema.tags)
    with database.read() as connection:
        counts = [connection.scalar(select(func.count()).select_from(table)) for table in tables]
    database.close()
    return counts


def long_call(name):
    """Four times over, so that words and phrases fall across the edges of blocks."""
    chunk = prune(read_one(CALL[name][1]), 3e-4)
    return "".join(
        write.slf([join([shift(chunk, start_s) for start_s in (9.6, 38.1, 88.0, 400.0)])])
    )


@pytest.mark.parametrize("recognizer", ["pocketsphinx", "another"])
def test_a_search_gives_the_hits_of_the_posted_recording(client, recognizer):
    heard = {
        "words": {"data": long_call("words"), "recognizer": recognizer},
        "phones": long_call("phones"),
    }
    put(client, "call", **heard)
    for options in [{}, {"gate": "hard"}, {"match": "sounds"}]:
        posted, stored = (
            sorted(result["hits"], key=lambda hit: (hit["term"], hit["start"]))
            for result in (
                find(client, **heard, terms=TERMS, **options),
                search(client, TERMS, limit=1000, **options),
            )
        )
        assert len(posted) > 12
        assert stored == [pytest.approx(hit, abs=2e-3) for hit in posted]


def test_pages_are_best_first_and_stable_across_shards_and_ties(client, monkeypatch):
    monkeypatch.setattr("phonotact.archive.recordings.SHARD_CHANNELS", 2)
    for k in range(14):
        words = ctm("pay the bill pay the fee", confidence=[1, 0.9, 0.4][k % 3])
        put(client, f"r{k}", words=words, metadata={"is_late": k > 9})
    for term in ("pay", "pay the"):
        everything, paged, cursor = search(client, [term]), [], None
        scores = [hit["score"] for hit in everything["hits"]]
        assert (len(scores), sorted(scores, reverse=True), everything["next_cursor"]) == (
            28,
            scores,
            None,
        )
        for _ in range(10):
            page = search(client, [term], limit=3, cursor=cursor)
            paged, cursor = paged + places(page), page["next_cursor"]
        assert (paged, cursor) == (places(everything), None)
        late = search(client, [term], limit=3, filter={"is_late": True})
        assert [name for name, _ in places(late)] == ["r12", "r12", "r10"]
    assert (
        client.post(
            "/v1/collections/calls/search", json={"terms": ["pay"], "cursor": "e30x"}
        ).status_code
        == 422
    )


def test_a_large_collection_is_searched_by_sound_through_its_seeds(client, monkeypatch):
    for k in range(6):
        put(
            client,
            f"r{k}",
            words=ctm("ask for cotter pillar now" if k == 4 else "nothing like it here", step=0.45),
        )
    whole = search(client, ["catterpiller"])
    monkeypatch.setattr(phonetic, "BLOCKS_IF_UNKNOWN", 2)
    seeded = search(client, ["catterpiller"])
    assert (seeded["hits"], whole["hits"][0]["recording"]) == (whole["hits"], "r4")
    assert "--all" in seeded["notes"][0]


def test_put_replaces_and_delete_leaves_nothing(client, database_url):
    put(client, "a/1", words=ctm("old words"), metadata={"agent": "x"})
    put(client, "a/1", words=ctm("new", channel="A") + ctm("new", channel="B", start=5))
    assert (
        search(client, ["old"])["hits"]
        == search(client, ["new"], filter={"agent": "x"})["hits"]
        == []
    )
    assert [(hit["channel"], hit["start"]) for hit in search(client, ["new"])["hits"]] == [
        ("A", 0),
        ("B", 5),
    ]
    assert [
        client.delete("/v1/collections/calls/recordings/a/1").status_code for _ in range(2)
    ] == [204, 404]
    assert rows(database_url) == [0] * 5
    put(client, "silent", words=";; no words")
    assert [client.delete("/v1/collections/calls").status_code for _ in range(2)] == [204, 404]
    assert rows(database_url) == [0] * 5


def test_a_failed_write_leaves_the_old_recording_whole(client, monkeypatch):
    put(client, "a", words=ctm("old"))
    insert = writing.bulk_insert
    monkeypatch.setattr(
        writing,
        "bulk_insert",
        lambda c, table, own: 1 / 0 if table is schema.postings else insert(c, table, own),
    )
    assert (
        client.put("/v1/collections/calls/recordings/a", json={"words": ctm("new")}).status_code
        == 500
    )
    assert places(search(client, ["old", "new"])) == [("a", 0)]


def test_filters_on_metadata_and_language(client):
    put(
        client,
        "a",
        words=ctm("conference"),
        metadata={"agent": "x'; --", "tags": ["vip", 7], "open": True},
    )
    put(client, "b", words=ctm("conference"), metadata={"agent": "y", "language": "ru"})
    stored = client.put(
        "/v1/collections/calls/recordings/c", files=CALL, data={"metadata.tags": "7"}
    ).json()
    assert stored["channels"][0]["languages"]["en"] == pytest.approx(0.55, abs=0.15)
    assert len(stored["channels"][0]["language_scores"]) == 15
    for wanted, names in [
        ({"agent": "x'; --"}, "a"),
        ({"agent": ["y", "z"]}, "b"),
        ({"tags": 7}, "ac"),
        ({"tags": 7, "open": True}, "a"),
        ({"language": "en"}, "c"),
        ({"no": 1}, ""),
    ]:
        assert {name for name, _ in places(search(client, ["conference"], filter=wanted))} == set(
            names
        )
    listed = client.get("/v1/collections/calls/recordings", params={"language": "ru"}).json()
    assert [item["id"] for item in listed["items"]] == ["b"]
    assert (
        client.get("/v1/collections/calls/recordings", params={"limit": 1, "cursor": "a"}).json()[
            "next_cursor"
        ]
        == "b"
    )
    assert client.get("/v1/collections").json()["items"][0]["recordings"] == 3


def test_several_recordings_are_not_stored_as_one(client):
    problem = client.put(
        "/v1/collections/calls/recordings/a", json={"words": ctm("a", "u1") + ctm("b", "u2")}
    ).json()
    assert "`segments`" in problem["detail"]


def test_indexing_keeps_the_good_lists_the_bad_and_resumes(database_url, tmp_path):
    (words := tmp_path / "words").mkdir()
    (words / "two.ctm").write_text(ctm("refund", "a") + ctm("refund", "=b"))
    (words / "bad.slf").write_text("N=9 L=9\nI=0 t=0\n")
    (words / "twin.ctm").write_text(ctm("other", "c"))
    (words / "twin2.ctm").write_text(ctm("other", "c"))
    (tmp_path / "call.slf.gz").write_bytes(CALL["words"][1])
    with tarfile.open(words / "more.tar.xz", "w:xz") as tar:
        tar.add(tmp_path / "call.slf.gz", "day1/call.slf.gz")
    first = phonotact("index", "calls", words, "--workers", 2, status=1)
    assert "Indexed 4 recordings" in first.out
    assert "bad.slf, line 1" in first.err and "'c' is taken" in first.err
    for name in ("bad.slf", "twin2.ctm"):
        (words / name).unlink()
    (words / "twin.ctm").write_text(ctm("refund", "c"))
    assert (
        "Indexed 1 recordings, 0.00 hours. 3 were"
        in phonotact("index", "calls", words, "--workers", 1).out
    )
    (tmp_path / "call.phones").write_bytes(CALL["phones"][1])
    assert (
        "Indexed 1 "
        in phonotact(
            "index", "calls", words, "--phones", tmp_path / "call.phones", "--workers", 1
        ).out
    )
    table = list(csv.DictReader(phonotact("search", "calls", "refund", "--csv").out.splitlines()))
    assert sorted(row["recording"] for row in table) == ["'=b", "a", "c"]


def test_utterances_in_many_files_become_one_recording(database_url, tmp_path):
    (words := tmp_path / "words").mkdir()
    for name, word in [("u1", "credit"), ("u2", "card")]:
        (words / f"{name}.ctm").write_text(ctm(word, name))
    (tmp_path / "segments").write_text("u1 call 60 60.3\nu2 call 60.5 61\n")
    phonotact(
        "index",
        "calls",
        words,
        "--segments",
        tmp_path / "segments",
        "--metadata",
        "day=1",
        "--workers",
        1,
    )
    (hit,) = json.loads(
        phonotact("search", "calls", "credit card", "--filter", "day=1", "--json").out
    )["hits"]
    assert (hit["recording"], hit["start"], hit["end"]) == ("call", 60, 60.8)


def test_a_new_model_says_what_needs_rescoring_and_one_command_does_it(client, toy_model):
    client.put("/v1/collections/calls/recordings/a", files=CALL, data={"metadata.agent": "x"})
    before = search(client, TERMS)["hits"]
    with serving(model=toy_model) as new:
        assert "phonotact rescore" in search(new, ["the"])["notes"][0]
        assert new.get("/v1/collections/calls").json()["needs_rescoring"] == 1
        assert "Rescored 1 " in phonotact("rescore", "calls", "--model", toy_model).out
        assert not new.get("/v1/collections/calls/recordings/a").json()["needs_rescoring"]
        after = search(new, TERMS, filter={"agent": "x"})["hits"]
    assert after[:5] == [pytest.approx(hit, abs=0.02) for hit in before[:5]]


def test_export_and_import_move_everything(client, database_url, tmp_path, monkeypatch, request):
    client.put("/v1/collections/calls/recordings/a", files=CALL, data={"metadata.agent": "é"})
    client.post(
        "/v1/references", files={"items.0.phones": CALL["phones"]}, data={"items.0.language": "en"}
    )
    client.delete(f"/v1/references/{client.get('/v1/references').json()['items'][-1]['id']}")
    paths = ["references?limit=1000", "clusters", "collections/calls/recordings"]
    before = [search(client, TERMS), *(client.get(f"/v1/{path}").json() for path in paths)]
    phonotact("export", backup := tmp_path / "backup.db")
    assert "exists already" in phonotact("export", backup, status=1).err
    assert "empty" in phonotact("import", backup, status=1).err
    other = request.getfixturevalue(
        "postgres_url" if database_url.startswith("sqlite") else "sqlite_url"
    )
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", other)
    phonotact("import", backup)
    with serving() as moved:
        assert [
            search(moved, TERMS),
            *(moved.get(f"/v1/{path}").json() for path in paths),
        ] == before
        assert moved.put("/v1/collections/new/recordings/a", json={"words": ctm("a")}).is_success


def test_a_kwslist_is_valid_under_nists_schema(sqlite_url, shared, tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    (tmp_path / "a.ctm").write_text(
        ctm("yes why not", "<a&b>", "B", confidence=0.9)
        + ctm("yes", "c", start=3600, confidence=0.01)
    )
    phonotact("index", "calls", tmp_path / "a.ctm")
    folder, out = shared / "formats/nist_kws", tmp_path / "out.xml"
    phonotact("search", "calls", "--kwlist", folder / "test9.kwlist.xml", "--kwslist", out)
    found = xmlschema.XMLSchema(folder / "schema/KWSEval-kwslist.xsd").to_dict(out)[
        "detected_kwlist"
    ][0]
    assert [(hit["@file"], hit["@channel"], hit["@decision"]) for hit in found["kw"]] == [
        ("<a&b>", 2, "YES"),
        ("c", 1, "NO"),
    ]
