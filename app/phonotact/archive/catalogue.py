"""What a collection knows of its recordings without opening their speech."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from phonotact.archive.entries import Metadata, tagged_languages
from phonotact.archive.tags import LANGUAGE, Filter, channel_ids, group_of, passes, tag_rows
from phonotact.arrays import FloatArray, IntArray, batched
from phonotact.store.database import bulk_insert
from phonotact.store.schema import channels, recordings, tags


class Catalogue(NamedTuple):
    """The recordings that pass a filter, with all of their channels."""

    ids: list[str]
    """Ascending. A recording's number is its place here."""
    duration_s: FloatArray
    channel_id: IntArray
    """Ascending. The next two have an entry for each."""
    channel_name: list[str | None]
    recording: IntArray

    @classmethod
    def of(cls, connection: Connection, collection: int, wanted: Filter) -> "Catalogue":
        """A recording is in a language if any of its channels is."""
        c, language = channels.c, {key: wanted[key] for key in wanted.keys() & {LANGUAGE}}
        others = {key: allowed for key, allowed in wanted.items() if key != LANGUAGE}
        is_in_language = passes(collection, c.id, language).label("is_in_language")
        query = select(c.id, c.recording, c.channel, c.duration_s, is_in_language).where(
            c.collection == collection, passes(collection, c.id, others)
        )
        if (ids := channel_ids(connection, collection, wanted)) is not None:
            query = query.where(c.id >= ids.start, c.id < ids.stop)
        rows = connection.execute(query.order_by(c.id)).all()
        names = sorted({row.recording for row in rows if row.is_in_language})
        number = {name: k for k, name in enumerate(names)}
        rows = [row for row in rows if row.recording in number]
        recording = np.array([number[row.recording] for row in rows], np.int64)
        np.maximum.at(duration_s := np.zeros(len(names)), recording, [r.duration_s for r in rows])
        return cls(
            ids=names,
            duration_s=duration_s,
            channel_id=np.array([row.id for row in rows], np.int64),
            channel_name=[row.channel for row in rows],
            recording=recording,
        )

    def groups(self, connection: Connection, collection: int, key: str) -> dict[str, set[int]]:
        """The numbers of the recordings that have each value of a key. Dates go by their day."""
        found: dict[str, set[int]] = defaultdict(set)
        number = dict(zip(self.channel_id.tolist(), self.recording.tolist(), strict=True))
        query = select(tags.c.channel, tags.c.value).where(
            tags.c.collection == collection,
            tags.c.key == key,
            tags.c.channel.between(min(number, default=0), max(number, default=0)),
        )
        for channel, value in connection.execute(query):
            if channel in number:
                found[group_of(value)].add(number[channel])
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
    c = channels.c
    query = select(c.id, c.languages).where(c.collection == collection, c.recording == id_)
    for channel, shares in connection.execute(query).all():
        connection.execute(tags.delete().filter_by(collection=collection, channel=channel))
        rows = tag_rows({LANGUAGE: tagged_languages(shares), **metadata})
        bulk_insert(connection, tags, ((collection, channel, *row) for row in rows))
