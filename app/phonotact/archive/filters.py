"""Filters on metadata, as SQL over the tags: by value, or by a range of numbers or dates."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Double,
    FromClause,
    and_,
    case,
    cast,
    exists,
    func,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from phonotact.archive.tags import (
    LANGUAGE,
    Kind,
    Magnitude,
    Metadata,
    Value,
    as_tag,
    read_tag,
    tags_by_key,
)
from phonotact.errors import InputError, quoted
from phonotact.formats.values import quantity
from phonotact.store.schema import later_channels, tags
from phonotact.text.languages import language_code

_DAY_S = 86_400
_FEW_RECORDINGS = 2000
_COMPARISONS = {"gte": operator.ge, "gt": operator.gt, "lte": operator.le, "lt": operator.lt}
_KIND_NAMES = {Kind.NUMBER: "a number", Kind.DATE: "a date such as 2026-03-31"}


class Range(NamedTuple):
    """Bounds that are all numbers, or all dates with or without a time."""

    gte: Value | None = None
    gt: Value | None = None
    lte: Value | None = None
    lt: Value | None = None

    def check(self) -> None:
        kinds = {bound: _kind_of(bound) for bound in self.bounds.values()}
        for bound, kind in kinds.items():
            if kind == Kind.TEXT:
                raise InputError(f"{quoted(bound)} is not a number, or a date such as 2026-03-31")
        if len(set(kinds.values())) != 1:
            raise InputError("a range needs `gte`, `gt`, `lte` or `lt`: all numbers or all dates")

    def holds(self, tag: str) -> bool:
        number, utc_offset_s, digits, kind = Magnitude.of(read_tag(tag))
        return kind == self.kind and all(
            _within(number, utc_offset_s, digits or "", *bound) for bound in self.bounds.items()
        )

    @property
    def bounds(self) -> dict[str, str]:
        """Those that are given, as tags."""
        return {name: as_tag(bound) for name, bound in self._asdict().items() if bound is not None}

    @property
    def kind(self) -> Kind:
        return _kind_of(min(self.bounds.values()))


_Allowed = Sequence[Value] | Range
Filter = Mapping[str, _Allowed]
"""Every key must have one of its values, or a value in its range."""


def passes(collection: int, channel: ColumnElement[int], wanted: Filter) -> ColumnElement[bool]:
    """The SQL condition that the channel with this id passes the filter."""
    return and_(
        true(),
        *(
            _is_tagged(collection, channel, key, allowed)
            if key == LANGUAGE
            else _ByDialect(
                _on_sqlite(collection, channel, key, allowed),
                _on_postgresql(collection, channel, key, allowed),
            )
            for key, allowed in wanted.items()
        ),
    )


def admits(wanted: Filter, metadata: Metadata, languages: Iterable[str] = ()) -> bool:
    """As `passes`, for a channel that is not stored."""
    tagged = tags_by_key(metadata, languages)
    return all(
        any(map(allowed.holds, tagged.get(key, ())))
        if isinstance(allowed, Range)
        else not tagged.get(key, set()).isdisjoint(_allowed_tags(key, allowed))
        for key, allowed in wanted.items()
    )


def channel_ids(connection: Connection, collection: int, wanted: Filter) -> range | None:
    """A run of ids that holds every channel within the filter's ranges. None if it has no range.

    Ids rise as recordings are stored, so a range of dates is usually a short run.
    """
    tagged = tags.c.channel + 0  # adding 0 keeps SQL to the index of numbers
    ends = [
        connection.execute(
            select(func.min(tagged), func.max(tagged)).where(_matches(collection, key, allowed))
        ).one()
        for key, allowed in _ranges(wanted).items()
    ]
    if not ends:
        return None
    first, last = max(first or 0 for first, _ in ends), min(last or 0 for _, last in ends)
    later = later_channels.c
    last_later = select(func.max(later.channel + 0)).where(
        later.collection == collection, later.first.between(first, last)
    )
    return range(first, max(last, connection.scalar(last_later) or 0) + 1)


def unmet_keys(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    """For each of the filter's keys that no recording could meet, a phrase that names it."""
    unmet = []
    for key, allowed in wanted.items():
        tagged, what = _of_key(tags, collection, key), "the key"
        if isinstance(allowed, Range):
            tagged &= tags.c.kind == allowed.kind.value
            what = f"{_KIND_NAMES[allowed.kind]} as"
        if not connection.scalar(select(exists().where(tagged))):
            unmet.append(f"{what} {quoted(key)}")
    return unmet


