"""Reading one collection's search index, within one transaction."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    bindparam,
    exists,
    func,
    select,
    true,
    tuple_,
)

from phonotact.archive.layout import read_timeline
from phonotact.archive.posting_layout import UNPAIRED
from phonotact.archive.selection import Selection, is_in, shards_holding
from phonotact.archive.vocabulary import StoredVocabulary
from phonotact.arrays import IntArray, batched
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lazy import lazy
from phonotact.store.database import listed_numbers, listing
from phonotact.store.schema import blocks, channels, postings

BlockId = tuple[int, int]
"""A channel and one of its blocks."""

Rows = list[tuple[int, bytes, int, bytes]]
"""Postings, as the channel, its packed hits, the rank and the key. They are in no order."""

_Query = Select[*tuple[Any, ...]]

ANY_RANK = 2**30
SHARDS_AT_ONCE = 128
"""One word's postings are held in memory for at most this many shards."""

_KEYS_AT_ONCE = 500
_OTHER_POSTINGS = postings.alias()
_SAMPLED_SHARDS = 2
_BLOCKS_A_CHANNEL = 2**16


class Index:
    """Postings and blocks, of only the channels in a selection."""

    def __init__(self, connection: Connection, selection: Selection) -> None:
        self._connection = connection.execution_options(binary=True)
        self._collection, self._selection = selection.collection, selection
        self._ids = selection.ids(connection)
        self.shards = selection.shards(self._ids)
        self.vocabulary = StoredVocabulary(connection, self._collection, self.shards)
        self._timelines: dict[int, LanguageTimeline | None] = {}
        self._listed = listed_numbers(connection.dialect.name)
        self._is_sqlite = connection.dialect.name == "sqlite"

    @property
    def max_channels(self) -> int:
        return len(self._ids)

    def _admits(self, channel: ColumnElement[int]) -> ColumnElement[bool]:
        return self._selection.admits(channel, self._connection.dialect.name)

    @lazy
    def _postings(self) -> _Query:
        p = postings.c
        return select(p.channel, p.hits, p.rank).where(
            p.collection == self._collection, p.rank <= bindparam("worst"), self._admits(p.channel)
        )

    @lazy
    def _in_shards(self) -> _Query:
        p = postings.c
        return self._postings.add_columns(p.key).where(
            p.shard.in_(bindparam("shards", expanding=True)),
            p.key.in_(bindparam("keys", expanding=True)),
        )

    @lazy
    def _in_channels(self) -> _Query:
        p = postings.c
        query = self._in_shards.where(is_in(p.channel, select(self._listed.c.value)))
        if self._is_sqlite:
            return query
        return query.with_only_columns(p.channel, _hits_of(postings), p.rank, p.key)

    @lazy
    def _ranked(self) -> _Query:
        p = postings.c
        later = tuple_(p.rank, p.channel) > tuple_(bindparam("rank"), bindparam("channel"))
        best = self._postings.where(p.key == bindparam("key"), later)
        best = best.order_by(p.rank, p.channel).limit(bindparam("n"))
        if self._is_sqlite or len(self.shards) < 2:
            return best.where(p.shard.in_(self.shards))
        # SQLite leaves each shard once it has seen enough of it. PostgreSQL has to be told to.
        shard = self._listed
        each = (
            best.with_only_columns(*postings.primary_key).where(p.shard == shard.c.value).lateral()
        )
        chosen = select(each).select_from(shard.join(each, true()))
        top = chosen.order_by(each.c.rank, each.c.channel).limit(bindparam("n")).subquery()
        columns = top.c.channel, _hits_of(top), top.c.rank
        return (
            select(*columns).order_by(top.c.rank, top.c.channel).params(listed=listing(self.shards))
        )

    def ranked(self, key: bytes, worst: int, after: tuple[int, int], n: int) -> Sequence[Any]:
        """Up to `n` rows of (channel, hits, rank), best first, that follow a (rank, channel)."""
        values = {"key": key, "worst": worst, "rank": after[0], "channel": after[1], "n": n}
        return self._connection.execute(self._ranked, values).all()

    def postings(
        self, keys: Collection[bytes], shards: Sequence[int], worst: int = ANY_RANK
    ) -> Rows:
        """The keys' postings in these shards, up to a rank."""
        return self._rows(self._in_shards, keys, shards=shards, worst=worst)

    def postings_among(
        self, keys: Collection[bytes], channels: IntArray, worst: int = ANY_RANK
    ) -> Rows:
        """The keys' postings of these channels, up to a rank."""
        shards, listed = shards_holding(channels), listing(channels.tolist())
        return self._rows(self._in_channels, keys, shards=shards, listed=listed, worst=worst)

    def _rows(self, query: _Query, keys: Collection[bytes], **values: object) -> Rows:
        rows: Rows = []
        for some in batched(keys, _KEYS_AT_ONCE):
            rows += self._connection.execute(query, values | {"keys": some}).cursor.fetchall()
        return rows

    @lazy
    def paired_shards(self) -> set[int]:
        """The shards in which every channel has postings of word pairs."""
        p, shard = postings.c, self._listed.c.value
        is_unpaired = exists().where(
            p.collection == self._collection, p.shard == shard, p.key == UNPAIRED
        )
        query = select(shard).where(~is_unpaired)
        return set(self._connection.scalars(query, {"listed": listing(self.shards)}))

    def estimate_postings(self, keys: Sequence[bytes]) -> dict[bytes, float]:
        """The number of postings of each key, estimated from a few of the shards."""
        n, p = len(self.shards), postings.c
        sample = {
            self.shards[n * k // (_SAMPLED_SHARDS + 1)] for k in range(1, _SAMPLED_SHARDS + 1)
        }
        query = select(p.key, func.count()).where(
            p.collection == self._collection, p.shard.in_(sample), p.key.in_(keys)
        )
        counts = dict(self._connection.execute(query.group_by(p.key)).all())
        return {key: counts.get(key, 0) * n / len(sample) for key in keys}

    def places(self, limit: int | None) -> list[BlockId]:
        b, among = blocks.c, self._selection.among
        query = select(b.channel, b.block).where(
            b.collection == self._collection,
            b.channel.between(self._ids.start, self._ids.stop - 1)
            if among is None
            else b.channel.in_(select(self._listed.c.value).params(listed=listing(among))),
            self._admits(b.channel),
        )
        return [(channel, block) for channel, block in self._connection.execute(query.limit(limit))]

    def blocks(self, places: Collection[BlockId], *columns: str) -> Sequence[Any]:
        """Rows of (channel, block, *columns) for those of the places that exist.

        A column may be one of the channel's, such as `head`.
        """
        listed = listing({channel * _BLOCKS_A_CHANNEL + block for channel, block in places})
        values = {"collection_id": self._collection, "listed": listed}
        query = _blocks_query(self._listed, columns)
        return self._connection.execute(query, values).cursor.fetchall()

    def timelines(self, ids: Collection[int]) -> dict[int, LanguageTimeline | None]:
        """The language timelines of these channels, and of any that were asked for before."""
        if missing := set(ids) - self._timelines.keys():
            rows = self._channels(missing, "timeline")
            self._timelines |= dict.fromkeys(missing)
            self._timelines |= {id_: read_timeline(data) for id_, data in rows if data}
        return self._timelines

    def names(self, ids: Collection[int]) -> dict[int, tuple[str, str]]:
        """The recording and channel that each channel id stands for."""
        rows = self._channels(ids, "recording", "channel")
        return {id_: (recording, channel) for id_, recording, channel in rows}

    def scored_by(self, part: str, ids: Collection[int]) -> set[int]:
        """Those of the channels that this model part scored."""
        return {id_ for id_, its_part in self._channels(ids, "part") if its_part == part}

    def _channels(self, ids: Collection[int], *columns: str) -> Sequence[Any]:
        """Rows of (id, *columns)."""
        values = {"collection_id": self._collection, "listed": listing(ids)}
        return self._connection.execute(_channels_query(self._listed, columns), values).all()


def _hits_of(chosen: FromClause) -> ColumnElement[bytes]:
    """The postings' hits, in a subquery, so that PostgreSQL selects by the index alone."""
    its = _OTHER_POSTINGS
    is_same = (column == chosen.c[column.name] for column in its.primary_key)
    return select(its.c.hits).where(*is_same).scalar_subquery()


@cache
def _blocks_query(listed: FromClause, columns: tuple[str, ...]) -> _Query:
    b, place = blocks.c, listed.c.value
    places = select(place // _BLOCKS_A_CHANNEL, place % _BLOCKS_A_CHANNEL)
    is_its_channel = (channels.c.collection == b.collection) & (channels.c.id == b.channel)
    wanted = (
        b[name]
        if name in b
        else select(channels.c[name]).where(is_its_channel).scalar_subquery().label(name)
        for name in columns
    )
    query = select(b.channel, b.block, *wanted)
    return query.where(
        b.collection == bindparam("collection_id"), tuple_(b.channel, b.block).in_(places)
    )


@cache
def _channels_query(listed: FromClause, columns: tuple[str, ...]) -> _Query:
    c = channels.c
    query = select(c.id, *(c[name] for name in columns))
    return query.where(c.collection == bindparam("collection_id"), c.id.in_(select(listed.c.value)))
