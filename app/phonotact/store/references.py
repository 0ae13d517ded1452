"""The references."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, inspect, select

from phonotact.arrays import batched
from phonotact.language.corpus import Reference
from phonotact.store import derived
from phonotact.store.database import advance, upsert
from phonotact.store.schema import counters, references

_USER = ""
_GONE = {"language": None, "speaker": None, "packed": None, "confirmed": None}


class Change(NamedTuple):
    id: str
    is_bundled: bool
    revision: int
    reference: Reference | None
    """None if it was deleted."""


def put(connection: Connection, added: Sequence[Reference]) -> None:
    """Store users' references, in place of any with the same ids."""
    revision = advance(connection, "references")
    for ids in batched((reference.id for reference in added), 5000):
        derived.forget(connection, ids)
        bundled = references.c.id.in_(ids) & (references.c.model != _USER)
        connection.execute(references.update().where(bundled).values(revision=revision, **_GONE))
    upsert(connection, references, [_row(reference, _USER, revision) for reference in added])


def delete(connection: Connection, id_: str) -> bool:
    revision = advance(connection, "references")
    derived.forget(connection, [id_])
    live = (references.c.id == id_) & references.c.language.is_not(None)
    return (
        connection.execute(
            references.update().where(live).values(revision=revision, **_GONE)
        ).rowcount
        > 0
    )


def put_back(connection: Connection, model: str, bundled: Reference) -> None:
    """Make one of a model's references its own again, in place of any user's with that id."""
    delete(connection, bundled.id)
    upsert(connection, references, [_row(bundled, model, advance(connection, "references"))])


def any_of_users(connection: Connection) -> bool:
    live = (references.c.model == _USER) & references.c.language.is_not(None)
    return inspect(connection).has_table(references.name) and bool(
        connection.scalar(select(exists().where(live)))
    )


def is_seeded(connection: Connection, model: str) -> bool:
    return (
        connection.scalar(select(counters.c.value).where(counters.c.name == f"seeded:{model}"))
        is not None
    )


def seed(connection: Connection, model: str, bundled: Sequence[Reference]) -> None:
    """Bring in a model's references once, but none whose id a user has taken or deleted."""
    revision = advance(connection, "references")
    if is_seeded(connection, model):
        return
    # A user's change leaves no model's row alive, so an id that has one is untouched or put back.
    is_a_models = (references.c.model != _USER) & references.c.language.is_not(None)
    untouched = select(references.c.id).where(is_a_models)
    taken = set(connection.scalars(select(references.c.id).except_(untouched)))
    upsert(connection, references, [_row(r, model, revision) for r in bundled if r.id not in taken])
    upsert(connection, counters, [{"name": f"seeded:{model}", "value": revision}])


def changes(connection: Connection, model: str, after: int) -> Iterator[Change]:
    """What has happened to this model's references and the users' since a revision."""
    wanted = (references.c.revision > after) & references.c.model.in_([_USER, model])
    for id_, owner, revision, language, speaker, packed, confirmed in connection.execute(
        select(references).where(wanted)
    ):
        is_bundled = owner != _USER
        reference = (
            None
            if language is None
            else Reference(id_, language, speaker, packed, is_bundled, bool(confirmed))
        )
        yield Change(id_, is_bundled, revision, reference)


def lock_and_list_changes(connection: Connection, after: int) -> set[str]:
    """The ids that changed since a revision. No more can change until the transaction ends."""
    advance(connection, "references", by=0)
    return set(connection.scalars(select(references.c.id).where(references.c.revision > after)))


def revision(connection: Connection) -> int:
    return int(
        connection.execute(
            select(counters.c.value).where(counters.c.name == "references")
        ).scalar_one()
    )


def _row(reference: Reference, model: str, revision: int) -> dict[str, object]:
    labels = {"language": reference.language, "speaker": reference.speaker}
    return {
        "id": reference.id,
        "model": model,
        "revision": revision,
        "packed": reference.packed,
        "confirmed": reference.is_confirmed,
        **labels,
    }
