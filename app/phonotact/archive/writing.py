"""Writing and deleting recordings, with their part of the index.

Whoever writes a recording must hold its lock from `store/locks.py`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    bindparam,
    select,
)

from phonotact.archive import kept_audio, posting_layout, tags, vocabulary
from phonotact.archive.recordings import (
    ChannelEntry,
    RecordingEntry,
    id_range,
    new_version,
    shard_of,
    shards_of,
)
from phonotact.store import schema
from phonotact.store.database import bulk_insert, now, upsert
from phonotact.store.locks import lock_vocabulary
from phonotact.store.schema import blocks, channels, collections, postings, recordings


def put(
    connection: Connection,
    collection: int,
    entries: Sequence[RecordingEntry],
    spare_ids: Iterator[int],
) -> bool:
    """Store recordings, in place of any with the same names. Says whether there were any.

    A channel keeps its id.
    """
    entries = sorted(entries, key=lambda entry: entry.name)
    now_s = connection.execute(select(now(connection))).scalar_one()
    upsert(connection, recordings, [_recording_row(collection, entry, now_s) for entry in entries])
    old_ids, old_words = _clear(connection, collection, [entry.name for entry in entries])
    placed = [
        (entry, channel, old_ids.get((entry.name, channel.name)) or next(spare_ids))
        for entry in entries
        for channel in entry.channels
    ]
    for table, rows_of in [(channels, _channel_rows), (blocks, _block_rows)]:
        rows = (
            (collection, id_, *row) for e, channel, id_ in placed for row in rows_of(e, channel)
        )
        bulk_insert(connection, table, rows)
    tagged = {entry.name: tags.Tagged(entry.metadata, {}) for entry in entries}
    for entry, channel, id_ in placed:
        tagged[entry.name].languages[id_] = channel.tagged_languages
    tags.add(connection, collection, list(tagged.values()))
    owner, keys, ranks, hits = posting_layout.posting_rows(
        [channel.postings for _, channel, _ in placed]
    )
    ids = np.array([id_ for _, _, id_ in placed])[owner]
    columns = shard_of(ids).tolist(), keys, ranks, ids.tolist(), hits
    bulk_insert(connection, postings, zip(repeat(collection), *columns))
    words = posting_layout.words_among(
        {key for _, channel, _ in placed for key in channel.postings.keys}
    )
    lock_vocabulary(connection, collection, is_shared=old_words <= words)
    vocabulary.add(connection, collection, words, (channel.language for _, channel, _ in placed))
    _prune(connection, collection, old_words - words)
    return bool(old_ids)


def _recording_row(collection: int, entry: RecordingEntry, now_s: float) -> dict[str, Any]:
    return {
        "collection": collection,
        "name": entry.name,
        "metadata": entry.metadata,
        "model": entry.model,
        "source": entry.source,
        "path": entry.path,
        "version": entry.version or new_version(),
        "stored_s": entry.stored_s or now_s,
        "interruption": entry.interruption,
    }


def _channel_rows(entry: RecordingEntry, channel: ChannelEntry) -> Iterable[tuple[Any, ...]]:
    languages = map(json.dumps, (channel.languages, channel.language_scores))
    yield (
        entry.name,
        channel.name,
        channel.duration_s,
        *languages,
        channel.head,
        channel.posting_keys,
        channel.phones,
        channel.timeline,
        channel.backend,
        channel.part,
        channel.recognizer,
        json.dumps(channel.wordless) if channel.wordless else None,
        channel.taught_parts,
    )


def _block_rows(entry: RecordingEntry, channel: ChannelEntry) -> Iterable[tuple[Any, ...]]:
    return ((number, channel.input_code, *rest) for number, *rest in channel.blocks)


def delete(connection: Connection, collection: int, names: Sequence[str]) -> bool:
    """Says whether any was stored."""
    theirs = (recordings.c.collection == collection) & recordings.c.name.in_(names)
    n_found = connection.execute(recordings.delete().where(theirs)).rowcount
    kept_audio.delete(connection, collection, names)
    _, words = _clear(connection, collection, names)
    _prune(connection, collection, words)
    return n_found > 0


def delete_collection(connection: Connection, collection: int) -> None:
    derived = schema.vocabulary, postings, schema.tags, schema.later_channels, schema.rule_results
    for table in (*derived, schema.rules, schema.audio, blocks, channels, recordings):
        connection.execute(table.delete().where(table.c.collection == collection))
    connection.execute(collections.delete().where(collections.c.id == collection))


def _clear(
    connection: Connection, collection: int, names: Sequence[str]
) -> tuple[dict[tuple[str, str | None], int], set[str]]:
    """Remove the recordings' channels and rules' results. Gives the channels' ids and words."""
    results = schema.rule_results.delete().filter_by(collection=collection)
    connection.execute(results.where(schema.rule_results.c.recording.in_(names)))
    c, words = channels.c, set[str]()
    theirs = (c.collection == collection) & c.recording.in_(names)
    old = connection.execute(
        channels.delete()
        .where(theirs)
        .returning(c.id, c.recording, c.channel, c.head, c.posting_keys)
    ).all()
    for id_, _, _, head, packed in old:
        posted = posting_layout.posting_keys(head, packed)
        words |= posting_layout.words_among(key for key, _ in posted)
        if keys := [{"k": key, "r": rank} for key, rank in posted]:
            place = {"collection": collection, "shard": shard_of(id_), "channel": id_}
            connection.execute(
                postings.delete().filter_by(**place, key=bindparam("k"), rank=bindparam("r")), keys
            )
        connection.execute(blocks.delete().filter_by(collection=collection, channel=id_))
        tags.remove(connection, collection, id_)
    return {(recording, channel): id_ for id_, recording, channel, *_ in old}, words


def _prune(connection: Connection, collection: int, words: set[str]) -> None:
    if words:
        lock_vocabulary(connection, collection, is_shared=False)
        vocabulary.prune(connection, collection, words, shards_of(id_range(connection, collection)))
