"""A server with all the live calls that it takes, which come, go and break, for `--minutes`.

One call lasts throughout, audio is posted meanwhile, and one caller too many keeps trying.
`--tables hours` instead sends one stored call of `--hours` as fast as it is taken, mostly silence.
"""

import asyncio
import base64
import itertools
import json
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from benchmarks.clips import recordings
from benchmarks.harness import Client, cpu_s, memory_mb, show
from phonotact.api.stream.load import capacity
from phonotact.audio.samples import RATE
from phonotact.settings import Settings
from tests.builders import example
from tests.commands import running

FRAME_S = 0.02
MOST_DELAY_S = 2.5
MOST_GROWTH = 1.15
"""Of the server's memory, from its highest in the first two fifths."""
TERMS = ["the", "that", "you", "que", "de", "and the", "und", "yeah"]
RULES = {"opening": 'NOT first:10 "recorded"', "both": "the NEAR and", "never": "you AND NOT okay"}
ENDINGS = {"end": None, "hang up": "closed its", "drop": "dropped", "bad frame": "options come"}
"""With what each leaves in the recording's note."""


@dataclass
class Call:
    id: str
    collection: str
    samples: np.ndarray
    """Shape (n_samples, n_channels). They are repeated until `length_s`."""
    length_s: float
    ending: str = "end"
    sent_s: float = 0.0
    events: list = field(default_factory=list)
    """Each with the time of its arrival, on the call's clock, as `arrived`."""

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    async def place(self, port, pace=1.0):
        """Says whether it was taken."""
        options = {"terms": TERMS, "sample_rate": RATE, "channels": self.samples.shape[1]}
        options |= {"collection": self.collection, "recording": self.id}
        with suppress(InvalidStatus):
            async with dial(port) as socket:
                await socket.send(json.dumps(options))
                if json.loads(await socket.recv())["type"] == "ready":
                    began = time.monotonic()
                    await asyncio.gather(
                        self._speak(socket, began, pace), self._hear(socket, began)
                    )
                    return True
        return False

    async def _speak(self, socket, began, pace):
        size = round(FRAME_S * RATE)
        frames = self.samples[: len(self.samples) // size * size].reshape(
            -1, size * self.samples.shape[1]
        )
        for frame in itertools.islice(itertools.cycle(frames), round(self.length_s / FRAME_S)):
            self.sent_s += FRAME_S
            await asyncio.sleep(began + self.sent_s / pace - time.monotonic())
            await socket.send(frame.tobytes())
        if self.ending == "drop":
            socket.transport.write_eof()
        elif self.ending == "hang up":
            await socket.close()
        else:
            await socket.send('{"type": "end"}' if self.ending == "end" else "{}")

    async def _hear(self, socket, began):
        with suppress(ConnectionClosed):
            async for text in socket:
                self.events.append(json.loads(text) | {"arrived": time.monotonic() - began})


def dial(port):
    return connect(
        f"ws://127.0.0.1:{port}/v1/stream", proxy=None, ping_interval=None, open_timeout=60
    )


class Load:
    def __init__(self, port, speech, minutes):
        self._port, self._speech, self._end = port, speech, time.monotonic() + 60 * minutes
        self.calls, self.n_refused, self.refusal_s, self.posted_s = [], 0, [], []

    @property
    def left_s(self):
        return self._end - time.monotonic()

    async def line(self, number, n_channels):
        """One call after another. Line 0 has only one, and every third line's are redacted."""
        rng = random.Random(number)
        while self.left_s > 3:
            sides = rng.sample(self._speech, n_channels)
            samples = np.column_stack([side[: min(map(len, sides))] for side in sides])
            collection = "plain" if number % 3 != 2 else "redacted"
            call = Call(f"{number}.{len(self.calls)}", collection, samples, self.left_s)
            if number:
                call.length_s = min(rng.uniform(3, 60), self.left_s)
                call.ending = rng.choice(list(ENDINGS))
            if await call.place(self._port):
                self.calls.append(call)
            else:
                self.n_refused += 1
            await asyncio.sleep(0.3)

    async def one_too_many(self):
        """It never says its options, so it takes no line's place."""
        while self.left_s > 3:
            await asyncio.sleep(1)
            began = time.monotonic()
            try:
                async with dial(self._port):
                    pass
            except InvalidStatus as refusal:
                assert refusal.response.status_code == 503
                self.refusal_s.append(time.monotonic() - began)

    async def post_audio(self):
        body = {"audio": base64.b64encode(example("call.mp3")).decode(), "terms": ["password"]}
        while self.left_s > 40:
            await asyncio.sleep(20)
            post = Client(self._port).seconds, "POST", "/v1/terms", [body]
            self.posted_s += list(await asyncio.to_thread(*post))


async def watch_memory(pid, is_over, every_s=1.0):
    sizes_mb = []
    while not is_over():
        sizes_mb.append(memory_mb(pid))
        await asyncio.sleep(every_s)
    return [round(part.max()) for part in np.array_split(np.array(sizes_mb), 5)]


