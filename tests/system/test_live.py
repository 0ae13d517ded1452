"""A real server behind real nginx, with real WebSocket clients."""

import json
import signal
import socket

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import phonotact
from tests.commands import running, wait_for
from tests.live.calls import frames, prompt
from tests.receiver import SECRET, Receiver
from tests.system.conftest import KEY, gateway
from tests.system.test_gateway import mock_replica

HEADERS = {"Authorization": f"Bearer {KEY}"}


def dial(url, query="", headers=HEADERS, **options):
    address = f"{url.replace('http', 'ws', 1)}v1/stream{query}"
    return connect(address, additional_headers=headers, proxy=None, ping_interval=None, **options)


def test_calls_pass_the_gateway_reach_the_webhook_and_outlive_a_stop(sqlite_url, tmp_path, whisper):
    settings = {"api_keys": KEY, "root_path": "/phonotact", "webhook_secret": SECRET}
    with (
        Receiver() as receiver,
        running(database_url=sqlite_url, webhook_url=receiver.url, **settings) as server,
        mock_replica() as (full, _),
        gateway(tmp_path, [full, server.port]) as url,
    ):
        for _ in range(4):  # a replica that is full is passed over
            with pytest.raises(InvalidStatus, match="401"):
                dial(url, "?key=hunter2", headers={})

        # One that is gone without a word, and one that is there when the service stops.
        query = "?sample_rate=16000&terms=password&collection=calls&recording=secret"
        with dial(url, f"{query}-1") as dropped, dial(url, f"{query}-2") as stopped:
            assert [json.loads(each.recv())["type"] for each in (dropped, stopped)] == ["ready"] * 2
            dropped.send(bytes(32_000))
            dropped.socket.shutdown(socket.SHUT_RDWR)
            for frame in frames(prompt().tobytes(), 640):
                stopped.send(frame)
            next(event for event in map(json.loads, stopped) if event["type"] == "hit")
            wait_for(lambda: {e["type"] for e in receiver.taken.values()} >= {"hit", "stored"})
            metrics = httpx2.get(f"{server.url}/metrics", verify=False).text
            server.process.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionClosed, match="1012"):
                list(stopped)
        assert server.process.wait(60) in (0, -signal.SIGTERM)
        log = server.log + (tmp_path / "log").read_text()

    assert "phonotact_live_channels 1.0" in metrics
    assert not any(private in log for private in (KEY, "hunter2", "secret", "password", '"error"'))
    lines = [line for line in map(json.loads, server.log.splitlines()) if "interruption" in line]
    assert [(line["route"], line["status"]) for line in lines] == [("/v1/stream", 101)] * 2
    with phonotact.open(sqlite_url) as service:
        assert [recording.notes for recording in service.recordings("calls")] == [
            ["The call was cut short at 1.0 s: the connection dropped."],
            ["The call was cut short at 4.0 s: the service was stopped."],
        ]
        assert [hit.recording for hit in service.search("calls", ["password"]).hits] == ["secret-2"]
