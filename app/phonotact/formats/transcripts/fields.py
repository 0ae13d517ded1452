"""Typed access to parsed JSON. Where a function takes several keys, the first with a value wins."""

import math
from typing import Any

from phonotact.errors import FormatError, quoted
from phonotact.formats.text import not_a_number

Json = dict[str, Any]


def first(item: Json, *keys: str) -> Any:
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def as_object(value: Any) -> Json:
    if not isinstance(value, dict):
        raise FormatError(f"expected a JSON object with named fields, found {quoted(value)}")
    return value


def child(item: Json, *keys: str) -> Json:
    """An object, which is empty if it is missing."""
    value = first(item, *keys)
    return {} if value is None else as_object(value)


def values(item: Json, *keys: str) -> list[Any]:
    """A list, which is empty if it is missing."""
    value = first(item, *keys)
    if value is not None and not isinstance(value, list):
        raise FormatError(f"`{keys[0]}` is {quoted(value)}, not a JSON list")
    return value or []


def children(item: Json, *keys: str) -> list[Json]:
    return [as_object(value) for value in values(item, *keys)]


def leads_with(item: Json, key: str, *marks: str) -> bool:
    """Whether `key` holds a list whose first entry has any of these fields."""
    entries = item.get(key)
    entry = entries[0] if isinstance(entries, list) and entries else None
    return isinstance(entry, dict) and any(mark in entry for mark in marks)


def text(item: Json, *keys: str) -> str:
    """A string that the format requires. A null is an empty one."""
    value = first(item, *keys)
    if value is None and not any(key in item for key in keys):
        raise FormatError(f"`{keys[0]}` is missing beside the fields {quoted(', '.join(item))}")
    if isinstance(value, list | dict | bool):
        raise FormatError(f"`{keys[0]}` is {quoted(value)}, not a JSON string")
    return _spelled(value)


def label(item: Json, *keys: str) -> str | None:
    """An optional name, such as a speaker's, which may be written as a number."""
    value = first(item, *keys)
    return None if isinstance(value, list | dict | bool) else _spelled(value).strip() or None


def _spelled(value: str | float | None) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value or ""


def as_number(value: Any, key: str) -> float | None:
    """A number, which may be written as a string. None if missing: WhisperX writes NaN for that."""
    if value is None or value == "":
        return None
    try:
        found = math.inf if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        found = math.inf
    if math.isinf(found):
        raise not_a_number(str(value), f"`{key}`", None)
    return None if math.isnan(found) else found


def number(item: Json, *keys: str, unit: float = 1.0) -> float | None:
    """The number divided by `unit`: 1000 turns milliseconds into seconds."""
    for key in keys:
        if (found := as_number(item.get(key), key)) is not None:
            return found / unit
    return None


def confidence(item: Json, *keys: str, default: float = 1.0) -> float:
    """A probability. Recognizers round, so it may pass 1 by a little."""
    found = number(item, *keys or ["confidence"])
    if found is not None and not 0 <= found <= 1.05:
        raise FormatError(f"a word has the confidence {found:g}, not 0 to 1")
    return default if found is None else min(found, 1.0)


def from_log(log_probability: float | None) -> float:
    return math.exp(min(log_probability or 0.0, 0.0))


def span(start_s: float | None, duration_s: float | None) -> tuple[float | None, float | None]:
    return start_s, None if start_s is None or duration_s is None else start_s + duration_s


def channel_from_zero(index: float | None) -> str | None:
    return None if index is None else f"{index + 1:g}"
