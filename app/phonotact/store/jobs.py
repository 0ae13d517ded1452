"""Jobs' records, and the requests of those that have not ended.

Whatever adds a job or writes a recording holds its lock from `store/locks.py`. So a job either
stores its recording before a later write does, or finds that it has been superseded. A later *job*
may yet fail, so until it has succeeded, it only holds the earlier ones in the queue.
"""

import uuid
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, select

from phonotact.rights import Visible
from phonotact.store import events
from phonotact.store.database import advance, bulk_insert, is_visible, now
from phonotact.store.schema import job_requests, jobs

State = Literal["queued", "running", "succeeded", "failed", "cancelled", "superseded"]
Kind = Literal["store", "rules", "push"]
"""A job stores a recording, applies a collection's rules to older ones, or pushes an event."""

OPEN = ("queued", "running")
KEPT_S = 7 * 24 * 3600.0
"""How long a job can be read after it has ended."""

_PART_BYTES = 2**18
_IS_OPEN = jobs.c.state.in_(OPEN)
_IS_QUEUED = jobs.c.state == "queued"
_STORES = jobs.c.kind == "store"
_IS_PUSH = jobs.c.kind == "push"
"""Pushes have a lane of their own, in `store/pushes.py`, so that they wait for no long job."""
_AS_QUEUED: dict[str, Any] = {"state": "queued", "lease": None, "due_s": None, "progress": 0}


class Lease(NamedTuple):
    """One attempt's right to end a job."""

    job: str
    token: str


class LeaseLostError(Exception):
    """The job was cancelled, superseded or given to another worker."""


def add_request(connection: Connection, id_: str, request: bytes) -> None:
    starts = range(0, len(request), _PART_BYTES)
    bulk_insert(connection, job_requests, ((id_, k, request[k : k + _PART_BYTES]) for k in starts))


def add(connection: Connection, name: str, recording: str, **columns: object) -> None:
    """Queue a job. Any earlier one of its recording stops, and waits to see whether it succeeds."""
    outdate(connection, name, recording)
    running = jobs.update().where(_of(name, [recording]), jobs.c.state == "running")
    connection.execute(running.values(_AS_QUEUED))
    new = jobs.insert().values(queued_columns(connection, "store"))
    connection.execute(new.values(collection=name, recording=recording, **columns))


def queued_columns(connection: Connection, kind: Kind) -> dict[str, Any]:
    """Those that every new job of this kind has."""
    unbegun = {"recording": "", "size": 0, "failures": 0, **_AS_QUEUED}
    return {"kind": kind, "created_s": now(connection), **unbegun}


def applying_rules(connection: Connection, name: str) -> str | None:
    """The id of the collection's open job of kind `rules`. It has at most one."""
    query = select(jobs.c.id).filter_by(collection=name, recording="", kind="rules")
    found: str | None = connection.scalar(query.where(_IS_OPEN))
    return found


def add_for_rules(connection: Connection, name: str) -> None:
    """Unless there is one, which will see the change. The caller holds the collection's lock."""
    if not applying_rules(connection, name):
        new = jobs.insert().values(queued_columns(connection, "rules"))
        number = advance(connection, "jobs")
        connection.execute(new.values(id=uuid.uuid4().hex, number=number, collection=name))


def listed(
    connection: Connection,
    visible: Visible,
    state: State | None,
    kind: Kind | None,
    after: int,
    limit: int,
) -> Sequence[Row[Any]]:
    """In order of number. Pushes are listed only if they are asked for."""
    query = select(jobs).where(jobs.c.number > after, is_visible(jobs.c.collection, visible))
    query = query.where(jobs.c.kind == kind if kind else ~_IS_PUSH)
    query = query.filter_by(state=state) if state else query
    return connection.execute(query.order_by(jobs.c.number).limit(limit)).all()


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
    totals = select(func.count(), func.coalesce(func.sum(jobs.c.size), 0))
    n_jobs, n_bytes = connection.execute(totals.where(_IS_OPEN, _STORES)).one()
    return n_jobs, int(n_bytes)


