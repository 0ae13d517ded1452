"""The channels of a collection that a search covers, as SQL and as the shards that hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, exists, select

from phonotact.archive.filters import Filter, channel_ids, passes
from phonotact.archive.recordings import id_range, shard_of, shards_of
from phonotact.arrays import IntArray
from phonotact.store.database import listed_numbers, listing
from phonotact.store.schema import blocks


class ScoredBy(NamedTuple):
    """The channels that these terms parts scored; or, negated, all the others."""

    parts: list[str]
    is_negated: bool = False

    def among(self, model_ids: Sequence[str]) -> list[str]:
        """Those that such channels' recordings have. Each begins with the id of its terms part."""
        return [id_ for id_ in model_ids if id_.startswith(tuple(self.parts)) != self.is_negated]


class Selection(NamedTuple):
    collection: int
    wanted: Filter = {}
    among: Sequence[int] | None = None
    """Only the channels with these ids."""
    scored_by: ScoredBy | None = None

    def ids(self, connection: Connection) -> range:
        """A run of ids that holds them all. So a range of dates cuts the work, too."""
        if self.among is not None:
            return range(min(self.among, default=0), max(self.among, default=0) + 1)
        ids = channel_ids(connection, self.collection, self.wanted)
        return id_range(connection, self.collection) if ids is None else ids

    def shards(self, ids: range) -> list[int]:
        """At least one, given its `ids`."""
        if self.among is not None:
            return shards_holding(self.among) or [0]
        return list(shards_of(ids)) or [0]

    def admits(self, channel: ColumnElement[int], dialect: str) -> ColumnElement[bool]:
        condition = passes(self.collection, channel, self.wanted)
        if self.among is not None:
            listed = select(listed_numbers(dialect, "among").c.value)
            condition &= is_in(channel, listed.params(among=listing(self.among)))
        if self.scored_by is None:
            return condition
        block = blocks.alias()
        is_listed = exists().where(
            block.c.collection == self.collection,
            block.c.channel == channel,
            block.c.terms_model.in_(self.scored_by.parts),
        )
        return condition & (~is_listed if self.scored_by.is_negated else is_listed)


def shards_holding(channels: Sequence[int] | IntArray) -> list[int]:
    return list(np.unique(shard_of(np.asarray(channels, np.int64))).tolist())


def is_in(channel: ColumnElement[int], listed: Select[int]) -> ColumnElement[bool]:
    """Adding 0 keeps the list out of the index lookup, where PostgreSQL would walk a key's rows
    once for each channel, or prefer to scan the table."""
    return (channel + 0).in_(listed)
