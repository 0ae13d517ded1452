"""A call's audio between its socket and its recognizer: in steps, each with the time it is due."""

import asyncio
import time
from typing import NamedTuple

from phonotact.api.stream.dialect import Signal

_MOST_S, _MOST_BYTES = 150.0, 8 * 2**20
"""What may wait here. Audio that waits in the network instead is lost if its client hangs up."""
_RESAMPLING_S = 0.005
"""The first step is longer by this, which covers what the resampler holds back."""
_CATCHING_UP = 0.8
"""After a burst, steps fall due this much closer together, until they are due on arrival again."""


class Step(NamedTuple):
    audio: bytes
    due_at: float
    """On the monotonic clock."""


class StepQueue:
    def __init__(self, step_s: float, bytes_a_second: int) -> None:
        most_s = min(_MOST_S, _MOST_BYTES / bytes_a_second)
        self._queue = asyncio.Queue[Step | Signal](int(most_s / step_s))
        self._step_s, self._bytes_a_second = step_s, bytes_a_second
        self._pending, self._n_bytes, self._n_steps, self._due_at = bytearray(), 0, 0, 0.0
        self.queued_at = time.monotonic()
        """When the last step was."""

    async def add(self, part: bytes | Signal) -> None:
        """It waits while the queue is full."""
        if isinstance(part, Signal):
            await self._queue.put(part)
            return
        self._pending += part
        while len(self._pending) >= (size := self._next_size()):
            await self._put(size)

    async def finish(self) -> None:
        await self._put(len(self._pending))
        await self._queue.put(Signal.END)

    async def get(self) -> Step | Signal:
        return await self._queue.get()

    def _next_size(self) -> int:
        end_s = (self._n_steps + 1) * self._step_s + _RESAMPLING_S
        return round(end_s * self._bytes_a_second) - self._n_bytes

    async def _put(self, size: int) -> None:
        self._due_at = max(time.monotonic(), self._due_at + _CATCHING_UP * self._step_s)
        step = Step(bytes(self._pending[:size]), self._due_at)
        del self._pending[:size]
        self._n_bytes, self._n_steps = self._n_bytes + size, self._n_steps + 1
        await self._queue.put(step)
        self.queued_at = time.monotonic()
