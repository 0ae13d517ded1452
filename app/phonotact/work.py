"""The account of the job in progress: what it may use, and whether anyone still waits for it.

Long loops call `checkpoint`, and code that is about to use much memory calls `reserve`. A server
gives each request an `Account` that then waits, refuses or stops. Elsewhere these calls do nothing.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from phonotact import limits
from phonotact.errors import LimitError

T = TypeVar("T")


class Quota(NamedTuple):
    """A limit on a sum over one request, however its items and files divide it."""

    limit: float
    excess: str
    """What to say when it is passed."""

    def check(self, spent: float) -> None:
        if spent > self.limit:
            raise QuotaError(self.excess)


SPEECH_S = Quota(
    limits.RECORDING_S, f"the recordings last over {limits.RECORDING_S / 3600:g} hours in all"
)
INFLATED = Quota(
    limits.BODY_BYTES, f"the input is over the limit of {limits.BODY_BYTES >> 20} MiB, inflated"
)
CHANNELS = Quota(limits.CHANNELS, f"there are over {limits.CHANNELS:,} channels in all")
FEEDBACK = Quota(
    limits.FEEDBACK_ENTRIES,
    f"the answer would list over {limits.FEEDBACK_ENTRIES:,} entries of `feedback`. "
    "Send fewer recordings, or lower the numbers in `settings`",
)


class QuotaError(LimitError):
    """The request as a whole is past a limit, so no one item is to blame."""


class Lane:
    """Room for a few jobs at a time. The others wait in order of arrival."""

    def __init__(self, width: int) -> None:
        self._free = width
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    @property
    def n_waiting(self) -> int:
        return len(self._waiting)

    def join(self) -> threading.Event:
        """A place in the queue, which is set when its turn has come. Always `leave` with it."""
        place = threading.Event()
        with self._lock:
            if self._free:
                self._free -= 1
                place.set()
            else:
                self._waiting.append(place)
        return place

    def leave(self, place: threading.Event) -> None:
        with self._lock:
            if not place.is_set():
                self._waiting.remove(place)
            elif self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


class Account:
    """The account of work that has the machine to itself: it never waits, refuses or stops."""

    def checkpoint(self) -> None:
        """Stop here if nobody waits for the result, and let other jobs have a turn."""

    def check_wanted(self) -> None:
        """As `checkpoint`, but it never waits, so it is safe inside a transaction that writes."""

    def give_way(self) -> None:
        """Wait a moment if more urgent work needs the cores. Any of a job's threads may call it."""

    def step_aside(self) -> None:
        """Give up any turn. Call before waiting for another job, which may need a turn to end."""

    def reserve(self, n_bytes: float) -> None:
        """Call before work that needs about this much more memory. It may wait for room."""

    def spend(self, quota: Quota, amount: float) -> None:
        """Call before work that counts toward a quota. It may raise `QuotaError`."""

    def portions(self, steps: Collection[T]) -> Iterable[T]:
        """Yield the steps, and count each as an equal share of the progress. Calls may nest."""
        return steps

    def wait(self, place: threading.Event) -> None:
        """Block until this place in a `Lane` has its turn."""
        place.wait()


class MeteredAccount(Account):
    """An account that enforces the quotas of one request."""

    def __init__(self) -> None:
        self._spent: dict[Quota, float] = {}

    def spend(self, quota: Quota, amount: float) -> None:
        self._spent[quota] = self._spent.get(quota, 0.0) + amount
        quota.check(self._spent[quota])


_account: ContextVar[Account | None] = ContextVar("account", default=None)
_UNLIMITED = Account()


def account() -> Account:
    return _account.get() or _UNLIMITED


@contextmanager
def charged_to(payer: Account) -> Iterator[None]:
    token = _account.set(payer)
    try:
        yield
    finally:
        _account.reset(token)


def checkpoint() -> None:
    account().checkpoint()


def reserve(n_bytes: float) -> None:
    account().reserve(n_bytes)


def spend(quota: Quota, amount: float) -> None:
    account().spend(quota, amount)


def paced(steps: Iterable[T]) -> Iterator[T]:
    """The steps, with a `checkpoint` before each."""
    payer = account()
    for step in steps:
        payer.checkpoint()
        yield step


def portions(steps: Collection[T], _title: str = "", /) -> Iterable[T]:
    """A `Progress` that reports to the account."""
    return account().portions(steps)


@contextmanager
def inside(lane: Lane) -> Iterator[None]:
    place = lane.join()
    try:
        account().wait(place)
        yield
    finally:
        lane.leave(place)
