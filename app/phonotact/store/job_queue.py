"""Huey's queue, in the table that `schema.queue` defines. A message is a job's id, in JSON.

Huey forgets a message when it hands it out. A job's record outlives that, so whoever finds a queued
job with no message sends it again, and a worker passes over a message whose job is not queued.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from huey import PostgresHuey, SqliteHuey
from huey.serializer import JSONSerializer

from phonotact.errors import StoreError
from phonotact.store.database import Database

_WAIT_S = 60


class JobQueue:
    def __init__(self, database: Database) -> None:
        engine = database.engine
        self._driver_error = engine.dialect.loaded_dbapi.Error
        if database.is_sqlite:
            make = partial(SqliteHuey, filename=engine.url.database, timeout=_WAIT_S)
        else:
            arguments, options = engine.dialect.create_connect_args(engine.url)
            options = {"connect_timeout": 5, **options}
            connect = partial(engine.dialect.connect, *arguments, **options)
            make = partial(PostgresHuey, connection=connect, blocking=False)
        with self._errors():
            self._huey = make(
                "phonotact", create_tables=False, results=False, serializer=JSONSerializer()
            )
        self._message = self._huey.task(name="store")(_store)

    def send(self, job: str, *, is_late: bool = False) -> None:
        """Queue a job. One that `is_late` has waited its turn once, so it goes to the front."""
        with self._errors():
            self._message(job, priority=int(is_late))

    def receive(self) -> str | None:
        """The next job's id. No other worker gets the same message."""
        with self._errors():
            message = self._huey.dequeue()
        return None if message is None else str(message.args[0])

    def front(self, limit: int) -> set[str]:
        with self._errors():
            return {message.args[0] for message in self._huey.pending(limit)}

    def close(self) -> None:
        self._huey.storage.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver_error as error:
            raise StoreError(f"the database cannot be used: {str(error).splitlines()[0]}") from None


def _store(job: str) -> None:
    """The signature of a message. `jobs/runner.py` does the work, in another process."""
