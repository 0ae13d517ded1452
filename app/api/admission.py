"""Keep a worker's memory bounded, and its short requests quick.

Small requests run at once. A request that turns out to be large waits for one of a few slots.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app import limits
from app.api.problems import OverloadError
from app.errors import LimitError
from app.formats.text import inflate

SMALL_BYTES = 4 * 2**20
LARGE_SLOTS = 2
MOST_WAITING = 12
_WAIT_S = 60


class Admission:
    def __init__(self, most_requests: int) -> None:
        self._room = most_requests
        self.slots = threading.Semaphore(LARGE_SLOTS)
        self.queue = threading.Semaphore(MOST_WAITING)

    @contextmanager
    def admit(self) -> Iterator["Ticket"]:
        """Only the event loop calls this, so the count needs no lock."""
        if not self._room:
            raise OverloadError("too many requests are open. Try again shortly")
        self._room -= 1
        ticket = Ticket(self)
        try:
            yield ticket
        finally:
            self._room += 1
            if ticket.is_large:
                self.slots.release()


class Ticket:
    """One request's account. Its methods may wait, so they run in a thread."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._inflated = 0
        self.is_large = False

    def expect(self, n_bytes: float) -> None:
        """Before work that needs about this much memory."""
        if n_bytes <= SMALL_BYTES or self.is_large:
            return
        if self._admission.queue.acquire(blocking=False):
            self.is_large = self._admission.slots.acquire(timeout=_WAIT_S)
            self._admission.queue.release()
        if not self.is_large:
            raise OverloadError("too many large requests are waiting. Try again shortly")

    def inflate(self, data: bytes) -> bytes:
        """All that one request inflates counts toward one limit."""
        try:
            whole = inflate(
                data, (limits.BODY_BYTES if self.is_large else SMALL_BYTES) - self._inflated
            )
        except LimitError:
            if self.is_large:
                raise
            self.expect(limits.BODY_BYTES)
            return self.inflate(data)
        self._inflated += len(whole) * (whole is not data)
        return whole
