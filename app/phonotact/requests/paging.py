"""Reading a listing to its end."""

from collections.abc import Iterator
from typing import Any

from phonotact import limits


def every_item(page: Any, *leading: object, cursor: str | None = None) -> Iterator[Any]:
    """The items of every page that `page(*leading, cursor, limit)` gives."""
    while True:
        found = page(*leading, cursor, limits.PAGE_ITEMS)
        yield from found.items
        if not (cursor := found.next_cursor):
            return
