"""Backups. One is a SQLite database, so the service can also run straight from a copy of it."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.errors import InputError, blame
from app.progress import Watch
from app.store import transfer
from app.store.database import Database


def export(database: Database, path: Path, watch: Watch) -> dict[str, int]:
    """One snapshot, taken while the service runs. Gives the rows of each table."""
    if path.exists():
        raise InputError("the file exists already", str(path))
    with TemporaryDirectory(dir=path.parent, prefix=".phonotact-") as scratch:
        with closing(Database(draft := Path(scratch, "backup.db"))) as backup:
            backup.migrate()
            with database.read() as source, backup.write() as target:
                counts = dict(watch(transfer.copy(source, target), "Exporting"))
        draft.chmod(0o600)
        draft.replace(path)
    return counts


def restore(database: Database, path: Path, watch: Watch) -> dict[str, int]:
    """All or nothing, and only into a database to which nobody has added anything."""
    with blame(str(path)):
        if not path.is_file():
            raise InputError("there is no such file")
        backup = Database(path)
        if not backup.has_schema():
            raise InputError("this is not a backup of Phonotact")
        backup.migrate()
    with closing(backup), backup.read() as source, database.write() as target:
        if transfer.holds_user_data(target):
            raise InputError(
                "the database holds references or collections. Import into an empty one"
            )
        return dict(watch(transfer.copy(source, target), "Importing"))
