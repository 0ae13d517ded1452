"""A collection's recordings by their ids, lengths and metadata, without their speech."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, select

from phonotact.archive import tags
from phonotact.archive.filters import Filter, channel_ids, passes
from phonotact.archive.tags import LANGUAGE, Metadata
from phonotact.arrays import batched
from phonotact.query.evaluate import Outline
from phonotact.store import schema
from phonotact.store.schema import channels, recordings


class _Channel(NamedTuple):
    id: int
    recording: str
    name: str | None
    duration_s: float
    wordless: list[list[float]] | None
    is_in_language: bool


@dataclass(frozen=True)
class Catalogue(Outline):
    """The recordings that pass a filter, with all of their channels."""

    ids: list[str]
    """The recordings' ids, sorted. A recording's number is its index in this list."""

    @classmethod
    def of(
        cls,
        connection: Connection,
        collection: int,
        wanted: Filter,
        among: Collection[str] | None = None,
    ) -> "Catalogue":
        """A recording passes a filter on `language` if any of its channels does.

        With `among`, only the recordings with those ids are looked at.
        """
        c, language = channels.c, {key: wanted[key] for key in wanted.keys() & {LANGUAGE}}
        others = {key: allowed for key, allowed in wanted.items() if key != LANGUAGE}
        is_in_language = passes(collection, c.id, language).label("is_in_language")
        query = select(
            c.id, c.recording, c.channel, c.duration_s, c.wordless, is_in_language
        ).where(c.collection == collection, passes(collection, c.id, others))
        if (ids := channel_ids(connection, collection, wanted)) is not None:
            query = query.where(c.id >= ids.start, c.id < ids.stop)
        if among is not None:
            query = query.where(c.recording.in_(among))
        # Sorted here, or SQL would walk the whole collection in order of id to find a few.
        rows = sorted(map(_Channel._make, connection.execute(query).all()))
        names = sorted({row.recording for row in rows if row.is_in_language})
        number = {name: k for k, name in enumerate(names)}
        rows = [row for row in rows if row.recording in number]
        recording = np.array([number[row.recording] for row in rows], np.int64)
        np.maximum.at(duration_s := np.zeros(len(names)), recording, [r.duration_s for r in rows])
        return cls(
            ids=names,
            duration_s=duration_s,
            channel_id=np.array([row.id for row in rows], np.int64),
            channel_name=[row.name for row in rows],
            recording=recording,
            wordless={row.id: row.wordless for row in rows if row.wordless},
        )

    @property
    def channels_s(self) -> float:
        """The recordings' lengths, once for each of their channels."""
        return float(self.duration_s[self.recording].sum())

    def groups(self, connection: Connection, collection: int, key: str) -> dict[str, set[int]]:
        """The numbers of the recordings that have each value of a key. Dates go by their day."""
        found: dict[str, set[int]] = defaultdict(set)
        number = dict(zip(self.channel_id.tolist(), self.recording.tolist(), strict=True))
        t = schema.tags.c
        query = select(t.channel, t.value).where(
            t.collection == collection,
            t.key == key,
            t.channel.between(min(number, default=0), max(number, default=0)),
        )
        group_of = cache(partial(tags.group_of, key))
        for channel, value in connection.execute(query).all():
            if channel in number:
                found[group_of(value)].add(number[channel])
        return found

    def days_stored(self, connection: Connection, collection: int) -> dict[str, set[int]]:
        """As `groups`, by the day in UTC on which each recording was stored."""
        found: dict[str, set[int]] = defaultdict(set)
        query = select(recordings.c.name, recordings.c.stored_s).filter_by(collection=collection)
        stored_s = dict(connection.execute(query).all())
        for number, id_ in enumerate(self.ids):
            found[datetime.fromtimestamp(stored_s[id_], UTC).date().isoformat()].add(number)
        return found


def metadata_of(
    connection: Connection, collection: int, ids: Collection[str]
) -> dict[str, Metadata]:
    r, found = recordings.c, dict[str, Metadata]()
    for some in batched(ids, 5000):
        query = select(r.name, r.metadata).where(r.collection == collection, r.name.in_(some))
        found |= dict(connection.execute(query).all())
    return found


def set_metadata(connection: Connection, collection: int, id_: str, metadata: Metadata) -> None:
    """Replace a recording's metadata and its tags. The caller holds its lock."""
    connection.execute(
        recordings.update().filter_by(collection=collection, name=id_).values(metadata=metadata)
    )
    (tagged,) = _as_tagged(connection, collection, [id_])
    for channel in tagged.languages:
        tags.remove(connection, collection, channel)
    tags.add(connection, collection, [tagged])


def restore_tags(connection: Connection) -> None:
    """If a migration has emptied the tags, derive them again from every recording."""
    if connection.scalar(select(exists().select_from(schema.tags))):
        return
    connection.execute(schema.later_channels.delete())
    r = recordings.c
    for collection in connection.scalars(select(schema.collections.c.id)).all():
        ids = connection.scalars(select(r.name).where(r.collection == collection)).all()
        for some in batched(ids, 500):
            tags.add(connection, collection, _as_tagged(connection, collection, some))


def _as_tagged(connection: Connection, collection: int, ids: Collection[str]) -> list[tags.Tagged]:
    c, metadata = channels.c, metadata_of(connection, collection, ids)
    query = select(c.recording, c.id, c.languages).where(
        c.collection == collection, c.recording.in_(ids)
    )
    languages: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for id_, channel, shares in connection.execute(query):
        languages[id_][channel] = tags.tagged_languages(shares)
    return [tags.Tagged(metadata[id_], of_channels) for id_, of_channels in languages.items()]
