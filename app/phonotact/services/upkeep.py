"""Deleting recordings by filter, whether they are stored or still in the queue."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import catalogue, recordings, writing
from phonotact.archive.facets import Facets, facets_of
from phonotact.archive.filters import Filter, admits, explain_unjudged, unmet_keys
from phonotact.archive.tags import LANGUAGE, Metadata
from phonotact.errors import InputError
from phonotact.services.lookups import find_collection, require
from phonotact.store import events, jobs
from phonotact.store.database import Database
from phonotact.store.locks import lock_recordings

DELETED_AT_ONCE = 50
_IDS_SHOWN = 1000


@dataclass(frozen=True)
class Deletion:
    total: int
    """The recordings that were deleted, or that would be."""
    recordings: list[str]
    """The first thousand of their ids."""
    dry_run: bool
    notes: list[str]


class _Waiting(NamedTuple):
    """The open jobs that concern a filter."""

    passing: dict[str, str]
    """Each one's recording, by the job's id."""
    n_unjudged: int
    """Those that pass but for their language, which is yet to be found."""

    @classmethod
    def of(cls, connection: Connection, name: str, wanted: Filter) -> "_Waiting":
        others = {key: allowed for key, allowed in wanted.items() if key != LANGUAGE}
        near = [j for j in jobs.open_jobs(connection, name, None) if admits(others, j.metadata)]
        return cls(
            passing={job.id: job.recording for job in near if admits(wanted, job.metadata)},
            n_unjudged=sum(LANGUAGE in wanted and LANGUAGE not in job.metadata for job in near),
        )


def facets(database: Database, name: str) -> Facets:
    with database.read() as connection:
        return facets_of(connection, find_collection(connection, name))


def metadata_of(database: Database, name: str, ids: set[str]) -> dict[str, Metadata]:
    with database.read() as connection:
        return catalogue.metadata_of(connection, find_collection(connection, name), ids)


def delete_filtered(database: Database, name: str, wanted: Filter, *, dry_run: bool) -> Deletion:
    """Delete the recordings that pass the filter now, a few in each transaction.

    A stored recording and each job that would replace it are judged apart, by their own metadata.
    A filter that is empty, or has a key that no recording has, is taken for a mistake.
    """
    if not wanted:
        raise InputError("it is empty. To delete every recording, delete the collection", "filter")
    with database.read() as connection:
        waiting = _Waiting.of(connection, name, wanted)
        ids, notes = _passing(connection, name, wanted, waiting)
    if not dry_run:
        listed = sorted({*ids, *waiting.passing.values()})
        try:
            firsts = work.paced(range(0, len(listed), DELETED_AT_ONCE))
            batches = (listed[first : first + DELETED_AT_ONCE] for first in firsts)
            ids = [id_ for some in batches for id_ in _delete(database, name, some, wanted)]
        finally:
            database.clear_log()
    if waiting.passing:
        notes.append(f"Open jobs that pass the filter, and go too: {len(waiting.passing)}.")
    if waiting.n_unjudged:
        notes.append(
            f"Open jobs whose language is not known yet: {waiting.n_unjudged}. "
            "Send this again when they have ended."
        )
    return Deletion(len(ids), ids[:_IDS_SHOWN], dry_run, notes)


def _passing(
    connection: Connection, name: str, wanted: Filter, waiting: _Waiting
) -> tuple[list[str], list[str]]:
    """The ids of the recordings that would go, and notes."""
    collection, awaited = recordings.find_collection(connection, name), {*waiting.passing.values()}
    is_of_jobs = bool(awaited or waiting.n_unjudged)
    if collection is None and jobs.open_jobs(connection, name, None):
        return sorted(awaited), []
    collection = require(collection, name)
    if not is_of_jobs and (unmet := unmet_keys(connection, collection, wanted)):
        raise InputError(f"no recording has {unmet[0]}, so nothing was deleted", "filter")
    ids = catalogue.Catalogue.of(connection, collection, wanted).ids
    unstored = awaited - recordings.find(connection, collection, awaited).keys()
    return sorted({*ids, *unstored}), explain_unjudged(connection, collection, wanted)


def _delete(database: Database, name: str, ids: Collection[str], wanted: Filter) -> list[str]:
    """Delete and list the recordings that still pass. One may have changed since it was listed."""
    with database.write() as connection:
        lock_recordings(connection, name, ids)
        passing = [j for j in jobs.open_jobs(connection, name, ids) if admits(wanted, j.metadata)]
        gone = {job.recording for job in passing if jobs.end(connection, job.id, "superseded")}
        stored: list[str] = []
        if (collection := recordings.find_collection(connection, name)) is not None:
            gone -= recordings.find(connection, collection, ids).keys()
            condition = recordings.named(*ids) & recordings.following(collection, "", wanted)
            found = recordings.list_recordings(connection, collection, condition, len(ids))
            stored = [row.name for row, _ in found]
        jobs.erase_outcomes(connection, name, [*gone, *stored])
        events.erase(connection, name, [*gone, *stored])
        if collection is not None:
            writing.delete(connection, collection, stored)
        return sorted([*gone, *stored])
