"""A job's life: accepted, taken by a worker, perhaps given back, and ended once."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row

from phonotact import limits, work
from phonotact.archive import catalogue, recordings
from phonotact.archive.cursors import number_in
from phonotact.archive.settings import is_redacting
from phonotact.archive.tags import LANGUAGE, Metadata
from phonotact.errors import NotFoundError, PhonotactError, QueueFullError, StoreError, quoted
from phonotact.ingest.digest import digest
from phonotact.jobs.packing import pack
from phonotact.redaction.redact import without_quotes
from phonotact.requests.terms import RecordingRequest
from phonotact.rights import ALL, Visible
from phonotact.services.collection_info import RecordingInfo
from phonotact.services.container import Services
from phonotact.services.lookups import check_name
from phonotact.services.preconditions import UNCONDITIONAL, Precondition
from phonotact.store import jobs
from phonotact.store.database import advance
from phonotact.store.jobs import Kind as Kind  # noqa: PLC0414 - for the doors
from phonotact.store.jobs import Lease
from phonotact.store.jobs import State as State  # noqa: PLC0414

if TYPE_CHECKING:
    from phonotact.store.job_queue import JobQueue

MAX_ATTEMPTS = 5
_MODEL_WAIT_S = 10.0
"""Between two attempts to get the weights that postponed jobs are waiting for."""
_CHECKED_JOBS = 50
"""The oldest queued jobs, whose messages are sought near the front of the queue."""

_RESULT = TypeAdapter(RecordingInfo)


class Failure(NamedTuple):
    """An error, in a form that can be stored."""

    kind: str
    """The name of its class."""
    cause: str
    field: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, error: PhonotactError) -> "Failure":
        return cls(type(error).__name__, error.cause, error.field, error.line)


WORKER_DIED = Failure(
    "WorkerError",
    f"its worker died in each of {MAX_ATTEMPTS} attempts, perhaps for want of memory",
)
STALLED = Failure(
    "WorkerError", f"it was stopped after {limits.JOB_STALL_S / 60:g} minutes without progress"
)


@dataclass(frozen=True)
class JobInfo:
    id: str
    kind: Kind
    state: State
    progress: float
    """From 0 to 1."""
    collection: str
    recording: str | None
    """That which it stores."""
    created: datetime
    ended: datetime | None
    result: RecordingInfo | None
    """What the PUT would have answered, but with the recording's present metadata.

    It goes when the recording is replaced or deleted.
    """
    notes: list[str]
    """Why it is waiting, if that is for more than its turn."""


class Jobs:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.submitted = threading.Event()
        """Wakes this process's runner, which would otherwise find a job at its next look."""

    @cached_property
    def _queue(self) -> "JobQueue":
        """Made at the first job, so that a service without any neither loads Huey nor writes."""
        from phonotact.store.job_queue import JobQueue  # noqa: PLC0415

        return JobQueue(self._services.database)

    def submit(
        self,
        name: str,
        recording: str,
        request: RecordingRequest,
        precondition: Precondition = UNCONDITIONAL,
    ) -> JobInfo:
        """Durable on return. A request that was sent before gives the job that it got then.

        The `precondition` is tested now. Any other write before the job's own would supersede it.
        """
        request.speech()  # refuses what is wrong on its face
        services, id_, packed = self._services, uuid.uuid4().hex, pack(request)
        models, collections = services.models, services.collections
        scorers = models.language.id, models.terms_id, services.settings.recognizer
        content = digest(packed, *scorers, *([precondition] if any(precondition) else []))
        with services.database.read() as connection:
            if same := jobs.find_same(connection, name, recording, content):
                return _info(connection, same)
        with collections.changing(name, [recording]) as connection:
            if same := jobs.find_same(connection, name, recording, content):
                return _info(connection, same)
            check_name(connection, name)
            collections.check(connection, name, recording, precondition)
            number = advance(connection, "jobs")  # its lock makes submissions take turns
            _check_room(*jobs.backlog(connection), len(packed))
            columns = {"digest": content, "size": len(packed), "metadata": _filterable(request)}
            columns |= {"id": id_, "number": number, "redacts": bool(request.redact)}
            jobs.add(connection, name, recording, **columns)
            jobs.add_request(connection, id_, packed)
            accepted, _ = _described(connection, id_)
            work.account().check_wanted()
        with suppress(StoreError):  # the job is safe, and `recover` will send it
            self._queue.send(id_)
        self.submitted.set()
        return accepted

    def get(self, id_: str, visible: Visible = ALL) -> tuple[JobInfo, Failure | None]:
        with self._services.database.read() as connection:
            return _described(connection, id_, visible)

    def page(
        self,
        visible: Visible,
        state: State | None,
        kind: Kind | None,
        cursor: str | None,
        limit: int,
    ) -> tuple[list[tuple[JobInfo, Failure | None]], str | None]:
        """Oldest first, and the cursor for more."""
        after = number_in(cursor, "jobs")
        with self._services.database.read() as connection:
            rows = jobs.listed(connection, visible, state, kind, after, limit + 1)
            items = [(_info(connection, row), _failure(row)) for row in work.paced(rows[:limit])]
        return items, str(rows[limit - 1].number) if len(rows) > limit else None

    def each(
        self, visible: Visible, state: State | None, kind: Kind | None
    ) -> Iterator[tuple[JobInfo, Failure | None]]:
        """Those of every `page`."""
        cursor: str | None = "0"
        while cursor:
            items, cursor = self.page(visible, state, kind, cursor, limits.PAGE_ITEMS)
            yield from items

    def cancel(self, id_: str) -> tuple[JobInfo, Failure | None]:
        """On return it will store nothing, unless it has succeeded. Any failure is erased."""
        with self._services.database.write(erases=True) as connection:
            jobs.end(connection, id_, "cancelled")
            described = _described(connection, id_)
            jobs.erase_failure(connection, id_)
        return described

    def wake(self) -> None:
        """Start on a job that a service has queued, which would otherwise wait for `recover`."""
        with suppress(StoreError):
            self._send_missing()
        self.submitted.set()

    def is_any_due(self) -> bool:
        with self._services.database.read() as connection:
            return bool(jobs.oldest_due(connection, 1))

    def take(self, lease_s: float) -> Lease | None:
        """The next job, which stays this worker's for as long as it renews the lease."""
        while id_ := self._queue.receive():
            with self._services.database.write() as connection:
                if lease := jobs.begin(connection, id_, lease_s):
                    return lease
        return None

    def renew(self, lease: Lease, lease_s: float, progress: float) -> bool:
        """Says whether the job is still wanted from this worker."""
        with self._services.database.write() as connection:
            return jobs.renew(connection, lease, lease_s, progress)

    def fail(self, lease: Lease, failure: Failure) -> None:
        database = self._services.database
        with suppress(jobs.LeaseLostError), database.write(erases=True) as connection:
            if (job := jobs.find(connection, lease.job)) and is_redacting(connection, job):
                failure = failure._replace(cause=without_quotes(failure.cause))
            jobs.complete(connection, lease, "failed", json.dumps(failure._asdict()))
        self._send_missing()  # an earlier job of its recording may have waited for it

    def postpone(self, lease: Lease, failure: Failure) -> None:
        """For as many later attempts as it takes. Other jobs pass it meanwhile."""
        with self._services.database.write() as connection:
            jobs.postpone(connection, lease, json.dumps(failure._asdict()), _MODEL_WAIT_S)

    def give_back(self, lease: Lease, failure: Failure | None) -> None:
        """For another attempt. The last of `MAX_ATTEMPTS` failures ends the job instead."""
        with self._services.database.write() as connection:
            n_failures = jobs.requeue(connection, lease, has_failed=failure is not None)
            if failure and n_failures and n_failures >= MAX_ATTEMPTS:
                jobs.end(connection, lease.job, "failed", json.dumps(failure._asdict()))
        if n_failures is not None and n_failures < MAX_ATTEMPTS:
            self._queue.send(lease.job, is_late=True)
        else:  # it has ended, perhaps in a process that died before it had cleared the log
            self._services.database.clear_log(0)

    def recover(self) -> None:
        """Take jobs back from dead workers, send lost messages again, and forget old jobs."""
        self._send_missing()
        database = self._services.database
        with database.read() as connection:
            overdue = jobs.overdue(connection)
        for id_, token in overdue.items():
            if token:
                self.give_back(Lease(id_, token), WORKER_DIED)
        if old := [id_ for id_, token in overdue.items() if not token]:
            with database.write() as connection:
                jobs.forget(connection, old)
            database.clear_log(0)

    def _send_missing(self) -> None:
        with self._services.database.read() as connection:
            due = jobs.oldest_due(connection, _CHECKED_JOBS)
        sent = self._queue.front(4 * _CHECKED_JOBS) if due else set()
        for id_ in due:
            if id_ not in sent:
                self._queue.send(id_, is_late=True)

    def close(self) -> None:
        if "_queue" in vars(self):
            self._queue.close()


