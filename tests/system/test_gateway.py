"""The committed configuration in real nginx."""

import json
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlsplit

import pytest

from tests.builders import ctm
from tests.commands import free_port, running, wait_for
from tests.system.conftest import KEY, gateway

RECORDINGS = "v1/collections/c/recordings"
WORDS = json.dumps({"words": ctm("hello")})


def connect(url):
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=60))


def send(url, method, path, body=None):
    """The status and body. Unlike most clients, this leaves the path as it is."""
    with connect(url) as connection:
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
        connection.request(method, f"/phonotact/{path}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    settings = {"api_keys": KEY, "root_path": "/phonotact"}
    with (
        running(database_url=f"sqlite:///{folder}/a.db", **settings) as replica,
        gateway(folder, [replica.port] * 2) as url,
    ):
        assert send(url, "PUT", f"{RECORDINGS}/kept", WORDS)[0] == 200
        yield url


@pytest.mark.parametrize("safe", ["", "/:"], ids=["encoded", "plain slashes"])
@pytest.mark.parametrize(
    "id_",
    ["s3://b/a.wav", "../../c", "..", "a/b", "a%2Fb", "a b+c", "a?b#c", "ñ", "../../../../metrics"],
)
def test_an_id_arrives_unchanged_and_names_only_its_recording(url, id_, safe):
    path = f"{RECORDINGS}/{quote(id_, safe)}"
    assert json.loads(send(url, "PUT", path, WORDS)[1])["id"] == id_
    assert [send(url, "DELETE", path)[0] for _ in range(2)] == [204, 404]
    assert [item["id"] for item in json.loads(send(url, "GET", RECORDINGS)[1])["items"]] == ["kept"]


@pytest.mark.parametrize("path", ["metrics", "%6Detrics", "metrics?a=b", "metrics%0A"])
def test_metrics_are_hidden_however_they_are_spelled(url, path):
    assert send(url, "GET", path)[0] == 404


@pytest.mark.parametrize(
    "size", [("Content-Length", "300000000"), ("Transfer-Encoding", "chunked")]
)
@pytest.mark.parametrize("key", ["", "Bearer wrong"])
def test_an_upload_without_a_key_is_refused_before_its_body(url, size, key):
    with connect(url) as connection:
        headers = dict([size, ("Authorization", key)])
        connection.request("PUT", f"/phonotact/{RECORDINGS}/r", headers=headers)
        assert connection.getresponse().status == 401


def test_a_large_upload_with_a_key_arrives(url):
    assert send(url, "PUT", f"{RECORDINGS}/kept", " " * 3_000_000 + WORDS)[0] == 200


@contextmanager
def mock_replica(answers=True):
    """Its port, and the sizes of the bodies that it has been sent."""
    sizes, stopping = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            """It has no room for a live call."""
            self.send_response_only(503)
            self.end_headers()

        def do_POST(self):
            sizes.append(len(self.rfile.read(int(self.headers["Content-Length"]))))
            if answers:
                self.send_response_only(204)
                self.end_headers()
            else:
                stopping.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_port, sizes
        finally:
            stopping.set()
            server.shutdown()


@contextmanager
def unanswering_port():
    """Its queue of connections is full, so new ones hang as they do on a machine that is gone."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as queued:
        with suppress(TimeoutError):
            while True:
                queued.enter_context(socket.create_connection(listener.getsockname(), 0.2))
        yield listener.getsockname()[1]


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_a_replica_that_does_not_answer_is_failed_over(tmp_path, size):
    with (
        unanswering_port() as gone,
        mock_replica() as (port, sizes),
        gateway(tmp_path, [gone, port]) as url,
    ):
        assert [send(url, "POST", "v1/terms", bytes(size))[0] for _ in range(2)] == [204, 204]
        wait_for(lambda: '"replica_statuses":"504, 204"' in (tmp_path / "log").read_text(), 5)
    assert sizes == [size, size]


def test_a_slow_request_is_not_run_twice(tmp_path):
    an_hour_in_a_second = [("read_timeout 1h", "read_timeout 1s"), ("59m", "983ms")]
    with (
        mock_replica(answers=False) as (port, sizes),
        gateway(tmp_path, [port, port], an_hour_in_a_second) as url,
    ):
        assert send(url, "POST", "v1/terms", b"{}")[0] == 504
    assert sizes == [2]


def test_failures_are_logged_without_ids(tmp_path):
    with gateway(tmp_path, [free_port(), free_port()]) as url:
        assert send(url, "PUT", f"{RECORDINGS}/secret", bytes(100_000))[0] == 502
        wait_for(lambda: '"status":502' in (tmp_path / "log").read_text(), 5)
    assert "secret" not in (tmp_path / "log").read_text()
