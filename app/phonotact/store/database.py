"""Transactions and migrations, for SQLite and PostgreSQL."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ARRAY,
    URL,
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Table,
    Text,
    bindparam,
    cast,
    column,
    exc,
    extract,
    func,
    inspect,
    literal,
    or_,
    select,
    text,
    true,
)
from sqlalchemy.pool import PoolProxiedConnection

from phonotact import work
from phonotact.arrays import batched
from phonotact.bundled import MIGRATIONS
from phonotact.errors import StoreError
from phonotact.rights import ALL, Visible
from phonotact.store import schema
from phonotact.store.engine import WAIT_S, make_engine

_WRITER_KIB, _READER_KIB = 64_000, 2000
_MAX_PARAMETERS = 999
_REFUSALS = {  # by PostgreSQL's code
    "22P05": "the database's encoding lacks a character of this text. Move to one made with "
    "ENCODING 'UTF8', by `phonotact export` and `phonotact import`",
    "42501": "the database's role lacks a right. It must read and write every table and use every "
    "sequence. To make or upgrade the tables, run `phonotact collections list` once as their owner",
}
_MIGRATION_LOCK = 0x70686F6E
_LACKING_RIGHTS = text("""
    SELECT name FROM unnest(CAST(:tables AS text[])) name
    WHERE EXISTS (
        SELECT FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) needed
        WHERE NOT has_table_privilege(name, needed)
    ) OR EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = to_regclass(name) AND atthasdef
        AND NOT has_sequence_privilege(pg_get_serial_sequence(name, attname), 'USAGE')
    )
