"""What a collection's recordings can be filtered by, read from the index of its tags."""

from dataclasses import dataclass

from sqlalchemy import Connection, case, func, select

from phonotact import work
from phonotact.archive.tags import Kind
from phonotact.store.schema import channels, tags

_MOST = 100
"""Keys, values of a key, and channels. These are suggestions, and a filter takes any other."""


@dataclass(frozen=True)
class Facet:
    key: str
    """Of the metadata, or `language`."""
    values: list[str]
    """The first hundred, in order."""
    has_dates: bool


@dataclass(frozen=True)
class Facets:
    keys: list[Facet]
    """Up to a hundred. Those with the most dates come first, and then the commonest."""
    channels: list[str]


def facets_of(connection: Connection, collection: int) -> Facets:
    t, c = tags.c, channels.c
    n_dates = func.sum(case((t.kind == Kind.DATE.value, 1), else_=0))
    keys = select(t.key, n_dates).where(t.collection == collection).group_by(t.key)
    keys = keys.order_by(n_dates.desc(), func.count().desc(), t.key).limit(_MOST)
    values = select(t.value).distinct().where(t.collection == collection).order_by(t.value)
    names = select(c.channel).distinct().where(c.collection == collection, c.channel.is_not(None))
    return Facets(
        keys=[
            Facet(key, [*connection.scalars(values.where(t.key == key).limit(_MOST))], n > 0)
            for key, n in work.paced(connection.execute(keys).all())
        ],
        channels=[*connection.scalars(names.order_by(c.channel).limit(_MOST))],
    )
