"""One call on a WebSocket, in any dialect: admit it, feed it, pass on its events, and end it.

One task reads frames and queues their audio in steps. Another works through the queue. When that
is full, no more is read, and TCP slows the client.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial

from anyio import CancelScope
from starlette.websockets import WebSocket

from phonotact.api.access import check_writable
from phonotact.api.admission import Ticket
from phonotact.api.observe import log_fault, report
from phonotact.api.problems import OverloadError, Problem, StalledError
from phonotact.api.stream.dialect import Dialect, Signal
from phonotact.api.stream.line import SILENCE_S, ClosedError, Line, refuse
from phonotact.api.stream.load import LiveLoad
from phonotact.api.stream.steps import Step, StepQueue
from phonotact.errors import InputError, PhonotactError
from phonotact.requests.fields import checked
from phonotact.requests.stream import StreamRequest
from phonotact.services.container import Services
from phonotact.services.live.call import Call
from phonotact.services.live.events import LiveEvent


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
        steps = StepQueue(call.step_s, bytes_a_second)
        reader = asyncio.create_task(self._queue_audio(steps))
        try:
            await self._tell([call.ready])
            while (step := await steps.get()) is not Signal.END:
                if isinstance(step, Step):
                    events = await self._load.run(partial(call.accept, step.audio), step.due_at)
                    await self._tell(events)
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

    async def _queue_audio(self, steps: StepQueue) -> Exception | None:
        """Until the call ends. Gives whatever ended it, unless that was the client's own end."""
        fault = None
        try:
            while await self._queue_frame(steps):
                pass
        except Exception as error:
            fault = error
        await steps.add(self._dialect.rest())
        await steps.finish()
        return fault

    async def _queue_frame(self, steps: StepQueue) -> bool:
        """Says whether more are to come."""
        try:
            async with asyncio.timeout(steps.queued_at + SILENCE_S - time.monotonic()):
                frame = await self._line.receive()
        except TimeoutError:
            raise StalledError(f"no audio came for {SILENCE_S:g} s") from None
        for part in self._dialect.read(frame):
            if part is Signal.END:
                return False
            await steps.add(part)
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
