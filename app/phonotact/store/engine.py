"""Opening SQLite or PostgreSQL from its URL, with the settings that each needs."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from phonotact.errors import StoreError

WAIT_S = 60
"""How long a SQLite connection waits for another's lock."""
_MIN_SQLITE = (3, 35)  # for RETURNING
_PRAGMAS = (
    "synchronous = FULL",  # an acknowledged write outlives a power cut
    "secure_delete = ON",
    "wal_autocheckpoint = 4000",
    "journal_size_limit = 67108864",
)


def make_engine(given: str | URL, read_only: bool) -> Engine:
    """With `read_only`, a SQLite file is left exactly as it is."""
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        raise StoreError("PHONOTACT_DATABASE_URL is not a URL such as sqlite:///PATH") from None
    pool = {"pool_size": 8, "max_overflow": 24, "pool_use_lifo": True, "hide_parameters": True}
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
        # Left to follow a database in SQL_ASCII, the driver would return text as bytes.
        arguments = {"connect_timeout": 5, "client_encoding": "utf8"}
        engine = create_engine(url, pool_pre_ping=True, connect_args=arguments, **pool)
        event.listen(engine, "connect", _prepare_postgres)
        event.listen(engine, "before_cursor_execute", _choose_format)
        return engine
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError("PHONOTACT_DATABASE_URL must name a SQLite file or a PostgreSQL database")
    if sqlite3.sqlite_version_info < _MIN_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. "
            "Use a newer Python, or name a PostgreSQL database in PHONOTACT_DATABASE_URL"
        )
    path = Path(url.database or "")
    if read_only:
        # Unless it is told that the file cannot change, SQLite makes -wal and -shm beside it.
        mode = {"mode": "ro"} if log_of(path).exists() else {"immutable": "1"}
        uri = f"{path.resolve().as_uri()}?{urlencode(mode)}"
        return create_engine(
            url,
            creator=lambda: sqlite3.connect(
                uri, uri=True, isolation_level=None, check_same_thread=False
            ),
            **pool,
        )
    _make_private(path)
    engine = create_engine(url, connect_args={"timeout": WAIT_S, "isolation_level": None}, **pool)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def log_of(path: Path) -> Path:
    """A SQLite file's write-ahead log."""
    return Path(f"{path.resolve()}-wal")


def _make_private(path: Path) -> None:
    """Create the file for its owner alone, or close it to others. SQLite's new files follow it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # An existing file is not opened: closing it would drop this process's locks on it.
        with suppress(FileExistsError):
            path.resolve().touch(0o600, exist_ok=False)
    except OSError as error:
        raise StoreError(f"the database cannot be made: {error}") from None
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):  # it is absent, or another user's
            if (file := Path(f"{path.resolve()}{suffix}")).is_file():
                file.chmod(file.stat().st_mode & 0o600)


def _choose_format(connection: Connection, cursor: Any, *_statement: object) -> None:
    """The option `binary` is for reading much of the index, which as text would travel in hex."""
    if connection.get_execution_options().get("binary"):
        cursor.format = type(cursor.format).BINARY


def _prepare_postgres(connection: Any, _record: object) -> None:
    """It would spend 100 ms on compiling a search for many words, which then takes 20."""
    connection.execute("SET jit = off")
    connection.commit()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # Switching a new file to WAL ignores the busy timeout, and workers start together.
    for remaining in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not remaining or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
