import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import phonotact as library
from phonotact.errors import InputError
from phonotact.jobs import pusher, webhook
from phonotact.jobs.pusher import Pusher
from phonotact.settings import Settings
from phonotact.store import events, schema
from tests.builders import ctm
from tests.commands import phonotact, wait_for
from tests.conftest import serving
from tests.jobs.test_records import CALL, CALLS, attempt, run, submit, take
from tests.receiver import SECRET, Receiver


@pytest.fixture
def client(emptied):
    return emptied


def logged(client, **parameters):
    return client.get("/v1/events", params=parameters).raise_for_status().json()["items"]


def pushes(client):
    return client.get("/v1/jobs?kind=push").json()["items"]


def pusher_to(receiver, client, secret=SECRET):
    settings = Settings(webhook_url=receiver.url, webhook_secret=secret)
    return Pusher(client.app.state.services.database, webhook.Webhook.of(settings))


def test_events_hold_no_speech_unless_asked_and_go_with_their_recording(client):
    client.put(f"{CALLS}/rules/plain", json={"query": "refund"})
    client.put(f"{CALLS}/rules/silent", json={"query": "manager"})
    job = submit(client, "a refund please")
    run(client, take(client))
    failing = submit(client, "", "bad", words=ctm("a") + "call 1 swordfish 1 x")
    attempt(client, take(client))
    stored, held, failed = found = logged(client)
    assert [event["type"] for event in found] == ["stored", "rule", "failed"]
    assert (job.endswith(stored["job"]), failing.endswith(failed["job"])) == (True, True)
    assert (held["rule"], held["hits"]) == ("plain", [{"channel": "1", "start": 0.3, "end": 0.6}])
    assert not any(word in str(found) for word in ("refund", "please", "swordfish"))
    listed = client.get("/v1/jobs?collection=calls&state=failed").json()["items"]
    assert listed[-1] == client.get(failing).json()
    assert failed["job"] in phonotact("jobs", "--state", "failed").out.splitlines()[-1]
    with library.open() as service:
        assert [each.id for each in service.jobs("calls", "failed")] == [j["id"] for j in listed]

    client.put(f"{CALLS}/rules/silent", json={"query": "please", "quotes": True})
    run(client, take(client))
    assert [event["quotes"] for event in logged(client, cursor=failed["id"])] == [
        ["a refund please"]
    ]
    client.put(CALL, json={"words": ctm("hello"), "metadata": {"n": 1}})
    assert (len(logged(client)), "please" in str(logged(client))) == (5, False)
    client.post(f"{CALLS}/delete", json={"filter": {"n": 1}})
    assert logged(client) == [failed]
    client.delete(f"{CALLS}/recordings/bad")
    assert client.get("/v1/events").json() == {"items": [], "next_cursor": None}


def test_what_is_not_stored_has_no_event(client, monkeypatch):
    def fail(*arguments):
        add(*arguments)
        raise InputError("too late")

    add = events.add
    monkeypatch.setattr(events, "add", fail)
    assert client.put(CALL, json={"words": ctm("a")}).status_code == 422
    assert (logged(client), client.get(CALL).status_code) == ([], 404)


def test_a_reader_skips_no_event_of_writers_that_commit_out_of_turn(client):
    def write(number):
        for k in range(10):
            with database.write() as connection:
                events.add(connection, "calls", [events.NewEvent("stored", f"{number}-{k}", {})])
                threading.Event().wait(0.004 * (k % 2) * number)  # others would pass it here

    database, read, cursor = client.app.state.services.database, [], "0"
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, number) for number in range(4)]
        while True:
            is_last = all(writer.done() for writer in writers)
            page = client.get("/v1/events", params={"cursor": cursor}).json()
            read, cursor = read + page["items"], page["next_cursor"] or cursor
            if is_last:
                break
    assert (len(read), read) == (40, logged(client))


