"""A collection's settings, and the recordings that have outlived its `keep_days`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from phonotact.store.database import now
from phonotact.store.schema import collections, recordings

_DAY_S = 86_400


@dataclass(frozen=True, kw_only=True)
class CollectionSettings:
    """What holds for all that is stored in a collection."""

    candidates: list[str] | None = None
    """The languages that audio may hold, unless its request names others."""
    keep_audio: bool | None = None
    """Whether audio is kept always, or never. Null leaves it to each request."""
    redact: list[Literal["numbers"] | dict[str, Any]] = field(default_factory=list)
    """What is erased before anything is stored, besides what a request asks."""
    keep_days: float | None = None
    """A recording is deleted this long after it was stored."""
    channels: dict[str, str] = field(default_factory=dict)
    """The speaker on each channel."""

    def stores_like(self, other: "CollectionSettings") -> bool:
        """Whether a recording that was prepared under the `other` may be stored under these."""
        return replace(self, keep_days=None) == replace(other, keep_days=None)

    def keeps_audio(self, *, is_asked: bool) -> bool:
        return is_asked if self.keep_audio is None else self.keep_audio


DEFAULTS = CollectionSettings()


def read(connection: Connection, name: str) -> CollectionSettings:
    """The defaults, if there is no such collection yet."""
    stored = connection.scalar(select(collections.c.settings).filter_by(name=name))
    return CollectionSettings(**stored or {})


def write(connection: Connection, collection: int, settings: CollectionSettings) -> None:
    """The caller holds the whole collection's lock."""
    update = collections.update().filter_by(id=collection)
    connection.execute(update.values(settings=asdict(settings)))


def is_redacting(connection: Connection, job: Row[Any]) -> bool:
    """Whether the job's request holds speech that is to be redacted."""
    return bool(job.redacts or read(connection, job.collection).redact)


def with_expired(connection: Connection) -> list[str]:
    """The names of the collections that hold a recording past their `keep_days`."""
    keep_days = collections.c.settings["keep_days"].as_float()
    has_one = exists().where(_is_expired(connection, collections.c.id, keep_days))
    return list(connection.scalars(select(collections.c.name).where(keep_days > 0, has_one)))


def expired(connection: Connection, collection: int, keep_days: float, limit: int) -> list[str]:
    """The ids of the oldest recordings that are past `keep_days`."""
    query = select(recordings.c.name).where(_is_expired(connection, collection, keep_days))
    return list(
        connection.scalars(query.order_by(recordings.c.stored_s, recordings.c.name).limit(limit))
    )


def count_expired(connection: Connection, collection: int, keep_days: float) -> int:
    query = select(func.count()).where(_is_expired(connection, collection, keep_days))
    return connection.scalar(query) or 0


def _is_expired(
    connection: Connection,
    collection: ColumnElement[int] | int,
    keep_days: ColumnElement[float] | float,
) -> ColumnElement[bool]:
    # As a subquery the time is read once, so PostgreSQL can look it up in the index.
    now_s = select(now(connection)).scalar_subquery()
    r = recordings.c
    return (r.collection == collection) & (r.stored_s < now_s - _DAY_S * keep_days)
