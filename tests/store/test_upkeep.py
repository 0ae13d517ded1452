import json

import pytest

from phonotact.archive.filters import Range, admits
from tests.builders import ctm
from tests.commands import phonotact
from tests.conftest import serving
from tests.query.test_queries import CALLS, ask, ids, put
from tests.store.test_collections import rows, search


@pytest.fixture
def client(database_url):
    with serving() as client:
        yield client


def listed(client, wanted):
    page = client.get(f"{CALLS}/recordings", params={"filter": json.dumps(wanted)}).json()
    return [item["id"] for item in page["items"]]


def test_ranges_compare_numbers_and_dates_in_lists_searches_and_queries(client):
    values = {
        "a": 9,
        "b": "10.5",
        "c": "2026-03-01",
        "d": "2026-03-01T23:30-05:00",
        "e": "2026-03-02 00:30",
        "f": "soon",
    }
    for id_, value in values.items():
        put(client, id_, ctm("refund"), v=value)
    for bounds, wanted in [
        ({"gt": 9}, "b"),
        ({"gte": 0}, "ab"),
        ({"gte": "9", "lt": 10}, "a"),
        ({"lte": "2026-03-01"}, "cd"),  # all of that day, on each call's own clock
        ({"gt": "2026-03-01"}, "e"),
        ({"gte": "2026-03-01T12:00", "lt": "2026-03-02"}, "d"),
        ({"gte": "2026-03-02T04:00Z"}, "d"),  # an instant
        ({"gte": "2027-01-01"}, ""),
    ]:
        hits = search(client, ["refund"], filter={"v": bounds})["hits"]
        found = ids(ask(client, "refund", filter={"v": bounds}))
        assert (
            listed(client, {"v": bounds})
            == [hit["recording"] for hit in hits]
            == found
            == [id_ for id_, v in values.items() if admits({"v": Range(**bounds)}, {"v": v})]
            == [*wanted]
        )
    for bad in [{}, {"gte": "03/01/2026"}, {"gte": 1, "lt": "2026-03-01"}, {"after": 1}]:
        response = client.post(f"{CALLS}/query", json={"query": "a", "filter": {"v": bad}})
        assert (response.status_code, response.json()["field"][:8]) == (422, "filter.v")
    assert client.get(f"{CALLS}/recordings?filter=").status_code == 422


def test_metadata_changes_without_the_speech(client):
    body = {
        "words": ctm("refund"),
        "language": "en",
        "metadata": {"agent": "x", "n": 1, "keep": True},
    }
    client.put(f"{CALLS}/recordings/a/1", json=body)

    def change(**metadata):
        return client.patch(f"{CALLS}/recordings/a/1", json={"metadata": metadata}).json()

    assert change(agent=None, n=5, language="fr")["metadata"] == {
        "n": 5,
        "keep": True,
        "language": "fr",
    }
    assert listed(client, {"n": {"gt": 4}, "keep": True, "language": "fr"}) == ["a/1"]
    assert listed(client, {"agent": "x"}) == listed(client, {"language": "en"}) == []
    change(language=None)
    assert listed(client, {"language": "en"}) == ["a/1"]
    assert client.patch(f"{CALLS}/recordings/b", json={"metadata": {}}).status_code == 404


def test_deleting_by_filter_takes_only_what_passes_and_refuses_a_mistake(client, database_url):
    def delete(wanted, **options):
        return client.post(f"{CALLS}/delete", json={"filter": wanted, **options}).json()

    put(client, "kept", ctm("refund"), customer=8, day="2026-02-01")
    only_kept = rows(database_url)
    for id_ in ("a", "b"):
        put(client, id_, ctm("secret"), customer=7, day="2026-01-01")
    for mistake in [{}, {"Customer": 7}, {"day": {"lt": 2026}}, {"customer": 7, "region": "x"}]:
        assert delete(mistake)["status"] == 422
    old = {"day": {"lt": "2026-02-01"}}
    would = {"total": 2, "recordings": ["a", "b"], "dry_run": True, "notes": []}
    assert delete(old, dry_run=True) == would
    assert listed(client, {}) == ["a", "b", "kept"]
    assert delete(old)["total"] == 2
    assert (listed(client, {}), rows(database_url)) == (["kept"], only_kept)


def test_the_command_lists_shows_and_deletes(client):
    for k in range(3):
        put(client, f"r{k}", ctm("refund"), n=k)
    assert phonotact("collections", "list").out.splitlines()[1].split()[:2] == ["calls", "3"]
    phonotact("collections", "delete", "calls", status=2)
    assert "Would delete 3" in phonotact("collections", "delete", "calls", "--all", "--dry-run").err
    assert phonotact("collections", "delete", "calls", "--filter", "n>1").out == "r2\n"
    phonotact("collections", "delete", "calls", "--recording", "r0")
    shown = phonotact("collections", "show", "calls", "--csv").out
    assert shown == "recording,duration,channels,metadata.n\nr1,0.3,1,1\n"
    phonotact("collections", "delete", "calls", "--all")
    assert client.get(CALLS).status_code == 404


def test_index_takes_metadata_from_a_csv_and_follows_its_corrections(client, tmp_path):
    (calls := tmp_path / "calls").mkdir()
    for name in "abc":
        (calls / f"{name}.ctm").write_text(ctm("refund", name))
    command = ["index", "calls", calls, "--metadata-file", tmp_path / "m.csv", "--workers", 1]
    (tmp_path / "m.csv").write_text("\ufeffid,n\na,1\nb.ctm,2\n", "utf-8")
    assert "'c' is stored, but has no row" in phonotact(*command, status=1).err
    assert listed(client, {"n": {"gte": 2}}) == ["b"]
    (tmp_path / "m.csv").write_text("id,n\na,5\nb,1\nc,3\n")
    assert "3 were there already" in phonotact(*command).out
    assert listed(client, {"n": {"gte": 2}}) == ["a", "c"]
