"""Changing the metadata of stored recordings, and deleting them by filter."""

from collections.abc import Mapping
from dataclasses import dataclass

from phonotact import limits, work
from phonotact.archive import catalogue, recordings
from phonotact.archive.filters import Filter, explain_unjudged, unmet_keys
from phonotact.archive.tags import Metadata, Value
from phonotact.errors import ConflictError, InputError, LimitError, quoted
from phonotact.services.collections import find_collection, no_recording, require
from phonotact.store import jobs
from phonotact.store.database import Database

Changes = Mapping[str, Value | list[Value] | None]
"""New values for some keys. None removes its key."""

_DELETED_AT_ONCE = 50
_IDS_SHOWN = 1000


@dataclass(frozen=True)
class Deletion:
    total: int
    """The recordings that were deleted, or that would be."""
    recordings: list[str]
    """The first thousand of their ids."""
    dry_run: bool
    notes: list[str]


def change_metadata(database: Database, name: str, changes: Mapping[str, Changes]) -> None:
    """Apply each recording's `changes`, given by its id, in one transaction."""
    with database.write(erases=True) as connection:
        for job in jobs.lock(connection, name, changes):
            if job.state in jobs.OPEN:
                raise ConflictError(
                    f"job {job.id} is storing {quoted(job.recording)} with metadata of its own. "
                    "Wait until it has ended, or cancel it"
                )
        collection = require(recordings.lock_collection(connection, name, create=False), name)
        for id_ in sorted(changes):  # one order of locks for all writers
            if (stored := recordings.lock_recording(connection, collection, id_)) is None:
                raise no_recording(name, id_)
            merged = stored.metadata | changes[id_]
            metadata = {key: value for key, value in merged.items() if value is not None}
            if len(metadata) > limits.METADATA_KEYS:
                raise LimitError(f"a recording has up to {limits.METADATA_KEYS} keys", "metadata")
            if metadata != stored.metadata:
                catalogue.set_metadata(connection, collection, id_, metadata)
                jobs.supersede(connection, name, [id_])


def metadata_of(database: Database, name: str, ids: set[str]) -> dict[str, Metadata]:
    with database.read() as connection:
        return catalogue.metadata_of(connection, find_collection(connection, name), ids)


def delete_filtered(database: Database, name: str, wanted: Filter, *, dry_run: bool) -> Deletion:
    """Delete the recordings that pass the filter now, a few in each transaction.

    A filter that is empty, or has a key that no recording has, is taken for a mistake.
    """
    if not wanted:
        raise InputError("it is empty. To delete every recording, delete the collection", "filter")
    with database.read() as connection:
        collection = find_collection(connection, name)
        if unmet := unmet_keys(connection, collection, wanted):
            raise InputError(f"no recording has {unmet[0]}, so nothing was deleted", "filter")
        ids = catalogue.Catalogue.of(connection, collection, wanted).ids
        notes = explain_unjudged(connection, collection, wanted)
    if not dry_run:
        try:
            firsts = work.paced(range(0, len(ids), _DELETED_AT_ONCE))
            batches = (ids[first : first + _DELETED_AT_ONCE] for first in firsts)
            ids = [id_ for some in batches for id_ in _delete(database, name, some, wanted)]
        finally:
            database.clear_log()
    return Deletion(len(ids), ids[:_IDS_SHOWN], dry_run, notes)


def _delete(database: Database, name: str, ids: list[str], wanted: Filter) -> list[str]:
    """Delete and list the recordings that still pass. One may have changed since it was listed."""
    with database.write() as connection:
        jobs.lock(connection, name, ids)
        collection = require(recordings.lock_collection(connection, name, create=False), name)
        deleted = []
        for id_ in ids:
            recordings.lock_recording(connection, collection, id_)
            condition = recordings.named(id_) & recordings.following(collection, "", wanted)
            if recordings.list_recordings(connection, collection, condition, 1):
                recordings.delete(connection, collection, id_)
                deleted.append(id_)
        jobs.supersede(connection, name, deleted, erase=True)
        return deleted
