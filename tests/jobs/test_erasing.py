"""What a user removes is removed from jobs too."""

import pytest
from sqlalchemy import select

from phonotact.store import schema
from tests.builders import ctm
from tests.commands import phonotact
from tests.jobs.test_records import CALL, CALLS, attempt, run, said, state, submit, take
from tests.store.test_database import is_on_disk


@pytest.fixture
def client(emptied):
    return emptied


def is_kept(client, job):
    """Whether the secret is in the job's answer, in its table or in SQLite's files."""
    database = client.app.state.services.database
    with database.read() as connection:
        rows = connection.execute(select(schema.jobs)).all()
    is_in_file = database.is_sqlite and is_on_disk(database.engine.url.database.rpartition("/")[0])
    return is_in_file or "swordfish" in f"{client.get(job).text}{[list(row) for row in rows]}"


def delete(client, wanted, **options):
    return client.post(f"{CALLS}/delete", json={"filter": wanted, **options}).json()


ERASERS = {
    "put": lambda client, job: client.put(CALL, json={"words": ctm("new")}),
    "job": lambda client, job: (submit(client, "new"), run(client, take(client))),
    "delete": lambda client, job: client.delete(CALL).raise_for_status(),
    "collection": lambda client, job: client.delete(CALLS).raise_for_status(),
    "command": lambda *_: phonotact("collections", "delete", "calls", "--recording", "call"),
}
OF_METADATA = {
    "patch": lambda client, job: client.patch(CALL, json={"metadata": {"name": None}}),
    "filter": lambda client, job: delete(client, {"n": 1}),
}


@pytest.mark.parametrize("how", ERASERS | OF_METADATA)
def test_removed_metadata_is_in_no_job(client, how):
    job = submit(client, "old", metadata={"name": "swordfish", "n": 1})
    run(client, take(client))
    assert is_kept(client, job)
    (ERASERS | OF_METADATA)[how](client, job)
    assert not is_kept(client, job)
    result = client.get(job).json()["result"]
    assert result["metadata"] == {"n": 1} if how == "patch" else result is None


@pytest.mark.parametrize("how", [*ERASERS, "cancel"])
def test_what_a_failed_job_quotes_can_be_erased(client, how):
    job = submit(client, "", words=ctm("one two") + "call 1 swordfish 1 x")
    attempt(client, take(client))
    assert "swordfish" in client.get(job).json()["problem"]["detail"]
    ERASERS.get(how, lambda client, job: client.delete(job))(client, job)
    assert (is_kept(client, job), state(client, job)) == (False, "failed")


@pytest.mark.parametrize("is_running", [False, True])
def test_deleting_by_filter_takes_a_waiting_job_that_passes(client, is_running):
    job = submit(client, "old", metadata={"name": "swordfish", "day": "2026-01-01"})
    lease = take(client) if is_running else None
    other = submit(client, "other", "other", metadata={"day": "2026-02-01"})
    old = {"day": {"lt": "2026-02-01"}}
    assert delete(client, old, dry_run=True)["recordings"] == ["call"]
    assert is_kept(client, job)
    assert delete(client, old)["recordings"] == ["call"]
    while lease := lease or take(client):
        lease = run(client, lease)
    assert (state(client, job), state(client, other)) == ("superseded", "succeeded")
    assert (said(client), is_kept(client, job)) == (None, False)


@pytest.mark.parametrize(("queue", "total", "left"), [("old", 1, "new"), ("new", 0, "old")])
def test_a_recording_and_its_replacement_are_judged_apart(client, queue, total, left):
    client.put(CALL, json={"words": ctm("old"), "metadata": {"queue": "old"}})
    submit(client, "new", metadata={"queue": "new"})
    for dry_run in (True, False):
        assert delete(client, {"queue": queue}, dry_run=dry_run)["total"] == total
    while lease := take(client):
        run(client, lease)
    assert said(client) == [left]


def test_a_waiting_job_has_a_language_only_if_it_states_one(client):
    stated, unknown = submit(client, "hola", language="es-MX"), submit(client, "hola", "other")
    deleted = delete(client, {"language": "es"})
    assert (state(client, stated), state(client, unknown)) == ("superseded", "queued")
    assert "not known yet: 1." in deleted["notes"][-1]
