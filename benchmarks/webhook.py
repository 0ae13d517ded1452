"""Whether every event arrives, while the receiver fails, hangs and restarts, and workers die."""

import os
import random
import subprocess
import sys
import time

from benchmarks.harness import show
from phonotact.library import Service
from phonotact.settings import Settings
from tests.builders import ctm
from tests.commands import wait_for
from tests.receiver import SECRET, Receiver

N_ROUNDS, CALLS_A_ROUND = 4, 20


def run(url):
    """In each round the receiver is down for a while, and a worker is killed during a push."""
    rng, hangs = random.Random(0), []
    receiver = Receiver(lambda _: hangs.pop() if hangs else rng.choice([500, 204, 204, 204]))
    given = {"DATABASE_URL": url, "WEBHOOK_URL": receiver.url, "WEBHOOK_SECRET": SECRET}
    environment = os.environ | {f"PHONOTACT_{name}": value for name, value in given.items()}

    def start():
        command = [sys.executable, "-m", "phonotact", "worker"]
        return subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)

    with Service(Settings(database_url=url)) as service:
        service.put_rule("calls", "refund", "refund")
        workers = [start(), start()]
        try:
            for number in range(N_ROUNDS):
                for k in range(CALLS_A_ROUND):
                    service.put_recording("calls", f"{number}-{k}", words=ctm("a refund"))
                time.sleep(1)
                hangs.extend(["hang"] * len(workers))
                with receiver:
                    wait_for(lambda: not hangs)
                    workers[0].kill()
                    workers.pop(0).wait()
                    workers.append(start())
                    n_attempts = len(receiver.attempts)
                    wait_for(lambda n=n_attempts: len(receiver.attempts) > n + CALLS_A_ROUND)
            with receiver:
                wait_for(lambda: not list(service.jobs(kind="push")), 900)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
        written = {event.id for event in service.events()}
    return len(written), len(receiver.attempts), len(written & receiver.taken.keys())


def main(_data, scratch, options):
    rows = [[database, *run(url)] for database, url in options.databases(scratch)]
    show(f"{N_ROUNDS} workers killed", ["", "Events", "Requests", "Delivered and verified"], rows)
