"""Keys for some collections, on every route that the OpenAPI document has."""

import re

import pytest

from phonotact.api.keys import Keys
from phonotact.errors import InputError
from phonotact.settings import Settings
from tests.builders import ctm
from tests.conftest import serving
from tests.jobs.test_records import ASYNC, attempt, take

KEYS = {
    "api_keys": "all",
    "collection_keys": "team write sales eu_*, team read my%20notes, viewer read sales",
}
OTHERS = ["hidden", "Sales", "sales2", "EU_hidden", "eu-hidden"]
SEEN = ["eu_1", "my notes", "sales"]

SHARED = {
    *("identify_language", "identify_languages", "find", "find_foreign_speech", "inspect_file"),
    *("make_playable", "get_reference", "list_references", "list_reference_languages"),
    *("list_clusters", "get_model", "list_recognizers", "transcribe", "write_document"),
}
NARROWED = {"list_collections", "list_events", "list_jobs", "get_job", "cancel_job"}
"""Outside its collections a limited key reaches only these routes and the `SHARED`."""


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def _routes(starter):
    paths = starter.get("/openapi.json").json()["paths"]
    return [
        (method, path, operation["operationId"])
        for path, methods in paths.items()
        for method, operation in methods.items()
        if path.startswith("/v1")
    ]


@pytest.fixture
def client(database_url):
    """Each collection has a rule, a recording, a failed job and so all kinds of event."""
    with serving(run_jobs=False, **KEYS) as client:
        client.headers.update(bearer("all"))
        for name in (*OTHERS, *SEEN):
            client.put(f"/v1/collections/{name}/rules/x", json={"query": "hello"})
            path = f"/v1/collections/{name}/recordings/x"
            client.put(path, json={"words": ctm("hello")})
            client.put(f"{path}2", json={"words": ctm("a") + "call 1 x"}, headers=ASYNC)
            attempt(client, take(client))
        yield client


def test_every_route_is_closed_to_a_limited_key_or_shows_only_its_own(client, _routes):
    def send(key, method, path, name="x"):
        address = re.sub(r"{\w+}", "x", path.replace("{name}", name))
        return client.request(method, address, headers=bearer(key))

    before = client.get("/v1/events").json()
    for method, path, operation in _routes:
        if path.startswith("/v1/collections/{name}"):
            refusals = {send("team", method, path, name).text for name in (*OTHERS, "absent")}
            assert len(refusals) == 1 and '"status":403' in refusals.pop(), path
            writes = method != "get" and not path.endswith(("search", "query"))
            assert (send("viewer", method, path, "sales").status_code == 403) == writes, path
            assert (send("team", method, path, "my notes").status_code == 403) == writes, path
            assert send("team", method, path, "eu_absent").status_code != 403, path
        elif operation not in SHARED:
            answer = send("team", method, path)
            assert (answer.status_code == 403) == (operation not in NARROWED), path
            assert not any(name in answer.text for name in OTHERS), path
        else:  # without a body, so that no model has to load
            assert client.request(
                method, re.sub(r"{\w+}", "x", path) + "?unknown", headers=bearer("viewer")
            ).status_code in (400, 422), path
    assert client.get("/v1/events").json() == before


def test_lists_and_jobs_show_nothing_of_other_collections(client):
    every_job = client.get("/v1/jobs").json()["items"]
    client.headers.update(bearer("team"))
    for route, field in [("collections", "name"), ("jobs", "collection"), ("events", "collection")]:
        found, cursor = [], {}
        while cursor is not None:
            page = client.get(f"/v1/{route}", params={"limit": 2, **cursor}).json()
            found += [item[field] for item in page["items"]]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert list(dict.fromkeys(found)) == SEEN
    for route in ("jobs", "events"):
        assert client.get(f"/v1/{route}?collection=hidden").json()["items"] == []
    unknown = client.get(f"/v1/jobs/{'0' * 32}").text
    for job in every_job:
        got, cancelled = (client.request(m, f"/v1/jobs/{job['id']}") for m in ("GET", "DELETE"))
        if job["collection"] in OTHERS:
            assert got.text == cancelled.text == unknown.replace("0" * 32, job["id"])
        else:
            is_read_only = job["collection"] == "my notes"
            assert (got.status_code, cancelled.status_code) == (200, 403 if is_read_only else 200)


@pytest.mark.parametrize("entry", ["s3cret", "s3cret sales", "s3cret write a*b", "all read sales"])
def test_a_mistake_in_the_setting_stops_the_start_and_shows_no_key(entry):
    with pytest.raises(InputError, match="entry 2") as raised:
        Keys(Settings(api_keys="all", collection_keys=f"k read a, {entry}"))
    assert "s3cret" not in str(raised.value)