def oldest_due(connection: Connection, limit: int) -> list[str]:
    """Queued jobs that are not postponed, nor held by a later job of their recording."""
    due = select(jobs.c.id).where(_is_due(connection))
    return list(connection.scalars(due.order_by(jobs.c.number).limit(limit)))


def begin(connection: Connection, id_: str, lease_s: float) -> Lease | None:
    """Take a job, if it is queued and due."""
    lease, due_s = Lease(id_, uuid.uuid4().hex), now(connection) + lease_s
    take = jobs.update().where(jobs.c.id == id_, _is_due(connection))
    take = take.values(state="running", lease=lease.token, due_s=due_s, outcome=None)
    return lease if connection.execute(take).rowcount else None


def renew(connection: Connection, lease: Lease, lease_s: float, progress: float) -> bool:
    """Says whether the lease still held."""
    update = jobs.update().where(_held(lease))
    update = update.values(due_s=now(connection) + lease_s, progress=progress)
    return bool(connection.execute(update).rowcount)


def requeue(connection: Connection, lease: Lease, *, has_failed: bool) -> int | None:
    """Gives the number of attempts that have failed, or None if the lease no longer held."""
    failures = jobs.c.failures + int(has_failed)
    update = jobs.update().where(_held(lease))
    update = update.values(failures=failures, **_AS_QUEUED)
    n_failures: int | None = connection.scalar(update.returning(jobs.c.failures))
    return n_failures


def retry(connection: Connection, lease: Lease, wait_s: float, failure: str | None = None) -> None:
    """Requeue a job for later. With a `failure`, the attempt counts as having failed."""
    later: dict[str, Any] = {"due_s": now(connection) + wait_s, "outcome": failure}
    later["failures"] = jobs.c.failures + int(failure is not None)
    connection.execute(jobs.update().where(_held(lease)).values(_AS_QUEUED | later))


def postpone(connection: Connection, lease: Lease, outcome: str, wait_s: float) -> None:
    """Requeue a job for later, and put off all that were postponed before.

    They wait for the same thing, so one attempt in each `wait_s` serves them all. This job waits
    twice as long, so that the next attempt is another's.
    """
    now_s = now(connection)
    later = {"due_s": now_s + 2 * wait_s, "outcome": outcome}
    connection.execute(jobs.update().where(_held(lease)).values(_AS_QUEUED | later))
    is_postponed = _STORES & _IS_QUEUED & jobs.c.due_s.is_not(None)
    others = _unlocked(is_postponed & (jobs.c.id != lease.job))
    connection.execute(jobs.update().where(jobs.c.id.in_(others)).values(due_s=now_s + wait_s))


def complete(connection: Connection, lease: Lease, state: State, outcome: str) -> None:
    if not _end(connection, _held(lease), state, outcome):
        raise LeaseLostError


def end(connection: Connection, id_: str, state: State, outcome: str | None = None) -> bool:
    """Says whether it was open. One that has ended stays as it is."""
    return _end(connection, jobs.c.id == id_, state, outcome)


def erase_failure(connection: Connection, id_: str) -> None:
    connection.execute(jobs.update().filter_by(id=id_, state="failed").values(outcome=None))


def open_jobs(
    connection: Connection, name: str, recordings: Collection[str] | None
) -> list[Row[Any]]:
    """Those that are to store these recordings, or any of the collection."""
    query = select(jobs.c.id, jobs.c.recording, jobs.c.metadata)
    return list(connection.execute(query.where(_of(name, recordings), _IS_OPEN)))


def all_storing(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(jobs).where(_STORES, _IS_OPEN).order_by(jobs.c.number)).all()


