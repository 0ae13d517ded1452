"""The log of events. Each is written in the transaction that does what it tells of."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, select

from phonotact.rights import Visible
from phonotact.store.database import advance, is_visible, now
from phonotact.store.schema import events

EventType = Literal["stored", "failed", "rule", "language", "hit"]


class NewEvent(NamedTuple):
    type: EventType
    recording: str | None
    details: Mapping[str, Any]
    """Ids, times and numbers."""
    quotes: list[str] | None = None


def add(connection: Connection, collection: str, new: Sequence[NewEvent]) -> None:
    """Call it last in a transaction.

    The counter stays locked until the commit, so events become visible in the order of their ids.
    A sequence would let a reader pass an event whose transaction had yet to commit.
    """
    if not new:
        return
    first = advance(connection, "events", len(new)) - len(new) + 1
    rows = [{"id": id_, **event._asdict()} for id_, event in enumerate(new, first)]
    connection.execute(events.insert().values(collection=collection, time_s=now(connection)), rows)


def after(
    connection: Connection, id_: int, visible: Visible, type_: EventType | None, limit: int
) -> Sequence[Row[Any]]:
    query = select(events).where(events.c.id > id_, is_visible(events.c.collection, visible))
    query = query.filter_by(type=type_) if type_ else query
    return connection.execute(query.order_by(events.c.id).limit(limit)).all()


def find(connection: Connection, id_: int) -> Row[Any] | None:
    return connection.execute(select(events).filter_by(id=id_)).first()


def of_recording(connection: Connection, collection: str, recording: str) -> Sequence[Row[Any]]:
    query = select(events).filter_by(collection=collection, recording=recording)
    return connection.execute(query.order_by(events.c.id)).all()


def erase(connection: Connection, collection: str, recordings: Collection[str] | None) -> bool:
    """Those of these recordings, or of the whole collection. Says whether there were any."""
    delete = events.delete().filter_by(collection=collection)
    delete = delete if recordings is None else delete.where(events.c.recording.in_(recordings))
    return bool(connection.execute(delete).rowcount)


def erase_quotes(connection: Connection, collection: str, recordings: Collection[str]) -> None:
    """For recordings that are being replaced. Their events stay, for readers that are behind."""
    e = events.c
    theirs = events.update().where(e.collection == collection, e.recording.in_(recordings))
    connection.execute(theirs.where(e.quotes.is_not(None)).values(quotes=None))


def erase_speech(connection: Connection, collection: str, recording: str) -> None:
    """A live call's hits and quotes, which were written before its collection redacted more."""
    connection.execute(
        events.delete().filter_by(collection=collection, recording=recording, type="hit")
    )
    erase_quotes(connection, collection, [recording])


def forget_failures(connection: Connection, older_than_s: float) -> None:
    """They go with their jobs, since they may have no recording to go with."""
    e = events.c
    old = select(e.id).where(e.type == "failed", e.time_s <= now(connection) - older_than_s)
    unlocked = old.correlate(None).with_for_update(skip_locked=True)
    connection.execute(events.delete().where(e.id.in_(unlocked)))
