"""Storing, listing and deleting recordings."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, Row

from phonotact import limits, work
from phonotact.archive import catalogue, kept_audio, recordings, rules, settings
from phonotact.archive.entries import Metadata, make_entry
from phonotact.archive.filters import Filter, explain_unjudged, unmet_keys
from phonotact.archive.judging import Judgement, events_of, judge_stored
from phonotact.archive.recordings import ChannelEntry, RecordingEntry, content_of
from phonotact.archive.settings import DEFAULTS, CollectionSettings
from phonotact.archive.tags import Value
from phonotact.archive.untaught import needing_recognition
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ConflictError, InputError, LimitError, NotFoundError, quoted
from phonotact.ingest.digest import digest
from phonotact.language.corpus import LatestCorpus
from phonotact.models.folder import Models
from phonotact.rights import ALL, Visible
from phonotact.services.preconditions import UNCONDITIONAL, Precondition
from phonotact.store import events, jobs
from phonotact.store.database import Database, advance
from phonotact.store.jobs import Lease as Lease  # noqa: PLC0414 - for the doors
from phonotact.store.locks import lock_recordings

Changes = Mapping[str, Value | list[Value] | None]
"""New values for some keys of metadata. None removes its key."""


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
    needs_recognition: bool = False
    """Whether it was stored before a language that it may hold was taught."""
    rules: dict[str, float | None] = field(default_factory=dict)
    """Each rule's probability. It is null where the rule's query was refused."""
    notes: list[str] = field(default_factory=list)
    etag: Annotated[str, Field(exclude=True)] = field(default="", compare=False)
    """It changes whenever the recording does. HTTP has it in a header."""


@dataclass(frozen=True)
class RecordingPage:
    items: list[RecordingInfo]
    next_cursor: str | None
    notes: list[str]


@dataclass(frozen=True)
class CollectionInfo(CollectionSettings):
    name: str
    recordings: int
    hours: float
    needs_rescoring: int
    """The recordings that another model scored. `phonotact rescore` mends that."""
    needs_recognition: int = 0
    """Those stored before a language that they may hold was taught. `index` takes them again."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CollectionPage:
    items: list[CollectionInfo]
    next_cursor: str | None


class SettingsChangedError(ConflictError):
    """A recording was prepared under settings that its collection no longer has."""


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


