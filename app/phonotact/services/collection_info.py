"""What answers say about stored recordings and collections."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, Row

from phonotact.archive import kept_audio, recordings, rules, settings
from phonotact.archive.entries import Metadata
from phonotact.archive.recordings import ChannelEntry, RecordingEntry
from phonotact.archive.settings import CollectionSettings
from phonotact.archive.untaught import needing_recognition
from phonotact.ingest.digest import digest
from phonotact.models.folder import Models
from phonotact.services.lookups import find_collection, no_recording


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


def describe_recording(
    connection: Connection, models: Models, name: str, id_: str
) -> RecordingInfo:
    collection = find_collection(connection, name)
    found = recordings.list_recordings(connection, collection, recordings.named(id_), 1)
    if not found:
        raise no_recording(name, id_)
    return describe_recordings(connection, models, collection, found)[0]


def describe_collection(connection: Connection, models: Models, name: str) -> CollectionInfo:
    collection = find_collection(connection, name)
    hours = round(recordings.speech_s(connection, collection, {}) / 3600, 4)
    n_stale = len(stale_recordings(connection, collection, models))
    n_recordings, its_settings = (
        recordings.count(connection, collection),
        settings.read(connection, name),
    )
    n_untaught = len(needing_recognition(connection, collection, models))
    return CollectionInfo(name, n_recordings, hours, n_stale, n_untaught, **vars(its_settings))


def describe_recordings(
    connection: Connection, models: Models, collection: int, found: Sequence[tuple[Any, list[Any]]]
) -> list[RecordingInfo]:
    ids = [recording.name for recording, _ in found]
    audible = kept_audio.having(connection, collection, ids)
    untaught = needing_recognition(connection, collection, models, ids)
    results = rules.results_of(connection, collection, ids)
    return [
        recording_info(
            models,
            recording,
            [channel_info(row.channel, row) for row in rows],
            results[recording.name],
            has_audio=recording.name in audible,
            is_untaught=recording.name in untaught,
        )
        for recording, rows in found
    ]


def recording_info(
    models: Models,
    recording: Row[Any] | RecordingEntry,
    channels: list[ChannelInfo],
    results: rules.Probabilities,
    *,
    has_audio: bool,
    is_untaught: bool = False,
) -> RecordingInfo:
    is_stale = recording.model not in models.model_ids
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
        notes=[recording.interruption] if recording.interruption else [],
        etag=f'"{digest(*state, *["untaught"] * is_untaught)}"',
    )


def channel_info(name: str | None, of: Row[Any] | ChannelEntry) -> ChannelInfo:
    return ChannelInfo(name, round(of.duration_s, 3), of.languages, of.language_scores)


def stale_recordings(connection: Connection, collection: int, models: Models) -> list[str]:
    """The ids of those that another model scored."""
    old = set(recordings.models_in(connection, collection)) - models.model_ids
    return recordings.scored_by(connection, collection, old)
