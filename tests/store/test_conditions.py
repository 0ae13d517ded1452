"""ETags, and writers that race."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from sqlalchemy import select

from phonotact.store import schema
from tests.builders import ctm
from tests.jobs.test_records import ASYNC, CALL, CALLS, run, said, submit, take


@pytest.fixture
def client(emptied):
    return emptied


def put(client, headers=None, text="one", path=CALL):
    return client.put(path, json={"words": ctm(text)}, headers=headers)


WRITES = {
    "put": put,
    "job": lambda client, headers: put(client, headers | ASYNC),
    "patch": lambda client, headers: client.patch(
        CALL, json={"metadata": {"n": 1}}, headers=headers
    ),
    "delete": lambda client, headers: client.delete(CALL, headers=headers),
}


def statuses(*requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return sorted(pool.map(lambda request: request().status_code, requests))


def test_the_etag_changes_with_the_speech_and_the_metadata(client):
    def get(etag):
        return client.get(CALL, headers={"If-None-Match": f'"other", W/{etag}'})

    metadata = {"b": [1.0, 1e22, "é"], "a": 9007199254740993}
    stored = client.put(CALL, json={"words": ctm("one"), "metadata": metadata})
    assert get(stored.headers["etag"]).status_code == 304
    etags = [put(client).headers["etag"], put(client, text="two").headers["etag"]]
    for value in (1, True):
        etags.append(client.patch(CALL, json={"metadata": {"n": value}}).headers["etag"])
    assert [get(etag).status_code for etag in etags] == [200, 200, 200, 304]
    assert (get(etags[-1]).content, get(etags[-1]).headers["etag"]) == (b"", etags[-1])
    assert "etag" not in client.get(CALL).json()
    assert client.get(CALL, headers={"If-Match": etags[0]}).status_code == 412


@pytest.mark.parametrize("how", WRITES)
def test_a_write_needs_the_present_etag(client, how):
    write = partial(WRITES[how], client)
    assert write({"If-Match": "*"}).status_code == 412
    old, new = (put(client, text=text).headers["etag"] for text in ("old", "new"))
    for unmet in ({"If-Match": old}, {"If-Match": f"W/{new}"}, {"If-None-Match": new}):
        assert write(unmet).status_code == 412
    assert write({"If-Match": new.strip('"')}).json()["field"] == "If-Match"
    job = submit(client, "accepted earlier")
    assert write({"If-Match": new}).status_code == 412
    client.delete(job)
    assert (said(client), client.get(CALL).headers["etag"]) == (["new"], new)
    assert write({"If-Match": f"{old}, {new}"}).is_success
    while lease := take(client):
        run(client, lease)
    assert write({"If-Match": new}).status_code == 412


def test_every_get_can_be_revalidated_and_no_write_ignores_a_condition(client):
    put(client)
    paths = [CALLS, f"{CALLS}/recordings", f"{CALLS}/transcript?recording=call"]
    known = {path: {"If-None-Match": client.get(path).headers["etag"]} for path in paths}
    assert client.delete(CALLS, headers={"If-Match": '"old"'}).status_code == 412
    assert {client.get(path, headers=known[path]).status_code for path in paths} == {304}
    put(client, text="a few more words than there were")
    assert {client.get(path, headers=known[path]).status_code for path in paths} == {200}


def test_of_rivals_with_one_condition_one_wins(client):
    for _ in range(8):
        client.delete(CALL)
        rivals = [partial(WRITES[how], client, {"If-None-Match": "*"}) for how in ("put", "job")]
        assert statuses(*rivals)[1:] == [412]
        current = {"If-Match": put(client).headers["etag"]}
        assert (
            statuses(*(partial(write, client, current) for write in WRITES.values()))[1:]
            == [412] * 3
        )


def test_rival_writers_neither_deadlock_nor_leave_words(client):
    paths = [f"{CALLS}/recordings/{k}" for k in range(4)]
    for _ in range(5):
        writes = [
            partial(put, client, each, "same words", p) for p in paths[:2] for each in ({}, ASYNC)
        ]
        assert max(statuses(*writes, *writes, partial(client.delete, CALLS))) <= 404
        for path in paths:
            put(client, text="same words", path=path)
        assert statuses(*(partial(client.delete, path) for path in paths)) == [204] * 4
        with client.app.state.services.database.read() as connection:
            assert set(connection.scalars(select(schema.vocabulary.c.key))) == {b""}