def explain_absent(
    connection: Connection, collection: int, ids: Collection[str] | None
) -> list[str]:
    """A note on any of the recordings to look in that are not stored."""
    if not ids or not (absent := {*ids} - recordings.find(connection, collection, ids).keys()):
        return []
    return [
        f"The collection lacks {len(absent)} of the `recordings`, such as {quoted(min(absent))}."
    ]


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
    ) -> RecordingInfo:
        """A `job` succeeds in the same transaction, or else nothing is stored."""
        entry = make_entry(self._models, id_, channels, metadata, self._references)
        entry = entry._replace(audio=audio, version=recordings.new_version())
        described = [_channel_info(channel.name, channel) for channel in entry.channels]
        notes = list(dict.fromkeys(note for channel in channels for note in channel.notes))
        spare_ids = self._spare_ids([entry])
        with self.changing(name, [id_]) as connection:
            self.check(connection, name, id_, precondition)
            _check_settings(connection, name, prepared_under)
            has_erased = jobs.supersede(connection, name, [id_], by=job)
            has_replaced, judged = self._write(connection, name, [entry], spare_ids)
            results = {each.rule: each.probability for each in judged}
            info = replace(
                self._info(entry, described, results, has_audio=bool(audio)), notes=notes
            )
            if job:
                outcome = asdict(replace(info, metadata={}, etag=""))
                jobs.complete(connection, job, "succeeded", json.dumps(outcome))
            _announce(connection, name, [entry], judged, job)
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
            own = {e.name for e in entries if e.name in stored and _is_same(e, stored[e.name])}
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
            return self._get(connection, name, id_)

    def get(self, name: str, id_: str) -> RecordingInfo:
        with self.database.read() as connection:
            return self._get(connection, name, id_)

    def delete(self, name: str, id_: str, precondition: Precondition = UNCONDITIONAL) -> None:
        """The recording, its events, and whatever its jobs hold of it."""
        with self.changing(name, [id_], erases=True) as connection:
            self.check(connection, name, id_, precondition)
            was_in_jobs = jobs.supersede(connection, name, [id_])
            was_in_jobs |= events.erase(connection, name, [id_])
            collection = recordings.find_collection(connection, name)
            if was_in_jobs and collection is None:
                return
            if not (recordings.delete(connection, require(collection, name), [id_]) or was_in_jobs):
                raise no_recording(name, id_)

    def delete_audio(self, name: str, id_: str) -> None:
        """The kept copy alone. It is no error if there is none."""
        with self.changing(name, [id_], erases=True) as connection:
            self._get(connection, name, id_)
            _check_not_awaited(connection, name, [id_], "audio")
            kept_audio.delete(connection, find_collection(connection, name), [id_])
            jobs.outdate(connection, name, id_)

    def delete_collection(self, name: str) -> None:
        with self.changing(name, None, erases=True) as connection:
            was_in_jobs = jobs.supersede(connection, name, None)
            was_in_jobs |= events.erase(connection, name, None)
            collection = recordings.find_collection(connection, name)
            if collection is not None or not was_in_jobs:
                recordings.delete_collection(connection, require(collection, name))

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
            etag = self._get(connection, name, id_).etag
        is_awaited = bool(jobs.open_jobs(connection, name, [id_]))
        what = f"recording {quoted(id_)} in {quoted(name)}"
        precondition.check_write(what, etag, is_awaited=is_awaited)

    def check_place(self, name: str, id_: str, precondition: Precondition) -> None:
        """Refuse now what `put` would."""
        if precondition != UNCONDITIONAL or not _is_plain(name):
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
            items = self._stored_infos(connection, collection, found[:limit])
        return RecordingPage(items, items[-1].id if len(found) > limit else None, notes)

    def page(self, after: str | None, limit: int, visible: Visible = ALL) -> CollectionPage:
        with self.database.read() as connection:
            names = recordings.collection_names(connection, visible, after or "", limit + 1)
            items = [self._describe(connection, name) for name in names[:limit]]
        return CollectionPage(items, items[-1].name if len(names) > limit else None)

    def describe(self, name: str) -> CollectionInfo:
        with self.database.read() as connection:
            return self._describe(connection, name)

    def settings(self, name: str) -> CollectionSettings:
        with self.database.read() as connection:
            return settings.read(connection, name)

    def _spare_ids(self, entries: Sequence[RecordingEntry]) -> Iterator[int]:
        """For their channels. It is a transaction of its own, so that writers do not wait."""
        n_channels = sum(len(entry.channels) for entry in entries)
        with self.database.write() as connection:
            last = advance(connection, "channels", n_channels)
        return iter(range(last - n_channels + 1, last + 1))

    def _get(self, connection: Connection, name: str, id_: str) -> RecordingInfo:
        collection = find_collection(connection, name)
        found = recordings.list_recordings(connection, collection, recordings.named(id_), 1)
        if not found:
            raise no_recording(name, id_)
        return self._stored_infos(connection, collection, found)[0]

    def _describe(self, connection: Connection, name: str) -> CollectionInfo:
        collection = find_collection(connection, name)
        hours = round(recordings.speech_s(connection, collection, {}) / 3600, 4)
        n_stale = len(stale_recordings(connection, collection, self._models))
        n_recordings, its_settings = (
            recordings.count(connection, collection),
            settings.read(connection, name),
        )
        n_untaught = len(needing_recognition(connection, collection, self._models))
        return CollectionInfo(name, n_recordings, hours, n_stale, n_untaught, **vars(its_settings))

    def _stored_infos(
        self, connection: Connection, collection: int, found: Sequence[tuple[Any, list[Any]]]
    ) -> list[RecordingInfo]:
        ids = [recording.name for recording, _ in found]
        audible = kept_audio.having(connection, collection, ids)
        untaught = needing_recognition(connection, collection, self._models, ids)
        results = rules.results_of(connection, collection, ids)
        return [
            self._info(
                recording,
                [_channel_info(row.channel, row) for row in rows],
                results[recording.name],
                has_audio=recording.name in audible,
                is_untaught=recording.name in untaught,
            )
            for recording, rows in found
        ]

    def _info(
        self,
        recording: Row[Any] | RecordingEntry,
        channels: list[ChannelInfo],
        results: rules.Probabilities,
        *,
        has_audio: bool,
        is_untaught: bool = False,
    ) -> RecordingInfo:
        is_stale = recording.model not in self._models.model_ids
        state = recording.version, recording.metadata, is_stale, has_audio, *sorted(results.items())
        return RecordingInfo(
            id=recording.name,
            duration=max(c.duration for c in channels),
            metadata=recording.metadata,
            channels=channels,
            needs_rescoring=is_stale,
            has_audio=has_audio,
            needs_recognition=is_untaught,
            rules=results,
            etag=f'"{digest(*state, *["untaught"] * is_untaught)}"',
        )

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
        if has_replaced := recordings.put(connection, collection, entries, spare_ids):
            events.erase_quotes(connection, name, ids)
        judged = judge_stored(self._models, connection, collection, ids)
        # A client that has given up may delete next, and must not find its recording back.
        work.account().check_wanted()
        return has_replaced, judged


