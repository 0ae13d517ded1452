"""Small requests that hold much work, and many at once. Each case has a cap on memory and time.

Throughout each, `/readyz` and a short query are asked in turn, and must stay under a second.
"""

import base64
import gzip
import http.client
import io
import json
import threading
import time
import wave
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import av
import numpy as np

from benchmarks.harness import Client, cpu_s, duration, memory_mb, phonotact, show
from phonotact.audio.decode import decode
from phonotact.audio.samples import RATE
from tests.builders import ctm, example, slf
from tests.commands import running

MAX_PROBE_S = 1.0
SHORT_QUERY = json.dumps({"phones": example("spanish.phones.ctm").decode()}).encode()


class Case(NamedTuple):
    title: str
    path: str
    body: bytes
    statuses: set
    max_s: float
    max_mb: float
    """Of growth in the server's peak memory."""
    n_clients: int = 1
    leave_after_s: float | None = None


def body(**fields):
    return json.dumps(fields).encode()


def nine_seconds():
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(decode(example("call.mp3")).channels[0][: 9 * RATE].tobytes())
    return base64.b64encode(file.getvalue()).decode()


def four_silent_hours():
    with av.open(file := io.BytesIO(), "w", "flac") as container:
        stream = container.add_stream("flac", rate=4000, layout="mono")
        stream.codec_context.options = {"frame_size": "65535"}
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 14_390 * 4000), np.int16), "s16", "mono")
        frame.rate = 4000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return base64.b64encode(file.getvalue()).decode()


def cases():
    silence, search = four_silent_hours(), "/v1/collections/{}/search".format
    arcs = [(n, n + 1, word, 1) for n in range(3000) for word in ("the", "")]
    repeated = slf([n / 100 for n in range(3001)], arcs)
    tiny = "".join(ctm("AH B", f"r{k}") for k in range(1000))
    swollen = body(phones=tiny, expansion="utterances", settings={"n_utterances": 1000})
    late = {"data": ctm("refund", start=11 * 3600), "recognizer": "pocketsphinx"}
    letters = "abdegikmnoprstuvz"
    by_sound = body(terms=[f"passwerd{a}{b}" for a in letters for b in letters])
    language, terms, batch = "/v1/language", "/v1/terms", "/v1/language/batch"
    braces, the = gzip.compress(b"[" + b"{}," * 2**25), ["the " * 32]
    return repeated, [
        Case("24 WAVs of 9 s", language, body(audio=nine_seconds()), {200}, 30, 400, 24),
        Case("5 FLACs of 4 silent hours", language, body(audio=silence), {200}, 120, 1500, 5),
        Case("A batch of 4 of those", batch, body(items=[{"audio": silence}] * 4), {413}, 2, 50),
        Case("44 searches by sound, abandoned", search("test"), by_sound, {"left"}, 4, 400, 44, 1),
        Case("100 MB of [{},{},…], gzipped", terms, braces, {413}, 3, 300),
        Case("One word at 11 h", terms, body(words=late, terms=["refunt"]), {200}, 2, 200),
        Case("“the” 32 times", terms, body(words=repeated, terms=the), {200}, 5, 100),
        Case("The same in a collection", search("the"), body(terms=the), {200}, 10, 100),
        Case("1,000 recordings, n_utterances 1,000", language, swollen, {413}, 2, 50),
    ]


def send(port, case):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=case.leave_after_s or 600)
    try:
        connection.request("POST", case.path, case.body)
        return connection.getresponse().status
    except TimeoutError:
        return "left"
    finally:
        connection.close()


def probe(port, is_done):
    """The slowest answer."""
    client, slowest_s = Client(port), 0.0
    while not is_done.wait(0.05):
        for request in [("GET", "/readyz"), ("POST", "/v1/language", SHORT_QUERY)]:
            began = time.perf_counter()
            assert client.raw(*request)[0] == 200
            slowest_s = max(slowest_s, time.perf_counter() - began)
    return slowest_s


def wait_until_idle(pid):
    used_s = -1.0
    while (now_s := cpu_s(pid)) - used_s > 0.06:
        used_s = now_s
        time.sleep(0.2)


def measure(server, case):
    """The statuses, the time until the server is idle, its growth, and the slowest probe."""
    pid, is_done = server.process.pid, threading.Event()
    with open(f"/proc/{pid}/clear_refs", "w") as peak:  # noqa: PTH123
        peak.write("5")
    before_mb, began = memory_mb(pid), time.perf_counter()
    with ThreadPoolExecutor(case.n_clients + 1) as pool:
        probing = pool.submit(probe, server.port, is_done)
        statuses = Counter(pool.map(send, [server.port] * case.n_clients, [case] * case.n_clients))
        if case.leave_after_s:
            wait_until_idle(pid)
        taken_s = time.perf_counter() - began
        time.sleep(0.1)
        is_done.set()
    return statuses, taken_s, memory_mb(pid, "VmHWM") - before_mb, probing.result()


def main(data, _scratch, _options):
    phonotact("index", "test", data / "std/test/words")
    repeated, every = cases()
    rows, failed = [], []
    with running() as server:
        Client(server.port).call("PUT", "/v1/collections/the/recordings/a", {"words": repeated})
        for case in every:
            statuses, taken_s, grown_mb, probe_s = measure(server, case)
            rows.append(
                [
                    case.title,
                    dict(statuses),
                    f"{duration(taken_s)} ({case.max_s})",
                    f"{grown_mb:.0f} MB ({case.max_mb})",
                    duration(probe_s),
                ]
            )
            is_within = taken_s <= case.max_s and grown_mb <= case.max_mb and probe_s < MAX_PROBE_S
            failed += [case.title] * (not is_within or statuses.keys() != case.statuses)
    show("Load, with each cap", ["", "answers", "time", "more memory", "slowest probe"], rows)
    assert not failed, failed
