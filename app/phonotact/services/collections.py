"""Storing, listing and deleting recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row

from phonotact import work
from phonotact.archive import recordings
from phonotact.archive.entries import Metadata, current_model_ids, make_entry
from phonotact.archive.recordings import RecordingEntry
from phonotact.archive.tags import Filter, unmet_keys
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import NotFoundError, quoted
from phonotact.models.folder import Models
from phonotact.store.database import Database, advance


@dataclass(frozen=True)
class ChannelInfo:
    channel: str | None
    duration: float
    languages: dict[str, float]
    """Each language's share of the speech. Without phones, all but the gate's are `other`."""
    language_scores: dict[str, float]
    """With phones: each language's log-likelihood ratio over the whole channel."""


@dataclass(frozen=True)
class RecordingInfo:
    id: str
    duration: float
    metadata: Metadata
    channels: list[ChannelInfo]
    needs_rescoring: bool
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RecordingPage:
    items: list[RecordingInfo]
    next_cursor: str | None
    notes: list[str]


@dataclass(frozen=True)
class CollectionInfo:
    name: str
    recordings: int
    hours: float
    needs_rescoring: int
    """The recordings that another model scored. `phonotact rescore` mends that."""


@dataclass(frozen=True)
class CollectionPage:
    items: list[CollectionInfo]
    next_cursor: str | None


def require(collection: int | None, name: str) -> int:
    if collection is None:
        raise NotFoundError(f"there is no collection {quoted(name)}")
    return collection


def explain_filter(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    return [
        f"No recording of the collection has {unmet}, so none passes the filter."
        for unmet in unmet_keys(connection, collection, wanted)
    ]


class Collections:
    def __init__(self, models: Models, database: Database) -> None:
        self._models, self._database = models, database

    def put(
        self, name: str, id_: str, channels: Sequence[DecodedChannel], metadata: Metadata
    ) -> RecordingInfo:
        entry = make_entry(self._models, id_, channels, metadata)
        self.store(name, [entry])
        described = [
            ChannelInfo(c.name, round(c.duration_s, 3), c.languages, c.language_scores)
            for c in entry.channels
        ]
        notes = list(dict.fromkeys(note for channel in channels for note in channel.notes))
        duration = max(channel.duration for channel in described)
        return RecordingInfo(id_, duration, metadata, described, False, notes)

    def store(
        self, name: str, entries: Sequence[RecordingEntry], *, replace: bool = True
    ) -> dict[str, str | None]:
        """Store the recordings in one transaction.

        Without `replace`, those whose ids another path holds are left out, and given back with it.
        """
        # Ids are taken in a transaction of their own, so that writers do not wait for each other.
        n_channels = sum(len(entry.channels) for entry in entries)
        with self._database.write() as connection:
            last = advance(connection, "channels", n_channels)
        with self._database.write() as connection:
            collection = require(recordings.lock_collection(connection, name, create=True), name)
            taken = {} if replace else recordings.claim(connection, collection, entries)
            free = [entry for entry in entries if entry.name not in taken]
            ids = iter(range(last - n_channels + 1, last + 1))
            has_replaced = free and recordings.put(connection, collection, free, ids)
            # A client that has given up may delete next, and must not find its recording back.
            work.account().check_wanted()
        if has_replaced:
            self._database.clear_log()
        return taken

    def get(self, name: str, id_: str) -> RecordingInfo:
        with self._database.read() as connection:
            found = recordings.list_recordings(
                connection, find_collection(connection, name), recordings.named(id_), 1
            )
        if not found:
            raise NotFoundError(f"there is no recording {quoted(id_)} in {quoted(name)}")
        return self._info(*found[0])

    def delete(self, name: str, id_: str) -> None:
        with self._database.write(erases=True) as connection:
            collection = require(recordings.lock_collection(connection, name, create=False), name)
            if not recordings.delete(connection, collection, id_):
                raise NotFoundError(f"there is no recording {quoted(id_)} in {quoted(name)}")

    def delete_collection(self, name: str) -> None:
        with self._database.write(erases=True) as connection:
            collection = recordings.lock_collection(connection, name, create=False, alone=True)
            recordings.delete_collection(connection, require(collection, name))

    def list_recordings(
        self, name: str, wanted: Filter, after: str | None, limit: int
    ) -> RecordingPage:
        with self._database.read() as connection:
            collection = find_collection(connection, name)
            found = recordings.list_recordings(
                connection,
                collection,
                recordings.following(collection, after or "", wanted),
                limit + 1,
            )
            notes = explain_filter(connection, collection, wanted)
        items = [self._info(*rows) for rows in found[:limit]]
        return RecordingPage(items, items[-1].id if len(found) > limit else None, notes)

    def page(self, after: str | None, limit: int) -> CollectionPage:
        with self._database.read() as connection:
            names = recordings.collection_names(connection, after or "", limit + 1)
            items = [self._describe(connection, name) for name in names[:limit]]
        return CollectionPage(items, items[-1].name if len(names) > limit else None)

    def describe(self, name: str) -> CollectionInfo:
        with self._database.read() as connection:
            return self._describe(connection, name)

    def _describe(self, connection: Connection, name: str) -> CollectionInfo:
        collection = find_collection(connection, name)
        hours = round(recordings.speech_s(connection, collection, {}) / 3600, 4)
        n_stale = len(stale_recordings(connection, collection, self._models))
        return CollectionInfo(name, recordings.count(connection, collection), hours, n_stale)

    def _info(self, recording: Row[Any], rows: Sequence[Row[Any]]) -> RecordingInfo:
        channels = [
            ChannelInfo(r.channel, round(r.duration_s, 3), r.languages, r.language_scores)
            for r in rows
        ]
        is_stale = recording.model not in current_model_ids(self._models)
        return RecordingInfo(
            recording.name,
            max(c.duration for c in channels),
            recording.metadata,
            channels,
            is_stale,
        )


def find_collection(connection: Connection, name: str) -> int:
    return require(recordings.find_collection(connection, name), name)


def stale_recordings(connection: Connection, collection: int, models: Models) -> list[str]:
    """The ids of those that another model scored."""
    old = set(recordings.models_in(connection, collection)) - current_model_ids(models)
    return recordings.scored_by(connection, collection, old)
