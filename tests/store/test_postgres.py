"""What carries a collection past one machine is PostgreSQL's own."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import func, make_url, select

from phonotact.archive.index import Index
from phonotact.archive.selection import Selection
from phonotact.errors import StoreError
from phonotact.store.database import Database
from tests.api.test_terms import CALL
from tests.builders import ctm
from tests.commands import wait_for
from tests.conftest import need, serving
from tests.databases import OwnPostgres
from tests.jobs import test_records as jobs
from tests.store.test_collections import TERMS, places, put, search

PARTITION = (Path(__file__).parents[2] / "deploy/partition.sql").read_text()


def run(url, statements):
    with closing(Database(url)) as database, database.write() as connection:
        connection.connection.cursor().execute(statements)


def test_partitioned_tables_give_the_same_hits(postgres_url, monkeypatch):
    monkeypatch.setattr("phonotact.archive.recordings.SHARD_CHANNELS", 1)
    with serving(database_url=postgres_url) as client:
        client.put("/v1/collections/calls/recordings/a", files=CALL)
        put(client, "b", words=ctm("your password"))
        before = search(client, TERMS)
    run(postgres_url, PARTITION)
    with serving(database_url=postgres_url) as client:
        assert search(client, TERMS) == before
        put(client, "b", words=ctm("a giraffe"))
        put(client, "c", words=ctm("a giraffe"))
        client.delete("/v1/collections/calls/recordings/a")
        assert places(search(client, ["password", "a giraffe"])) == [("b", 0), ("c", 0)]


def test_a_read_replica_answers_queries_and_refuses_writes():
    need(any(Path("/usr/lib/postgresql").glob("*/bin/pg_basebackup")), "Debian's PostgreSQL")
    with (
        OwnPostgres() as primary,
        serving(database_url=primary.url, starts_fully=True) as writer,
        OwnPostgres(primary) as replica,
        serving(database_url=replica.url, starts_fully=True) as reader,
    ):
        item = {"files": {"items.0.phones": CALL["phones"]}, "data": {"items.0.language": "en"}}
        (added,) = writer.post("/v1/references", **item).json()["items"]
        put(writer, "a", words=ctm("pay the bill"))
        wait_for(lambda: reader.get("/v1/collections/calls").is_success)
        assert places(search(reader, ["the bill"])) == [("a", 0.3)]
        answer = reader.post("/v1/language", files={"phones": CALL["phones"]}).json()
        assert answer["feedback"][0]["id"] == added["id"]
        refusal = reader.put("/v1/collections/calls/recordings/b", json={"words": ctm("a")}).json()
        assert (refusal["status"], "read-only" in refusal["detail"]) == (503, True)


def test_a_long_list_of_channels_does_not_make_a_search_scan(postgres_url):
    with serving(database_url=postgres_url) as client:
        put(client, "a", words=ctm("pay the bill"))
    run(
        postgres_url,
        "INSERT INTO postings SELECT 1, 0, int4send(k), 0, c, '' "
        "FROM generate_series(1, 100) k, generate_series(2, 1000) c; ANALYZE",
    )
    scans = select(func.pg_stat_get_xact_numscans(func.to_regclass("postings")))
    with closing(Database(postgres_url)) as database, database.read() as connection:
        index = Index(connection, Selection(1))
        assert len(index.postings_among([(7).to_bytes(4)], np.arange(900))) == 898
        assert connection.scalar(scans) == 0


def test_a_role_with_only_data_rights_runs_jobs(postgres_url):
    role = make_url(postgres_url).database
    url = make_url(postgres_url).set(username=role, password=role).render_as_string(False)
    run(postgres_url, f"CREATE ROLE {role} LOGIN PASSWORD '{role}'")
    try:
        run(postgres_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        with closing(Database(url)) as database, pytest.raises(StoreError, match="as their owner"):
            database.migrate()
        with closing(Database(postgres_url)) as database:
            database.migrate()
        run(
            postgres_url,
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role};"
            f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role}",
        )
        with serving(database_url=url, run_jobs=False, starts_fully=True) as client:
            job = jobs.submit(client, "pay the bill")
            jobs.run(client, jobs.take(client))
            assert (jobs.state(client, job), jobs.said(client)[-1]) == ("succeeded", "bill")
            assert client.delete(jobs.CALLS).status_code == 204
            for right in ("DELETE ON huey_task", "USAGE ON huey_task_id_seq"):
                assert client.get("/readyz").is_success
                run(postgres_url, f"REVOKE {right} FROM {role}")
                refusal = client.get("/readyz")
                assert (refusal.status_code, refusal.json()["detail"][-9:]) == (503, "huey_task")
                run(postgres_url, f"GRANT {right} TO {role}")
    finally:
        run(postgres_url, f"DROP OWNED BY {role}; DROP ROLE {role}")
