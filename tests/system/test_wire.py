"""What a client has read when its server dies partway through an answer."""

import socket
import subprocess
import sys

import pytest

SERVER = """
import asyncio, os, socket, sys, uvicorn

async def app(scope, receive, send):
    headers = [(b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    if scope["path"] == "/after-a-wait":
        await asyncio.sleep(0.01)
    if scope["path"] == "/after-the-body":
        await send({"type": "http.response.body", "body": b"ok"})
    os._exit(1)

config = uvicorn.Config(app, http="phonotact.api.wire:WholeAnswers", lifespan="off")
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
"""


@pytest.mark.parametrize(
    ("death", "start", "end"),
    [
        ("after-the-headers", b"", b""),  # so a gateway asks another replica
        ("after-the-body", b"HTTP/1.1 200", b"\r\n\r\nok"),
        ("after-a-wait", b"HTTP/1.1 200", b"\r\n\r\n"),  # a stream's headers are not held back
    ],
)
def test_headers_go_with_a_body_that_is_ready(death, start, end):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", SERVER, str(listener.fileno())]
        with (
            subprocess.Popen(command, pass_fds=[listener.fileno()]),
            socket.create_connection(listener.getsockname(), timeout=60) as line,
        ):
            line.sendall(f"GET /{death} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            read = line.makefile("rb").read()
    assert (read[:12], read.endswith(end)) == (start, True)
