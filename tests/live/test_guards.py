"""Who may stream, how many, and what becomes of clients that misbehave."""

import asyncio
import base64
import hmac
import logging
import threading
import time

import pytest
from starlette.testclient import WebSocketDenialResponse
from starlette.websockets import WebSocket

from phonotact import limits
from phonotact.api.observe import Metrics
from phonotact.api.problems import OverloadError
from phonotact.api.stream import dialect, line, load, session
from phonotact.api.stream.steps import StepQueue
from phonotact.settings import Settings
from tests.conftest import serving
from tests.live.calls import ASKED, END, of_type, send, stored, talk, until_closed
from tests.live.test_dialects import twilio_start

INTO = ASKED | {"collection": "calls", "recording": "a"}


def status(client, options=ASKED, **connecting):
    """That of the refusal or the error, or 101."""
    try:
        events, _ = talk(client, options, END, **connecting)
    except WebSocketDenialResponse as refusal:
        return refusal.status_code
    return next((event["status"] for event in of_type(events, "error")), 101)


def bearer(key):
    return {"headers": {"Authorization": f"Bearer {key}"}}


def basic(key):
    return {
        "headers": {"Authorization": f"Basic {base64.b64encode(f'me:{key}'.encode()).decode()}"}
    }


def in_protocol(key):
    encoded = base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
    return {"subprotocols": ["phonotact", f"key.{encoded}"]}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, whisper):
    keys = {"api_keys": "a:ll???", "read_api_keys": "read", "collection_keys": "own write calls"}
    url = f"sqlite:///{tmp_path_factory.mktemp('keyed')}/a.db"
    with serving(database_url=url, run_jobs=False, twilio_auth_token="old,new", **keys) as client:
        yield client


@pytest.mark.parametrize("shown", [bearer, basic, in_protocol])
def test_keys_have_the_rights_that_they_have_in_http(keyed, shown):
    statuses = {
        key: [
            status(keyed, each, **shown(key)) for each in (ASKED, INTO, INTO | {"collection": "b"})
        ]
        for key in ("a:ll???", "read", "own", "wrong")
    }
    assert statuses == {
        "a:ll???": [101, 101, 101],
        "read": [101, 403, 403],
        "own": [101, 101, 403],
        "wrong": [401, 401, 401],
    }


def test_a_key_is_never_in_the_address_or_the_answer(keyed):
    assert status(keyed, path="/v1/stream?key=read") == status(keyed, path="/v1/stream/vosk") == 401
    assert status(keyed, subprotocols=["key.a"]) == 401
    assert keyed.get("/v1/model", **basic("read")).status_code == 401
    with keyed.websocket_connect("/v1/stream", in_protocol("read")["subprotocols"][::-1]) as socket:
        assert socket.accepted_subprotocol == "phonotact"


@pytest.mark.parametrize(
    ("token", "address", "expected"),
    [
        ("new", "wss://testserver/v1/stream/twilio", 1000),
        ("old", "wss://testserver:443/v1/stream/twilio/", 1000),
        ("other", "wss://testserver/v1/stream/twilio", 403),
        ("new", "wss://elsewhere/v1/stream/twilio", 403),
    ],
)
def test_twilio_is_let_in_by_its_signature_and_only_there(keyed, token, address, expected):
    signature = base64.b64encode(hmac.digest(token.encode(), address.encode(), "sha1")).decode()
    headers = {"X-Twilio-Signature": signature}
    sent = *twilio_start("inbound", collection="calls"), {"event": "stop"}
    try:
        assert talk(keyed, *sent, path="/v1/stream/twilio", headers=headers)[1]["code"] == expected
    except WebSocketDenialResponse as refusal:
        assert refusal.status_code == expected
    assert status(keyed, headers=headers) == 401


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Origin": "http://testserver"}, 101),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://rebound.example", "Host": "rebound.example"}, 403),
    ],
)
def test_without_keys_no_other_sites_page_may_stream(client, headers, expected):
    assert status(client, headers=headers) == expected


