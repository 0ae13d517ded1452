"""Hard kills, a database crash and a full disk, each during writes.

Afterwards every acknowledged write must be there, and every recording whole or absent.
"""

import http.client
import itertools
import json
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

from sqlalchemy import select

from benchmarks.harness import Client, phonotact, show
from phonotact.archive import posting_layout
from phonotact.bundled import EXAMPLES
from phonotact.store.database import Database
from phonotact.store.schema import blocks, channels, postings, recordings
from tests.builders import ctm
from tests.commands import free_port, running, wait_for
from tests.databases import OwnPostgres

KILLS = {"server": 15, "indexer": 10}
"""On each database."""

PHONES = (EXAMPLES / "spanish.phones.ctm").read_text()


def recording(number):
    """87 s long, so three blocks of the index."""
    return ctm(" ".join(f"w{(number + k) % 3000}" for k in range(290)), f"r{number}")


class Writers:
    """Four clients that write without pause, and remember what was acknowledged."""

    def __init__(self, port):
        self.port, self.stored, self.statuses = port, [], set()
        self._numbers = itertools.count()

    def write(self, client):
        number = next(self._numbers)
        if number % 4:
            method = "PUT"
            path = f"/v1/collections/c/recordings/r{number}"
            body = {"words": recording(number)}
        else:
            method = "POST"
            path = "/v1/references"
            body = {"items": [{"id": f"r{number}", "language": "es", "phones": PHONES}]}
        status, content = client.raw(method, path, json.dumps(body).encode())
        self.statuses.add(status)
        if status < 300:
            self.stored.append(path if number % 4 else f"{path}/r{number}")
        return status, content

    @contextmanager
    def writing(self):
        stop = threading.Event()

        def work():
            client = Client(self.port)
            while not stop.is_set():
                try:
                    self.write(client)
                except (OSError, http.client.HTTPException):
                    time.sleep(0.05)

        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    def wait_for_more(self, n=5):
        goal = len(self.stored) + n
        wait_for(lambda: len(self.stored) >= goal)

    def verdict(self, url):
        client = Client(self.port)
        lost = sum(client.raw("GET", path)[0] != 200 for path in self.stored)
        return [len(self.stored), lost, broken(url), sorted(self.statuses)]


def broken(url):
    """How many recordings lack a part, or left one behind."""
    with closing(Database(url)) as database, database.read() as connection:
        if database.is_sqlite:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        names = set(connection.execute(select(recordings.c.collection, recordings.c.name)))
        own = connection.execute(
            select(
                channels.c.id,
                channels.c.collection,
                channels.c.recording,
                channels.c.head,
                channels.c.posting_keys,
            )
        ).all()
        posted = set(connection.execute(select(*postings.c["channel", "key", "rank"])))
        placed = set(connection.execute(select(*blocks.c["channel", "block"])))
    listed = {
        (row.id, key, rank)
        for row in own
        for key, rank in posting_layout.posting_keys(row.head, row.posting_keys)
        if key != posting_layout.UNPAIRED  # always listed, but a transcript has none
    }
    whole = {(row.id, block) for row in own for block in range(3)}
    mismatched = len({id_ for id_, *_ in (posted ^ listed) | (placed ^ whole)})
    return mismatched + len(names ^ {(row.collection, row.recording) for row in own})


def kill_servers(url, n_kills):
    writers = Writers(free_port())
    with writers.writing():
        for _ in range(n_kills):
            with running(port=writers.port, database_url=url, warm_up=False):
                writers.wait_for_more()
                time.sleep(random.uniform(0, 0.3))
    with running(port=writers.port, database_url=url, warm_up=False):
        return writers.verdict(url)


def kill_indexers(url, scratch, n_kills):
    (folder := scratch / "words").mkdir(exist_ok=True)
    n_files = 60 * (n_kills + 3)
    for number in range(n_files):
        (folder / f"r{number}.ctm").write_text(recording(number))
    command = [sys.executable, "-m", "phonotact", "index", "bulk", folder, "--workers", "1"]
    with closing(Database(url)) as database:

        def taken():
            """Ids are taken just before each batch is written."""
            with database.read() as connection:
                return connection.exec_driver_sql(
                    "SELECT value FROM counters WHERE name = 'channels'"
                ).scalar()

        for _ in range(n_kills):
            before = taken()
            with subprocess.Popen(
                command, env=os.environ | {"PHONOTACT_DATABASE_URL": url}, stderr=subprocess.DEVNULL
            ) as process:
                while taken() == before:
                    assert process.poll() is None, "it finished before it could be killed"
                time.sleep(random.uniform(0, 0.08))
                process.kill()
            assert not broken(url)
    phonotact(*command[3:], PHONOTACT_DATABASE_URL=url)
    with running(database_url=url, warm_up=False) as server:
        found = Client(server.port).call("GET", "/v1/collections/bulk")["recordings"]
    return [n_files, n_files - found, broken(url), ""]


def crash_database(postgres):
    with running(database_url=postgres.url, warm_up=False) as server:
        writers = Writers(server.port)
        with writers.writing():
            for _ in range(3):
                writers.wait_for_more(20)
                postgres.crash()
                assert Client(server.port).raw("GET", "/readyz")[0] == 503
                assert Client(server.port).call("POST", "/v1/language", {"phones": PHONES})[
                    "scores"
                ]
                postgres.start()
            writers.wait_for_more(20)
        return writers.verdict(postgres.url)


def fill_disk(scratch):
    """On a small file system of its own, which only root can mount."""
    (disk := scratch / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True)
    try:
        (ballast := disk / "ballast").write_bytes(bytes(10 * 2**20))
        with running(database_url=(url := f"sqlite:///{disk}/a.db"), warm_up=False) as server:
            writers, client = Writers(server.port), Client(server.port)
            answers = (writers.write(client) for _ in range(5000))
            print(
                "A full disk answers:",
                json.loads(next(content for status, content in answers if status >= 300))["detail"],
            )
            assert client.call("POST", "/v1/collections/c/search", {"terms": ["w9"]})["hits"]
            ballast.unlink()
            assert writers.write(client)[0] < 300
            return writers.verdict(url)
    finally:
        subprocess.run(["umount", disk], check=True)


def main(_data, scratch, _options):
    rows = []
    with OwnPostgres() as postgres:
        for name, url in [("SQLite", f"sqlite:///{scratch}/a.db"), ("PostgreSQL", postgres.url)]:
            rows.append(
                [f"{name}, {KILLS['server']} server kills", *kill_servers(url, KILLS["server"])]
            )
            rows.append(
                [
                    f"{name}, {KILLS['indexer']} indexer kills",
                    *kill_indexers(url, scratch, KILLS["indexer"]),
                ]
            )
    with OwnPostgres() as postgres:
        rows.append(["PostgreSQL, 3 crashes", *crash_database(postgres)])
    if os.geteuid() == 0:
        rows.append(["SQLite, a full disk", *fill_disk(scratch)])
    show("Durability", ["", "acknowledged", "lost", "half there", "statuses"], rows)
    assert not any(row[2] or row[3] for row in rows)
