"""Collections and their recordings: what a stored one consists of, and reading them back."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    exists,
    func,
    or_,
    select,
    true,
    tuple_,
)

from phonotact.archive import layout, posting_layout, tags
from phonotact.archive.filters import Filter, passes
from phonotact.arrays import IntArray, batched
from phonotact.decoded.spans import TimeSpan
from phonotact.rights import Visible
from phonotact.store.database import is_visible, upsert
from phonotact.store.locks import MAX_RECORDINGS
from phonotact.store.schema import blocks, channels, collections, recordings

SHARD_CHANNELS = 1024
SOURCE_DIGITS = 28

_Ids = TypeVar("_Ids", int, IntArray)

_SCORER = channels.c.backend, channels.c.part
_NEXT_SCORER = (
    select(*_SCORER)
    .where(
        channels.c.collection == bindparam("own"),
        tuple_(*_SCORER) > tuple_(bindparam("backend"), bindparam("part")),
    )
    .order_by(*_SCORER)
    .limit(1)
)


class ChannelEntry(NamedTuple):
    name: str | None
    duration_s: float
    languages: dict[str, float]
    language_scores: dict[str, float]
    tagged_languages: list[str]
    backend: str
    part: str
    recognizer: str | None
    wordless: tuple[TimeSpan, ...]
    input_code: int
    head: bytes
    posting_keys: bytes
    phones: bytes | None
    timeline: bytes | None
    blocks: list[layout.Block]
    postings: posting_layout.Postings
    language: str | None
    """That of the words, where it is known."""
    taught_parts: str | None = None


class RecordingEntry(NamedTuple):
    """A recording, scored and ready to store."""

    name: str
    metadata: tags.Metadata
    model: str
    """See `Models.model_id`."""
    source: str | None
    """A digest of the files and the options that it was indexed from."""
    channels: list[ChannelEntry]
    path: str | None = None
    """Where those files were."""
    audio: bytes | None = None
    """A compact copy to keep."""
    version: str | None = None
    """From `new_version`, if the writer needs to know it."""
    stored_s: float | None = None
    """When it was first stored, if it is only being scored or read again."""
    interruption: str | None = None
    """A note on what cut it short, if it was a live call."""

    def is_from(self, source: str | None, path: str | None) -> bool:
        """Whether it came from the file that has this digest and path, or from a copy of it."""
        return content_of(source or "") == content_of(self.source or "") or path == self.path


def new_version() -> str:
    return secrets.token_hex(8)


def find_collection(connection: Connection, name: str) -> int | None:
    found: int | None = connection.scalar(
        select(collections.c.id).where(collections.c.name == name)
    )
    return found


def make_collection(connection: Connection, name: str) -> int:
    """Its id, whether or not it is new."""
    while (found := find_collection(connection, name)) is None:
        upsert(connection, collections, [{"name": name}], replace=False)
    return found


def find(connection: Connection, collection: int, names: Collection[str]) -> dict[str, Row[Any]]:
    """The rows of those that are stored, by name."""
    r = recordings.c
    query = select(recordings).where(r.collection == collection, r.name.in_(names))
    return {row.name: row for row in connection.execute(query)}


def content_of(source: str) -> str:
    """The first half of a source's digest is of its main file's name, content and options."""
    return source[: SOURCE_DIGITS // 2]


def shard_of(channel: _Ids) -> _Ids:
    return channel // SHARD_CHANNELS


def shards_of(ids: range) -> range:
    return range(shard_of(ids.start), shard_of(ids.stop - 1) + 1)


def id_range(connection: Connection, collection: int) -> range:
    """From the collection's first channel id to its last."""
    ends = (
        select(end(channels.c.id)).where(channels.c.collection == collection)
        for end in (func.min, func.max)
    )
    first, last = connection.execute(select(*(end.scalar_subquery() for end in ends))).one()
    return range(first or 0, (last or 0) + 1)


def collection_names(connection: Connection, visible: Visible, after: str, limit: int) -> list[str]:
    name = collections.c.name
    query = select(name).where(name > after, is_visible(name, visible))
    return list(connection.scalars(query.order_by(name).limit(limit)))


def count(connection: Connection, collection: int) -> int:
    return connection.scalar(select(func.count()).where(recordings.c.collection == collection)) or 0


def list_recordings(
    connection: Connection, collection: int, condition: ColumnElement[bool], limit: int
) -> list[tuple[Any, list[Any]]]:
    """Recordings in order of name, each with its channels."""
    query = select(recordings).where(recordings.c.collection == collection, condition)
    found = connection.execute(query.order_by(recordings.c.name).limit(limit)).all()
    c, channels_of = channels.c, defaultdict(list)
    described = select(c.id, c.recording, c.channel, c.duration_s, c.languages, c.language_scores)
    is_listed = c.recording.in_([recording.name for recording in found])
    described = described.where(c.collection == collection, is_listed).order_by(c.id)
    for row in connection.execute(described):
        channels_of[row.recording].append(row)
    return [(recording, channels_of[recording.name]) for recording in found]


def named(*names: str) -> ColumnElement[bool]:
    return recordings.c.name.in_(names)


