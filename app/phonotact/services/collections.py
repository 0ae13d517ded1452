"""Storing, listing and deleting recordings."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from phonotact import work
from phonotact.archive import kept_audio, recordings, settings, writing
from phonotact.archive.entries import Metadata, make_entry
from phonotact.archive.filters import Filter
from phonotact.archive.judging import Judgement, events_of, judge_stored
from phonotact.archive.recordings import RecordingEntry
from phonotact.archive.settings import DEFAULTS, CollectionSettings
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ConflictError, NotFoundError, quoted
from phonotact.language.corpus import LatestCorpus
from phonotact.models.folder import Models
from phonotact.rights import ALL, Visible
from phonotact.services.collection_info import (
    CollectionInfo,
    CollectionPage,
    RecordingInfo,
    RecordingPage,
    channel_info,
    describe_collection,
    describe_recording,
    describe_recordings,
    recording_info,
)
from phonotact.services.lookups import (
    check_name,
    explain_filter,
    find_collection,
    is_plain,
    no_recording,
    require,
)
from phonotact.services.metadata_changes import Changes, change_metadata, check_not_awaited, merged
from phonotact.services.preconditions import UNCONDITIONAL, Precondition
from phonotact.store import events, jobs
from phonotact.store.database import Database, advance
from phonotact.store.jobs import Lease as Lease  # noqa: PLC0414 - for the doors
from phonotact.store.locks import lock_recordings


class SettingsChangedError(ConflictError):
    """A recording was prepared under settings that its collection no longer has."""


class LiveCall(NamedTuple):
    """What storing needs to know of a call that was listened to."""

    told_rules: Collection[str] = ()
    """Those whose events were written while it went on."""
    interruption: str | None = None
    """A note on what cut it short, which is kept with it."""


NOT_LIVE = LiveCall()


class Collections:
    def __init__(
        self, models: Models, database: Database, references: LatestCorpus | None = None
    ) -> None:
        self._models, self.database, self._references = models, database, references

    def put(
        self,
        name: str,
        id_: str,
        channels: Sequence[DecodedChannel],
        metadata: Metadata,
        audio: bytes | None = None,
        job: Lease | None = None,
        precondition: Precondition = UNCONDITIONAL,
        prepared_under: CollectionSettings = DEFAULTS,
        call: LiveCall = NOT_LIVE,
    ) -> RecordingInfo:
        """A `job` succeeds in the same transaction, or else nothing is stored."""
        entry = make_entry(self._models, id_, channels, metadata, self._references)
        entry = entry._replace(
            audio=audio, version=recordings.new_version(), interruption=call.interruption
        )
        described = [channel_info(channel.name, channel) for channel in entry.channels]
        notes = [call.interruption] if call.interruption else []
        notes += dict.fromkeys(note for channel in channels for note in channel.notes)
        spare_ids = self._spare_ids([entry])
        with self.changing(name, [id_]) as connection:
            self.check(connection, name, id_, precondition)
            _check_settings(connection, name, prepared_under)
            has_erased = jobs.supersede(connection, name, [id_], by=job)
            has_replaced, judged = self._write(connection, name, [entry], spare_ids)
            results = {each.rule: each.probability for each in judged}
            info = replace(
                recording_info(self._models, entry, described, results, has_audio=bool(audio)),
                notes=notes,
            )
            if job:
                outcome = asdict(replace(info, metadata={}, etag=""))
                jobs.complete(connection, job, "succeeded", json.dumps(outcome))
            untold = [each for each in judged if each.rule not in call.told_rules]
            _announce(connection, name, [entry], untold, job)
        if has_erased or has_replaced or job:
            self.database.clear_log()
        return info

    def store(
        self,
        name: str,
        entries: Sequence[RecordingEntry],
        *,
        replace: bool = True,
        reset: bool = False,
        drops_audio: bool = False,
        prepared_under: CollectionSettings = DEFAULTS,
    ) -> dict[str, str | None]:
        """Store recordings that came from files, in one transaction.

        One that is there from the same file keeps its other metadata and its audio, unless `reset`.
        With `drops_audio` it loses its audio all the same, unless it brings a new copy.
        Without `replace`, those whose ids another file or an open job holds are left out, and given
        back with any such file's path.
        """
        ids, spare_ids = [entry.name for entry in entries], self._spare_ids(entries)
        with self.changing(name, ids) as connection:
            _check_settings(connection, name, prepared_under)
            collection = recordings.find_collection(connection, name)
            stored = {} if collection is None else recordings.find(connection, collection, ids)
            own = {
                e.name
                for e in entries
                if (row := stored.get(e.name)) and e.is_from(row.source, row.path)
            }
            taken: dict[str, str | None] = {}
            if not replace:
                taken = {job.recording: None for job in jobs.open_jobs(connection, name, ids)}
                taken |= {id_: row.path for id_, row in stored.items() if id_ not in own}
            keeping = set() if reset or drops_audio else own
            free = [
                _read_again(e, stored[e.name], reset=reset) if e.name in own else e
                for e in entries
                if e.name not in taken
            ]
            has_erased = jobs.supersede(connection, name, [entry.name for entry in free])
            if free:
                has_replaced, judged = self._write(connection, name, free, spare_ids, keeping)
                _announce(connection, name, free, judged)
                has_erased |= has_replaced
        if has_erased:
            self.database.clear_log()
        return taken

    def update(
        self, name: str, id_: str, changes: Changes, precondition: Precondition = UNCONDITIONAL
    ) -> RecordingInfo:
        with self.changing(name, [id_], erases=True) as connection:
            self.check(connection, name, id_, precondition)
            change_metadata(connection, name, {id_: changes})
            return describe_recording(connection, self._models, name, id_)

    def get(self, name: str, id_: str) -> RecordingInfo:
        with self.database.read() as connection:
            return describe_recording(connection, self._models, name, id_)

    def delete(self, name: str, id_: str, precondition: Precondition = UNCONDITIONAL) -> None:
        """The recording, its events, and whatever its jobs hold of it."""
        with self.changing(name, [id_], erases=True) as connection:
            self.check(connection, name, id_, precondition)
            was_in_jobs = jobs.supersede(connection, name, [id_])
            was_in_jobs |= events.erase(connection, name, [id_])
            collection = recordings.find_collection(connection, name)
            if was_in_jobs and collection is None:
                return
            if not (writing.delete(connection, require(collection, name), [id_]) or was_in_jobs):
                raise no_recording(name, id_)

    def delete_audio(self, name: str, id_: str) -> None:
        """The kept copy alone. It is no error if there is none."""
        with self.changing(name, [id_], erases=True) as connection:
            describe_recording(connection, self._models, name, id_)
            check_not_awaited(connection, name, [id_], "audio")
            kept_audio.delete(connection, find_collection(connection, name), [id_])
            jobs.outdate(connection, name, id_)

    def delete_collection(self, name: str) -> None:
        with self.changing(name, None, erases=True) as connection:
            was_in_jobs = jobs.supersede(connection, name, None)
            was_in_jobs |= events.erase(connection, name, None)
            collection = recordings.find_collection(connection, name)
            if collection is not None or not was_in_jobs:
                writing.delete_collection(connection, require(collection, name))

    @contextmanager
    def changing(
        self, name: str, ids: Collection[str] | None, *, erases: bool = False
    ) -> Iterator[Connection]:
        """A transaction that alone may write these recordings, or the whole collection."""
        with self.database.write(erases=erases) as connection:
            lock_recordings(connection, name, ids)
            yield connection

    def check(
        self, connection: Connection, name: str, id_: str, precondition: Precondition
    ) -> None:
        """Refuse a write to this recording unless the `precondition` holds."""
        if precondition == UNCONDITIONAL:
            return
        etag = None
        with suppress(NotFoundError):
            etag = describe_recording(connection, self._models, name, id_).etag
        is_awaited = bool(jobs.open_jobs(connection, name, [id_]))
        what = f"recording {quoted(id_)} in {quoted(name)}"
        precondition.check_write(what, etag, is_awaited=is_awaited)

    def check_place(self, name: str, id_: str, precondition: Precondition) -> None:
        """Refuse now what `put` would."""
        if precondition != UNCONDITIONAL or not is_plain(name):
            with self.database.read() as connection:
                check_name(connection, name)
                self.check(connection, name, id_, precondition)

    def list_recordings(
        self, name: str, wanted: Filter, after: str | None, limit: int
    ) -> RecordingPage:
        with self.database.read() as connection:
            collection = find_collection(connection, name)
            found = recordings.list_recordings(
                connection,
                collection,
                recordings.following(collection, after or "", wanted),
                limit + 1,
            )
            notes = explain_filter(connection, collection, wanted)
            items = describe_recordings(connection, self._models, collection, found[:limit])
        return RecordingPage(items, items[-1].id if len(found) > limit else None, notes)

    def page(self, after: str | None, limit: int, visible: Visible = ALL) -> CollectionPage:
        with self.database.read() as connection:
            names = recordings.collection_names(connection, visible, after or "", limit + 1)
            items = [describe_collection(connection, self._models, name) for name in names[:limit]]
        return CollectionPage(items, items[-1].name if len(names) > limit else None)

    def describe(self, name: str) -> CollectionInfo:
        with self.database.read() as connection:
            return describe_collection(connection, self._models, name)

    def settings(self, name: str) -> CollectionSettings:
        with self.database.read() as connection:
            return settings.read(connection, name)

    def _spare_ids(self, entries: Sequence[RecordingEntry]) -> Iterator[int]:
        """For their channels. It is a transaction of its own, so that writers do not wait."""
        n_channels = sum(len(entry.channels) for entry in entries)
        with self.database.write() as connection:
            last = advance(connection, "channels", n_channels)
        return iter(range(last - n_channels + 1, last + 1))

    def _write(
        self,
        connection: Connection,
        name: str,
        entries: Sequence[RecordingEntry],
        spare_ids: Iterator[int],
        keeping_audio: Collection[str] = (),
    ) -> tuple[bool, list[Judgement]]:
        """Says whether any was replaced, and what the rules make of them.

        Those `keeping_audio` lose their copy only to a new one.
        """
        check_name(connection, name)
        collection, ids = recordings.make_collection(connection, name), [e.name for e in entries]
        copies = {e.name: e.audio for e in entries if e.audio or e.name not in keeping_audio}
        kept_audio.put(connection, collection, copies)
        if has_replaced := writing.put(connection, collection, entries, spare_ids):
            events.erase_quotes(connection, name, ids)
        judged = judge_stored(self._models, connection, collection, ids)
        # A client that has given up may delete next, and must not find its recording back.
        work.account().check_wanted()
        return has_replaced, judged


def _check_settings(connection: Connection, name: str, prepared_under: CollectionSettings) -> None:
    if not settings.read(connection, name).stores_like(prepared_under):
        raise SettingsChangedError(
            f"the settings of {quoted(name)} changed while this was being stored. Try again"
        )


def _read_again(entry: RecordingEntry, stored: Row[Any], *, reset: bool) -> RecordingEntry:
    """An entry from the file that is stored already. It is no younger for that."""
    metadata = entry.metadata if reset else merged(stored, entry.metadata)
    return entry._replace(metadata=metadata, stored_s=stored.stored_s)


def _announce(
    connection: Connection,
    name: str,
    entries: Sequence[RecordingEntry],
    judged: Sequence[Judgement],
    job: Lease | None = None,
) -> None:
    stored = [
        events.NewEvent("stored", e.name, {"job": job and job.job, "note": e.interruption})
        for e in entries
    ]
    events.add(connection, name, stored + events_of(judged, is_backfill=False))
