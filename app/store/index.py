"""Reading one collection's search index, within one transaction."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, literal, select, true, tuple_

from app.store.archive import SHARD_CHANNELS, Filter, passes
from app.store.schema import blocks, channels, postings

Place = tuple[int, int]
"""A channel and one of its blocks."""

_SHARDS_AT_ONCE = 16
_MOST_LISTED = 2000
"""Up to this many channels are named in a query. More are sifted after it."""


class Index:
    def __init__(self, connection: Connection, collection: int, wanted: Filter) -> None:
        self._connection, self._collection, self._wanted = connection, collection, wanted
        ends = (
            select(end(channels.c.id)).where(channels.c.collection == collection)
            for end in (func.min, func.max)
        )
        first, last = connection.execute(select(*(end.scalar_subquery() for end in ends))).one()
        self._shards = range((first or 0) // SHARD_CHANNELS, (last or 0) // SHARD_CHANNELS + 1)
        p = postings.c
        self._of_key = select(p.channel, p.hits, p.rank).where(
            p.collection == collection,
            p.key == bindparam("key"),
            passes(collection, p.channel, wanted),
        )
        self._ranked = self._ranked_query()
        self._whole = [
            self._of_key.where(self._in(self._shards[k : k + _SHARDS_AT_ONCE]))
            for k in range(0, len(self._shards), _SHARDS_AT_ONCE)
        ]
        self._among = [
            query.where(p.channel.in_(bindparam("among", expanding=True))) for query in self._whole
        ]

    @staticmethod
    def _in(shards: range) -> Any:
        return (
            postings.c.shard == shards[0]
            if len(shards) == 1
            else postings.c.shard.in_(list(shards))
        )

    def _ranked_query(self) -> Select[Any]:
        p = postings.c
        later = tuple_(p.rank, p.channel) > tuple_(bindparam("rank"), bindparam("channel"))
        best = (
            self._of_key.where(later, p.rank <= bindparam("worst"))
            .order_by(p.rank, p.channel)
            .limit(bindparam("n"))
        )
        if self._connection.dialect.name == "sqlite" or len(self._shards) == 1:
            return best.where(self._in(self._shards))
        # SQLite leaves each shard once it has seen enough of it. PostgreSQL has to be told to.
        shard = (
            func.generate_series(literal(self._shards[0]), literal(self._shards[-1]))
            .table_valued("n")
            .render_derived()
        )
        each = best.where(p.shard == shard.c.n).lateral()
        return (
            select(each)
            .select_from(shard.join(each, true()))
            .order_by(each.c.rank, each.c.channel)
            .limit(bindparam("n"))
        )

    def ranked(self, key: bytes, worst: int, after: tuple[int, int], n: int) -> Sequence[Any]:
        """Up to `n` rows of (channel, hits, rank), best first, that follow a (rank, channel)."""
        values = {"key": key, "worst": worst, "rank": after[0], "channel": after[1], "n": n}
        return self._connection.execute(self._ranked, values).all()

    @property
    def n_parts(self) -> int:
        return len(self._whole)

    def whole(
        self, key: bytes, part: int, among: Collection[int] | None
    ) -> list[tuple[int, bytes]]:
        """All of a key's (channel, hits) in one part of the collection, in order of channel."""
        if among is None or len(among) > _MOST_LISTED:
            rows = self._connection.execute(self._whole[part], {"key": key})
        else:
            rows = self._connection.execute(self._among[part], {"key": key, "among": list(among)})
        return sorted((row[0], row[1]) for row in rows.all() if among is None or row[0] in among)

    def places(self, limit: int | None) -> list[Place]:
        b = blocks.c
        query = select(b.channel, b.block).where(
            b.collection == self._collection, passes(self._collection, b.channel, self._wanted)
        )
        return [(channel, block) for channel, block in self._connection.execute(query.limit(limit))]

    def blocks(self, places: Collection[Place], *columns: str) -> Iterator[Any]:
        """Rows of (channel, block, *columns) for those of the places that exist."""
        b, wanted = blocks.c, set(places)
        query = select(b.channel, b.block, *(b[name] for name in columns)).where(
            b.collection == self._collection
        )
        query = query.where(
            b.block == bindparam("block"), b.channel.in_(bindparam("among", expanding=True))
        )
        by_block: dict[int, list[int]] = {}
        for channel, block in wanted:
            by_block.setdefault(block, []).append(channel)
        for block, among in by_block.items():
            for first in range(0, len(among), _MOST_LISTED):
                yield from self._connection.execute(
                    query, {"block": block, "among": among[first : first + _MOST_LISTED]}
                ).all()

    def channels(self, ids: Collection[int], *columns: str) -> dict[int, Any]:
        c, listed = channels.c, list(ids)
        query = select(c.id, *(c[name] for name in columns)).where(c.collection == self._collection)
        parts = (
            listed[first : first + _MOST_LISTED] for first in range(0, len(listed), _MOST_LISTED)
        )
        return {
            row[0]: row[1:]
            for part in parts
            for row in self._connection.execute(query.where(c.id.in_(part)))
        }
