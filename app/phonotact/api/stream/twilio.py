"""Twilio's Media Streams: JSON frames with one track's audio in each, and nothing sent back."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from phonotact.api.stream.dialect import (
    Dialect,
    Fields,
    Signal,
    as_fields,
    as_object,
    named_by_switch,
    next_frame,
)
from phonotact.api.stream.line import Frame, Line
from phonotact.errors import InputError, quoted
from phonotact.requests.fields import checked

_SAMPLES_A_MS = 8
_SILENCE = b"\xff"
_JITTER_MS = 100
"""A frame this much later than its track's end follows a gap, which is filled with silence."""
_MAX_SKEW_MS = 500
"""A track that is this far behind the other is taken to be silent, as while nothing plays."""
_MAX_GAP_MS = 120_000


class _Start(BaseModel):
    call_sid: str | None = Field(default=None, alias="callSid")
    tracks: Annotated[list[str], Field(min_length=1, max_length=2)] = ["inbound"]
    parameters: dict[str, str] = Field(default={}, alias="customParameters")


class _Media(BaseModel):
    track: str = "inbound"
    timestamp: int = 0
    """In milliseconds since the stream began."""
    payload: Base64Bytes


class Twilio(Dialect):
    """The options are TwiML `<Parameter>`s. With both tracks, the inbound one is channel 1."""

    hears_events = ends_by_closing = False

    async def open(self, line: Line) -> Fields:
        for _ in range(2):  # `connected` comes first
            await next_frame(line)
            if (message := as_object(await line.receive())).get("event") == "start":
                break
        else:
            raise InputError("a Twilio stream begins with `connected` and `start`")
        start = checked(_Start, message.get("start"))
        self._tracks = {track: bytearray() for track in sorted(start.tracks)}
        self._n_given = 0
        """The samples of each track that have been passed on. `_tracks` has the later ones."""
        fields = as_fields(start.parameters.items())
        fields |= {"encoding": "mulaw", "sample_rate": 8000, "channels": len(self._tracks)}
        return named_by_switch(fields, start.call_sid)

    def read(self, frame: Frame) -> Sequence[bytes | Signal]:
        message = as_object(frame)
        if (event := message.get("event")) is None:
            raise InputError("each frame of a Twilio stream is JSON with an `event`")
        if event != "media":
            return [Signal.END] if event == "stop" else []
        media = checked(_Media, message.get("media"))
        if (track := self._tracks.get(media.track)) is None:
            raise InputError(f"the stream was not started with the track {quoted(media.track)}")
        gap_ms = media.timestamp - (self._n_given + len(track)) // _SAMPLES_A_MS
        if gap_ms > _MAX_GAP_MS:
            raise InputError(f"the timestamps skip over {_MAX_GAP_MS // 1000} s")
        track += _SILENCE * (gap_ms * _SAMPLES_A_MS if gap_ms > _JITTER_MS else 0) + media.payload
        lengths = [*map(len, self._tracks.values())]
        return [self._take(max(min(lengths), max(lengths) - _MAX_SKEW_MS * _SAMPLES_A_MS))]

    def rest(self) -> bytes:
        return self._take(max(map(len, self._tracks.values())))

    def _take(self, n_samples: int) -> bytes:
        """The next samples of all tracks, interleaved."""
        columns = []
        for track in self._tracks.values():
            columns.append(np.frombuffer(track[:n_samples].ljust(n_samples, _SILENCE), np.uint8))
            del track[:n_samples]
        self._n_given += n_samples
        return np.column_stack(columns).tobytes()
