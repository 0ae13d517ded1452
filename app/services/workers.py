"""Bulk jobs across the cores."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from app.models import folder
from app.store.archive import RecordingEntry

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 16

models_of = cache(folder.load)
"""Each process loads a model folder once."""


@dataclass
class Report:
    stored: int = 0
    seconds: float = 0.0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)

    def count(self, entries: Iterable[RecordingEntry]) -> None:
        for entry in entries:
            self.stored += 1
            self.seconds += sum(channel.duration_s for channel in entry.channels)


def in_workers(function: Callable[[T], R], tasks: Iterable[T], n_workers: int) -> Iterator[R]:
    """`map`, in order, with only a few tasks in memory at a time."""
    tasks = iter(tasks)
    opening = list(islice(tasks, 2))
    if n_workers == 1 or len(opening) < 2:
        with threadpool_limits(1):
            yield from map(function, chain(opening, tasks))
        return
    pending: deque[Future[R]] = deque()
    pool = ProcessPoolExecutor(n_workers, multiprocessing.get_context("spawn"), _prepare)
    try:
        for task in chain(opening, tasks):
            pending.append(pool.submit(function, task))
            if len(pending) > _AHEAD * n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A worker whose parent was killed would wait for tasks for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def digest(*values: object) -> str:
    """Of nested lists and tuples of bytes, arrays and values with a stable `repr`."""
    content = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            data = value.tobytes()
        elif isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
            data = digest(*value).encode()
        else:
            data = value if isinstance(value, bytes) else repr(value).encode()
        content.update(len(data).to_bytes(8) + data)
    return content.hexdigest()[:32]
