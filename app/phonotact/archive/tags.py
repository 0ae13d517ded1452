"""Metadata as tags that SQL can filter on: by value, or by a range of numbers or dates."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, and_, cast, exists, func, select, true

from phonotact.errors import InputError, quoted
from phonotact.store.schema import tags

LANGUAGE = "language"

Value = str | int | float | bool

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:.*)?")
_EPOCH = datetime(1970, 1, 1)
_DAY_S = 86_400


class Magnitude(NamedTuple):
    """A value that can lie in a range."""

    number: float | None = None
    """The number; or for a date, the seconds since 1970 on its own clock."""
    utc_offset_s: int | None = None
    """None for a number, and 0 for a date that states no zone."""


class Range(NamedTuple):
    """Bounds that are all numbers, or all ISO 8601 dates with or without a time."""

    gte: Value | None = None
    gt: Value | None = None
    lte: Value | None = None
    lt: Value | None = None

    def check(self) -> None:
        bounds = [bound for bound in self if bound is not None]
        for bound in bounds:
            if magnitude(as_tag(bound)).number is None:
                raise InputError(f"{quoted(bound)} is not a number, or a date such as 2026-03-31")
        if len({magnitude(as_tag(bound)).utc_offset_s is None for bound in bounds}) != 1:
            raise InputError("a range needs `gte`, `gt`, `lte` or `lt`: all numbers or all dates")

    @property
    def is_of_dates(self) -> bool:
        return any(magnitude(as_tag(bound)).utc_offset_s is not None for bound in self if bound)


Filter = Mapping[str, Sequence[Value] | Range]
"""Every key must have one of its values, or a value in its range."""


def as_tag(value: Value) -> str:
    """A form sends every value as text, so 7, 7.0, "7" and "7.0" are one tag. "007" is another."""
    text = value if isinstance(value, str) else json.dumps(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def magnitude(tag: str) -> Magnitude:
    if _NUMBER.fullmatch(tag) and math.isfinite(float(tag)):
        return Magnitude(float(tag))
    if not (moment := _moment(tag)):
        return Magnitude()
    offset = moment.utcoffset()
    on_its_clock = moment.replace(tzinfo=None) - _EPOCH
    return Magnitude(on_its_clock.total_seconds(), int(offset.total_seconds()) if offset else 0)


def group_of(tag: str) -> str:
    """A date counts under its day, as written. Any other value is its own group."""
    return tag[:10] if _moment(tag) else tag


def tag_rows(metadata: Mapping[str, Value | Sequence[Value]]) -> set[tuple[object, ...]]:
    """The columns of `tags` from `key` on."""
    return {
        (key, tag, *magnitude(tag))
        for key, value in metadata.items()
        for tag in map(as_tag, [value] if isinstance(value, Value) else value)
    }


def passes(collection: int, channel: ColumnElement[int], wanted: Filter) -> ColumnElement[bool]:
    """The condition that a channel has the wanted tags."""
    condition: ColumnElement[bool] = true()
    # Without the cast, SQLite would go through the whole of a range for each channel.
    number = cast(tags.c.number, Double)
    for key, allowed in wanted.items():
        is_met = _matches(collection, key, allowed, number)
        condition &= exists().where(is_met, tags.c.channel == channel)
    return condition


def channel_ids(connection: Connection, collection: int, wanted: Filter) -> range | None:
    """Ids that include all the channels within the filter's ranges. None if it has no range.

    Ids rise as recordings are stored, so a range of dates is as a rule a short run of them.
    """
    ends = [
        connection.execute(
            select(func.min(tags.c.channel + 0), func.max(tags.c.channel + 0)).where(
                _matches(collection, key, allowed)  # adding 0 keeps SQL to the index of numbers
            )
        ).one()
        for key, allowed in wanted.items()
        if isinstance(allowed, Range)
    ]
    if not ends:
        return None
    return range(max(first or 0 for first, _ in ends), min(last or 0 for _, last in ends) + 1)


def unmet_keys(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    """For each of the filter's keys that no recording could meet, a phrase that names it."""
    unmet = []
    for key, allowed in wanted.items():
        tagged, what = (tags.c.collection == collection) & (tags.c.key == key), "the key"
        if isinstance(allowed, Range):
            tagged &= tags.c.number.is_not(None) & _is_date(allowed.is_of_dates)
            what = "a date such as 2026-03-31 as" if allowed.is_of_dates else "a number as"
        if not connection.scalar(select(exists().where(tagged))):
            unmet.append(f"{what} {quoted(key)}")
    return unmet


def _moment(tag: str) -> datetime | None:
    try:
        return datetime.fromisoformat(tag) if _DATE.fullmatch(tag) else None
    except ValueError:
        return None


def _is_date(is_date: bool) -> ColumnElement[bool]:
    return tags.c.utc_offset_s.is_not(None) if is_date else tags.c.utc_offset_s.is_(None)


def _matches(
    collection: int,
    key: str,
    allowed: Sequence[Value] | Range,
    column: ColumnElement[float] = tags.c.number,
) -> ColumnElement[bool]:
    of_key = (tags.c.collection == collection) & (tags.c.key == key)
    if not isinstance(allowed, Range):
        return of_key & tags.c.value.in_([as_tag(value) for value in allowed])
    bounds = [
        (name, as_tag(bound)) for name, bound in allowed._asdict().items() if bound is not None
    ]
    return and_(
        of_key, _is_date(allowed.is_of_dates), *(_within(column, *bound) for bound in bounds)
    )


def _within(column: ColumnElement[float], name: str, bound: str) -> ColumnElement[bool]:
    """A bound with a zone is an instant. Any other is compared with each date's own clock."""
    (number, offset_s), moment = magnitude(bound), _moment(bound)
    assert number is not None
    if moment and len(bound) == len("2026-03-31") and name in ("gt", "lte"):
        name, number = {"gt": "gte", "lte": "lt"}[name], number + _DAY_S  # the whole day counts

    def compared(value: ColumnElement[float], edge: float) -> ColumnElement[bool]:
        sides = {"gte": value >= edge, "gt": value > edge, "lte": value <= edge}
        return sides.get(name, value < edge)

    if not (moment and moment.tzinfo):
        return compared(column, number)
    utc_s = number - (offset_s or 0)
    # The first can be read from the index.
    roughly = compared(column, utc_s + (-_DAY_S if name.startswith("g") else _DAY_S))
    return roughly & compared(column - tags.c.utc_offset_s, utc_s)
