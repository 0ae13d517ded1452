"""How long audio takes: whole commands, each way in, CPU beside faster-whisper, and all cores.

`--recognizer` chooses another Whisper for our side. `--tables` chooses among the tables.
"""

import base64
import os
import time
from functools import partial
from itertools import chain

import numpy as np

from benchmarks.archives import two_channel_calls
from benchmarks.clips import as_wav, recordings
from benchmarks.faster_whisper_peer import Peer
from benchmarks.harness import Client, duration, phonotact, show, timed
from phonotact.audio.samples import RATE
from phonotact.bundled import EXAMPLES
from phonotact.library import Service
from phonotact.settings import Settings
from tests.commands import running

CALL, TERMS = EXAMPLES / "call.mp3", ["password", "representantes"]
KEEP = {"keep_audio": True}
N_RUNS = 5
CALLS_EVERY = 4


def joined(data, every):
    """Every so many recordings of std/test, as one. All of them make an hour."""
    return np.concatenate([samples for _, samples in recordings(data / "std/test", every=every)])


def wall_s(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def commands(_data, _scratch):
    """From start to exit. A first run, which may compile kernels and build graphs, is left out."""
    rows = []
    for name, *arguments in [("find", CALL, *TERMS), ("identify", CALL)]:
        costs = [phonotact(name, *arguments) for _ in range(1 + N_RUNS)][1:]
        wall, cpu, peak_mb = np.median(costs, axis=0)
        rows.append([name, duration(wall), duration(cpu), f"{peak_mb:.0f} MB"])
    show(f"The example call of 26 s, median of {N_RUNS}", ["", "Time", "CPU", "Memory"], rows)


def doors(data, scratch):
    """A server and a `Service` that are warm, and whole commands, on a short and a long file."""
    (long := scratch / "long.wav").write_bytes(as_wav(samples := joined(data, 30)))
    rows = []
    with running() as server, Service(Settings()) as service:
        call = Client(server.port).call
        service.identify(audio=CALL), service.find(TERMS, audio=CALL)
        for title, path in [("26 s", CALL), (f"{len(samples) / RATE:.0f} s", long)]:
            body = {"audio": base64.b64encode(path.read_bytes()).decode()}
            features = {
                "The language": [
                    partial(call, "POST", "/v1/language", body),
                    partial(service.identify, audio=path),
                    partial(phonotact, "identify", path),
                ],
                "Terms": [
                    partial(call, "POST", "/v1/terms", body | {"terms": TERMS}),
                    partial(service.find, TERMS, audio=path),
                    partial(phonotact, "find", path, *TERMS),
                ],
                "Storing, with a copy": [
                    partial(call, "PUT", "/v1/collections/a/recordings/a", body | KEEP),
                    partial(service.put_recording, "a", "a", audio=path, **KEEP),
                    partial(phonotact, "index", "b", path, "--keep-audio"),
                ],
            }
            rows += [
                [name, title, *(duration(wall_s(way)) for way in ways)]
                for name, ways in features.items()
            ]
    show("Each way in", ["", "Audio", "HTTP", "Python", "Command"], rows)


def cpu(data, _scratch):
    """From samples to a stored recording, and for the peer to transcripts. Loading is left out.

    The peer is told English and skips each channel's silence, which are its best settings.
    """
    clips = chain(*(recordings(data / name / "test") for name in ("meetings", "std")))
    calls, peer = two_channel_calls(clips)[::CALLS_EVERY], Peer()

    def by_peer(call, **options):
        return [peer.transcribe(side, language="en", vad_filter=True, **options) for side in call.T]

    systems = {
        "faster-whisper, usual": by_peer,
        "faster-whisper, fast": partial(by_peer, fast=True),
    }
    for name in dict.fromkeys([Settings().recognizer, "whisper-ctc", "whisper-small"]):
        put = Service(Settings(recognizer=name, threads=1)).put_recording
        systems[name] = lambda call, put=put: put("timed", "a", audio=(call, RATE))
    for run in systems.values():
        run(calls[0][: 20 * RATE])
    hours = sum(map(len, calls)) / RATE / 3600
    cpu_s = np.sum([[timed(run, call) for run in systems.values()] for call in calls], axis=0)
    rows = [
        [name, f"{own / hours:.0f} s", f"{own / cpu_s[0]:.2f}", f"{own / cpu_s[1]:.2f}"]
        for name, own in zip(systems, cpu_s, strict=True)
    ]
    title = f"CPU an hour, on {len(calls)} calls of five minutes with two channels"
    show(title, ["", "CPU", "Of usual", "Of fast"], rows)


def hour(data, scratch):
    """All of std/test as one file, through `phonotact index`, on all cores and on one."""
    (path := scratch / "hour.wav").write_bytes(as_wav(samples := joined(data, 1)))
    cores, costs = sorted(os.sched_getaffinity(0)), {}
    phonotact("index", "warm-up", CALL)
    for n_cores in (len(cores), 1):
        os.sched_setaffinity(0, cores[:n_cores])
        url = f"sqlite:///{scratch}/{n_cores}.db"
        costs[n_cores] = phonotact("index", "hour", path, PHONOTACT_DATABASE_URL=url)
    os.sched_setaffinity(0, cores)
    rows = [
        [n, duration(wall), f"{costs[1].wall_s / wall:.2f}", duration(cpu), f"{peak_mb:.0f} MB"]
        for n, (wall, cpu, peak_mb) in costs.items()
    ]
    title = f"One file of {len(samples) / RATE / 60:.0f} minutes"
    show(title, ["Cores", "Time", "Times faster", "CPU", "Memory"], rows)
    print(f"The database takes {(scratch / '1.db').stat().st_size / 1e6:.1f} MB.")


TABLES = {table.__name__: table for table in (commands, doors, cpu, hour)}


def main(data, scratch, options):
    os.environ["PHONOTACT_RECOGNIZER"] = options.recognizer
    for name in options.tables or TABLES:
        TABLES[name](data, scratch)
