"""Keep a worker's memory bounded and its short requests quick, and stop work that nobody awaits.

A request is judged by the work that it turns out to hold, not by its bytes. One that needs much
memory waits for one of a few slots. One that runs long takes turns with the others that do, and
stands back while live calls need the cores.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phonotact import work
from phonotact.api.access import is_public
from phonotact.api.problems import AbandonedError, OverloadError, Problem
from phonotact.api.stream.load import LiveLoad
from phonotact.workers import cores

T = TypeVar("T")

SMALL_MEMORY = 32 * 2**20
"""The most memory that a small request reserves: 4 MiB of input, or five minutes of speech."""

LARGE_SLOTS = 2
MAX_WAITING = 12
_WAIT_S = 60
_TURN_S = 0.05
"""A request runs this long before it needs a turn, and this long in each turn."""

_UNWATCHED_S = 0.005
"""Most requests are answered sooner than this, and are spared a task that watches their client."""

_POLL_S = 0.1


class Admission:
    """Middleware that gives each request a `Ticket`, and tells it when its client has left."""

    def __init__(self, app: ASGIApp, most_requests: int, live: LiveLoad) -> None:
        self._app, self._room, self.live = app, most_requests, live
        self.slots, self.turns = work.Lane(LARGE_SLOTS), work.Lane(max(cores(), 2))
        # A thread for every request, so that those which wait hold up no other.
        self.threads = ThreadPoolExecutor(most_requests)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_public(scope):
            await self._app(scope, receive, send)
            return
        if not self._room:  # only the event loop counts, so this needs no lock
            refusal = OverloadError("too many requests are open. Try again shortly")
            await Problem.of(refusal).response()(scope, receive, send)
            return
        is_call = scope["type"] == "websocket"
        ticket = Ticket(self, is_patient=is_call)
        watchers: list[asyncio.TimerHandle | asyncio.Task[None]] = []

        async def watch() -> None:
            ticket.is_abandoned = (await receive())["type"] == "http.disconnect"

        def start_watching() -> None:
            watchers.append(asyncio.create_task(watch()))

        async def receiving() -> Message:
            message = await receive()
            if not message.get("more_body") and not watchers:
                watchers.append(asyncio.get_running_loop().call_later(_UNWATCHED_S, start_watching))
            return message

        self._room -= 1
        try:
            with work.charged_to(ticket):
                await self._app(scope, receive if is_call else receiving, send)
        finally:
            self._room += 1
            ticket.close()
            for watcher in watchers:
                watcher.cancel()


class Ticket(work.MeteredAccount):
    """One request's account. Its methods may wait, so they are for the request's own thread.

    One that `is_patient` is never refused memory: a live call that has ended cannot be sent again.
    """

    def __init__(self, admission: Admission, *, is_patient: bool = False) -> None:
        super().__init__()
        self._is_patient = is_patient
        self.is_abandoned = False
        self._admission = admission
        self._slot: threading.Event | None = None
        self._turn: threading.Event | None = None
        self._running_since = time.monotonic()
        self._memory = 0.0

    @staticmethod
    def current() -> "Ticket":
        ticket = work.account()
        assert isinstance(ticket, Ticket), "a public route has no ticket"
        return ticket

    @property
    def _is_large(self) -> bool:
        return self._slot is not None

    async def run(self, function: Callable[[], T]) -> T:
        """Call `function` in a thread, and give up any turn that it took."""

        def timed() -> T:
            self._running_since = time.monotonic()
            try:
                return function()
            finally:
                self.step_aside()

        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._admission.threads, copy_context().run, timed)

    def check_wanted(self) -> None:
        if self.is_abandoned:
            raise AbandonedError("the client closed its connection")

    def checkpoint(self) -> None:
        self.check_wanted()
        if time.monotonic() - self._running_since > _TURN_S:
            self.step_aside()
            self._turn = self._admission.turns.join()
            self._wait(self._turn)
            self.give_way()
            self._running_since = time.monotonic()

    def give_way(self) -> None:
        self._admission.live.wait_for_room()

    def step_aside(self) -> None:
        if self._turn:
            self._admission.turns.leave(self._turn)
            self._turn = None

    def reserve(self, n_bytes: float) -> None:
        self._memory += n_bytes
        if self._memory > SMALL_MEMORY:
            self._take_slot()

    def _take_slot(self) -> None:
        """Wait for one of the few slots for large requests, unless it has one."""
        if self._is_large:
            return
        slots = self._admission.slots
        self._slot = slots.join()
        self.step_aside()
        has_room = self._slot.is_set() or slots.n_waiting <= MAX_WAITING
        if self._is_patient:
            self._wait(self._slot)
        elif not (has_room and self._wait(self._slot, _WAIT_S)):
            raise OverloadError("too many large requests are waiting. Try again shortly")

    def wait(self, place: threading.Event) -> None:
        if not place.is_set():
            self.step_aside()
            self._wait(place)

    def close(self) -> None:
        self.is_abandoned = True
        if self._slot:
            self._admission.slots.leave(self._slot)

    def _wait(self, place: threading.Event, max_s: float = float("inf")) -> bool:
        deadline = time.monotonic() + max_s
        while not place.wait(_POLL_S) and time.monotonic() < deadline:
            self.check_wanted()
        return place.is_set()
