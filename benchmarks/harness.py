"""What the benchmarks share: a lean HTTP client, timers, and the table that they print."""

import ctypes
import http.client
import json
import os
import platform
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonotact.cli.console import print_table
from phonotact.formats.folders import files, read_path
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import inflate, recording_id
from phonotact.ingest.datasets import DatasetReader
from phonotact.progress import silent
from phonotact.recognizers.registry import RecognizerSettings, in_this_process


class Client:
    """One kept-alive connection, with little cost of its own to hide the server's."""

    def __init__(self, port, headers=None):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=900)
        self._headers = {"Content-Type": "application/json", **(headers or {})}

    def raw(self, method, path, body=None):
        try:
            self._connection.request(method, path, body, self._headers)
            response = self._connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            self._connection.close()
            raise

    def call(self, method, path, body=None):
        status, content = self.raw(
            method, path, None if body is None else json.dumps(body).encode()
        )
        assert status < 300, content[:500]
        return json.loads(content) if content else None

    def seconds(self, method, path, bodies):
        """The time of each request. Encoding and decoding on our side are left out."""
        times = []
        for body in [None if body is None else json.dumps(body).encode() for body in bodies]:
            began = time.perf_counter()
            status, content = self.raw(method, path, body)
            times.append(time.perf_counter() - began)
            assert status < 300, content[:500]
        return np.array(times)

    def cpu_seconds(self, server, method, path, bodies):
        """The server's CPU time for each request."""
        clock = [cpu_s(server.process.pid)]
        for body in bodies:
            self.seconds(method, path, [body])
            clock.append(cpu_s(server.process.pid))
        return np.diff(clock)


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def run(*command, **environment):
    """The cost of a command, with its children."""
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert not status, errors[-2000:].decode()
    return Cost(
        time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def phonotact(*arguments, **environment):
    return run(Path(sys.executable).with_name("phonotact"), *arguments, **environment)


def timed(function, *arguments):
    """CPU seconds of this process."""
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def memory_mb(pid, field="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def cpu_s(pid):
    """Of a running process and its children."""
    clock = ctypes.c_int()
    assert not ctypes.CDLL(None).clock_getcpuclockid(int(pid), ctypes.byref(clock))
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return time.clock_gettime(clock.value) + sum(map(cpu_s, children))


def dataset_reader():
    return DatasetReader(ReadOptions(), in_this_process(RecognizerSettings()), 1, silent)


def texts(path):
    return {recording_id(name): inflate(data).decode() for name, data in files(path)}


def lattices_of(path):
    return read_path(path, ReadOptions())


def ctm_texts(path):
    found = {}
    for line in inflate(path.read_bytes()).decode().splitlines(keepends=True):
        found.setdefault(line.split()[0], []).append(line)
    return {name: "".join(lines) for name, lines in found.items()}


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def show(title, header, rows):
    print(f"\n{title}")
    print_table(header, rows)
    sys.stdout.flush()


def hardware():
    model = (
        Path("/proc/cpuinfo").read_text().partition("model name")[2].splitlines()[0].strip(":\t ")
    )
    memory = os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() / 2**30
    return f"{model}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}"
