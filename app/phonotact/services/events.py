"""Reading the log of events."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row

from phonotact.archive.cursors import number_in
from phonotact.rights import Visible
from phonotact.store import events
from phonotact.store.database import Database
from phonotact.store.events import EventType as EventType  # noqa: PLC0414 - for the doors


@dataclass(frozen=True)
class EventHit:
    channel: str | None
    start: float
    end: float


@dataclass(frozen=True)
class Event:
    id: int
    """Later events have greater ids."""
    type: EventType
    time: datetime
    collection: str
    recording: str | None
    job: str | None = None
    """That which stored the recording, or which failed."""
    rule: str | None = None
    probability: float | None = None
    backfill: bool | None = None
    """Whether the rule was found to hold for a recording that was there already."""
    hits: list[EventHit] | None = None
    """Where the rule's evidence is."""
    quotes: list[str] | None = None
    """The words around each hit, if the rule asks for them."""
    language: str | None = None
    term: str | None = None
    channel: str | None = None
    start: float | None = None
    end: float | None = None
    """These five are of a live call's `language` or `hit`. A hit's score is its `probability`."""
    note: str | None = None
    """Why a live call that is `stored` was cut short."""


@dataclass(frozen=True)
class EventPage:
    items: list[Event]
    next_cursor: str | None
    """For the events after these, now or later. It is null if there are none: keep the last."""


def list_events(
    database: Database, visible: Visible, type_: EventType | None, cursor: str | None, limit: int
) -> EventPage:
    with database.read() as connection:
        rows = events.after(connection, number_in(cursor, "events"), visible, type_, limit)
    return EventPage(list(map(as_event, rows)), str(rows[-1].id) if rows else None)


def as_event(row: Row[Any]) -> Event:
    details = dict(row.details)
    if "hits" in details:
        details["hits"] = [EventHit(**hit) for hit in details["hits"]]
    time = datetime.fromtimestamp(row.time_s, UTC)
    return Event(
        row.id, row.type, time, row.collection, row.recording, quotes=row.quotes, **details
    )
