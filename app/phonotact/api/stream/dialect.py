"""What a kind of client's adapter does: it reads that client's frames, and words the replies."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any

from pydantic_core import from_json, to_json

from phonotact.api.body import place_field
from phonotact.api.problems import Problem, StalledError
from phonotact.api.stream.line import Frame, Line, error_event
from phonotact.services.live.events import LiveEvent

Fields = dict[str, Any]
"""Those of a `StreamRequest`, before they are checked."""

OPENING_S = 10.0
"""A client has this long for each frame that comes before its audio."""


class Signal(Enum):
    END = auto()
    REPLY = auto()
    """The client waits for a reply to all that it has sent."""


class Dialect(ABC):
    """By default, each event is sent as it is."""

    hears_events = True
    """If not, the client is sent no frame at all."""
    ends_by_closing = True
    """Whether a client that closes in good order has finished its call."""
    goes_on = False
    """Whether another call follows on the same connection."""

    @abstractmethod
    async def open(self, line: Line) -> Fields:
        """Read whatever comes before the audio."""

    @abstractmethod
    def read(self, frame: Frame) -> Sequence[bytes | Signal]: ...

    def rest(self) -> bytes:
        """Any audio that it has held back, once no more frames will come."""
        return b""

    def tell(self, events: Sequence[LiveEvent]) -> list[str]:
        return [to_json(event).decode() for event in events] if self.hears_events else []

    def reply(self, told_s: float) -> list[str]:
        """For each `Signal.REPLY`. All words up to `told_s` have been told."""
        return []

    def tell_problem(self, problem: Problem) -> list[str]:
        return [error_event(problem)] if self.hears_events else []


def as_fields(pairs: Iterable[tuple[str, str]]) -> Fields:
    """As in a form: dots nest, and a repeated name makes a list."""
    fields: Fields = {}
    for name, value in pairs:
        place_field(fields, name, value)
    return fields


def in_address(line: Line) -> Fields:
    return as_fields(line.socket.query_params.multi_items())


def named_by_switch(fields: Fields, call_id: object) -> Fields:
    """A call that is to be stored has the switch's id for it, unless it was given another."""
    return {"recording": call_id, **fields} if call_id and "collection" in fields else fields


def as_object(frame: Frame | None) -> dict[str, Any]:
    """Empty for all but a text frame that holds a JSON object."""
    try:
        value = from_json(frame) if isinstance(frame, str) else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


async def next_frame(line: Line, within_s: float | None = None) -> Frame:
    """It is left to be received."""
    if (frame := await line.peek(within_s := within_s or OPENING_S)) is None:
        raise StalledError(f"no options or audio came in {within_s:g} s")
    return frame
