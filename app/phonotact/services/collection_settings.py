"""Changing a collection's settings, and deleting what has outlived its `keep_days`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import recordings, settings, writing
from phonotact.archive.settings import CollectionSettings
from phonotact.errors import ConflictError
from phonotact.services.collection_info import CollectionInfo
from phonotact.services.collections import Collections
from phonotact.services.lookups import check_name
from phonotact.services.upkeep import DELETED_AT_ONCE
from phonotact.store import events, jobs


def configure(
    collections: Collections, name: str, changes: Mapping[str, Any], *, confirm: bool
) -> CollectionInfo:
    """Change some fields of `CollectionSettings`, and make the collection if need be.

    A shorter `keep_days` that would delete recordings at once is refused without `confirm`.
    """
    with collections.changing(name, None) as connection:
        check_name(connection, name)
        collection = recordings.make_collection(connection, name)
        old = settings.read(connection, name)
        new = replace(old, **changes)
        if not confirm:
            _check_nothing_expires(connection, collection, old, new)
        settings.write(connection, collection, new)
    n_deleted = delete_expired(collections, name)
    info = collections.describe(name)
    notes = [f"Recordings past `keep_days` were deleted: {n_deleted}."] * bool(n_deleted)
    if info.recordings and not new.stores_like(old):
        notes.append(
            f"The recordings that were stored before stay as they are: {info.recordings}. "
            "Store them again for these settings, such as `redact`, to hold for them."
        )
    return replace(info, notes=notes)


def _check_nothing_expires(
    connection: Connection, collection: int, old: CollectionSettings, new: CollectionSettings
) -> None:
    is_shorter = new.keep_days is not None and new.keep_days < (old.keep_days or float("inf"))
    if is_shorter and (n := settings.count_expired(connection, collection, new.keep_days or 0)):
        raise ConflictError(
            f"this would delete {n} of the {recordings.count(connection, collection)} recordings "
            "at once, so nothing was changed. To go ahead, send it again with `confirm`",
            "keep_days",
        )


def delete_all_expired(collections: Collections) -> int:
    with collections.database.read() as connection:
        names = settings.with_expired(connection)
    return sum(delete_expired(collections, name) for name in names)


def delete_expired(collections: Collections, name: str) -> int:
    """The number that this call deleted. Replicas that run it together take turns."""
    n_deleted = 0
    while True:
        work.checkpoint()
        with collections.database.read() as connection:
            if not (listed := _expired(connection, name)):
                return n_deleted
        with collections.changing(name, listed, erases=True) as connection:
            # Since they were listed, they may have been deleted, replaced or given longer.
            ids = sorted({*listed} & {*_expired(connection, name)})
            if ids and (collection := recordings.find_collection(connection, name)) is not None:
                jobs.erase_outcomes(connection, name, ids)
                events.erase(connection, name, ids)
                writing.delete(connection, collection, ids)
                n_deleted += len(ids)


def _expired(connection: Connection, name: str) -> list[str]:
    collection = recordings.find_collection(connection, name)
    keep_days = settings.read(connection, name).keep_days
    if collection is None or keep_days is None:
        return []
    return settings.expired(connection, collection, keep_days, DELETED_AT_ONCE)
