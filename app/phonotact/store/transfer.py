"""Copying everything from one database to another (SQLite or PostgreSQL)."""

import json
from collections.abc import Collection, Iterator

from sqlalchemy import JSON, ColumnElement, Connection, Table, exists, func, select, text, true

from phonotact.store.database import bulk_insert
from phonotact.store.schema import collections, job_requests, metadata, references

_ROWS_AT_ONCE = {"postings": 50_000}
"""The other tables' rows can be large, and go a hundred at a time."""


def holds_user_data(connection: Connection) -> bool:
    is_enrolled = (references.c.model == "") & references.c.language.is_not(None)
    has_speech = exists().select_from(collections) | exists().select_from(job_requests)
    return bool(connection.scalar(select(exists().where(is_enrolled) | has_speech)))


def copy(
    source: Connection, target: Connection, without_requests: Collection[str] = ()
) -> Iterator[tuple[str, int]]:
    """Replace all that `target` holds. Yields each table's name and number of rows when done.

    `without_requests` has the ids of jobs whose requests are left out.
    """
    for table in metadata.sorted_tables:
        target.execute(table.delete())
        is_wanted = table.c.job.not_in(without_requests) if table is job_requests else true()
        yield table.name, _copy_table(source, target, table, is_wanted)
    if target.dialect.name == "postgresql":
        last = target.scalar(select(func.coalesce(func.max(collections.c.id), 1)))
        sequence = "pg_get_serial_sequence('collections', 'id')"
        target.execute(text(f"SELECT setval({sequence}, :last)"), {"last": last})


def _copy_table(
    source: Connection, target: Connection, table: Table, is_wanted: ColumnElement[bool]
) -> int:
    is_json, n_rows = [isinstance(column.type, JSON) for column in table.columns], 0
    options = {"yield_per": _ROWS_AT_ONCE.get(table.name, 100)}
    for part in source.execute(
        select(table).where(is_wanted), execution_options=options
    ).partitions():
        rows = [tuple(row) for row in part]
        if any(is_json):
            rows = [
                tuple(
                    json.dumps(v) if as_json else v for v, as_json in zip(row, is_json, strict=True)
                )
                for row in rows
            ]
        bulk_insert(target, table, rows)
        n_rows += len(rows)
    return n_rows
