"""Jobs' records, and the requests of those that have not ended.

A transaction locks a recording's jobs before the recording. So a job either stores its recording
before a later write does, or finds that it has been superseded.
"""

import time
import uuid
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, Row, cast, extract, func, literal, select

from phonotact.store.database import bulk_insert
from phonotact.store.schema import job_requests, jobs

State = Literal["queued", "running", "succeeded", "failed", "cancelled", "superseded"]

OPEN = ("queued", "running")
KEPT_S = 7 * 24 * 3600.0
"""How long a job can be read after it has ended."""

_PART_BYTES = 2**18
_IS_OPEN = jobs.c.state.in_(OPEN)


class Lease(NamedTuple):
    """One attempt's right to end a job."""

    job: str
    token: str


class LeaseLostError(Exception):
    """The job was cancelled, superseded or given to another worker."""


def add_request(connection: Connection, id_: str, request: bytes) -> None:
    starts = range(0, len(request), _PART_BYTES)
    bulk_insert(connection, job_requests, ((id_, k, request[k : k + _PART_BYTES]) for k in starts))


def add(connection: Connection, **columns: object) -> None:
    connection.execute(jobs.insert().values(state="queued", created_s=_now(connection), **columns))


def find(connection: Connection, id_: str) -> Row[Any] | None:
    return connection.execute(select(jobs).where(jobs.c.id == id_)).first()


def find_same(connection: Connection, name: str, recording: str, digest: str) -> Row[Any] | None:
    """The job of this very request, if it is open or its recording is still as it stored it."""
    same = select(jobs).filter_by(collection=name, recording=recording, digest=digest)
    return connection.execute(same).first()


def request_of(connection: Connection, id_: str) -> bytes:
    r = job_requests.c
    return b"".join(connection.scalars(select(r.data).where(r.job == id_).order_by(r.start)))


def backlog(connection: Connection) -> tuple[int, int]:
    """The number of open jobs, and the bytes of their requests."""
    totals = select(func.count(), func.coalesce(func.sum(jobs.c.size), 0)).where(_IS_OPEN)
    n_jobs, n_bytes = connection.execute(totals).one()
    return n_jobs, int(n_bytes)


def oldest_queued(connection: Connection, limit: int) -> list[str]:
    queued = select(jobs.c.id).where(jobs.c.state == "queued")
    return list(connection.scalars(queued.order_by(jobs.c.number).limit(limit)))


def begin(connection: Connection, id_: str, lease_s: float) -> Lease | None:
    """Take a job, unless it is no longer queued."""
    lease, due_s = Lease(id_, uuid.uuid4().hex), _now(connection) + lease_s
    take = jobs.update().filter_by(id=id_, state="queued")
    take = take.values(state="running", lease=lease.token, due_s=due_s)
    return lease if connection.execute(take).rowcount else None


def renew(connection: Connection, lease: Lease, lease_s: float, progress: float) -> bool:
    """Says whether the lease still held."""
    update = jobs.update().where(_held(lease))
    update = update.values(due_s=_now(connection) + lease_s, progress=progress)
    return bool(connection.execute(update).rowcount)


def requeue(connection: Connection, lease: Lease, *, has_failed: bool) -> int | None:
    """Gives the number of attempts that have failed, or None if the lease no longer held."""
    failures = jobs.c.failures + int(has_failed)
    update = jobs.update().where(_held(lease))
    update = update.values(state="queued", lease=None, due_s=None, progress=0, failures=failures)
    n_failures: int | None = connection.scalar(update.returning(jobs.c.failures))
    return n_failures


def complete(connection: Connection, lease: Lease, state: State, outcome: str) -> None:
    if not _end(connection, _held(lease), state, outcome):
        raise LeaseLostError


def end(connection: Connection, id_: str, state: State, outcome: str | None = None) -> None:
    """One that has ended stays as it is."""
    _end(connection, jobs.c.id == id_, state, outcome)


def lock(connection: Connection, name: str, recordings: Collection[str] | None) -> list[Row[Any]]:
    """The jobs of these recordings, or of the whole collection."""
    query = select(jobs.c.id, jobs.c.recording, jobs.c.state).where(_of(name, recordings))
    return list(connection.execute(query.order_by(jobs.c.id).with_for_update()))


def is_awaited(connection: Connection, name: str, recording: str) -> bool:
    """Whether an open job is to store this recording."""
    return connection.scalar(select(jobs.c.id).where(_of(name, [recording]), _IS_OPEN)) is not None


def supersede(
    connection: Connection, name: str, recordings: Collection[str] | None, *, erase: bool = False
) -> bool:
    """Let a later write of these recordings, or of the whole collection, win over their jobs.

    With `erase`, ended jobs lose their results too. Says whether any job was open.
    """
    if not lock(connection, name, recordings):
        return False
    theirs = _of(name, recordings)
    forgotten = {"digest": None, "outcome": None} if erase else {"digest": None}
    connection.execute(jobs.update().where(theirs).values(forgotten))
    return _end(connection, theirs, "superseded", None)


def overdue(connection: Connection) -> dict[str, str | None]:
    """Jobs whose leases have run out, with their tokens, and those that ended `KEPT_S` ago."""
    query = select(jobs.c.id, jobs.c.lease).where(jobs.c.due_s < _now(connection))
    return dict(connection.execute(query.limit(500)).all())


def forget(connection: Connection, ids: Collection[str]) -> None:
    unlocked = select(jobs.c.id).where(jobs.c.id.in_(ids)).with_for_update(skip_locked=True)
    connection.execute(jobs.delete().where(jobs.c.id.in_(unlocked)))


def _end(
    connection: Connection, which: ColumnElement[bool], state: State, outcome: str | None
) -> bool:
    now_s = _now(connection)
    update = jobs.update().where(which, _IS_OPEN)
    update = update.values(state=state, outcome=outcome, lease=None)
    update = update.values(ended_s=now_s, due_s=now_s + KEPT_S)
    update = update.values(progress=1) if state == "succeeded" else update.values(digest=None)
    ended = connection.scalars(update.returning(jobs.c.id)).all()
    for id_ in ended:
        connection.execute(job_requests.delete().filter_by(job=id_))
    return bool(ended)


def _held(lease: Lease) -> ColumnElement[bool]:
    return (jobs.c.id == lease.job) & (jobs.c.lease == lease.token)


def _of(name: str, recordings: Collection[str] | None) -> ColumnElement[bool]:
    in_collection = jobs.c.collection == name
    return in_collection if recordings is None else in_collection & jobs.c.recording.in_(recordings)


def _now(connection: Connection) -> ColumnElement[float]:
    """Unix time on the database's machine, since the workers' clocks may differ."""
    if connection.dialect.name == "sqlite":
        return literal(time.time())
    return cast(extract("epoch", func.clock_timestamp()), Double)
