"""Finding a collection by name, and what to tell the user when something is not there."""

from collections.abc import Collection

from sqlalchemy import Connection

from phonotact.archive import recordings
from phonotact.archive.filters import Filter, explain_unjudged, unmet_keys
from phonotact.errors import InputError, NotFoundError, quoted


def find_collection(connection: Connection, name: str) -> int:
    return require(recordings.find_collection(connection, name), name)


def check_name(connection: Connection, name: str) -> None:
    """A new collection needs a plain name. One that exists keeps the name that it has."""
    if not is_plain(name) and recordings.find_collection(connection, name) is None:
        raise InputError(
            f"a collection cannot be called {quoted(name)}. Its name may not begin or end with "
            "a space, or be only dots"
        )


def is_plain(name: str) -> bool:
    """Spaces around a name do not show, and clients drop `.` and `..` from an address."""
    return name == name.strip() and bool(name.strip("."))


def require(collection: int | None, name: str) -> int:
    if collection is None:
        raise NotFoundError(f"there is no collection {quoted(name)}")
    return collection


def no_recording(name: str, id_: str) -> NotFoundError:
    return NotFoundError(f"there is no recording {quoted(id_)} in {quoted(name)}")


def explain_filter(connection: Connection, collection: int, wanted: Filter) -> list[str]:
    return [
        f"No recording of the collection has {unmet}, so none passes the filter."
        for unmet in unmet_keys(connection, collection, wanted)
    ] + explain_unjudged(connection, collection, wanted)


def explain_absent(
    connection: Connection, collection: int, ids: Collection[str] | None
) -> list[str]:
    """A note on any of the recordings to look in that are not stored."""
    if not ids or not (absent := {*ids} - recordings.find(connection, collection, ids).keys()):
        return []
    return [
        f"The collection lacks {len(absent)} of the `recordings`, such as {quoted(min(absent))}."
    ]
