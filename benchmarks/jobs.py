"""Workers killed at random while they run jobs, and two workers against one."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager

from sqlalchemy import func, select

from benchmarks.durability import broken, recording
from benchmarks.harness import Client, show
from phonotact.bundled import EXAMPLES
from phonotact.formats.text import inflate
from phonotact.store.database import Database
from phonotact.store.schema import job_requests, jobs
from tests.commands import running

N_KILLS, N_WORKERS = 30, 3
BACKLOG = 30
N_TIMED = 200


class Queue:
    """A service that only accepts jobs, and a view of their records."""

    def __init__(self, server, database):
        self.client, self.database = Client(server.port, {"Prefer": "respond-async"}), database
        self.accepted = []

    def submit(self, words):
        path = f"/v1/collections/c/recordings/r{len(self.accepted)}"
        self.accepted.append(self.client.call("PUT", path, {"words": words})["id"])

    def scalar(self, query):
        with self.database.read() as connection:
            return connection.scalar(query)

    def count(self, *states):
        return self.scalar(select(func.count()).where(jobs.c.state.in_(states)))

    def drain(self):
        while self.count("queued", "running"):
            time.sleep(0.05)


@contextmanager
def serving(url):
    with (
        running(database_url=url, run_jobs=False, warm_up=False) as server,
        closing(Database(url)) as database,
    ):
        yield Queue(server, database)


class Worker:
    def __init__(self, url, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "phonotact", "worker"],
                env=os.environ | {"PHONOTACT_DATABASE_URL": url, "PHONOTACT_JOB_LEASE": "5"},
                stderr=file,
                start_new_session=True,
            )

    @property
    def n_jobs(self):
        return self._log.read_text().count('"job":')

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


def count_endings(database):
    """The database itself notes each time that a job is given an ending."""
    when = "NEW.ended_s IS NOT NULL"
    note = "INSERT INTO endings VALUES (NEW.id);"
    trigger = f"CREATE TRIGGER noted AFTER UPDATE OF state ON jobs FOR EACH ROW WHEN ({when})"
    with database.write() as connection:
        connection.exec_driver_sql("CREATE TABLE endings (job TEXT)")
        if database.is_sqlite:
            connection.exec_driver_sql(f"{trigger} BEGIN {note} END")
            return
        body = f"$$ BEGIN {note} RETURN NULL; END $$ LANGUAGE plpgsql"
        connection.exec_driver_sql(f"CREATE FUNCTION note() RETURNS trigger AS {body}")
        connection.exec_driver_sql(f"{trigger} EXECUTE FUNCTION note()")


def kill_workers(url, scratch):
    """Each kill takes a worker that is at work, with its process. A new one starts in its place."""
    chance = random.Random(0)
    with serving(url) as queue:
        count_endings(queue.database)
        workers = [Worker(url, scratch / f"{k}.log") for k in range(N_WORKERS)]
        try:
            for k in range(N_WORKERS, N_WORKERS + N_KILLS):
                while not any(worker.n_jobs for worker in workers):
                    for _ in range(BACKLOG - queue.count("queued")):
                        queue.submit(recording(len(queue.accepted)))
                    time.sleep(0.1)
                for _ in range(BACKLOG - queue.count("queued")):
                    queue.submit(recording(len(queue.accepted)))
                time.sleep(chance.uniform(0, 0.2))
                victim = chance.choice([worker for worker in workers if worker.n_jobs])
                victim.kill()
                workers[workers.index(victim)] = Worker(url, scratch / f"{k}.log")
            queue.drain()
        finally:
            for worker in workers:
                worker.kill()
        states = Counter(queue.client.call("GET", f"/v1/jobs/{j}")["state"] for j in queue.accepted)
        with queue.database.read() as connection:
            endings = Counter(connection.exec_driver_sql("SELECT job FROM endings").scalars())
        return {
            "accepted": len(queue.accepted),
            "interrupted": queue.scalar(select(func.sum(jobs.c.failures))),
            "succeeded": states["succeeded"],
            "ended once": sum(endings[job] == 1 for job in queue.accepted),
            "stored": queue.client.call("GET", "/v1/collections/c")["recordings"],
            "half there": broken(url),
            "requests left": queue.scalar(select(func.count()).select_from(job_requests)),
        }


def jobs_a_second(queue, workers):
    """On a backlog of the example lattice, with workers that have run before."""
    words = inflate((EXAMPLES / "call.words.slf.gz").read_bytes()).decode()
    for _ in range(N_TIMED):
        queue.submit(words)
    began = time.perf_counter()
    for worker in workers:
        worker.signal(signal.SIGCONT)
    queue.drain()
    seconds = time.perf_counter() - began
    time.sleep(0.2)  # so that none is stopped in a transaction
    for worker in workers:
        worker.signal(signal.SIGSTOP)
    return N_TIMED / seconds


def share_load(url, scratch):
    with serving(url) as queue:
        workers = [Worker(url, scratch / f"timed{k}.log") for k in range(2)]
        try:
            while not all(worker.n_jobs for worker in workers):
                jobs_a_second(queue, workers)
            one, two = (jobs_a_second(queue, workers[:n]) for n in (1, 2))
        finally:
            for worker in workers:
                worker.kill()
    return [one, two, two / one, os.getloadavg()[0]]


def main(_data, scratch, options):
    tables = options.tables or ["kills", "sharing"]
    if "kills" in tables:
        found = {name: kill_workers(url, scratch) for name, url in options.databases(scratch)}
        header = ["", *next(iter(found.values()))]
        rows = [[name, *row.values()] for name, row in found.items()]
        show(f"{N_WORKERS} workers, killed {N_KILLS} times", header, rows)
        for row in found.values():
            assert row["accepted"] == row["succeeded"] == row["ended once"] == row["stored"]
            assert not row["half there"] + row["requests left"]
    if "sharing" in tables:
        rows = [[name, *share_load(url, scratch)] for name, url in options.databases(scratch)]
        show("Jobs a second", ["", "one worker", "two", "ratio", "load average"], rows)
