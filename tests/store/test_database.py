import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from phonotact.errors import StoreError
from phonotact.services import backup
from phonotact.store import database as database_module
from phonotact.store import schema
from phonotact.store.database import Database, advance
from phonotact.store.engine import log_of
from tests.builders import ctm
from tests.conftest import need, serving
from tests.databases import postgres_database

RECORDINGS = "/v1/collections/c/recordings"
PHONES = "DH IH S IH Z AH T EH S T AH V DH AH G EY T W EY"


def is_on_disk(folder):
    """In another process, since closing a file here would drop SQLite's locks on it."""
    return os.spawnlp(os.P_WAIT, "grep", "grep", "-rq", "swordfish", str(folder)) == 0


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgres_in_another_encoding_keeps_text_or_says_why_not(encoding):
    server = need(os.environ.get("PHONOTACT_TEST_POSTGRES"), "PHONOTACT_TEST_POSTGRES")
    with (
        postgres_database(server, encoding) as url,
        serving(database_url=url, starts_fully=True) as client,
    ):
        for word in ("señor", "привет"):
            body = {"words": ctm(word), "metadata": {"name": word}}
            stored = client.put(f"{RECORDINGS}/{word}", json=body)
            if (encoding, word) == ("LATIN1", "привет"):
                assert "ENCODING 'UTF8'" in stored.json()["detail"]
                continue
            assert client.get(f"{RECORDINGS}/{word}").json()["metadata"] == {"name": word}
            (hit,) = client.post("/v1/collections/c/search", json={"terms": [word]}).json()["hits"]
            assert hit["recording"] == word


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.35 or later"):
        Database(tmp_path / "a.db")


def test_new_and_existing_files_are_private(tmp_path):
    def modes():
        return [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()]

    with closing(Database(tmp_path / "a.db")) as database:
        database.migrate()
        assert modes() == [0o600] * 3
        for path in tmp_path.iterdir():
            path.chmod(0o644)
        Database(tmp_path / "a.db").close()
        assert modes() == [0o600] * 3


def test_what_is_deleted_or_replaced_is_in_no_file(tmp_path):
    with serving(database_url=f"sqlite:///{tmp_path}/a.db") as client:
        for erase in [
            lambda: client.delete(f"{RECORDINGS}/r"),
            lambda: client.put(f"{RECORDINGS}/r", json={"words": ctm("hello")}),
            lambda: client.delete("/v1/collections/c"),
        ]:
            client.put(f"{RECORDINGS}/r", json={"words": ctm("it is swordfish")})
            assert is_on_disk(tmp_path)
            assert erase().is_success
            assert not is_on_disk(tmp_path)
        reference = {"id": "r", "language": "en", "phones": PHONES}
        for erase in [
            lambda: client.delete("/v1/references/r"),
            lambda: client.post("/v1/references", json={"items": [reference]}),
        ]:
            client.post("/v1/references", json={"items": [reference | {"speaker": "swordfish"}]})
            assert is_on_disk(tmp_path)
            assert erase().is_success
            assert not is_on_disk(tmp_path)


def test_a_log_that_a_reader_held_is_cleared_by_the_next_write(tmp_path):
    with closing(Database(path := tmp_path / "a.db")) as database:
        database.migrate()
        with database.read() as reader:
            reader.execute(schema.counters.select()).all()
            with database.write() as writer:
                advance(writer, "channels")
            database.clear_log(wait_s=0.05)
            assert log_of(path).stat().st_size > 0
        with database.write() as writer:
            advance(writer, "channels")
        assert log_of(path).stat().st_size == 0


@pytest.mark.parametrize("kind", ["exported", "older", "copied with its log"])
def test_import_leaves_a_read_only_backup_as_it_is(kind, tmp_path, monkeypatch):
    def watch(steps, _label):
        return steps

    (folder := tmp_path / "back ups?").mkdir()
    path = folder / "backup.db"
    with closing(Database(live := tmp_path / "live.db")) as source:
        source.migrate()
        with source.write() as connection:
            last = advance(connection, "channels", 77)
        if kind == "copied with its log":
            shutil.copy(live, path)
            shutil.copy(log_of(live), log_of(path))
        else:
            backup.export(source, path, watch)
    if kind == "older":
        with closing(sqlite3.connect(path, isolation_level=None)) as old:
            old.execute("UPDATE alembic_version SET version_num = 'older'")
            old.execute("ALTER TABLE counters RENAME TO tallies")

        def upgrade(connection):
            connection.exec_driver_sql("ALTER TABLE tallies RENAME TO counters")

        monkeypatch.setattr(database_module, "upgrade", upgrade)
    path.chmod(0o444)
    folder.chmod(0o555)
    before = contents(folder), folder.stat().st_mtime_ns, path.stat().st_mode
    with closing(Database(tmp_path / "new.db")) as target:
        target.migrate()
        backup.restore(target, path, watch)
        with target.write() as connection:
            assert advance(connection, "channels") == last + 1
    assert (contents(folder), folder.stat().st_mtime_ns, path.stat().st_mode) == before
