"""A word stays for as long as it has a posting, and no longer, when transactions overlap."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select, text

from phonotact.archive import writing
from phonotact.store.schema import vocabulary
from tests.builders import ctm
from tests.commands import wait_for
from tests.conftest import serving

PATH = "/v1/collections/calls/recordings"
WAITERS = text(
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


def test_a_deletion_overlaps_another_write(postgres_url):
    def put(id_, words):
        client.put(f"{PATH}/{id_}", json={"words": ctm(words)}).raise_for_status()

    def found(query):
        with database.read() as connection:
            return set(connection.scalars(query))

    def words_left(deleted, other_write):
        with ThreadPoolExecutor(1) as pool:
            with database.write() as connection:
                writing.delete(connection, 1, [deleted])
                other = pool.submit(other_write)
                wait_for(lambda: other.done() or found(WAITERS) != {0})
            other.result()
        return found(select(vocabulary.c.word).where(vocabulary.c.key != b""))

    with serving(database_url=postgres_url, run_jobs=False) as client:
        database = client.app.state.services.database
        put("a", "café tea")
        assert words_left("a", lambda: put("b", "café")) == {"café".encode()}
        put("c", "café")
        assert words_left("b", lambda: client.delete(f"{PATH}/c")) == set()
