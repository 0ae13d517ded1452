"""Changing the metadata of stored recordings."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, Row

from phonotact import limits
from phonotact.archive import catalogue, recordings
from phonotact.archive.entries import Metadata
from phonotact.archive.tags import Value
from phonotact.errors import ConflictError, LimitError, quoted
from phonotact.services.lookups import (
    find_collection,
    no_recording,
)
from phonotact.store import jobs

Changes = Mapping[str, Value | list[Value] | None]
"""New values for some keys of metadata. None removes its key."""


def change_metadata(
    connection: Connection, name: str, changes: Mapping[str, Changes], *, reset: bool = False
) -> None:
    """Apply each recording's `changes`, given by its id. With `reset`, its other keys go."""
    check_not_awaited(connection, name, changes, "metadata")
    collection = find_collection(connection, name)
    stored = recordings.find(connection, collection, changes)
    for id_, own in changes.items():
        if id_ not in stored:
            raise no_recording(name, id_)
        removed = dict.fromkeys(stored[id_].metadata) if reset else {}
        metadata = merged(stored[id_], {**removed, **own})
        if json.dumps(metadata) != json.dumps(stored[id_].metadata):  # to Python, true is 1
            catalogue.set_metadata(connection, collection, id_, metadata)
            jobs.outdate(connection, name, id_)


def check_not_awaited(connection: Connection, name: str, ids: Collection[str], what: str) -> None:
    for job in jobs.open_jobs(connection, name, ids):
        raise ConflictError(
            f"job {job.id} is storing {quoted(job.recording)} with {what} of its own. "
            "Wait until it has ended, or cancel it"
        )


def merged(recording: Row[Any], changes: Changes) -> Metadata:
    both = {**recording.metadata, **changes}
    metadata = {key: value for key, value in both.items() if value is not None}
    if len(metadata) > limits.METADATA_KEYS:
        cause = f"{quoted(recording.name)} would have over {limits.METADATA_KEYS} keys"
        raise LimitError(cause, "metadata")
    return metadata
