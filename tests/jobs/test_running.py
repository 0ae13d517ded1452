"""Jobs in real processes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from phonotact.errors import ModelError
from phonotact.jobs import process
from phonotact.store.jobs import LeaseLostError
from tests.builders import ctm
from tests.commands import wait_for
from tests.conftest import serving
from tests.jobs.test_records import ASYNC, CALL, said, state, submit

_serve = process.serve


def ended(client, job):
    wait_for(lambda: client.get(job).json()["ended"])
    return client.get(job).json()


def serve_with_faults(*arguments):
    """The id `fatal` kills its process, `unheard` lacks a model, and `endless` never ends."""
    store = process.answers.store

    def faulty(services, name, id_, *rest):
        if id_ == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        if id_ == "unheard":
            raise ModelError("Whisper could not be fetched")
        for step in process.work.portions([1, 2]) if id_ == "endless" else ():
            wait_for(lambda step=step: step == 1 or process.work.checkpoint())
        return store(services, name, id_, *rest)

    process.answers.store = faulty
    _serve(*arguments)


def test_serve_runs_jobs_and_a_bad_one_fails_alone(sqlite_url, monkeypatch):
    monkeypatch.setattr(process, "serve", serve_with_faults)
    monkeypatch.setattr("phonotact.jobs.service.MAX_ATTEMPTS", 1)
    before = set(multiprocessing.active_children())
    with serving(database_url=sqlite_url) as client:
        assert set(multiprocessing.active_children()) == before
        fatal, endless = submit(client, "a", "fatal"), submit(client, "b", "endless")
        form = {"words": ("a.ctm", ctm("one two") + "call 1 x")}
        malformed = client.put(f"{CALL}2", files=form, headers=ASYNC).headers["location"]
        unheard, good = submit(client, "e", "unheard"), submit(client, "fine")
        assert ended(client, fatal)["problem"]["status"] == 503
        wait_for(lambda: client.get(endless).json()["progress"] == 0.475)
        worker = set(multiprocessing.active_children())
        assert client.delete(endless).json()["state"] == "cancelled"
        assert ended(client, malformed)["problem"] == client.put(f"{CALL}2", files=form).json()
        assert (ended(client, good)["state"], said(client)) == ("succeeded", ["fine"])
        assert set(multiprocessing.active_children()) == worker  # it stopped without being killed
        with monkeypatch.context() as impatient:
            impatient.setattr("phonotact.limits.JOB_STALL_S", 0.1)
            stalled = ended(client, submit(client, "d", "endless"))
        assert "without progress" in stalled["problem"]["detail"]
        interrupted = submit(client, "c", "endless")
        wait_for(lambda: state(client, interrupted) == "running")
    with serving(database_url=sqlite_url, run_jobs=False) as client:
        assert state(client, interrupted) == state(client, unheard) == "queued"


def test_a_worker_runs_the_jobs_of_a_service_and_logs_nothing_private(postgres_url, monkeypatch):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", postgres_url)
    command = [sys.executable, "-m", "phonotact", "worker"]
    with (
        serving(run_jobs=False) as client,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as worker,
    ):
        try:
            job = ended(client, submit(client, "confidential", "secret"))
            lines = [json.loads(worker.stderr.readline()) for _ in range(2)]
        finally:
            worker.terminate()
    assert (job["state"], worker.returncode, lines[1]["job"]) == ("succeeded", 0, job["id"])
    assert not any(private in str(lines) for private in ("confidential", "secret"))


def test_progress_divides_each_step_among_its_own_steps():
    ours, theirs = multiprocessing.Pipe()
    account = process._JobAccount(theirs)
    for n_windows in account.portions([2, 1]):
        list(account.portions(range(n_windows)))
    assert [ours.recv() / 0.95 for _ in range(5)] == pytest.approx([0.25, 0.5, 0.5, 1, 1])
    ours.send(None)
    with pytest.raises(LeaseLostError):
        account.checkpoint()
