"""The channels of a collection that a search covers, as SQL and as the shards that hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, exists, select

from phonotact.archive.filters import Filter, channel_ids, passes
from phonotact.archive.recordings import ScoredBy, id_range, is_scored_by, shard_of, shards_of
from phonotact.arrays import IntArray
from phonotact.store.database import listed_numbers, listing
from phonotact.store.schema import channels


class Selection(NamedTuple):
    """The channels that meet all of these conditions."""

    collection: int
    wanted: Filter = {}
    among: Sequence[int] | None = None
    """Only the channels with these ids, of which none is repeated."""
    scored_by: Sequence[ScoredBy] | None = None
    """Only the channels that one of these backends and model parts scored."""

    def ids(self, connection: Connection) -> range:
        """A range that holds every selected channel's id. Shards outside it are never read."""
        if self.among is not None:
            return range(min(self.among, default=0), max(self.among, default=0) + 1)
        ids = channel_ids(connection, self.collection, self.wanted)
        return id_range(connection, self.collection) if ids is None else ids

    def shards(self, ids: range) -> list[int]:
        """The shards to read, given the result of `ids`. There is always at least one."""
        if self.among is not None:
            return shards_holding(self.among) or [0]
        return list(shards_of(ids)) or [0]

    def admits(self, channel: ColumnElement[int], dialect: str) -> ColumnElement[bool]:
        """The SQL condition that the channel with this id is selected."""
        condition = passes(self.collection, channel, self.wanted)
        if self.among and len(self.among) == max(self.among) - min(self.among) + 1:
            condition &= (channel + 0).between(min(self.among), max(self.among))  # as in `is_in`
        elif self.among is not None:
            listed = select(listed_numbers(dialect, "among").c.value)
            condition &= is_in(channel, listed.params(among=listing(self.among)))
        if self.scored_by is None:
            return condition
        own = channels.alias().c
        is_it = (own.collection == self.collection) & (own.id == channel)
        return condition & exists().where(is_it, is_scored_by(own, self.scored_by))


def shards_holding(channels: Sequence[int] | IntArray) -> list[int]:
    return list(np.unique(shard_of(np.asarray(channels, np.int64))).tolist())


def is_in(channel: ColumnElement[int], listed: Select[int]) -> ColumnElement[bool]:
    """`channel IN listed`, tested on the rows that were read, and not used to look rows up."""
    # Adding 0 hides the column from PostgreSQL's planner, which would otherwise walk a key's rows
    # once for each listed channel, or scan the table.
    return (channel + 0).in_(listed)
