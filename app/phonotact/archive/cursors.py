"""Cursors: where a page ended, as JSON in a form that fits an address or a header."""

import base64
import json
from typing import TypeVar

from pydantic import TypeAdapter

from phonotact.errors import InputError

T = TypeVar("T")


def encode_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def decode_cursor(cursor: str, shape: type[T], of: str) -> T:
    """Its position. One of another `shape` is refused as no cursor `of` a request."""
    try:
        adapter = TypeAdapter(shape, config={"allow_inf_nan": False})
        return adapter.validate_json(base64.urlsafe_b64decode(cursor))
    except ValueError:
        raise wrong_cursor(of) from None


def number_in(cursor: str | None, of: str) -> int:
    """The position of a cursor that is a plain number. It is 0 before the first page."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise wrong_cursor(of)
    return int(cursor or 0)


def wrong_cursor(of: str) -> InputError:
    return InputError(f"this is not the `next_cursor` of {of}", "cursor")
