"""Storing without replacing, and the names that a new collection may have."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from phonotact.archive import recordings
from tests.builders import ctm

NEW, ASYNC = {"If-None-Match": "*"}, {"Prefer": "respond-async"}
PATH = "/v1/collections/calls/recordings/a"


def put(client, text, headers=None, path=PATH):
    body = {"words": ctm(text), "metadata": {"said": text}}
    return client.put(path, json=body, headers=headers)


@pytest.mark.parametrize("headers", [NEW, NEW | ASYNC], ids=["at once", "as a job"])
def test_a_stored_recording_is_not_replaced(emptied, headers):
    assert put(emptied, "first", NEW).status_code == 200
    assert put(emptied, "second", headers).status_code == 412
    assert emptied.get(PATH).json()["metadata"] == {"said": "first"}


def test_an_open_job_is_not_superseded(emptied):
    job = put(emptied, "first", NEW | ASYNC).json()["id"]
    assert put(emptied, "first", NEW | ASYNC).json()["id"] == job
    assert [put(emptied, "second", each).status_code for each in (NEW, NEW | ASYNC)] == [412, 412]
    assert emptied.get(f"/v1/jobs/{job}").json()["state"] == "queued"


def test_of_rival_writers_one_wins(emptied):
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda text: put(emptied, text, NEW).status_code, "abcd")
    assert sorted(statuses) == [200, 412, 412, 412]


@pytest.mark.parametrize("headers", [None, ASYNC], ids=["at once", "as a job"])
def test_a_new_collection_needs_a_plain_name(emptied, headers):
    for name in ("week%20", "%20", "%C2%A0week", "%2E%2E"):
        refusal = put(emptied, "hello", headers, f"/v1/collections/{name}/recordings/a")
        assert "cannot be called" in refusal.json()["detail"]
    assert emptied.get("/v1/collections").json()["items"] == []


def test_a_collection_keeps_the_name_that_it_has(emptied):
    with emptied.app.state.services.database.write() as connection:
        recordings.make_collection(connection, "week ")
    assert put(emptied, "hello", path="/v1/collections/week%20/recordings/a").status_code == 200
    assert emptied.delete("/v1/collections/week%20").status_code == 204


def test_a_form_takes_metadata_as_json(emptied):
    form = {"files": {"words": ctm("hello")}, "data": {"metadata": '{"call.id": 7}'}}
    assert emptied.put(PATH, **form).json()["metadata"] == {"call.id": 7}
