"""Work across the cores: processes for bulk jobs, and threads for one recording."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Self, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from phonotact import work
from phonotact.errors import WorkerError
from phonotact.lazy import lazy

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 16
_POLL_S = 0.05
_SWITCH_S = 0.0002


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
        try:
            yield from _in_order(executor, function, tasks, self._ahead)
        except BrokenProcessPool:
            self._executor = None
            raise WorkerError(
                "a worker process was killed, perhaps for want of memory. Try again"
            ) from None

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


class Threads:
    """One job's threads, for tasks that let go of the GIL. With one, tasks run in the caller's.

    Several calls of `map` may be under way, each feeding the next, so no thread waits between them.
    """

    def __init__(self, n_threads: int) -> None:
        self._executor = ThreadPoolExecutor(n_threads) if n_threads > 1 else None
        self._ahead = 3 * n_threads

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """In order. The tasks are drawn, and the job takes its turns, in the caller's thread."""
        if not self._executor:
            return map(function, work.paced(tasks))
        account = _ThreadAccount(work.account())

        def charged(task: T) -> R:
            with work.charged_to(account), work.inside(_SHARING.busy_cores):
                account.give_way()
                return function(task)

        return _in_order(self._executor, charged, tasks, self._ahead)

    def __enter__(self) -> Self:
        _SHARING.hold()
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
        _SHARING.release()


class _Sharing:
    """Settings of the whole process, which last while any job holds this.

    BLAS keeps to one thread, since its others would spin on our cores. And the GIL changes hands
    sooner, since a thread needs it for a moment between each network and the next.

    All jobs' tasks queue for the cores. More at once would end no sooner, and each would hold a
    network's activations, for which ONNX Runtime keeps the memory ever after.
    """

    def __init__(self) -> None:
        self._lock, self._n_jobs, self._undo = threading.Lock(), 0, ExitStack()
        self.busy_cores = work.Lane(max(cores(), 2))

    @lazy
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def hold(self) -> None:
        with self._lock:
            if not self._n_jobs:
                self._undo.enter_context(self._libraries.limit(limits=1, user_api="blas"))
                self._undo.callback(sys.setswitchinterval, sys.getswitchinterval())
                sys.setswitchinterval(_SWITCH_S)
            self._n_jobs += 1

    def release(self) -> None:
        with self._lock:
            self._n_jobs -= 1
            if not self._n_jobs:
                self._undo.close()


_SHARING = _Sharing()
ONE_THREAD = Threads(1)


class _ThreadAccount(work.Account):
    """A thread stops when its job is no longer wanted, but never waits for a turn."""

    def __init__(self, job: work.Account) -> None:
        self._job = job

    def checkpoint(self) -> None:
        self._job.check_wanted()

    def give_way(self) -> None:
        self._job.give_way()


def _in_order(
    executor: Executor, function: Callable[[T], R], tasks: Iterable[T], ahead: int
) -> Iterator[R]:
    """At most `ahead` tasks are under way or done before their results are taken."""
    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        while not wait([pending[0]], _POLL_S).done:
            work.checkpoint()
        return pending.popleft().result()

    for task in work.paced(tasks):
        pending.append(executor.submit(function, task))
        if len(pending) >= ahead:
            yield oldest()
    while pending:
        yield oldest()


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
