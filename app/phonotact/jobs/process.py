"""The process in which jobs run, so that one which crashes or fills the memory takes no other.

The runner sends it a `Lease` to start a job, and None to stop it. It answers with the job's
progress as numbers, and then with a `Done`. Its first message is a `Done` for its own start.
"""

import gc
import os
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeVar

from phonotact import work, workers
from phonotact.errors import ModelError, PhonotactError, StoreError
from phonotact.jobs.packing import unpack
from phonotact.jobs.service import Failure
from phonotact.requests import answers
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.store import jobs
from phonotact.store.jobs import Lease, LeaseLostError

T = TypeVar("T")

_RECOGNITION_SHARE = 0.95
"""The share of a job's progress that recognition takes. The rest is for scoring and storing."""
_GIVE_WAY_S = 2.0
"""Between two batches, a job that applies rules stands back this long for any that is waiting."""


class Done(NamedTuple):
    failure: Failure | None = None
    is_transient: bool = False
    """The fault is not the request's, so another attempt may succeed."""
    lacks_model: bool = False
    """No attempt can succeed until a recognizer's weights can be fetched or read."""
    trace: str | None = None
    """Where an internal fault arose."""


def serve(settings: Settings, runner: Connection, niceness: int) -> None:
    """Load the models, and then run each job that the runner sends, until the runner has gone."""
    workers.prepare()
    if hasattr(os, "nice"):
        os.nice(niceness)
    services = Services(settings)
    with suppress(EOFError, ConnectionError):  # the runner has gone
        runner.send(_outcome(partial(_load, services)))
        while True:
            if lease := runner.recv():
                runner.send(_outcome(partial(_run, services, lease, _JobAccount(runner))))


def _load(services: Services) -> None:
    _ = services.collections, services.terms_ingest()
    gc.freeze()


def _run(services: Services, lease: Lease, account: "_JobAccount") -> None:
    with services.database.read() as connection:
        job, packed = jobs.find(connection, lease.job), jobs.request_of(connection, lease.job)
    with work.charged_to(account), suppress(LeaseLostError):
        if job and packed:
            answers.store(services, job.collection, job.recording, unpack(packed), lease)
        elif job and job.kind == "rules":
            _apply_rules(services, job.collection, lease)


def _apply_rules(services: Services, name: str, lease: Lease) -> None:
    def is_any_waiting() -> bool:
        with services.database.read() as connection:
            return bool(jobs.oldest_due(connection, 1))

    if not services.rules.apply(name, should_pause=is_any_waiting):
        with services.database.write() as connection:
            jobs.retry(connection, lease, _GIVE_WAY_S)


def _outcome(step: Callable[[], None]) -> Done:
    try:
        step()
    except PhonotactError as error:
        return Done(
            Failure.of(error),
            is_transient=isinstance(error, StoreError),
            lacks_model=isinstance(error, ModelError),
        )
    except Exception as error:  # its message is left out, since it may quote a transcript
        failure = Failure(type(error).__name__, "an internal fault, logged under the job's id")
        return Done(failure, trace="".join(traceback.format_tb(error.__traceback__)))
    return Done()


class _JobAccount(work.MeteredAccount):
    """It has a request's quotas, reports progress, and stops when the runner says so."""

    def __init__(self, runner: Connection) -> None:
        super().__init__()
        self._runner = runner
        self._portion = 0.0, _RECOGNITION_SHARE
        """The progress at the start of the present step, and what the step adds."""

    def check_wanted(self) -> None:
        if self._runner.poll():
            raise LeaseLostError

    def checkpoint(self) -> None:
        self.check_wanted()

    def portions(self, steps: Collection[T]) -> Iterator[T]:
        start, share = self._portion
        for k, step in enumerate(steps):
            self._portion = start + share * k / len(steps), share / len(steps)
            yield step
            self._runner.send(start + share * (k + 1) / len(steps))
        self._portion = start, share