def _check_room(n_jobs: int, n_bytes: int, more_bytes: int) -> None:
    if n_jobs >= limits.JOBS or n_bytes + more_bytes > limits.JOBS_BYTES:
        raise QueueFullError(
            f"the queue is at its limit of {limits.JOBS:,} jobs or {limits.JOBS_BYTES >> 20:,} "
            "MiB. Try again when some have ended, or add workers"
        )


def _filterable(request: RecordingRequest) -> Metadata:
    """What a filter can tell of the recording before it is stored."""
    stated = {LANGUAGE: request.language} if request.language and not request.audio else {}
    return {**stated, **request.metadata}


def _described(
    connection: Connection, id_: str, visible: Visible = ALL
) -> tuple[JobInfo, Failure | None]:
    if (row := jobs.find(connection, id_)) is None or row.collection not in visible:
        days = jobs.KEPT_S / (24 * 3600)
        raise NotFoundError(f"there is no job {quoted(id_)}. An ended one is kept {days:g} days")
    return _info(connection, row), _failure(row)


def _failure(row: Row[Any]) -> Failure | None:
    return Failure(**json.loads(row.outcome)) if row.state == "failed" and row.outcome else None


def _result(connection: Connection, row: Row[Any]) -> RecordingInfo | None:
    """An outcome holds no metadata, so that what is removed from the recording is gone."""
    collection = recordings.find_collection(connection, row.collection)
    found = catalogue.metadata_of(connection, collection, [row.recording]) if collection else {}
    if row.recording not in found:
        return None
    return _RESULT.validate_python(json.loads(row.outcome) | {"metadata": found[row.recording]})


def _info(connection: Connection, row: Row[Any]) -> JobInfo:
    has_result = row.state == "succeeded" and row.outcome
    wanted = json.loads(row.outcome)["cause"] if row.state == "queued" and row.outcome else None
    why = "It waits for a model" if row.kind == "store" else "It will be tried again"
    return JobInfo(
        id=row.id,
        kind=row.kind,
        state=row.state,
        progress=round(row.progress, 3),
        collection=row.collection,
        recording=row.recording or None,
        created=datetime.fromtimestamp(row.created_s, UTC),
        ended=datetime.fromtimestamp(row.ended_s, UTC) if row.ended_s else None,
        result=_result(connection, row) if has_result else None,
        notes=[f"{why}: {wanted}."] if wanted else [],
    )