def outdate(connection: Connection, name: str, recording: str) -> None:
    """From now on, sending one of this recording's earlier requests again makes a new job."""
    known = jobs.update().where(_of(name, [recording]), jobs.c.digest.is_not(None))
    connection.execute(known.values(digest=None))


def supersede(
    connection: Connection, name: str, recordings: Collection[str] | None, by: Lease | None = None
) -> bool:
    """End the jobs of recordings that are being replaced or deleted, and erase their outcomes.

    If that is done `by` a job, it is only the earlier ones. Says whether any held users' data.
    """
    theirs = _of(name, recordings)
    if by:
        own = jobs.alias().c
        theirs &= jobs.c.number < select(own.number).where(own.id == by.job).scalar_subquery()
    if not connection.scalar(select(exists().where(theirs))):  # as is usual, and quicker to see
        return False
    return _end(connection, theirs, "superseded", None) | _erase(connection, theirs)


def erase_outcomes(connection: Connection, name: str, recordings: Collection[str]) -> None:
    """As `supersede`, but open jobs go on."""
    _erase(connection, _of(name, recordings))


def overdue(connection: Connection) -> dict[str, str | None]:
    """Jobs whose leases have run out, with their tokens, and those that ended `KEPT_S` ago."""
    query = select(jobs.c.id, jobs.c.lease).where(jobs.c.due_s < now(connection), ~_IS_QUEUED)
    return dict(connection.execute(query.where(~(_IS_PUSH & _IS_OPEN)).limit(500)).all())


def forget(connection: Connection, ids: Collection[str]) -> None:
    connection.execute(jobs.delete().where(jobs.c.id.in_(_unlocked(jobs.c.id.in_(ids)))))
    events.forget_failures(connection, KEPT_S)


def _unlocked(which: ColumnElement[bool]) -> Select[Any]:
    """Their ids. Waiting for several recordings' jobs without their locks could deadlock."""
    return select(jobs.c.id).where(which).correlate(None).with_for_update(skip_locked=True)


def _erase(connection: Connection, which: ColumnElement[bool]) -> bool:
    update = jobs.update().where(which, ~_IS_OPEN, jobs.c.outcome.is_not(None))
    return bool(connection.execute(update.values(digest=None, outcome=None)).rowcount)


def _end(
    connection: Connection, which: ColumnElement[bool], state: State, outcome: str | None
) -> bool:
    now_s = now(connection)
    update = jobs.update().where(which, _IS_OPEN)
    update = update.values(state=state, outcome=outcome, lease=None, metadata=None)
    update = update.values(ended_s=now_s, due_s=now_s + KEPT_S)
    update = update.values(progress=1) if state == "succeeded" else update.values(digest=None)
    j = jobs.c
    ended = connection.execute(update.returning(j.id, j.kind, j.collection, j.recording)).all()
    for job in ended:
        connection.execute(job_requests.delete().filter_by(job=job.id))
        if state == "failed" and job.kind != "push":  # or each would bring about the next
            failed = events.NewEvent("failed", job.recording or None, {"job": job.id})
            events.add(connection, job.collection, [failed])
    return bool(ended)


def _is_due(connection: Connection) -> ColumnElement[bool]:
    later = jobs.alias().c
    has_later = exists().where(
        later.collection == jobs.c.collection,
        later.recording == jobs.c.recording,
        later.number > jobs.c.number,
        later.ended_s.is_(None),
        later.kind == "store",
    )
    is_time = func.coalesce(jobs.c.due_s, 0) <= now(connection)
    return _IS_QUEUED & ~_IS_PUSH & is_time & ~has_later


def _held(lease: Lease) -> ColumnElement[bool]:
    return (jobs.c.id == lease.job) & (jobs.c.lease == lease.token)


def _of(name: str, recordings: Collection[str] | None) -> ColumnElement[bool]:
    """The jobs that store these recordings, or any of the collection."""
    in_collection = _STORES & (jobs.c.collection == name)
    return in_collection if recordings is None else in_collection & jobs.c.recording.in_(recordings)
