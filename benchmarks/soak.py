"""64 clients that mix reads and writes, against one server with two workers."""

import base64
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.durability import PHONES, recording
from benchmarks.harness import Client, memory_mb, show
from phonotact.formats.text import inflate
from tests.builders import example
from tests.commands import running

CLIENTS = 64
MOST_WAIT_S = 30
"""Half of the time for which SQLite waits for a lock, so that no such wait goes unseen."""
LATTICE = inflate(example("call.words.slf.gz")).decode()
AUDIO = base64.b64encode(example("spanish.mp3")).decode()
C = "/v1/collections/c"


def request(rng):
    number = rng.randrange(300)
    path, rule = f"{C}/recordings/r{number}", f"{C}/rules/rule{number % 5}"
    item = {"id": f"r{number}", "language": "es", "phones": PHONES}
    language = {"phones": PHONES, "expansion": rng.choice(["labelled", "clusters"])}
    search = {"terms": [f"w{number}", f"w{number} w{number + 1}"], "limit": 10}
    query = {"query": f'w{number} AND NOT "w{number + 300} w{number + 301}"'}
    kinds = [
        (8, "POST", "/v1/language", language),
        (6, "POST", f"{C}/search", search),
        (1, "POST", f"{C}/query", query | {"match": "words"}),
        (1, "POST", "/v1/terms", {"words": LATTICE, "terms": ["password"]}),
        (0.1, "POST", "/v1/audio/transcriptions", {"file": AUDIO, "model": "whisper-1"}),
        (2, "GET", f"{C}/recordings", None),
        (1, "GET", f"{C}/transcript?recording=r{number}&format=srt", None),
        (1, "GET", rng.choice(["/v1/events", "/v1/jobs", f"{C}/rules"]), None),
        (3, "PUT", path, {"words": recording(number)}),
        (1, "DELETE", path, None),
        (0.04, "PUT", rule, query),
        (0.02, "DELETE", rule, None),
        (0.1, "PUT", C, {"keep_days": 30 + number}),
        (1, "POST", "/v1/references", {"items": [item]}),
        (1, "DELETE", f"/v1/references/r{number}", None),
    ]
    _, method, path, body = rng.choices(kinds, [kind[0] for kind in kinds])[0]
    return method, path, body and json.dumps(body).encode()


class Row(NamedTuple):
    database: str
    answers: dict
    was_locked: bool
    waits_s: list
    memory_mb: list


def main(_data, scratch, options):
    rows = []
    for name, url in options.databases(scratch):
        with (
            running("--workers", 2, database_url=url) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            pid, end = server.process.pid, time.monotonic() + 60 * options.minutes

            waits_s = []

            def client(seed, port=server.port, end=end, waits_s=waits_s):
                own, rng, answers = Client(port), random.Random(seed), Counter()
                while time.monotonic() < end:
                    began = time.monotonic()
                    status, content = own.raw(*request(rng))
                    waits_s.append(time.monotonic() - began)
                    answers[content if status >= 500 else status] += 1
                    time.sleep(rng.uniform(0, 2))
                return answers

            clients, memory = [pool.submit(client, seed) for seed in range(CLIENTS)], []
            for _ in range(5):
                time.sleep(12 * options.minutes)
                workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                memory.append(round(max(map(memory_mb, workers))))
            answers = sum((own.result() for own in clients), Counter())
            spread_s = np.percentile(waits_s, [50, 95, 100]).round(2).tolist()
            rows.append(Row(name, dict(answers), "locked" in server.log, spread_s, memory))
    show(
        f"{options.minutes:g} minutes",
        ["", "answers", "locked", "seconds: median, 95%, most", "a worker's MB at each fifth"],
        rows,
    )
    for row in rows:
        assert row.answers.keys() <= {200, 201, 202, 204, 404} and not row.was_locked
        assert max(row.waits_s) < MOST_WAIT_S
