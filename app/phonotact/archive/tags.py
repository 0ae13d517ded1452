"""Metadata as rows of `tags`, one for each key and value, which SQL can filter on.

A recording's metadata is stored once, under the id of its first channel, and `later_channels`
leads there from its other channels. Languages differ between channels, so each has its own.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection

from phonotact.errors import InputError
from phonotact.formats.values import Quantity, quantity
from phonotact.store.database import bulk_insert
from phonotact.store.schema import later_channels, tags
from phonotact.text.languages import language_code

LANGUAGE = "language"

Value = str | int | float | bool
Metadata = dict[str, Value | list[Value]]

_TAGGED_SHARE = 0.25
"""A channel counts as being in every language that has this share of its speech."""

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")
_EPOCH = datetime(1970, 1, 1)


class Kind(IntEnum):
    """These numbers are stored."""

    TEXT = 0
    NUMBER = 1
    DATE = 2


class Magnitude(NamedTuple):
    """A value as a range compares it. These are the last columns of `tags`."""

    number: float | None = None
    """The number; or for a date, the seconds from 1970 to its local time."""
    utc_offset_s: int | None = None
    """For a date. It is 0 if the date states no zone."""
    digits: str | None = None
    """For a number too large for a double to hold exactly: text that sorts as its size does."""
    kind: int = Kind.TEXT.value

    @classmethod
    def of(cls, read: Quantity | None) -> "Magnitude":
        if isinstance(read, Decimal):
            if not math.isfinite(number := float(read)):
                return cls()
            whole, _, fraction = f"{read.copy_abs():f}".partition(".")
            digits = f"{len(whole):03}{whole}{fraction.rstrip('0')}"
            return cls(
                number, digits=digits if abs(number) >= 2**53 else None, kind=Kind.NUMBER.value
            )
        if read is None:
            return cls()
        moment = read if isinstance(read, datetime) else datetime.combine(read, time())
        local, offset = moment.replace(tzinfo=None) - _EPOCH, moment.utcoffset()
        offset_s = int(offset.total_seconds()) if offset else 0
        return cls(local.total_seconds(), offset_s, kind=Kind.DATE.value)


class Tagged(NamedTuple):
    """A recording, as far as its tags go."""

    metadata: Metadata
    languages: dict[int, list[str]]
    """For each of its channels, by id."""


def as_tag(value: Value) -> str:
    """A form sends every value as text, so 7, 7.0, "7" and "7.0" are one tag. "007" is another."""
    text = value if isinstance(value, str) else json.dumps(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def tagged_languages(shares: Mapping[str, float]) -> list[str]:
    """The languages that a filter takes a channel to be in, given their shares of its speech."""
    return [language for language, share in shares.items() if share >= _TAGGED_SHARE]


def tags_by_key(metadata: Metadata, languages: Iterable[str]) -> dict[str, set[str]]:
    """A channel's tags. `language` in the metadata replaces its `languages`.

    A language is also tagged with its code, so `en-US` and `English` pass the filter `en`.
    """
    found = {key: _tags_of(values) for key, values in {LANGUAGE: [*languages], **metadata}.items()}
    found[LANGUAGE] |= {language_code(name) or name for name in found[LANGUAGE]}
    return found


def group_of(key: str, tag: str) -> str:
    """What `group_by` counts a tag under: a language's code, a date's day, or else the tag."""
    if key == LANGUAGE:
        return language_code(tag) or tag
    read = read_tag(tag)
    return tag if read is None or isinstance(read, Decimal) else read.isoformat()[:10]


def read_tag(tag: str) -> Quantity | None:
    """None also for an ambiguous value, which an earlier release may have stored."""
    with suppress(InputError):
        return quantity(tag)
    return None


def add(connection: Connection, collection: int, recordings: Sequence[Tagged]) -> None:
    rows = (row for recording in recordings for row in _rows(recording))
    bulk_insert(connection, tags, ((collection, *row) for row in rows))
    channels = (sorted(recording.languages) for recording in recordings)
    if later := [(collection, id_, ids[0]) for ids in channels for id_ in ids[1:]]:
        bulk_insert(connection, later_channels, later)


def remove(connection: Connection, collection: int, channel: int) -> None:
    for table in (tags, later_channels):
        connection.execute(table.delete().filter_by(collection=collection, channel=channel))


def _rows(recording: Tagged) -> Iterator[tuple[Any, ...]]:
    """The columns of `tags` from `channel` on."""
    metadata, first = recording.metadata, min(recording.languages)
    stated = {key: metadata[key] for key in metadata.keys() & {LANGUAGE}}
    for channel, languages in recording.languages.items():
        for key, its_tags in tags_by_key(
            metadata if channel == first else stated, languages
        ).items():
            yield from ((channel, key, tag, *Magnitude.of(read_tag(tag))) for tag in its_tags)


def _tags_of(values: Value | Sequence[Value]) -> set[str]:
    return set(map(as_tag, [values] if isinstance(values, Value) else values))