def test_a_push_is_retried_through_each_fault_and_follows_no_redirect(client, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_S", 0.3)
    monkeypatch.setattr(pusher, "FIRST_WAIT_S", 0)
    answers = [500, "hang", "trickle", 302, 307, 204]
    receiver = Receiver(lambda event: answers.pop(0))
    worker = pusher_to(receiver, client, f"whsec_{'A' * 32},{SECRET}")
    client.put(CALL, json={"words": ctm("a")})
    assert not worker.push_next()
    assert "ConnectionRefused" in pushes(client)[0]["notes"][0]
    with receiver:
        assert [worker.push_next() for _ in range(7)] == [False] * 5 + [True, False]
    ((path, _),) = {(path, id_) for path, id_, _, _ in receiver.attempts}
    assert (path, [*receiver.taken.values()], pushes(client)) == (
        "/hook?token=t",
        logged(client),
        [],
    )


def test_a_refused_event_holds_up_no_other_and_a_deleted_one_is_not_pushed(client, monkeypatch):
    statuses = {"refused": 400, "gone": 410, "deleted": 500}
    for id_ in (*statuses, "fine"):
        client.put(f"{CALLS}/recordings/{id_}", json={"words": ctm("a")})
    with Receiver(lambda event: statuses.get(event["recording"], 204)) as receiver:
        monkeypatch.setattr(pusher, "FIRST_WAIT_S", 60)
        worker = pusher_to(receiver, client)
        assert [worker.push_next() for _ in range(5)] == [False, False, False, True, False]
        assert [job["state"] for job in pushes(client)] == ["queued", "failed", "queued"]
        client.delete(f"{CALLS}/recordings/deleted")
        monkeypatch.setattr("phonotact.store.pushes.PUSHED_FOR_S", 0)
        with client.app.state.services.database.write() as connection:
            connection.execute(schema.jobs.update().filter_by(state="queued").values(due_s=0))
        assert [worker.push_next() for _ in range(3)] == [False, True, False]
    assert [event["recording"] for _, _, event, _ in receiver.attempts[3:]] == ["fine", "refused"]
    assert [job["problem"]["detail"][-3:] for job in pushes(client)] == ["400", "410"]
    assert logged(client, type="failed") == []


PUSH_UNTIL_KILLED = """
import os
from phonotact.jobs import pusher, webhook
from phonotact.settings import Settings
from phonotact.store.database import Database
pusher.LEASE_S = 0.5
database = Database(os.environ["PHONOTACT_DATABASE_URL"])
pusher.Pusher(database, webhook.Webhook.of(Settings())).push_next()
"""


def test_a_server_takes_over_the_push_of_a_worker_that_was_killed(postgres_url, monkeypatch):
    with Receiver(lambda event: "hang") as receiver:
        monkeypatch.setenv("PHONOTACT_DATABASE_URL", postgres_url)
        monkeypatch.setenv("PHONOTACT_WEBHOOK_URL", receiver.url)
        monkeypatch.setenv("PHONOTACT_WEBHOOK_SECRET", SECRET)
        with serving(run_jobs=False) as client:
            for id_ in "ab":
                client.put(f"{CALLS}/recordings/{id_}", json={"words": ctm("a")})
        with subprocess.Popen([sys.executable, "-c", PUSH_UNTIL_KILLED]) as worker:
            try:
                wait_for(lambda: receiver.attempts)
            finally:
                worker.kill()
        receiver.answer = lambda event: 204
        with serving() as client:
            wait_for(lambda: len(receiver.taken) == 2)
            assert sorted(receiver.taken.values(), key=lambda e: e["id"]) == logged(client)


@pytest.mark.parametrize(
    ("url", "secret", "setting"),
    [
        ("http://127.0.0.1/", "", "SECRET"),
        ("http://127.0.0.1/", "whsec_c2hvcnQ=", "SECRET"),
        ("ftp://127.0.0.1/", SECRET, "URL"),
        ("http://user:private@127.0.0.1/", SECRET, "URL"),
        ("http://127.0.0.1:port/", SECRET, "URL"),
    ],
)
def test_a_webhook_that_cannot_work_stops_the_start(url, secret, setting):
    with pytest.raises(InputError, match=f"PHONOTACT_WEBHOOK_{setting}"):
        webhook.Webhook.of(Settings(webhook_url=url, webhook_secret=secret))
