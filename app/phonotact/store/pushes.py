"""The jobs that push events to the webhook, one for each event. One that has succeeded is deleted.

They are made from the log of events, so whatever writes an event need not know of any webhook.
"""

import uuid
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from phonotact.store.database import advance, now
from phonotact.store.jobs import OPEN, Lease, queued_columns
from phonotact.store.schema import counters, events, jobs

PUSHED_FOR_S = 3 * 24 * 3600.0
"""An event is pushed until it is this old, which outlasts a weekend's outage."""

_MAX_OPEN = 10_000
"""Later events wait in the log, so that an outage does not slow the queue for other jobs."""

_IS_OPEN = (jobs.c.kind == "push") & jobs.c.state.in_(OPEN)
_LAST_QUEUED = select(counters.c.value).filter_by(name="pushed").scalar_subquery()


def has_work(connection: Connection) -> bool:
    is_due = exists().where(_IS_OPEN, jobs.c.due_s <= now(connection))
    return bool(connection.scalar(select(exists().where(events.c.id > _LAST_QUEUED) | is_due)))


def queue_new(connection: Connection) -> None:
    """Make the jobs of the events that have none. Replicas take turns on the counter."""
    e, last = events.c, advance(connection, "pushed", 0)
    if not (newest := connection.scalar(select(func.max(e.id)).where(e.id > last))):
        return
    room = _MAX_OPEN - connection.execute(select(func.count()).where(_IS_OPEN)).scalar_one()
    query = select(e.id.label("number"), e.collection).where(
        e.id > last, e.id <= newest, e.time_s > now(connection) - PUSHED_FOR_S
    )
    if room <= 0:
        return
    if new := connection.execute(query.order_by(e.id).limit(room)).all():
        columns = queued_columns(connection, "push") | {"due_s": 0}
        rows = [{"id": uuid.uuid4().hex, **event._asdict()} for event in new]
        connection.execute(jobs.insert().values(columns), rows)
    advance(connection, "pushed", (new[-1].number if len(new) == room else newest) - last)


def take(connection: Connection, lease_s: float) -> tuple[Lease, Row[Any]] | None:
    """The oldest push that is due, or whose worker has let its lease run out."""
    due = select(jobs).where(_IS_OPEN, jobs.c.due_s <= now(connection)).order_by(jobs.c.number)
    if (job := connection.execute(due.limit(1).with_for_update(skip_locked=True)).first()) is None:
        return None
    lease, update = Lease(job.id, uuid.uuid4().hex), jobs.update().filter_by(id=job.id)
    connection.execute(
        update.values(state="running", lease=lease.token, due_s=now(connection) + lease_s)
    )
    return lease, job


def remove(connection: Connection, lease: Lease) -> None:
    connection.execute(jobs.delete().filter_by(id=lease.job))
