"""Short real speech, and clients that send it."""

import json
from contextlib import suppress
from functools import cache

import numpy as np
from starlette.websockets import WebSocketDisconnect

from tests.api.test_audio import encode, samples

END = '{"type": "end"}'
ASKED = {"terms": ["password", "pound key"], "sample_rate": 16_000}


@cache
def prompt():
    """ "Please enter your password, followed by the pound key", with a pause on each side."""
    return np.pad(samples("call.mp3")[19_100 * 16 : 22_600 * 16], 4000)


@cache
def telephone(codec="pcm_mulaw"):
    """The prompt at 8 kHz, with no header."""
    return encode([prompt()], codec.removeprefix("pcm_"), codec, 8000)


def frames(data, size):
    return [data[first : first + size] for first in range(0, len(data), size)]


def send(socket, *sent):
    for frame in sent:
        if isinstance(frame, bytes):
            socket.send_bytes(frame)
        else:
            socket.send_text(frame if isinstance(frame, str) else json.dumps(frame))


def until_closed(socket):
    """The events, and the closing message."""
    events = []
    while (message := socket.receive())["type"] != "websocket.close":
        events.append(json.loads(message["text"]))
    return events, message


def talk(client, *sent, path="/v1/stream", **connecting):
    with client.websocket_connect(path, **connecting) as socket:
        send(socket, *sent)
        return until_closed(socket)


def hang_up(client, *sent, path="/v1/stream", code=1000, **connecting):
    """Close without a word, as a switch does. It returns when the service has finished."""
    with suppress(WebSocketDisconnect), client.websocket_connect(path, **connecting) as socket:
        send(socket, *sent)
        socket.close(code)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def logged(client, collection="calls"):
    return client.get("/v1/events", params={"collection": collection}).json()["items"]


def stored(client, recording, collection="calls"):
    return client.get(f"/v1/collections/{collection}/recordings/{recording}").json()