def test_a_full_worker_refuses_at_once_and_takes_more_when_a_call_ends(client):
    def channels_shown():
        return client.get("/metrics").text.partition("\nphonotact_live_channels ")[2][:3]

    with client.websocket_connect("/v1/stream") as first:
        send(first, ASKED | {"channels": 2})
        first.receive_json()
        assert status(client, ASKED | {"channels": 2}) == 503
        with client.websocket_connect("/v1/stream") as second:
            send(second, ASKED)
            second.receive_json()
            assert channels_shown() == "3.0"
            with pytest.raises(WebSocketDenialResponse) as refusal:
                talk(client)
            assert (refusal.value.status_code, refusal.value.headers["retry-after"]) == (503, "2")
            assert status(client, subprotocols=["phonotact"]) == 503
    assert (channels_shown(), status(client, ASKED | {"channels": 3})) == ("0.0", 101)


def test_while_a_call_is_late_other_work_waits_and_no_call_is_taken(monkeypatch):
    monkeypatch.setattr(load, "_LONGEST_WAIT_S", 60)
    live, done, order = load.LiveLoad(Settings(live_channels=9), Metrics()), threading.Event(), []

    def other_work():
        live.wait_for_room()
        order.append("request")

    async def scene():
        late = asyncio.create_task(live.run(done.wait, time.monotonic() - 5))
        await asyncio.sleep(0)
        with pytest.raises(OverloadError):
            live.check_room(1)
        too_fast = live.run(lambda: order.append("fast client"), time.monotonic() + 60)
        others = asyncio.gather(too_fast, asyncio.to_thread(other_work))
        await live.run(lambda: order.append("live call"), time.monotonic())
        await asyncio.sleep(0.1)
        assert order == ["live call"]
        done.set()
        await asyncio.gather(late, others)
        live.check_room(9)

    try:
        asyncio.run(scene())
    finally:
        done.set()
    assert len(order) == 3


def test_a_client_that_sends_too_fast_is_slowed_and_is_not_urgent():
    async def scene():
        queue = StepQueue(0.32, 32_000)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(queue.add(bytes(32_000 * 200)), 0.1)
        return [(await queue.get()).due_at - time.monotonic() for _ in range(100)]

    first_s, *_, last_s = asyncio.run(scene())
    assert first_s < 0 and last_s > 10


def test_a_client_that_sends_nothing_is_closed_with_the_reason(client, monkeypatch):
    monkeypatch.setattr(dialect, "OPENING_S", 0.05)
    assert "no options or audio" in talk(client)[1]["reason"]
    monkeypatch.undo()
    monkeypatch.setattr(session, "SILENCE_S", 0.2)
    with client.websocket_connect("/v1/stream") as socket:
        send(socket, INTO, bytes(32_000))
        events, closing = until_closed(socket)
    assert [(e["type"], e.get("status")) for e in events[1:]] == [("error", 408), ("end", None)]
    assert "no audio came" in closing["reason"] and closing["reason"] in events[-1]["notes"][0]
    assert stored(client, "a")["duration"] == 1.0


def test_a_client_that_does_not_read_is_closed_and_its_call_is_stored(client, monkeypatch):
    async def send_text(socket, text):  # as uvicorn's does, once its buffers are full
        await asyncio.sleep(0 if "partial" not in text else 60)

    monkeypatch.setattr(line, "UNREAD_S", 0.05)
    monkeypatch.setattr(WebSocket, "send_text", send_text)
    _, closing = talk(client, bytes(16_000), path="/v1/stream/vosk?collection=calls&recording=a")
    assert "read no events" in closing["reason"]
    assert "read no events" in stored(client, "a")["notes"][0]


def test_a_call_that_is_too_long_is_stored_as_far_as_it_may_go(client, monkeypatch):
    monkeypatch.setattr(limits, "RECORDING_S", 61.0)
    events, closing = talk(client, INTO, bytes(96_000))
    assert ([event["type"] for event in events], closing["code"]) == (
        ["ready", "error", "end"],
        1009,
    )
    assert 1 <= stored(client, "a")["duration"] < 2


def test_an_internal_fault_is_logged_without_its_message(client, monkeypatch, caplog):
    def fail(*_):
        raise ValueError("what was said")

    monkeypatch.setattr(session.Call, "accept", fail)
    with caplog.at_level(logging.INFO, "phonotact"):
        events, closing = talk(client, ASKED, bytes(32_000))
    assert (events[1]["status"], closing["code"], "said" in str(events)) == (500, 1011, False)
    assert [record.fields.get("status") for record in caplog.records] == [None, 500]
