"""Running the command line, in this process or as a server of its own."""

import io
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import httpx2

from phonotact.cli.main import main


class Ran(NamedTuple):
    out: str
    err: str


def phonotact(*arguments, status=0):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        patch("sys.argv", ["phonotact", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            code = end.code
    assert code == status, err.getvalue()
    return Ran(out.buffer.getvalue().decode(), err.getvalue())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Server:
    """`phonotact serve` on a loopback port. Keywords are settings."""

    def __init__(self, *arguments, port=None, prefix=(), **settings):
        self.port = port or free_port()
        self.url, self._log = f"http://127.0.0.1:{self.port}", tempfile.TemporaryFile()  # noqa: SIM115
        command = [
            *prefix,
            sys.executable,
            "-m",
            "phonotact",
            "serve",
            "--port",
            self.port,
            *arguments,
        ]
        named = {f"PHONOTACT_{name.upper()}": str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | named,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    @property
    def log(self):
        return os.pread(self._log.fileno(), 2**26, 0).decode()

    def wait(self):
        def is_ready():
            assert self.process.poll() is None, self.log
            try:
                return httpx2.get(f"{self.url}/readyz", verify=False).status_code == 200
            except httpx2.TransportError:
                return False

        wait_for(is_ready)
        return self

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
        self.process.wait()


@contextmanager
def running(*arguments, **settings):
    server = Server(*arguments, **settings)
    try:
        yield server.wait()
    finally:
        server.kill()
