"""Scoring stored recordings again under a new model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from phonotact.archive import recordings, rules, writing
from phonotact.archive.entries import rescored_entry
from phonotact.archive.judging import events_of, judge_stored
from phonotact.archive.recordings import RecordingEntry, StoredChannel
from phonotact.errors import PhonotactError, quoted
from phonotact.ingest.digest import digest
from phonotact.language.corpus import LatestCorpus
from phonotact.models.folder import Models, load_once
from phonotact.progress import Watch
from phonotact.services.bulk import Report
from phonotact.services.collection_info import stale_recordings
from phonotact.services.lookups import find_collection
from phonotact.store import events
from phonotact.store.database import Database
from phonotact.store.locks import lock_recordings
from phonotact.workers import in_workers


def rescore(
    database: Database,
    name: str,
    model: Path | None,
    references: LatestCorpus,
    workers: int,
    watch: Watch,
) -> Report:
    """Rescore, from their stored lattices, the recordings that another model scored."""
    report = Report()
    with database.read() as connection:
        collection = find_collection(connection, name)
        stale = stale_recordings(connection, collection, load_once(model))

    def stored() -> Iterator[tuple[str, list[StoredChannel]]]:
        for recording in stale:
            with database.read() as connection:
                channels = recordings.load(connection, collection, recording)
            if channels:
                yield recording, channels

    for before, entry in watch(
        in_workers(partial(_score, model, references), stored(), workers), "Rescoring"
    ):
        if isinstance(entry, str):
            report.failures.append(entry)
            continue
        with database.write() as connection:
            lock_recordings(connection, name, [entry.name])
            row = recordings.find(connection, collection, [entry.name]).get(entry.name)
            # It may have been replaced or deleted while it was being scored.
            if row and digest(recordings.load(connection, collection, entry.name)) == before:
                kept = entry._replace(
                    metadata=row.metadata,
                    source=row.source,
                    path=row.path,
                    stored_s=row.stored_s,
                    interruption=row.interruption,
                )
                _replace(connection, load_once(model), name, collection, kept)
                report.count([kept])
    return report


def _replace(
    connection: Connection, models: Models, name: str, collection: int, entry: RecordingEntry
) -> None:
    """A rule writes an event only if it did not hold under the old scores."""
    before = rules.results_of(connection, collection, [entry.name])[entry.name]
    writing.put(connection, collection, [entry], iter(()))
    judged = judge_stored(models, connection, collection, [entry.name])
    saved = rules.read(connection, collection)
    new = [each for each in judged if not saved[each.rule].holds(before.get(each.rule))]
    events.add(connection, name, events_of(new, is_backfill=True))


def _score(
    model: Path | None, references: LatestCorpus, task: tuple[str, list[StoredChannel]]
) -> tuple[str, RecordingEntry | str]:
    name, channels = task
    try:
        return digest(channels), rescored_entry(load_once(model), name, channels, references)
    except PhonotactError as error:
        return "", f"recording {quoted(name)}: {error}"
