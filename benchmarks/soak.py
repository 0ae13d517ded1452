"""64 clients that mix reads and writes, against one server with two workers."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.durability import PHONES, recording
from benchmarks.harness import Client, memory_mb, show
from phonotact.formats.text import inflate
from tests.builders import example
from tests.commands import running

CLIENTS = 64
LATTICE = inflate(example("call.words.slf.gz")).decode()


def request(rng):
    number = rng.randrange(300)
    path = f"/v1/collections/c/recordings/r{number}"
    item = {"id": f"r{number}", "language": "es", "phones": PHONES}
    kinds = [
        (
            8,
            "POST",
            "/v1/language",
            {"phones": PHONES, "expansion": rng.choice(["labelled", "clusters"])},
        ),
        (
            6,
            "POST",
            "/v1/collections/c/search",
            {"terms": [f"w{number}", f"w{number} w{number + 1}"], "limit": 10},
        ),
        (1, "POST", "/v1/terms", {"words": LATTICE, "terms": ["password"]}),
        (2, "GET", "/v1/collections/c/recordings", None),
        (3, "PUT", path, {"words": recording(number)}),
        (1, "DELETE", path, None),
        (1, "POST", "/v1/references", {"items": [item]}),
        (1, "DELETE", f"/v1/references/r{number}", None),
    ]
    _, method, path, body = rng.choices(kinds, [kind[0] for kind in kinds])[0]
    return method, path, body and json.dumps(body).encode()


def main(_data, scratch, options):
    rows = []
    for name, url in options.databases(scratch):
        with (
            running("--workers", 2, database_url=url) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            pid, end = server.process.pid, time.monotonic() + 60 * options.minutes

            def client(seed, port=server.port, end=end):
                own, rng, answers = Client(port), random.Random(seed), Counter()
                while time.monotonic() < end:
                    status, content = own.raw(*request(rng))
                    answers[
                        json.loads(content)["detail"] if status >= 500 else f"{status // 100}xx"
                    ] += 1
                    time.sleep(rng.uniform(0, 2))
                return answers

            clients, memory = [pool.submit(client, seed) for seed in range(CLIENTS)], []
            for _ in range(5):
                time.sleep(12 * options.minutes)
                workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                memory.append(round(max(map(memory_mb, workers))))
            answers = sum((own.result() for own in clients), Counter())
            rows.append([name, dict(answers), "locked" in server.log, memory])
    show(
        f"{options.minutes:g} minutes",
        ["", "answers", "locked", "a worker's MB at each fifth"],
        rows,
    )
    assert all(row[1].keys() <= {"2xx", "4xx"} and not row[2] for row in rows)