def following(collection: int, after: str, wanted: Filter) -> ColumnElement[bool]:
    theirs = (channels.c.collection == collection) & (channels.c.recording == recordings.c.name)
    has_tags = (
        exists().where(theirs, passes(collection, channels.c.id, wanted)) if wanted else true()
    )
    return (recordings.c.name > after) & has_tags


def models_in(connection: Connection, collection: int) -> list[str]:
    """The ids of the models that scored the recordings. Each takes one step in the index."""
    r, found = recordings.c, list[str]()
    query = select(func.min(r.model)).where(r.collection == collection)
    while model := connection.scalar(query.where(r.model > found[-1]) if found else query):
        found.append(model)
    return found


def scored_by(
    connection: Connection, collection: int, models: Collection[str], limit: int | None = None
) -> list[str]:
    """The recordings that these models scored."""
    r = recordings.c
    query = select(r.name).where(r.collection == collection, r.model.in_(models)).limit(limit)
    return list(connection.scalars(query)) if models else []


class ScoredBy(NamedTuple):
    backend: str
    part: str


def scorers_in(connection: Connection, collection: int) -> list[ScoredBy]:
    """All that scored the collection's channels. Each takes one step in the index."""
    found, values = list[ScoredBy](), {"own": collection}
    while row := connection.execute(
        _NEXT_SCORER, values | (found or [ScoredBy("", "")])[-1]._asdict()
    ).first():
        found.append(ScoredBy(*row))
    return found


def is_scored_by(channel: Any, scorers: Sequence[ScoredBy]) -> ColumnElement[bool]:
    """`channel` has the columns of `channels`."""
    return or_(*((channel.backend == name) & (channel.part == part) for name, part in scorers))


def channels_scored_by(
    connection: Connection, collection: int, scorers: Sequence[ScoredBy], limit: int
) -> list[int]:
    c = channels.c
    query = select(c.id).where(c.collection == collection, is_scored_by(c, scorers))
    return list(connection.scalars(query.limit(limit)))


class Indexed(NamedTuple):
    """A recording that came from files. See `RecordingEntry`."""

    name: str
    source: str
    path: str | None
    has_phones: bool


def indexed(connection: Connection, collection: int) -> list[Indexed]:
    r, c = recordings.c, channels.c
    has_phones = exists().where(
        c.collection == r.collection, c.recording == r.name, c.phones.is_not(None)
    )
    query = select(r.name, r.source, r.path, has_phones)
    rows = connection.execute(query.where(r.collection == collection, r.source.is_not(None)))
    return [Indexed._make(row) for row in rows]


def packed_phones(
    connection: Connection, collection: int, names: Iterable[str]
) -> dict[str, dict[str | None, bytes]]:
    """By recording and channel."""
    c, found = channels.c, defaultdict[str, dict[str | None, bytes]](dict)
    query = select(c.recording, c.channel, c.phones).where(
        c.collection == collection, c.phones.is_not(None)
    )
    for some in batched(names, MAX_RECORDINGS):
        for recording, channel, phones in connection.execute(query.where(c.recording.in_(some))):
            found[recording][channel] = phones
    return dict(found)


class StoredChannel(NamedTuple):
    name: str | None
    duration_s: float
    head: bytes
    lattice: list[bytes]
    transcripts: dict[int, bytes]
    """By block."""
    phones: bytes | None
    timeline: bytes | None
    language_scores: dict[str, float]
    backend: str
    wordless: tuple[TimeSpan, ...]
    sounds: list[bytes]
    taught: list[bytes]
    taught_parts: str | None


def load(connection: Connection, collection: int, name: str) -> list[StoredChannel]:
    """The recognizers' output for each of a recording's channels."""
    c = channels.c
    query = select(channels).where(c.collection == collection, c.recording == name)
    b, stored = blocks.c, []
    of_blocks = select(b.block, b.lattice, b.transcript, b.sounds, b.taught)
    of_blocks = of_blocks.where(b.collection == collection).order_by(b.block)
    for channel in connection.execute(query.order_by(c.id)).all():
        rows = connection.execute(of_blocks.where(b.channel == channel.id)).all()
        stored.append(
            StoredChannel(
                name=channel.channel,
                duration_s=channel.duration_s,
                head=channel.head,
                lattice=[row.lattice for row in rows],
                transcripts={row.block: row.transcript for row in rows},
                phones=channel.phones,
                timeline=channel.timeline,
                language_scores=channel.language_scores,
                backend=channel.backend,
                wordless=tuple(map(TimeSpan._make, channel.wordless or ())),
                sounds=[row.sounds for row in rows if row.sounds],
                taught=[row.taught for row in rows if row.taught],
                taught_parts=channel.taught_parts,
            )
        )
    return stored


def speech_s(connection: Connection, collection: int, wanted: Filter) -> float:
    """The length of the recordings. As in NIST's rules, the channels of one count once."""
    c = channels.c
    longest = select(func.max(c.duration_s).label("length")).where(
        c.collection == collection, passes(collection, c.id, wanted)
    )
    return float(
        connection.scalar(select(func.sum(longest.group_by(c.recording).subquery().c.length)))
        or 0.0
    )
