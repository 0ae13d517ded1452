"""Storing, listing and deleting recordings."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, Row

from phonotact import work
from phonotact.archive import kept_audio, recordings
from phonotact.archive.entries import Metadata, current_model_ids, make_entry
from phonotact.archive.filters import Filter, explain_unjudged, unmet_keys
from phonotact.archive.recordings import RecordingEntry
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ExistsError, InputError, NotFoundError, quoted
from phonotact.models.folder import Models
from phonotact.store import jobs
from phonotact.store.database import Database, advance
from phonotact.store.jobs import Lease as Lease  # noqa: PLC0414 - for the doors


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
    has_audio: bool
    """Whether a copy was kept to listen to."""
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


def no_recording(name: str, id_: str) -> NotFoundError:
    return NotFoundError(f"there is no recording {quoted(id_)} in {quoted(name)}")


def explain_filter(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    return [
        f"No recording of the collection has {unmet}, so none passes the filter."
        for unmet in unmet_keys(connection, collection, wanted)
    ] + explain_unjudged(connection, collection, wanted)


class Collections:
    def __init__(self, models: Models, database: Database) -> None:
        self._models, self._database = models, database

    def put(
        self,
        name: str,
        id_: str,
        channels: Sequence[DecodedChannel],
        metadata: Metadata,
        audio: bytes | None = None,
        job: Lease | None = None,
        *,
        is_new: bool = False,
    ) -> RecordingInfo:
        """A `job` succeeds in the same transaction, or else nothing is stored."""
        entry = make_entry(self._models, id_, channels, metadata)._replace(audio=audio)
        described = [
            ChannelInfo(c.name, round(c.duration_s, 3), c.languages, c.language_scores)
            for c in entry.channels
        ]
        notes = list(dict.fromkeys(note for channel in channels for note in channel.notes))
        duration = max(channel.duration for channel in described)
        info = RecordingInfo(id_, duration, metadata, described, False, bool(audio), notes)
        self.store(name, [entry], is_new=is_new, completes=(job, info) if job else None)
        return info

    def check_place(self, name: str, id_: str, *, is_new: bool) -> None:
        """Refuse now what `put` would."""
        if is_new or not _is_plain(name):
            with self._database.read() as connection:
                check_name(connection, name)
                if is_new:
                    check_absent(connection, name, id_)

    def store(
        self,
        name: str,
        entries: Sequence[RecordingEntry],
        *,
        replace: bool = True,
        is_new: bool = False,
        completes: tuple[Lease, RecordingInfo] | None = None,
    ) -> dict[str, str | None]:
        """Store the recordings in one transaction.

        Without `replace`, those whose ids another path or an open job holds are left out, and
        given back with any such path. With `is_new`, an id that is held at all is an error.
        """
        # Ids are taken in a transaction of their own, so that writers do not wait for each other.
        n_channels = sum(len(entry.channels) for entry in entries)
        with self._database.write() as connection:
            last = advance(connection, "channels", n_channels)
        with self._database.write() as connection:
            awaited = jobs.lock(connection, name, [entry.name for entry in entries])
            if completes:
                job, result = completes
                jobs.complete(connection, job, "succeeded", json.dumps(asdict(result)))
            check_name(connection, name)
            collection = require(recordings.lock_collection(connection, name, create=True), name)
            if is_new:
                recordings.claim(connection, collection, entries)  # a rival writer now waits
                for entry in entries:
                    check_absent(connection, name, entry.name)
            taken: dict[str, str | None] = {}
            if not replace:
                taken = {job.recording: None for job in awaited if job.state in jobs.OPEN}
                unawaited = [entry for entry in entries if entry.name not in taken]
                taken |= recordings.claim(connection, collection, unawaited)
            free = [entry for entry in entries if entry.name not in taken]
            if awaited and not completes:
                jobs.supersede(connection, name, [entry.name for entry in free])
            ids = iter(range(last - n_channels + 1, last + 1))
            has_replaced = free and recordings.put(connection, collection, free, ids)
            if has_replaced or any(entry.audio for entry in free):
                kept_audio.put(connection, collection, {entry.name: entry.audio for entry in free})
            # A client that has given up may delete next, and must not find its recording back.
            work.account().check_wanted()
        if has_replaced or awaited:
            self._database.clear_log()
        return taken

    def get(self, name: str, id_: str) -> RecordingInfo:
        with self._database.read() as connection:
            collection = find_collection(connection, name)
            found = recordings.list_recordings(connection, collection, recordings.named(id_), 1)
            audible = kept_audio.having(connection, collection, [id_])
        if not found:
            raise no_recording(name, id_)
        return self._info(*found[0], audible)

    def delete(self, name: str, id_: str) -> None:
        with self._database.write(erases=True) as connection:
            was_awaited = jobs.supersede(connection, name, [id_], erase=True)
            collection = recordings.lock_collection(connection, name, create=False)
            if was_awaited and collection is None:
                return
            if not (recordings.delete(connection, require(collection, name), id_) or was_awaited):
                raise no_recording(name, id_)

    def delete_collection(self, name: str) -> None:
        with self._database.write(erases=True) as connection:
            was_awaited = jobs.supersede(connection, name, None, erase=True)
            collection = recordings.lock_collection(connection, name, create=False, alone=True)
            if collection is not None or not was_awaited:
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
            audible = kept_audio.having(connection, collection, [row.name for row, _ in found])
        items = [self._info(*rows, audible) for rows in found[:limit]]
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

    def _info(
        self, recording: Row[Any], rows: Sequence[Row[Any]], audible: set[str]
    ) -> RecordingInfo:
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
            recording.name in audible,
        )


def find_collection(connection: Connection, name: str) -> int:
    return require(recordings.find_collection(connection, name), name)


def check_name(connection: Connection, name: str) -> None:
    """A new collection needs a plain name. One that exists keeps the name that it has."""
    if not _is_plain(name) and recordings.find_collection(connection, name) is None:
        raise InputError(
            f"a collection cannot be called {quoted(name)}. Its name may not begin or end with "
            "a space, or be only dots"
        )


def _is_plain(name: str) -> bool:
    """Spaces around a name do not show, and clients drop `.` and `..` from an address."""
    return name == name.strip() and bool(name.strip("."))


def check_absent(connection: Connection, name: str, id_: str) -> None:
    """Refuse an id that is stored, or that a job is storing."""
    collection = recordings.find_collection(connection, name)
    is_stored = collection is not None and any(
        channels  # an id that this transaction has only claimed has none
        for _, channels in recordings.list_recordings(
            connection, collection, recordings.named(id_), 1
        )
    )
    if is_stored or jobs.is_awaited(connection, name, id_):
        raise ExistsError(f"there is a recording {quoted(id_)} in {quoted(name)} already")


def stale_recordings(connection: Connection, collection: int, models: Models) -> list[str]:
    """The ids of those that another model scored."""
    old = set(recordings.models_in(connection, collection)) - current_model_ids(models)
    return recordings.scored_by(connection, collection, old)
