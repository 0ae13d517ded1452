"""A job's life, step by step. The test is the worker, so nothing depends on timing."""

from pathlib import Path

import pytest
from sqlalchemy import func, make_url, select

from phonotact import limits
from phonotact.jobs import process
from phonotact.jobs.packing import pack, unpack
from phonotact.jobs.service import MAX_ATTEMPTS
from phonotact.requests.fields import Upload, checked
from phonotact.requests.terms import RecordingRequest
from phonotact.store import schema
from tests.builders import ctm
from tests.commands import phonotact
from tests.conftest import serving

CALLS = "/v1/collections/calls"
CALL = f"{CALLS}/recordings/call"
ASYNC = {"Prefer": "wait=5, Respond-Async"}


@pytest.fixture
def client(emptied):
    return emptied


def submit(client, text, id_="call", **more):
    path = f"{CALLS}/recordings/{id_}"
    response = client.put(path, json={"words": ctm(text), **more}, headers=ASYNC)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def take(client, lease_s=60):
    return client.app.state.jobs.take(lease_s)


def run(client, lease):
    process._run(client.app.state.services, lease, process.work.Account())


def attempt(client, lease):
    """Run a job that fails."""
    client.app.state.jobs.fail(lease, process._outcome(lambda: run(client, lease)).failure)


def state(client, job):
    return client.get(job).json()["state"]


def said(client):
    response = client.get(f"{CALLS}/transcript?recording=call")
    return [word["text"] for word in response.json()["words"]] if response.is_success else None


def n_requests(client):
    with client.app.state.services.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(schema.job_requests))


def test_a_request_is_packed_whole():
    words = {"data": Upload(b"\n\xff" * 9, "é.lat"), "symbols": Upload(b"", None), "offset": 2}
    fields = {"words": words, "phones": {"x": "A\nB"}, "metadata": {"b": [1, True], "a": 1.0}}
    request = checked(RecordingRequest, fields)
    assert unpack(pack(request)) == request
    assert pack(checked(RecordingRequest, dict(reversed(fields.items())))) == pack(request)


def test_a_job_gives_what_the_put_would_and_is_not_repeated(client):
    job = submit(client, "one two", metadata={"queue": "sales"})
    assert (state(client, job), said(client)) == ("queued", None)
    lease = take(client)
    assert submit(client, "one two", metadata={"queue": "sales"}) == job
    assert state(client, job) == "running"
    run(client, lease)
    assert submit(client, "one two", metadata={"queue": "sales"}) == job
    assert (take(client), n_requests(client), said(client)) == (None, 0, ["one", "two"])
    ended = client.delete(job).json()
    assert (ended["state"], ended["progress"], ended["problem"]) == ("succeeded", 1, None)
    body = {"words": ctm("one two"), "metadata": {"queue": "sales"}}
    assert ended["result"] == client.put(CALL, json=body).json()
    # Now that something else has written the recording, the same request is new work.
    assert submit(client, "one two", metadata={"queue": "sales"}) != job
    client.delete(CALL)
    assert client.get(job).json()["result"] is None


@pytest.mark.parametrize("is_running", [False, True])
def test_whatever_comes_later_wins(client, is_running):
    for later, ending, words in [
        (lambda job: client.delete(CALLS), "superseded", None),
        (lambda job: client.delete(CALL), "superseded", None),
        (lambda job: client.delete(job), "cancelled", None),
        (lambda job: client.put(CALL, json={"words": ctm("new")}), "superseded", ["new"]),
        (lambda job: client.delete(CALL), "superseded", None),
        (lambda job: client.get(submit(client, "newer")), "superseded", ["newer"]),
    ]:
        job = submit(client, "old")
        lease = take(client) if is_running else None
        assert later(job).is_success
        if lease:  # as a worker would that had read the request already
            request = checked(RecordingRequest, {"words": ctm("old")})
            with pytest.raises(process.LeaseLostError):
                process.answers.store(client.app.state.services, "calls", "call", request, lease)
        while lease := take(client):
            run(client, lease)
        assert (state(client, job), said(client), n_requests(client)) == (ending, words, 0)


def test_index_leaves_an_awaited_id_alone_unless_told_to_replace(client, tmp_path):
    job = submit(client, "old")
    (file := tmp_path / "call.ctm").write_text(ctm("new"))
    assert "is taken" in phonotact("index", "calls", file, "--workers", 1, status=1).err
    assert (state(client, job), said(client)) == ("queued", None)
    phonotact("index", "calls", file, "--workers", 1, "--replace")
    assert (state(client, job), said(client)) == ("superseded", ["new"])


def test_a_silent_workers_job_goes_to_another_but_not_for_ever(client):
    jobs, job = client.app.state.jobs, submit(client, "first")
    late = take(client, lease_s=-1)
    jobs.recover()
    lease = take(client)
    run(client, late)
    assert (state(client, job), said(client), jobs.renew(late, 60, 0)) == ("running", None, False)
    jobs.recover()
    run(client, lease)
    assert state(client, job) == "succeeded"
    job = submit(client, "second")
    for _ in range(MAX_ATTEMPTS):
        assert take(client, lease_s=-1)
        jobs.recover()
    assert (take(client), n_requests(client), said(client)) == (None, 0, ["first"])
    assert "worker died" in client.get(job).json()["problem"]["detail"]


