"""One call on a WebSocket, in any dialect: admit it, feed it, pass on its events, and end it.

One task reads frames and queues their audio in steps. Another works through the queue. When that
is full, no more is read, and TCP slows the client.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import NamedTuple

from anyio import CancelScope
from starlette.websockets import WebSocket

from phonotact.api.access import check_writable
from phonotact.api.admission import Ticket
from phonotact.api.observe import log_fault, report
from phonotact.api.problems import OverloadError, Problem, StalledError
from phonotact.api.stream.dialect import Dialect, Signal
from phonotact.api.stream.line import SILENCE_S, ClosedError, Line, refuse
from phonotact.api.stream.load import LiveLoad
from phonotact.errors import InputError, PhonotactError
from phonotact.requests.fields import checked
from phonotact.requests.stream import StreamRequest
from phonotact.services.container import Services
from phonotact.services.live.call import Call
from phonotact.services.live.events import LiveEvent

_QUEUED_STEPS = 100
_RESAMPLING_S = 0.005
"""The first step is longer by this, which covers what the resampler holds back."""
_CATCHING_UP = 0.8
"""After a burst, steps fall due this much closer together, until they are due on arrival again."""


class _Step(NamedTuple):
    audio: bytes
    due_at: float


async def attend(socket: WebSocket, dialect: Dialect) -> None:
    line, problem = Line(socket), None
    try:
        socket.app.state.live.check_room(1)
    except OverloadError as error:
        report(line.scope, status=503)
        await refuse(socket, Problem.of(error))
        return
    await line.accept()
    with CancelScope(shield=True):  # what was heard must be stored, however the connection ends
        while not (problem := await _Session(line, dialect).run()) and dialect.goes_on:
            pass
        await line.close(problem)


class _Session:
    def __init__(self, line: Line, dialect: Dialect) -> None:
        self._line, self._dialect = line, dialect
        self._services: Services = line.socket.app.state.services
        self._load: LiveLoad = line.socket.app.state.live
        self._queue = asyncio.Queue[_Step | Signal](_QUEUED_STEPS)
        self._problem: Problem | None = None
        self._interruption: str | None = None

    async def run(self) -> Problem | None:
        """What went wrong, if anything did. The client has been told."""
        try:
            request = await self._open()
            with ExitStack() as until_stored:
                with self._load.admitted(request.channels):
                    call = await self._load.run(
                        lambda: Call(self._services, request.call_options(self._services))
                    )
                    until_stored.enter_context(closing(call))
                    await self._listen(call, request.raw_format().bytes_a_second)
                await self._tell(await Ticket.current().run(partial(call.end, self._interruption)))
        except Exception as error:
            await self._fail(error)
        return self._problem

    async def _open(self) -> StreamRequest:
        request = checked(StreamRequest, await self._dialect.open(self._line))
        report(self._line.scope, channels=request.channels)
        if request.collection is not None:
            check_writable(self._line.scope, request.collection)
        elif not self._dialect.hears_events:
            raise InputError(
                "this switch is sent no events, so they need one to go to", "collection"
            )
        return request

    async def _listen(self, call: Call, bytes_a_second: int) -> None:
        reader = asyncio.create_task(self._queue_audio(call.step_s, bytes_a_second))
        try:
            await self._tell([call.ready])
            while (step := await self._queue.get()) is not Signal.END:
                if isinstance(step, _Step):
                    await self._tell(
                        await self._load.run(partial(call.accept, step.audio), step.due_at)
                    )
                else:
                    await self._send(self._dialect.reply(call.told_s))
            fault = await reader
        except Exception as error:
            fault = error
        finally:
            reader.cancel()
        try:
            await self._tell(await self._load.run(call.flush))
        except Exception as error:
            fault = fault or error
        if fault:
            await self._fail(fault)

    async def _queue_audio(self, step_s: float, bytes_a_second: int) -> Exception | None:
        """Until the call ends. Gives whatever ended it, unless that was the client's own end."""
        steps = _Steps(self._queue, step_s, bytes_a_second)
        fault = None
        try:
            while await self._queue_frame(steps):
                pass
        except Exception as error:
            fault = error
        await steps.add(self._dialect.rest())
        await steps.finish()
        return fault

    async def _queue_frame(self, steps: "_Steps") -> bool:
        """Says whether more are to come."""
        try:
            async with asyncio.timeout(steps.queued_at + SILENCE_S - time.monotonic()):
                frame = await self._line.receive()
        except TimeoutError:
            raise StalledError(f"no audio came for {SILENCE_S:g} s") from None
        for part in self._dialect.read(frame):
            if part is Signal.END:
                return False
            await (steps.add(part) if isinstance(part, bytes) else self._queue.put(part))
        return True

    async def _tell(self, events: list[LiveEvent]) -> None:
        await self._send(self._dialect.tell(events))

    async def _send(self, texts: Iterable[str]) -> None:
        for text in texts:
            await self._line.send(text)

    async def _fail(self, error: Exception) -> None:
        scope = self._line.scope
        if isinstance(error, ClosedError):
            if not (error.is_hang_up and self._dialect.ends_by_closing):
                self._interruption = error.cause
                report(scope, interruption=error.cause)
            return
        self._problem = (
            Problem.of(error) if isinstance(error, PhonotactError) else log_fault(scope, error)
        )
        self._interruption = self._problem.detail
        option = (self._problem.field or "").partition(".")[0]
        report(scope, status=self._problem.status)
        if option in StreamRequest.model_fields:  # a switch's operator may see nothing else
            report(scope, option=option)
        with suppress(StalledError):
            await self._send(self._dialect.tell_problem(self._problem))


class _Steps:
    """Cuts a call's bytes into steps, and queues each with the time at which it is due."""

    def __init__(
        self, queue: "asyncio.Queue[_Step | Signal]", step_s: float, bytes_a_second: int
    ) -> None:
        self._queue, self._step_s, self._bytes_a_second = queue, step_s, bytes_a_second
        self._pending, self._n_queued, self._n_steps, self._due_at = bytearray(), 0, 0, 0.0
        self.queued_at = time.monotonic()

    async def add(self, audio: bytes) -> None:
        self._pending += audio
        while len(self._pending) >= (size := self._next_size()):
            await self._put(size)

    async def finish(self) -> None:
        await self._put(len(self._pending))
        await self._queue.put(Signal.END)

    def _next_size(self) -> int:
        end_s = (self._n_steps + 1) * self._step_s + _RESAMPLING_S
        return round(end_s * self._bytes_a_second) - self._n_queued

    async def _put(self, size: int) -> None:
        self._due_at = max(time.monotonic(), self._due_at + _CATCHING_UP * self._step_s)
        step = _Step(bytes(self._pending[:size]), self._due_at)
        del self._pending[:size]
        self._n_queued, self._n_steps = self._n_queued + size, self._n_steps + 1
        await self._queue.put(step)
        self.queued_at = time.monotonic()
