"""The clients of `/v1/stream`: ours, FreeSWITCH, jambonz and Asterisk. The first frame tells which.

All send binary frames of audio. A switch's first frame is its own, so the address has its options.
"""

import re
from collections.abc import Sequence

from phonotact.api.body import parse_json
from phonotact.api.stream.dialect import (
    Dialect,
    Fields,
    Signal,
    as_object,
    in_address,
    named_by_switch,
    next_frame,
)
from phonotact.api.stream.line import Frame, Line
from phonotact.errors import InputError, blame, quoted
from phonotact.requests.stream import StreamRequest

_PROMPT_S = 0.5
"""A switch's first frame comes at once. A client with all its options in the address may instead
wait for `ready`."""
_ANNOUNCING = {"media", "audio.jambonz.org"}
"""The subprotocols of the switches whose first frame states their format."""
_FORKS = {"audio.jambonz.org", "audio.drachtio.org", "audiostream.drachtio.org"}
"""Those of mod_audio_fork, which jambonz also runs. It logs each of our events as an error, so it
gets none if they have a collection to go to."""

_ASTERISK_START = "MEDIA_START"
_ASTERISK_FORMATS = {
    "ulaw": ("mulaw", 8000),
    "alaw": ("alaw", 8000),
    "slin": ("pcm16", 8000),
    "slin44": ("pcm16", 44_100),
    **{f"slin{khz}": ("pcm16", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
}


class Plain(Dialect):
    async def open(self, line: Line) -> Fields:
        address, offered = in_address(line), line.scope.get("subprotocols", ())
        self.hears_events = "collection" not in address or _FORKS.isdisjoint(offered)
        has_format = bool(address.keys() & {"sample_rate", "encoding"})
        may_wait = has_format and _ANNOUNCING.isdisjoint(offered)
        first = await (line.peek(_PROMPT_S) if may_wait else next_frame(line))
        if not isinstance(first, str):
            return address
        await line.receive()
        stated = as_object(first)
        if first.startswith(_ASTERISK_START) or stated.get("event") == _ASTERISK_START:
            self.hears_events = False  # Asterisk takes any text for a command
            return _from_asterisk(stated or dict(re.findall(r" (\w+):(\S*)", first)), address)
        if "sampleRate" in stated and "mixType" in stated:
            return _from_jambonz(stated, address)
        if address and not _is_options(stated):  # FreeSWITCH's, which is whatever its user wrote
            return address
        self.ends_by_closing = False
        with blame("options"):
            options = parse_json(first.encode())
        if not isinstance(options, dict):
            raise InputError("the first frame is a JSON object, or the address has the options")
        for name in address.keys() & options.keys():
            raise InputError("it is given both in the address and in the first frame", name)
        return address | options

    def read(self, frame: Frame) -> Sequence[bytes | Signal]:
        if isinstance(frame, bytes):
            return [frame]
        if (stated := as_object(frame)).get("type") == "end":
            return [Signal.END]
        if not self.ends_by_closing or _is_options(stated):
            raise InputError(
                'options come first. After them, send binary audio, or {"type": "end"}'
            )
        return []  # a switch's own, such as a key that was pressed


def _is_options(stated: Fields) -> bool:
    """Terms or a redaction are never passed over as a switch's."""
    is_all_ours = bool(stated) and stated.keys() <= StreamRequest.model_fields.keys()
    return is_all_ours or not stated.keys().isdisjoint({"terms", "redact"})


def _from_asterisk(start: Fields, address: Fields) -> Fields:
    if (name := str(start.get("format"))) not in _ASTERISK_FORMATS:
        raise InputError(f"the codec {quoted(name)} is not taken. Dial with ulaw, alaw or slin16")
    encoding, sample_rate = _ASTERISK_FORMATS[name]
    fields = address | {"encoding": encoding, "sample_rate": sample_rate, "channels": 1}
    return named_by_switch(fields, start.get("channel_id"))


def _from_jambonz(start: Fields, address: Fields) -> Fields:
    channels = 2 if start["mixType"] == "stereo" else 1
    fields = address | {
        "encoding": "pcm16",
        "sample_rate": start["sampleRate"],
        "channels": channels,
    }
    return named_by_switch(fields, start.get("callSid"))
