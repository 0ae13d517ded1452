"""Each switch's frames, as its documentation gives them."""

import base64
import json

import numpy as np
import pytest

from phonotact.api.stream.twilio import Twilio
from tests.live.calls import (
    frames,
    hang_up,
    logged,
    of_type,
    prompt,
    send,
    stored,
    talk,
    telephone,
    until_closed,
)

ADDRESS = "/v1/stream?collection=calls&terms=password"
ASTERISK = "MEDIA_START connection_id:c channel:WebSocket/c/0x1 channel_id:17.4 format:%s ptime:20"


def hits(client):
    return [(hit["recording"], hit["channel"]) for hit in of_type(logged(client), "hit")]


def test_freeswitch_has_its_options_in_the_address(client):
    path = f"{ADDRESS}&sample_rate=8000&recording=uuid&metadata.queue=sales"
    sent = ['{"uuid": "x", "language": 7}', *frames(telephone("pcm_s16le"), 320), "goodbye"]
    hang_up(client, *sent, path=path, subprotocols=["audio.drachtio.org"])
    recording = stored(client, "uuid")
    assert (recording["metadata"], recording["notes"]) == ({"queue": "sales"}, [])
    assert hits(client) == [("uuid", None)]


def test_a_redaction_is_never_passed_over_as_a_switchs_frame(client):
    events, _ = talk(client, {"uuid": "x", "redact": ["numbers"]}, path=f"{ADDRESS}&encoding=alaw")
    assert events[0]["field"] == "uuid"


def test_jambonz_states_its_format_and_its_id(client):
    start = {"sampleRate": 16_000, "mixType": "stereo", "callSid": "sid", "from": "+15550100"}
    stereo = np.column_stack([prompt()[:40_000], np.zeros(40_000, np.int16)]).tobytes()
    key = {"event": "dtmf", "dtmf": "2", "duration": "1600"}
    with client.websocket_connect(ADDRESS, ["audio.jambonz.org"]) as socket:
        assert socket.accepted_subprotocol == "audio.jambonz.org"
        send(socket, start, key, *frames(stereo, 1280), {"type": "end"})
        assert until_closed(socket)[0] == []
    assert (hits(client), stored(client, "sid")["notes"]) == ([("sid", "1")], [])


def test_asterisk_states_its_codec_and_is_sent_nothing(client):
    sent = [ASTERISK % "alaw", *frames(telephone("pcm_alaw")[:20_000], 160), "DTMF_END digit:1"]
    events, closing = talk(client, *sent, {"type": "end"}, path=ADDRESS, subprotocols=["media"])
    assert (events, closing["code"], hits(client)) == ([], 1000, [("17.4", None)])
    start = {"event": "MEDIA_START", "channel_id": "17.5", "format": "slin16"}
    hang_up(client, start, bytes(32_000), path=ADDRESS)
    assert stored(client, "17.5")["duration"] == 1.0


@pytest.mark.parametrize(
    ("codec", "path", "cause"), [("opus", ADDRESS, "codec"), ("ulaw", "/v1/stream", "collection")]
)
def test_asterisk_learns_of_a_fault_only_from_the_close(client, codec, path, cause):
    events, closing = talk(client, ASTERISK % codec, path=path)
    assert (events, closing["code"], cause in closing["reason"]) == ([], 1008, True)


def twilio_start(*tracks, **parameters):
    start = {"callSid": "CA1", "tracks": tracks, "customParameters": parameters}
    return [{"event": "connected", "protocol": "Call"}, {"event": "start", "start": start}]


def media(track, timestamp_ms, payload):
    about = {"track": track, "timestamp": str(timestamp_ms)}
    return {"event": "media", "media": about | {"payload": base64.b64encode(payload).decode()}}


def test_twilio_gives_both_tracks_on_one_clock_and_is_sent_nothing(client):
    # The outbound track sends nothing until it speaks, at 1 s.
    sent, speech = [], frames(telephone()[:20_000], 160)
    for k in range(50 + len(speech)):
        sent.append(media("inbound", 20 * k, b"\xff" * 160))
        sent += [media("outbound", 20 * k, speech[k - 50])] if k >= 50 else []
    start = twilio_start("outbound", "inbound", collection="calls", terms="password")
    events, closing = talk(client, *start, *sent, {"event": "stop"}, path="/v1/stream/twilio")
    assert (events, closing["code"], hits(client)) == ([], 1000, [("CA1", "2")])
    assert of_type(logged(client), "hit")[0]["start"] == pytest.approx(2.25, abs=0.15)
    assert (stored(client, "CA1")["duration"], stored(client, "CA1")["notes"]) == (3.5, [])


def test_twilio_audio_that_comes_late_is_not_lost():
    twilio = Twilio()
    twilio._tracks, twilio._n_given = {"inbound": bytearray(), "outbound": bytearray()}, 0
    sent = media("inbound", 0, b"a" * 8000), media("outbound", 0, b"b" * 8000)
    audio = b"".join(part for each in sent for part in twilio.read(json.dumps(each)))
    audio += twilio.rest()
    assert (audio[::2].strip(b"\xff"), audio[1::2].strip(b"\xff")) == (b"a" * 8000, b"b" * 8000)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (media("outbound", 0, b"a"), "track"),
        (media("inbound", 10**12, b"a"), "skip"),
        ({"event": "media", "media": {"payload": "a"}}, "payload"),
        (b"a", "JSON"),
    ],
)
def test_a_bad_twilio_frame_ends_the_call_and_loses_nothing(client, frame, cause):
    sent = *twilio_start("inbound", collection="calls"), media("inbound", 0, bytes(800)), frame
    events, closing = talk(client, *sent, path="/v1/stream/twilio")
    assert (events, cause in closing["reason"]) == ([], True)
    assert cause in stored(client, "CA1")["notes"][0]


def test_vosk_gets_one_reply_to_each_frame(client):
    with client.websocket_connect("/v1/stream/vosk") as socket:
        send(socket, '{"config" : {"sample_rate" : 8000.0, "phrase_list": ["a"]}}', bytes(16_000))
        send(socket, '{"reset" : 1}')
        assert [socket.receive_json(), socket.receive_json()] == [{"partial": ""}, {"text": ""}]
        replies = []
        for frame in frames(telephone("pcm_s16le") + bytes(32_000), 3200):
            send(socket, frame)
            replies.append(socket.receive_json())
        send(socket, '{"eof" : 1}')
        assert until_closed(socket)[0] == [{"text": ""}]
    assert any(reply.get("partial") for reply in replies)
    results = [reply for reply in replies if "text" in reply]
    said = " ".join(result["text"] for result in results)
    assert said.endswith("your password followed by the pound key")
    (word,) = (w for result in results for w in result["result"] if w["word"] == "password")
    assert word["start"] == pytest.approx(2.25, abs=0.15)
    assert word.keys() == {"word", "start", "end", "conf"}


def test_vosk_may_ask_for_alternatives(client):
    sent = {"config": {"max_alternatives": 3}}, '{"eof" : 1}'
    events, _ = talk(client, *sent, path="/v1/stream/vosk")
    assert events == [{"alternatives": [{"confidence": 0, "text": ""}]}]
