"""The live calls of one worker: how many it takes, and whether it is keeping up with them.

Each step of a call is *due* when its audio arrives. Audio that comes faster than speech is due
only when it would have been spoken, so it is dealt with in spare time.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from phonotact.api.observe import Metrics
from phonotact.api.problems import OverloadError
from phonotact.settings import Settings
from phonotact.workers import cores

T = TypeVar("T")

_CHANNELS_A_CORE = 3
"""Of steady speech with whisper-base. A channel costs about twice as much on busy cores as alone,
and with 4 the suite `live_load` falls many seconds behind."""
_COSTS = {"whisper-tiny": 1, "whisper-base": 1, "whisper-ctc": 1, "whisper-small": 4}
_LARGE_COST = 12
"""Each recognizer's work, in units of whisper-base's."""
_MAX_CORES = 4
"""Part of the work holds the GIL, so one worker gains little from more."""

_LATE_S = 0.25
"""Other work stands back while a step is this late."""
_FAR_BEHIND_S = 2.0
"""No call is taken while a step is this late, as on a machine that is slow or busy."""
_LONGEST_WAIT_S, _POLL_S = 1.0, 0.02
"""Other work stands back this long at a time, so that it never stops altogether."""


def capacity(settings: Settings, n_workers: int = 1) -> int:
    """The channels that each worker takes. By default there is room for one call in stereo."""
    if settings.live_channels is not None:
        return settings.live_channels
    cost = _COSTS.get(settings.recognizer or "whisper-base", _LARGE_COST)
    return max(int(min(cores() / n_workers, _MAX_CORES) * _CHANNELS_A_CORE / cost), 2)


class LiveLoad:
    """Only the event loop changes it, so it needs no lock."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._capacity, self._n_channels, self._metrics = capacity(settings), 0, metrics
        self._threads, self._n_cores = ThreadPoolExecutor(max(self._capacity, 1)), cores()
        self._due_at: dict[object, float] = {}
        """Of each step that is under way."""

    def check_room(self, n_channels: int) -> None:
        is_behind = any(late_s > _FAR_BEHIND_S for late_s in self._lateness_s())
        if is_behind or self._n_channels + n_channels > self._capacity:
            raise OverloadError(
                f"this worker has {self._n_channels} live channels, and cannot keep up with "
                f"{n_channels} more. Try again shortly"
            )

    @contextmanager
    def admitted(self, n_channels: int) -> Iterator[None]:
        self.check_room(n_channels)
        self._count(n_channels)
        try:
            yield
        finally:
            self._count(-n_channels)

    async def run(self, step: Callable[[], T], due_at: float | None = None) -> T:
        """In a thread. `due_at` is on the monotonic clock. Without it the step is not timed."""
        loop, key = asyncio.get_running_loop(), object()
        if due_at is None:
            return await loop.run_in_executor(self._threads, step)
        while time.monotonic() < due_at and self._is_pressed():
            await asyncio.sleep(_POLL_S)
        self._due_at[key] = due_at
        try:
            return await loop.run_in_executor(self._threads, step)
        finally:
            self._metrics.live_lag.observe(max(time.monotonic() - self._due_at.pop(key), 0))

    def wait_for_room(self) -> None:
        """For the threads of other work."""
        deadline = time.monotonic() + _LONGEST_WAIT_S
        while self._is_pressed() and time.monotonic() < deadline:
            time.sleep(_POLL_S)

    def _is_pressed(self) -> bool:
        lateness_s = self._lateness_s()
        return len(lateness_s) >= self._n_cores or max(lateness_s, default=0) > _LATE_S

    def _lateness_s(self) -> list[float]:
        now = time.monotonic()
        return [now - due_at for due_at in self._due_at.copy().values() if due_at <= now]

    def _count(self, change: int) -> None:
        self._n_channels += change
        self._metrics.live_channels.inc(change)
