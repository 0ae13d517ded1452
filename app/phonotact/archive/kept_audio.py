"""Recordings' compact copies, in parts, so that a range of bytes is read without the rest."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from phonotact.ingest.digest import digest
from phonotact.store.database import bulk_insert
from phonotact.store.schema import audio

PART_BYTES = 2**16
"""About half a minute of one channel."""


class Copy(NamedTuple):
    collection: int
    recording: str
    size: int
    digest: str


def put(connection: Connection, collection: int, copies: Mapping[str, bytes | None]) -> None:
    """By recording. Each loses the copy that it had, whether or not it gets a new one."""
    delete(connection, collection, copies)
    for recording, data in copies.items():
        if data:
            whole = len(data), digest(data)
            starts = range(0, len(data), PART_BYTES)
            rows = ((collection, recording, k, *whole, data[k : k + PART_BYTES]) for k in starts)
            bulk_insert(connection, audio, rows)


def delete(connection: Connection, collection: int, recordings: Collection[str]) -> None:
    a = audio.c
    connection.execute(
        audio.delete().where(a.collection == collection, a.recording.in_(recordings))
    )


def having(connection: Connection, collection: int, among: Collection[str] | None) -> set[str]:
    """The recordings that have a copy, `among` these or in the whole collection."""
    query = select(audio.c.recording).filter_by(collection=collection, start=0)
    query = query if among is None else query.where(audio.c.recording.in_(among))
    return set(connection.scalars(query))


def find(connection: Connection, collection: int, recording: str) -> Copy | None:
    query = select(audio.c.size, audio.c.digest)
    query = query.filter_by(collection=collection, recording=recording, start=0)
    row = connection.execute(query).first()
    return None if row is None else Copy(collection, recording, row.size, row.digest)


def read(connection: Connection, copy: Copy, wanted: range) -> bytes:
    """Empty if the copy has been replaced or deleted."""
    a, first = audio.c, wanted.start // PART_BYTES * PART_BYTES
    query = select(a.data).where(a.start >= first, a.start < wanted.stop).order_by(a.start)
    query = query.filter_by(collection=copy.collection, recording=copy.recording)
    parts = connection.scalars(query.filter_by(digest=copy.digest))
    return b"".join(parts)[wanted.start - first : wanted.stop - first]
