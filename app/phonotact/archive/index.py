"""Reading one collection's search index, within one transaction."""

from collections.abc import Collection, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    bindparam,
    exists,
    func,
    literal,
    select,
    true,
    tuple_,
)

from phonotact.archive.ctc_layout import read_timeline
from phonotact.archive.recordings import SHARD_CHANNELS, shards_of
from phonotact.archive.tags import Filter, channel_ids, passes
from phonotact.archive.vocabulary import StoredVocabulary
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lazy import lazy
from phonotact.store.database import listed_numbers, listing
from phonotact.store.schema import blocks, channels, postings

BlockId = tuple[int, int]
"""A channel and one of its blocks."""

_SHARDS_AT_ONCE = 16
_BLOCKS_A_CHANNEL = 2**16


class ScoredBy(NamedTuple):
    """The channels that these terms parts scored; or, negated, all the others."""

    parts: list[str]
    is_negated: bool = False


class Index:
    """Only the channels that pass the filter, and if it is given, the condition `scored_by`."""

    def __init__(
        self,
        connection: Connection,
        collection: int,
        wanted: Filter,
        scored_by: ScoredBy | None = None,
    ) -> None:
        self._connection = connection.execution_options(binary=True)
        self._collection, self._wanted, self._scored_by = collection, wanted, scored_by
        self._ids = channel_ids(connection, collection, wanted)
        if self._ids is None:
            self._shards = shards_of(connection, collection)
        else:  # a range cuts the work, and not only the answer
            first = self._ids.start // SHARD_CHANNELS
            self._shards = range(first, max((self._ids.stop - 1) // SHARD_CHANNELS, first) + 1)
        self.vocabulary = StoredVocabulary(connection, collection)
        p = postings.c
        self._of_key = select(p.channel, p.hits).where(
            p.collection == collection,
            p.key == bindparam("key"),
            self._admits(p.channel),
        )
        self._among: dict[Select[Any], Select[Any]] = {}
        self._timelines: dict[int, LanguageTimeline | None] = {}
        self._listed = listed_numbers(connection.dialect.name)

    def _admits(self, channel: ColumnElement[int]) -> ColumnElement[bool]:
        condition = passes(self._collection, channel, self._wanted)
        if self._scored_by is None:
            return condition
        block = blocks.alias()
        is_listed = exists().where(
            block.c.collection == self._collection,
            block.c.channel == channel,
            block.c.terms_model.in_(self._scored_by.parts),
        )
        return condition & (~is_listed if self._scored_by.is_negated else is_listed)

    @staticmethod
    def _in(shards: range) -> Any:
        return (
            postings.c.shard == shards[0]
            if len(shards) == 1
            else postings.c.shard.in_(list(shards))
        )

    @lazy
    def _ranked(self) -> Select[Any]:
        p = postings.c
        later = tuple_(p.rank, p.channel) > tuple_(bindparam("rank"), bindparam("channel"))
        best = self._of_key.where(later, p.rank <= bindparam("worst"))
        best = best.add_columns(p.rank).order_by(p.rank, p.channel).limit(bindparam("n"))
        if self._connection.dialect.name == "sqlite" or len(self._shards) == 1:
            return best.where(self._in(self._shards))
        # SQLite leaves each shard once it has seen enough of it. PostgreSQL has to be told to, and
        # to choose from the index alone before it fetches any hits.
        series = func.generate_series(literal(self._shards[0]), literal(self._shards[-1]))
        shard = series.table_valued("n").render_derived()
        each = best.with_only_columns(*postings.primary_key).where(p.shard == shard.c.n).lateral()
        chosen = select(each).select_from(shard.join(each, true()))
        top = chosen.order_by(each.c.rank, each.c.channel).limit(bindparam("n")).subquery()
        hits = select(p.hits).where(*(p[name] == column for name, column in top.c.items()))
        columns = top.c.channel, hits.scalar_subquery(), top.c.rank
        return select(*columns).order_by(top.c.rank, top.c.channel)

    def ranked(self, key: bytes, worst: int, after: tuple[int, int], n: int) -> Sequence[Any]:
        """Up to `n` rows of (channel, hits, rank), best first, that follow a (rank, channel)."""
        values = {"key": key, "worst": worst, "rank": after[0], "channel": after[1], "n": n}
        return self._connection.execute(self._ranked, values).all()

    @lazy
    def parts(self) -> list[Select[Any]]:
        """Queries that each cover as much of the collection as is read at once."""
        return [
            self._of_key.where(self._in(self._shards[k : k + _SHARDS_AT_ONCE]))
            for k in range(0, len(self._shards), _SHARDS_AT_ONCE)
        ]

    def whole(self, key: bytes, part: Select[Any], among: Collection[int] | None) -> Sequence[Any]:
        """A key's (channel, hits) in one of the `parts`, by channel. `among` limits these."""
        if among is not None:
            # Adding 0 keeps the list out of the index lookup, where PostgreSQL would walk the key's
            # rows once for each channel, or prefer to scan the table.
            if part not in self._among:
                is_listed = (postings.c.channel + 0).in_(select(self._listed.c.value))
                self._among[part] = part.where(is_listed)
            part = self._among[part]
        rows = self._connection.execute(part, {"key": key, "listed": listing(among or ())})
        return sorted(rows.cursor.fetchall(), key=itemgetter(0))

    def places(self, limit: int | None) -> list[BlockId]:
        b = blocks.c
        query = select(b.channel, b.block).where(
            b.collection == self._collection, self._admits(b.channel)
        )
        if self._ids is not None:
            query = query.where(b.channel >= self._ids.start, b.channel < self._ids.stop)
        return [(channel, block) for channel, block in self._connection.execute(query.limit(limit))]

    def input_code(self) -> int:
        """That of some channel of the collection, or 0 if it is empty."""
        query = select(blocks.c.kind).where(blocks.c.collection == self._collection)
        return self._connection.scalar(query.limit(1)) or 0

    def blocks(self, places: Collection[BlockId], *columns: str) -> Sequence[Any]:
        """Rows of (channel, block, *columns) for those of the places that exist.

        A column may be `head`, which is the channel's.
        """
        listed = listing({channel * _BLOCKS_A_CHANNEL + block for channel, block in places})
        query = _blocks_query(self._listed, columns)
        return self._connection.execute(
            query, {"collection_id": self._collection, "listed": listed}
        ).all()

    def timelines(self, ids: Collection[int]) -> dict[int, LanguageTimeline | None]:
        """What is known of the languages of at least these channels."""
        if missing := set(ids) - self._timelines.keys():
            c, listed = channels.c, select(self._listed.c.value)
            query = select(c.id, c.timeline).where(
                c.collection == self._collection, c.id.in_(listed), c.timeline.is_not(None)
            )
            rows = self._connection.execute(query, {"listed": listing(missing)})
            self._timelines |= dict.fromkeys(missing) | {k: read_timeline(data) for k, data in rows}
        return self._timelines

    def names(self, ids: Collection[int]) -> dict[int, tuple[str, str]]:
        """The recording and channel that each channel id stands for."""
        values = {"collection_id": self._collection, "listed": listing(ids)}
        rows = self._connection.execute(_names_query(self._listed), values).all()
        return {id_: (recording, channel) for id_, recording, channel in rows}


@cache
def _blocks_query(listed: FromClause, columns: tuple[str, ...]) -> Select[Any]:
    b, place = blocks.c, listed.c.value
    places = select(place // _BLOCKS_A_CHANNEL, place % _BLOCKS_A_CHANNEL)
    is_its_channel = (channels.c.collection == b.collection) & (channels.c.id == b.channel)
    head = select(channels.c.head).where(is_its_channel).scalar_subquery()
    query = select(b.channel, b.block, *(head if name == "head" else b[name] for name in columns))
    return query.where(
        b.collection == bindparam("collection_id"), tuple_(b.channel, b.block).in_(places)
    )


@cache
def _names_query(listed: FromClause) -> Select[int, str, str]:
    c = channels.c
    query = select(c.id, c.recording, c.channel)
    return query.where(c.collection == bindparam("collection_id"), c.id.in_(select(listed.c.value)))