def _channel_info(name: str | None, of: Row[Any] | ChannelEntry) -> ChannelInfo:
    return ChannelInfo(name, round(of.duration_s, 3), of.languages, of.language_scores)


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


def change_metadata(
    connection: Connection, name: str, changes: Mapping[str, Changes], *, reset: bool = False
) -> None:
    """Apply each recording's `changes`, given by its id. With `reset`, its other keys go."""
    _check_not_awaited(connection, name, changes, "metadata")
    collection = find_collection(connection, name)
    stored = recordings.find(connection, collection, changes)
    for id_, own in changes.items():
        if id_ not in stored:
            raise no_recording(name, id_)
        removed = dict.fromkeys(stored[id_].metadata) if reset else {}
        metadata = _merged(stored[id_], {**removed, **own})
        if json.dumps(metadata) != json.dumps(stored[id_].metadata):  # to Python, true is 1
            catalogue.set_metadata(connection, collection, id_, metadata)
            jobs.outdate(connection, name, id_)


def _check_not_awaited(connection: Connection, name: str, ids: Collection[str], what: str) -> None:
    for job in jobs.open_jobs(connection, name, ids):
        raise ConflictError(
            f"job {job.id} is storing {quoted(job.recording)} with {what} of its own. "
            "Wait until it has ended, or cancel it"
        )


def _check_settings(connection: Connection, name: str, prepared_under: CollectionSettings) -> None:
    if not settings.read(connection, name).stores_like(prepared_under):
        raise SettingsChangedError(
            f"the settings of {quoted(name)} changed while this was being stored. Try again"
        )


def _read_again(entry: RecordingEntry, stored: Row[Any], *, reset: bool) -> RecordingEntry:
    """An entry from the file that is stored already. It is no younger for that."""
    metadata = entry.metadata if reset else _merged(stored, entry.metadata)
    return entry._replace(metadata=metadata, stored_s=stored.stored_s)


def _merged(recording: Row[Any], changes: Changes) -> Metadata:
    merged = {**recording.metadata, **changes}
    metadata = {key: value for key, value in merged.items() if value is not None}
    if len(metadata) > limits.METADATA_KEYS:
        cause = f"{quoted(recording.name)} would have over {limits.METADATA_KEYS} keys"
        raise LimitError(cause, "metadata")
    return metadata


def _is_same(entry: RecordingEntry, stored: Row[Any]) -> bool:
    """Whether the stored recording came from the entry's file, or from a copy of it."""
    has_content = content_of(stored.source or "") == content_of(entry.source or "")
    return has_content or stored.path == entry.path


def _announce(
    connection: Connection,
    name: str,
    entries: Sequence[RecordingEntry],
    judged: Sequence[Judgement],
    job: Lease | None = None,
) -> None:
    stored = [events.NewEvent("stored", entry.name, {"job": job and job.job}) for entry in entries]
    events.add(connection, name, stored + events_of(judged, is_backfill=False))


def stale_recordings(connection: Connection, collection: int, models: Models) -> list[str]:
    """The ids of those that another model scored."""
    old = set(recordings.models_in(connection, collection)) - models.model_ids
    return recordings.scored_by(connection, collection, old)
