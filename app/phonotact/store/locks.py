"""Locks that last until the transaction ends. SQLite has one writer, and needs none.

They are on names and not on rows, so they also cover what does not exist yet. To avoid deadlock, a
transaction first calls `lock_recordings`, once, and leaves `lock_vocabulary` until its recordings
are written. Events come last of all.
"""

import hashlib
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, func, select

from phonotact.store.database import listed_numbers, listing

MAX_RECORDINGS = 200
"""The most that one transaction should lock. By default PostgreSQL has room for 6,400 in all."""


def lock_recordings(connection: Connection, name: str, ids: Collection[str] | None) -> None:
    """Keep other writers from these recordings and their jobs, or from the whole collection."""
    _lock(connection, [("collection", name)], is_shared=ids is not None)
    _lock(connection, (("recording", name, id_) for id_ in ids or ()), is_shared=False)


def lock_vocabulary(connection: Connection, collection: int, *, is_shared: bool) -> None:
    _lock(connection, [("vocabulary", str(collection))], is_shared=is_shared)


def _lock(connection: Connection, names: Iterable[tuple[str, ...]], *, is_shared: bool) -> None:
    if connection.dialect.name == "sqlite":
        return
    digests = (hashlib.sha256(ascii(name).encode()).digest() for name in names)
    keys = sorted(int.from_bytes(digest[:8], signed=True) for digest in digests)
    take = func.pg_advisory_xact_lock_shared if is_shared else func.pg_advisory_xact_lock
    each = listed_numbers(connection.dialect.name).c.value
    connection.execute(select(take(each)), {"listed": listing(keys)})