def test_a_backup_has_the_open_jobs(client, tmp_path, monkeypatch):
    job = submit(client, "waiting")
    phonotact("export", tmp_path / "backup.db")
    assert "open jobs" in phonotact("import", tmp_path / "backup.db", status=1).err
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{tmp_path}/restored.db")
    phonotact("import", tmp_path / "backup.db")
    with serving(run_jobs=False) as restored:
        assert take(restored) is None  # the queue's messages are not in a backup
        restored.app.state.jobs.recover()
        run(restored, take(restored))
        assert (state(restored, job), said(restored)) == ("succeeded", ["waiting"])


def test_refusals_and_forgetting(client, monkeypatch):
    assert client.put(CALL, json={}, headers=ASYNC).status_code == 422
    monkeypatch.setattr(limits, "JOBS", 1)
    job = submit(client, "one")
    full = client.put(f"{CALL}2", json={"words": ctm("two")}, headers=ASYNC)
    assert (full.status_code, "limit of 1 jobs" in full.text) == (503, True)
    monkeypatch.setattr("phonotact.store.jobs.KEPT_S", -1)
    client.delete(job)
    client.app.state.jobs.recover()
    assert (client.get(job).status_code, client.delete(job).status_code) == (404, 404)
    assert submit(client, "two", "call2")


def test_an_ended_job_leaves_nothing_of_its_request_in_sqlites_files(sqlite_url):
    path = Path(make_url(sqlite_url).database)
    packed = pack(checked(RecordingRequest, {"words": ctm("a secret")}))

    def is_on_disk():
        return any(packed in file.read_bytes() for file in path.parent.iterdir())

    with serving(database_url=sqlite_url, run_jobs=False) as client:
        for ending in [
            client.delete,
            lambda job: run(client, take(client)),
            lambda job: client.put(CALL, json={"words": ctm("other")}),
            lambda job: (submit(client, "other"), run(client, take(client))),
            lambda job: client.app.state.jobs.fail(take(client), process.Failure("InputError", "")),
        ]:
            client.delete(CALLS)
            job = submit(client, "a secret")
            assert is_on_disk()
            ending(job)
            assert not is_on_disk()


def test_the_location_is_behind_the_prefix_and_a_reading_key_cannot_cancel(sqlite_url):
    keys = {"api_keys": ["w"], "read_api_keys": ["r"]}
    with serving(database_url=sqlite_url, run_jobs=False, **keys) as client:
        client.app.root_path = "/speech"
        client.headers["Authorization"] = "Bearer w"
        assert (job := submit(client, "one")).startswith("/speech/v1/jobs/")
        client.headers["Authorization"] = "Bearer r"
        assert (client.get(job).status_code, client.delete(job).status_code) == (200, 403)


def test_changing_metadata_waits_for_a_job(client):
    first = submit(client, "one", metadata={"queue": "sales"})
    run(client, take(client))
    assert client.patch(CALL, json={"metadata": {"queue": "help"}}).is_success
    assert submit(client, "one", metadata={"queue": "sales"}) != first
    assert client.patch(CALL, json={"metadata": {"queue": "lost"}}).status_code == 409


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_a_job_gives_way_only_to_one_that_succeeds(client, ending, is_running):
    good = submit(client, "good")
    assert not is_running or take(client)
    bad = submit(client, "", words=ctm("bad") + "call 1 x")
    lease = take(client)
    assert (bad.endswith(lease.job), take(client), state(client, good)) == (True, None, "queued")
    if ending == "cancelled":
        client.delete(bad)
        client.app.state.jobs.recover()
    else:
        attempt(client, lease)
    run(client, take(client))
    assert (state(client, bad), state(client, good), said(client)) == (
        ending,
        "succeeded",
        ["good"],
    )


def test_jobs_wait_for_a_model_however_long_and_others_pass_them(client, monkeypatch):
    jobs, lacking = client.app.state.jobs, process.Failure("ModelError", "it could not be fetched")
    waiting = [submit(client, "heard", id_) for id_ in ("call", "call2")]
    with monkeypatch.context() as patch:
        patch.setattr("phonotact.jobs.service._MODEL_WAIT_S", 0)
        for _ in range(2 * MAX_ATTEMPTS):
            for lease in [take(client) for _ in waiting]:
                jobs.postpone(lease, lacking)
            jobs.recover()
    jobs.postpone(take(client), lacking)  # this one attempt puts off both
    other = submit(client, "written", "other")
    jobs.recover()
    run(client, take(client))
    assert (take(client), state(client, other), jobs.is_any_due()) == (None, "succeeded", False)
    assert {state(client, job) for job in waiting} == {"queued"}
    assert "could not be fetched" in client.get(waiting[0]).json()["notes"][0]
    with client.app.state.services.database.write() as connection:
        connection.execute(schema.jobs.update().filter_by(state="queued").values(due_s=1))
    jobs.recover()
    while lease := take(client):
        run(client, lease)
    assert (said(client), client.get(waiting[0]).json()["notes"]) == (["heard"], [])
