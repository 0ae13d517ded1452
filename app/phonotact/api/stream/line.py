"""A call's WebSocket: frames in and out, with a limit on each wait, and why it closed."""

import asyncio
import json
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from phonotact import limits
from phonotact.api.problems import Problem, StalledError
from phonotact.errors import LimitError

Frame = str | bytes

OWN_PROTOCOL = "phonotact"
KEY_PROTOCOL = "key."
"""A browser can set no header. It offers the first as a subprotocol, and this with its key."""

SILENCE_S = 60.0
"""A call ends when its client has sent no audio for this long."""
UNREAD_S = 30.0
"""A client has this long to make room for an event."""
_CLOSE_S = 2.0
_REASON_BYTES = 123
_NORMAL, _GOING_AWAY, _NO_CODE, _RESTART = 1000, 1001, 1005, 1012
_CLOSE_CODES = {413: 1009, 500: 1011, 503: 1013}
_POLICY = 1008


class ClosedError(Exception):
    """No more frames will come."""

    def __init__(self, cause: str, *, is_hang_up: bool = False) -> None:
        self.cause, self.is_hang_up = cause, is_hang_up
        """`is_hang_up` says that the client closed in good order."""


class Line:
    def __init__(self, socket: WebSocket) -> None:
        self.socket, self.scope = socket, socket.scope
        self._ahead: Frame | None = None
        self._is_writable = True

    async def accept(self) -> None:
        """Switches hang up unless their subprotocol is agreed to, whatever it is called."""
        offered = self.scope.get("subprotocols", ())
        await self.socket.accept(next((p for p in offered if not p.startswith(KEY_PROTOCOL)), None))

    async def peek(self, within_s: float) -> Frame | None:
        """The next frame, which is left to be received. None if it does not come in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                self._ahead = await self.receive()
        return self._ahead

    async def receive(self) -> Frame:
        if (frame := self._ahead) is not None:
            self._ahead = None
            return frame
        message = await self.socket.receive()
        if message["type"] == "websocket.disconnect":
            self._is_writable, code = False, message.get("code")
            # Uvicorn gives a lost connection the code of a bare close frame, but no `reason`.
            if code in (_NORMAL, _GOING_AWAY) or (code == _NO_CODE and "reason" in message):
                raise ClosedError("the client closed its connection", is_hang_up=True)
            raise ClosedError(
                "the service was stopped" if code == _RESTART else "the connection dropped"
            )
        if (text := message.get("text")) is None:
            return bytes(message["bytes"])
        if len(text) > limits.LIVE_TEXT_CHARACTERS:
            raise LimitError(f"a text frame has up to {limits.LIVE_TEXT_CHARACTERS:,} characters")
        return str(text)

    async def send(self, text: str) -> None:
        """To a client that has gone, nothing is sent. `receive` says so after its last frames."""
        if not self._is_writable:
            return
        try:
            async with asyncio.timeout(UNREAD_S):
                await self.socket.send_text(text)
        except (WebSocketDisconnect, RuntimeError):  # the latter if uvicorn has begun to close it
            self._is_writable = False
        except TimeoutError:
            self._is_writable = False
            raise StalledError(f"the client read no events for {UNREAD_S:g} s") from None

    async def close(self, problem: Problem | None = None) -> None:
        code = _CLOSE_CODES.get(problem.status, _POLICY) if problem else _NORMAL
        reason = problem.detail.encode()[:_REASON_BYTES].decode(errors="ignore") if problem else ""
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
            async with asyncio.timeout(_CLOSE_S):
                await self.socket.close(code, reason)


def error_event(problem: Problem) -> str:
    return json.dumps(problem.model_dump() | {"type": "error"})


async def refuse(socket: WebSocket, problem: Problem) -> None:
    """With an HTTP status, so that a gateway can try another replica. A browser cannot see one."""
    if OWN_PROTOCOL not in socket.scope.get("subprotocols", ()):
        await socket.send_denial_response(problem.response())
        return
    await (line := Line(socket)).accept()
    await line.send(error_event(problem))
    await line.close(problem)