""")
"""The tables that the role cannot use in every way, or whose sequence of ids it cannot use."""


class Database:
    def __init__(self, url: str | Path, *, read_only: bool = False) -> None:
        """With `read_only`, a SQLite file is left exactly as it is."""
        self.engine = make_engine(
            URL.create("sqlite", database=str(url)) if isinstance(url, Path) else url, read_only
        )
        self._log_holds_erased = False
        self._kept: PoolProxiedConnection | None = None
        self._kept_lock = threading.Lock()
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite has one writer. Threads queue here, where waiting is fair and does not poll.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one snapshot."""
        with self._errors(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, erases: bool = False) -> Iterator[Connection]:
        """A transaction. One that `erases` users' data is followed by `clear_log`."""
        work.account().step_aside()
        with self._errors(), self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA cache_size = -{_WRITER_KIB}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            try:
                yield connection
            finally:
                if self.is_sqlite:  # only the one writer may hold that much
                    connection.exec_driver_sql(f"PRAGMA cache_size = -{_READER_KIB}")
        if erases or self._log_holds_erased:
            self.clear_log(WAIT_S if erases else 0)

    def clear_log(self, wait_s: float = WAIT_S) -> None:
        """Empty SQLite's write-ahead log, in which deleted and replaced rows can still be read.

        A reader that began earlier, such as an export, needs those rows. If it outlasts `wait_s`,
        each later write tries again.
        """
        if not self.is_sqlite:
            return
        work.account().step_aside()
        deadline = time.monotonic() + wait_s
        while not self._has_cleared_log() and time.monotonic() < deadline:
            time.sleep(0.01)

    def _has_cleared_log(self) -> bool:
        """One try. Waiting inside SQLite would keep other writers out."""
        with self._errors(), self._writer, self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                result = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                self._log_holds_erased = bool(result.one()[0])
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * WAIT_S}")
            return not self._log_holds_erased

    def reference_revision(self) -> int:
        """Read for every language query, so it bypasses SQLAlchemy for speed."""
        with self._errors():
            if not self.is_sqlite:
                with closing(self.engine.raw_connection()) as connection:
                    return _reference_revision(connection)
            # SQLite answers sooner than the pool can lend a connection, so one is kept for this.
            with self._kept_lock:
                self._kept = self._kept or self.engine.raw_connection()
                return _reference_revision(self._kept)

    def check_usable(self) -> None:
        """Raise unless the database answers, and this role may read and write every table."""
        self.reference_revision()
        if self.is_sqlite:
            return
        names = [*schema.metadata.tables, schema.queue("postgresql").name]
        with self.read() as connection:
            lacking = connection.scalars(_LACKING_RIGHTS, {"tables": names}).all()
        if lacking:
            raise StoreError(f"{_REFUSALS['42501']}. It lacks rights on {', '.join(lacking)}")

    def is_read_only(self) -> bool:
        """Whether it is a PostgreSQL that refuses writes, as a standby does."""
        if self.is_sqlite:
            return False
        with self.read() as connection:
            setting = connection.exec_driver_sql("SHOW transaction_read_only").scalar()
        return bool(setting == "on")

    def schema_revision(self) -> str | None:
        with self.read() as connection:
            return _revision(connection)

    def has_schema(self) -> bool:
        return self.schema_revision() is not None

    def migrate(self) -> None:
        """Bring the schema up to date. Replicas that start together take turns."""
        if self.schema_revision() == schema.REVISION:
            return
        with self.write(erases=True) as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if _revision(connection) is None:
                schema.create(connection)
            else:
                upgrade(connection)

    def close(self) -> None:
        with self._kept_lock:
            if self._kept:
                self._kept.close()
            self._kept = None
        self.engine.dispose()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        driver = self.engine.dialect.loaded_dbapi
        # A write to a read replica is an internal error.
        unusable = exc.InternalError, driver.InternalError, driver.OperationalError
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, *unusable) as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise StoreError(f"the database cannot be used: {cause}") from None
        except (exc.DatabaseError, driver.DatabaseError) as error:
            if (code := getattr(getattr(error, "orig", error), "sqlstate", None)) in _REFUSALS:
                raise StoreError(_REFUSALS[code]) from None
            if "malformed" in str(error):
                raise StoreError(f"{self.engine.url.database} is damaged or cut short") from None
            if "not a database" not in str(error):
                raise
            raise StoreError(f"{self.engine.url.database} is not a SQLite database") from None


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the migrations that the database lacks, up to `revision`."""
    from alembic import command, config, script  # noqa: PLC0415 - slow to import, and rarely needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    steps = script.ScriptDirectory.from_config(settings).walk_revisions()
    if (found := _revision(connection)) not in {None, *(step.revision for step in steps)}:
        raise StoreError(
            f"the database has schema {found}, from a newer release; "
            f"this one knows up to {schema.REVISION}. Upgrade Phonotact"
        )
    command.upgrade(settings, revision)


def upsert(
    connection: Connection, table: Table, rows: Sequence[dict[str, Any]], *, replace: bool = True
) -> None:
    """Insert the rows. One whose key exists replaces the old row, or else is passed over."""
    if not rows:
        return
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    changes = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    if replace:
        connection.execute(
            insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows
        )
    else:
        connection.execute(insert.on_conflict_do_nothing(), rows)


def bulk_insert(connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
    """Insert plain values in the order of the columns, by the driver's fastest way."""
    if connection.dialect.name == "sqlite":
        _insert_listed(connection, table, rows, "")
        return
    with connection.connection.cursor().copy(f"COPY {table.name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def insert_absent(connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]]) -> None:
    """As `bulk_insert`, but a row whose key exists is passed over."""
    _insert_listed(connection, table, rows, "ON CONFLICT DO NOTHING")


def _insert_listed(
    connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]], clause: str
) -> None:
    """Many rows to a statement."""
    width, values = len(table.columns), chain.from_iterable(rows)
    mark = "?" if connection.dialect.name == "sqlite" else "%s"
    cursor, marks = connection.connection.cursor(), f"({', '.join([mark] * width)})"
    for batch in batched(values, _MAX_PARAMETERS // width * width):
        listed = ", ".join([marks] * (len(batch) // width))
        cursor.execute(f"INSERT INTO {table.name} VALUES {listed} {clause}", batch)  # noqa: S608


def listing(numbers: Iterable[int]) -> str:
    """Any number of integers as one SQL parameter, for `listed_numbers`."""
    return ",".join(map(str, numbers))


@cache
def listed_numbers(dialect: str, parameter: str = "listed") -> FromClause:
    """The `listing` in a parameter, as a table of one `value`."""
    listed, value = bindparam(parameter, type_=Text), column("value", BigInteger)
    if dialect == "sqlite":
        return func.json_each("[" + listed + "]").table_valued(value)
    numbers = cast(func.string_to_array(listed, ","), ARRAY(BigInteger))
    return func.unnest(numbers).table_valued(value).render_derived()


def advance(connection: Connection, counter: str, by: int = 1) -> int:
    """Increase a counter, and hold its lock until the transaction ends."""
    table = schema.counters
    update = table.update().where(table.c.name == counter).values(value=table.c.value + by)
    return int(connection.execute(update.returning(table.c.value)).scalar_one())


def is_visible(collection: ColumnElement[str], visible: Visible) -> ColumnElement[bool]:
    """The condition on a collection's name. It is no LIKE, which ignores case in SQLite."""
    begins = (func.substr(collection, 1, len(prefix)) == prefix for prefix in visible.prefixes)
    return true() if visible == ALL else or_(collection.in_(visible.names), *begins)


def now(connection: Connection) -> ColumnElement[float]:
    """Unix time on the database's machine, since the replicas' clocks may differ."""
    if connection.dialect.name == "sqlite":
        return literal(time.time())
    return cast(extract("epoch", func.clock_timestamp()), Double)


def _reference_revision(connection: PoolProxiedConnection) -> int:
    cursor = connection.cursor()
    cursor.execute("SELECT value FROM counters WHERE name = 'references'")
    return int(cursor.fetchall()[0][0])


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(schema.version.name):
        return None
    return connection.execute(select(schema.version)).scalar()
