"""Backups. One is a SQLite database, so the service can also run straight from a copy of it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from phonotact.archive.settings import is_redacting
from phonotact.errors import InputError, blame
from phonotact.progress import Watch
from phonotact.store import jobs, schema, transfer
from phonotact.store.database import Database
from phonotact.store.engine import log_of

_LEFT_OUT = {
    "kind": "InputError",
    "cause": "its speech was yet to be redacted, so it was left out of the backup. Send it again",
}


def export(database: Database, path: Path, watch: Watch) -> dict[str, int]:
    """One snapshot, taken while the service runs. Gives the rows of each table."""
    if path.exists():
        raise InputError("the file exists already", str(path))
    with TemporaryDirectory(dir=path.parent, prefix=".phonotact-") as scratch:
        with closing(Database(draft := Path(scratch, "backup.db"))) as backup:
            backup.migrate()
            with database.read() as source, backup.write() as target:
                raw = [job.id for job in jobs.all_storing(source) if is_redacting(source, job)]
                counts = dict(watch(transfer.copy(source, target, raw), "Exporting"))
                for id_ in raw:
                    jobs.end(target, id_, "failed", json.dumps(_LEFT_OUT))
        draft.replace(path)
    return counts


def restore(database: Database, path: Path, watch: Watch) -> dict[str, int]:
    """All or nothing, and only into a database to which nobody has added anything."""
    with _opened(path) as backup, backup.read() as source, database.write() as target:
        if transfer.holds_user_data(target):
            raise InputError(
                "the database holds references, collections or open jobs. Import into an empty one"
            )
        return dict(watch(transfer.copy(source, target), "Importing"))


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    """The backup at today's schema. It is only read: one that needs changes is copied first."""
    with ExitStack() as stack:
        with blame(str(path)):
            if not path.is_file():
                raise InputError("there is no such file")
            backup = stack.enter_context(closing(Database(path, read_only=True)))
            # SQLite cannot read a log without its index, which it would write beside the backup.
            lacks_index = log_of(path).exists() and not Path(f"{path.resolve()}-shm").exists()
            if lacks_index or backup.schema_revision() not in (None, schema.REVISION):
                copy = Path(stack.enter_context(TemporaryDirectory(prefix="phonotact-")), "copy.db")
                shutil.copyfile(path, copy)
                if log_of(path).exists():
                    shutil.copyfile(log_of(path), log_of(copy))
                backup = stack.enter_context(closing(Database(copy)))
            if not backup.has_schema():
                raise InputError("this is not a backup of Phonotact")
            backup.migrate()
        yield backup