def explain_unjudged(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    """For each range, a note on the recordings whose value it cannot compare, if there are any."""
    notes, other = [], tags.alias()
    for key, bounds in _ranges(wanted).items():
        # Adding 0 keeps SQL from the index of kinds, where it would read every comparable value.
        is_judged = exists().where(
            _of_key(tags, collection, key),
            tags.c.channel == other.c.channel,
            tags.c.kind + 0 == bounds.kind.value,
        )
        query = select(func.count(other.c.channel.distinct()), func.min(other.c.value + "")).where(
            _of_key(other, collection, key),
            other.c.kind.in_([kind.value for kind in Kind if kind != bounds.kind]),
            ~is_judged,
        )
        n_recordings, example = connection.execute(query).one()
        if n_recordings:
            notes.append(
                f"The range of {quoted(key)} could not judge {n_recordings} of the collection's "
                f"recordings, and left them out. One has {quoted(example)}, which is not "
                f"{_KIND_NAMES[bounds.kind]}."
            )
    return notes


def _ranges(wanted: Filter) -> dict[str, Range]:
    return {key: allowed for key, allowed in wanted.items() if isinstance(allowed, Range)}


def _kind_of(bound: str) -> Kind:
    return Kind(Magnitude.of(quantity(bound)).kind)


def _of_key(table: FromClause, collection: int, key: str) -> ColumnElement[bool]:
    return (table.c.collection == collection) & (table.c.key == key)


class _ByDialect(FunctionElement[bool]):
    """One condition in two forms, for SQLite and PostgreSQL. Each is slow in the other's."""

    type = Boolean()
    inherit_cache = True


@compiles(_ByDialect)
def _compile(element: _ByDialect, compiler: SQLCompiler, **options: Any) -> str:
    sqlite, postgresql = element.clauses
    chosen = sqlite if compiler.dialect.name == "sqlite" else postgresql
    return f"({compiler.process(chosen, **options)})"


def _on_sqlite(
    collection: int, channel: ColumnElement[int], key: str, allowed: _Allowed
) -> ColumnElement[bool]:
    """Look up each channel's first and then its tags. If few have the value, list those once."""
    later = later_channels.c
    its_first = select(later.first).where(later.collection == collection, later.channel == channel)
    first = func.coalesce(its_first.correlate_except(later_channels).scalar_subquery(), channel)
    is_tagged = _is_tagged(collection, first, key, allowed)
    if isinstance(allowed, Range):  # `channel_ids` has left few channels to look up
        return is_tagged
    firsts = select(tags.c.channel).where(_matches(collection, key, allowed)).correlate(None)
    others = select(later.channel).where(later.collection == collection, later.first.in_(firsts))
    n_firsts = select(func.count()).select_from(firsts.limit(_FEW_RECORDINGS).subquery())
    is_listed = channel.in_(firsts.union_all(others.correlate(None)))
    return case((n_firsts.scalar_subquery() < _FEW_RECORDINGS, is_listed), else_=is_tagged)


def _on_postgresql(
    collection: int, channel: ColumnElement[int], key: str, allowed: _Allowed
) -> ColumnElement[bool]:
    """The planner chooses for itself between looking up each channel and listing them once."""
    later, is_met = later_channels.c, _matches(collection, key, allowed)
    as_first = exists().where(is_met, tags.c.channel == channel)
    through_first = exists().select_from(later_channels.join(tags, later.first == tags.c.channel))
    as_later = through_first.where(is_met, later.collection == collection, later.channel == channel)
    return as_first.correlate_except(tags) | as_later.correlate_except(tags, later_channels)


def _is_tagged(
    collection: int, channel: ColumnElement[int], key: str, allowed: _Allowed
) -> ColumnElement[bool]:
    # Without the cast, SQLite would go through the whole of a range for each channel.
    is_met = _matches(collection, key, allowed, cast(tags.c.number, Double), tags.c.kind + 0)
    return exists().where(is_met, tags.c.channel == channel).correlate_except(tags)


def _matches(
    collection: int,
    key: str,
    allowed: _Allowed,
    number: ColumnElement[float] = tags.c.number,
    kind: ColumnElement[int] = tags.c.kind,
) -> ColumnElement[bool]:
    """The condition that a row of `tags` has this key and an allowed value."""
    of_key = _of_key(tags, collection, key)
    if not isinstance(allowed, Range):
        return of_key & tags.c.value.in_(_allowed_tags(key, allowed))
    columns = number, tags.c.utc_offset_s, tags.c.digits
    bounds = (_within(*columns, *bound) for bound in allowed.bounds.items())
    return and_(of_key, kind == allowed.kind.value, *bounds)


def _allowed_tags(key: str, allowed: Sequence[Value]) -> list[str]:
    values = [as_tag(value) for value in allowed]
    if key == LANGUAGE:  # `English` is `en`, but `en-US` must not take in `en-GB`
        values += [code for name in values if name.isalpha() and (code := language_code(name))]
    return list(dict.fromkeys(values))


def _within(number: Any, utc_offset_s: Any, digits: Any, name: str, bound: str) -> Any:
    """Whether a `Magnitude`, given as values or as SQL columns, is within one bound of its kind.

    A bound with a zone is an instant. Any other is compared with each date's local time.
    """
    read = quantity(bound)
    edge, edge_offset_s, edge_digits, kind = Magnitude.of(read)
    assert edge is not None
    compare, is_lower = _COMPARISONS[name], name.startswith("g")
    roughly = operator.ge if is_lower else operator.le  # this part can be read from the index
    if edge_digits:
        sizes = (digits, edge_digits) if edge > 0 else (edge_digits, digits)
        return roughly(number, edge) & ((number != edge) | compare(*sizes))
    if isinstance(read, datetime) and read.tzinfo:
        utc_s = edge - (edge_offset_s or 0)
        widened_s = utc_s - _DAY_S if is_lower else utc_s + _DAY_S
        return roughly(number, widened_s) & compare(number - utc_offset_s, utc_s)
    if kind == Kind.DATE and not isinstance(read, datetime) and name in ("gt", "lte"):
        next_day = edge + _DAY_S  # a day with no time stands for all of it
        return number >= next_day if is_lower else number < next_day
    return compare(number, edge)