async def full_load(server, load, n_channels):
    widths = [1] * (n_channels - 2 * (n_stereo := n_channels // 4)) + [2] * n_stereo
    memory_mb, *_ = await asyncio.gather(
        watch_memory(server.process.pid, lambda: load.left_s < 0),
        load.one_too_many(),
        load.post_audio(),
        *itertools.starmap(load.line, enumerate(widths)),
    )
    return memory_mb


def faults_of(client, call, logged):
    """How what was stored and logged differs from what was sent and told."""
    status, content = client.raw("GET", f"/v1/collections/{call.collection}/recordings/{call.id}")
    if status != 200:
        return ["not stored"]
    stored, note = json.loads(content), ENDINGS[call.ending]
    own = [event for event in logged if event["recording"] == call.id]
    hits = [(event["term"], event["channel"], event["start"]) for event in own if event["term"]]
    told = [(hit["term"], hit["channel"], hit["start"]) for hit in call.of_type("hit")]
    rules = sorted(event["rule"] for event in own if event["rule"])
    is_right = {
        "duration": abs(stored["duration"] - call.sent_s) < 0.05,
        "note": note in "".join(stored["notes"]) if note else not stored["notes"],
        "hits twice": len(set(hits)) == len(hits),
        "hits logged": told == hits[: None if call.ending == "end" else len(told)],
        "rules": rules == sorted(name for name, p in stored["rules"].items() if p >= 0.5),
    }
    return [what for what, holds in is_right.items() if not holds]


def all_events(client):
    events, cursor = [], 0
    while (page := client.call("GET", f"/v1/events?limit=10000&cursor={cursor}"))["items"]:
        events, cursor = events + page["items"], page["next_cursor"]
    return events


def prepare(client):
    client.call("PUT", "/v1/collections/redacted", {"redact": ["numbers"], "keep_audio": True})
    for collection, (name, query) in itertools.product(["plain", "redacted"], RULES.items()):
        client.call("PUT", f"/v1/collections/{collection}/rules/{name}", {"query": query})


def percentiles(seconds):
    return "{:.2f} s, {:.2f} s".format(*np.percentile(seconds, [50, 95])) if seconds else "none"


def check_load(server, speech, minutes):
    pid, n_channels = server.process.pid, capacity(Settings())
    load, cpu_before_s = Load(server.port, speech, minutes), cpu_s(pid)
    memory = asyncio.run(full_load(server, load, n_channels))
    deadline = time.monotonic() + 120  # those that broke are still being stored
    client = Client(server.port)
    while time.monotonic() < deadline:
        logged = all_events(client)
        if sum(event["type"] == "stored" for event in logged) >= len(load.calls):
            break
        time.sleep(1)
    faults = Counter(
        (c.ending, fault) for c in load.calls for fault in faults_of(client, c, logged)
    )
    delays_s = {"plain": [], "redacted": []}
    for call in load.calls:
        delays_s[call.collection] += [hit["arrived"] - hit["end"] for hit in call.of_type("hit")]
    channel_s = sum(call.sent_s * call.samples.shape[1] for call in load.calls)
    rows = {
        "Channels: most, and mean": f"{n_channels}, {channel_s / 60 / minutes:.1f}",
        "Calls": dict(Counter(call.ending for call in load.calls)),
        "Refused while a line was free": load.n_refused,
        "Faults": dict(faults),
        "A hit's delay: median, 95%": percentiles(delays_s["plain"]),
        "The same with redaction": percentiles(delays_s["redacted"]),
        "A refusal": percentiles(load.refusal_s),
        "26 s of posted audio": percentiles(load.posted_s),
        "CPU for a second of a channel": f"{(cpu_s(pid) - cpu_before_s) / channel_s:.3f} s",
        "MB in each fifth": memory,
        "Files left open": len(list(Path(f"/proc/{pid}/fd").iterdir())),
    }
    show(f"{minutes:g} minutes of live calls", ["", ""], rows.items())
    assert not faults and '"level": "error"' not in server.log
    assert b"\nphonotact_live_channels 0.0" in client.raw("GET", "/metrics")[1]
    assert load.refusal_s and max(memory) <= MOST_GROWTH * max(memory[:2])
    assert np.percentile(delays_s["plain"], 95) <= MOST_DELAY_S


def check_hours(server, speech, hours):
    """Every five minutes begin with about 20 s of speech."""
    samples = np.zeros((300 * RATE, 1), np.int16)
    samples[: len(speech[0]), 0] = speech[0][: len(samples)]
    call, pid = Call("long", "redacted", samples, 3600 * hours), server.process.pid

    async def place():
        placing = asyncio.create_task(call.place(server.port, pace=np.inf))
        memory = await watch_memory(
            pid, lambda: placing.done() or call.sent_s > call.length_s - 1, 0.2
        )
        assert await placing
        return memory

    memory, client = asyncio.run(place()), Client(server.port)
    faults = faults_of(client, call, all_events(client))
    rows = [[memory, round(memory_mb(pid, "VmHWM")), faults]]
    show(f"One call of {hours} hours", ["MB in each fifth", "Peak, with storing", "Faults"], rows)
    assert not faults and max(memory) <= MOST_GROWTH * max(memory[:2])


def main(data, scratch, options):
    folders = data / "turns/dev", data / "meetings/test"
    speech = [samples for folder in folders for _, samples in recordings(folder)]
    _, url = next(databases := options.databases(scratch))
    with running(database_url=url, warm_up=True) as server:
        prepare(Client(server.port))
        if options.tables == ["hours"]:
            check_hours(server, speech, options.hours[0])
        else:
            check_load(server, speech, options.minutes)
    databases.close()
