"""Scoring stored recordings again under a new model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from app.errors import PhonotactError, quoted
from app.progress import Watch
from app.services.collections import require
from app.services.entries import make_entry, model_id, parts_of
from app.services.workers import Report, digest, in_workers, models_of
from app.store import archive
from app.store.archive import RecordingEntry, StoredChannel
from app.store.database import Database


def rescore(
    database: Database, name: str, model: Path | None, workers: int, watch: Watch
) -> Report:
    """Rescore, from their stored lattices, the recordings that another model scored."""
    report = Report()
    with database.read() as connection:
        collection = require(archive.find_collection(connection, name), name)
        stale = archive.stale(connection, collection, model_id(models_of(model)))

    def stored() -> Iterator[tuple[str, list[StoredChannel]]]:
        for recording in stale:
            with database.read() as connection:
                channels = archive.load(connection, collection, recording)
            if channels:
                yield recording, channels

    for before, entry in watch(in_workers(partial(_score, model), stored(), workers), "Rescoring"):
        if isinstance(entry, str):
            report.failures.append(entry)
            continue
        with database.write() as connection:
            archive.lock_collection(connection, name, create=False)
            row = archive.lock_recording(connection, collection, entry.name)
            # It may have been replaced or deleted while it was being scored.
            if row and digest(archive.load(connection, collection, entry.name)) == before:
                kept = entry._replace(metadata=row.metadata, source=row.source, path=row.path)
                archive.put(connection, collection, [kept], iter(()))
                report.count([kept])
    return report


def _score(
    model: Path | None, task: tuple[str, list[StoredChannel]]
) -> tuple[str, RecordingEntry | str]:
    name, channels = task
    try:
        return digest(channels), make_entry(models_of(model), name, parts_of(channels), {})
    except PhonotactError as error:
        return "", f"recording {quoted(name)}: {error}"
