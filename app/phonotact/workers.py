"""Bulk jobs across the cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from phonotact import work
from phonotact.errors import WorkerError

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 16


class Pool:
    """Worker processes that start when they are first needed. With none, tasks run in this one."""

    def __init__(self, n_workers: int, ahead: int = 1) -> None:
        self._n_workers, self._ahead = n_workers, ahead * n_workers
        self._executor: ProcessPoolExecutor | None = None
        self._starting = threading.Lock()

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """In order. Few tasks are queued at a time, so that callers take turns."""
        if not self._n_workers:
            yield from map(function, work.paced(tasks))
            return
        with self._starting:
            context = multiprocessing.get_context("spawn")
            executor = self._executor = self._executor or ProcessPoolExecutor(
                self._n_workers, context, prepare
            )
        pending: deque[Future[R]] = deque()
        try:
            for task in work.paced(tasks):
                pending.append(executor.submit(function, task))
                if len(pending) >= self._ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenProcessPool:
            self._executor = None
            raise WorkerError(
                "a worker process was killed, perhaps for want of memory. Try again"
            ) from None

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_workers(
    function: Callable[[T], R], tasks: Iterable[T], n_workers: int
) -> Generator[R, None, None]:
    """`map` in a pool of its own, unless there is only one worker or one task."""
    tasks = iter(tasks)
    opening = list(islice(tasks, 2))
    with closing(Pool(n_workers if min(n_workers, len(opening)) > 1 else 0, _AHEAD)) as pool:
        yield from pool.map(function, chain(opening, tasks))


def prepare() -> None:
    """The first thing that a worker process does."""
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A worker whose parent was killed would wait for tasks for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
