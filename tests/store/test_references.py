from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from phonotact.errors import StoreError
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.store import schema
from phonotact.store.database import Database, upgrade
from tests.api.test_language import ask, llr
from tests.builders import speak
from tests.commands import phonotact
from tests.conftest import serving

pytestmark = pytest.mark.usefixtures("database_url")


def items(language, n, label=None, n_phones=90, channel=0):
    return [
        {
            "id": f"{label or language}/{k}",
            "language": label or language,
            "speaker": f"s{k}",
            "phones": {"one": speak(language, n_phones, k, channel)},
        }
        for k in range(n)
    ]


def add(client, added, status=201, **more):
    response = client.post("/v1/references", json={"items": added, **more})
    assert response.status_code == status, response.text
    return response.json()


def ids(client):
    found, cursor = [], {}
    while True:
        page = client.get("/v1/references", params={"limit": 17, **cursor}).json()
        found += [item["id"] for item in page["items"]]
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}


def cluster_sizes(client, language):
    return sum(
        own["size"]
        for own in client.get("/v1/clusters").json()["items"]
        if own["language"] == language
    )


def test_the_migrations_build_the_schema(database_url):
    database = Database(database_url)
    with database.write() as connection:
        upgrade(connection)
        context = MigrationContext.configure(connection)
        tables = [schema.metadata, schema.queue(connection.dialect.name).metadata]
        assert (context.get_current_revision(), compare_metadata(context, tables)) == (
            schema.REVISION,
            [],
        )
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="9999, from a newer release"):
        database.migrate()
    database.close()


def test_a_change_is_seen_by_the_next_query_on_any_replica_and_outlives_them(toy_model):
    (item,) = items("xa", 1, n_phones=280)
    with serving(model=toy_model) as one, serving(model=toy_model) as other:
        before, size = ask(other, phones=item["phones"]), cluster_sizes(one, "xa")
        assert add(one, [item])["items"][0]["pieces"] == 10
        after = ask(other, phones=item["phones"])
        assert {used["id"] for used in after["feedback"]} == {"xa/0"}
        assert cluster_sizes(other, "xa") == size + 10
        clusters = one.get("/v1/clusters").json()
    with serving(model=toy_model) as restarted:
        assert (
            restarted.get("/v1/clusters").json()
            == clusters
            == restarted.post("/v1/clusters/rebuild").json()
        )
        assert llr(ask(restarted, phones=item["phones"]), "xa") == pytest.approx(
            llr(after, "xa"), abs=1e-3
        )
        assert [restarted.delete("/v1/references/xa/0").status_code for _ in range(2)] == [204, 404]
        assert (ask(restarted, phones=item["phones"]), cluster_sizes(restarted, "xa")) == (
            before,
            size,
        )


def test_a_model_brings_its_references_once_and_respects_the_users_changes(toy_model, tmp_path):
    with serving(model=toy_model) as client:
        deleted, replaced, *rest = ids(client)
        client.delete(f"/v1/references/{deleted}")
        add(client, [items("xb", 1)[0] | {"id": replaced}, *items("xc", 1)])
    data = toy_model.parent
    phonotact(
        "train", "language", data / "train", "--dev", data / "dev", "--out", tmp_path, "--seed", 1
    )
    with serving() as client:  # the starter can use none of them, and loses none
        assert client.get("/v1/references/xc/0").json()["pieces"] == 0
    for model in (toy_model, tmp_path):
        with serving(model=model) as client:
            assert ids(client) == sorted([replaced, *rest, "xc/0"])
            assert client.get(f"/v1/references/{replaced}").json()["language"] == "xb"


def test_one_bad_item_stores_none(toy_model):
    with serving(model=toy_model) as client:
        before = ids(client)
        assert add(client, [*items("xa", 2), *items("zz", 1)], 422)["field"] == "items.2.language"
        assert "speech" in add(client, items("xa", 1, n_phones=2), 422)["detail"]
        assert ids(client) == before


def test_references_of_a_new_channel_help_at_once(toy_model):
    def n_right(client):
        queries = [
            (own, {"one": speak(own, 60, 900 + k, channel=3)})
            for own in ("xa", "xb", "xc")
            for k in range(6)
        ]
        return sum(
            ask(client, phones=phones)["scores"][0]["language"] == own for own, phones in queries
        )

    with serving(model=toy_model) as client:
        before = n_right(client)
        add(client, [item for own in ("xa", "xb", "xc") for item in items(own, 30, channel=3)])
        assert before < 13 and n_right(client) >= 17


def test_enough_speech_enrols_a_language(toy_model):
    with serving(model=toy_model) as client:
        assert "more speech" in add(client, items("new", 3), enrol=True)["notes"][0]
        assert client.get("/v1/model").json()["enrolled"] == []
        assert ask(client, phones=items("new", 1)[0]["phones"])["language"] == "new"
        add(client, items("new", 20))
        assert client.get("/v1/model").json()["enrolled"] == ["new"]
        for language in ("new", "xa"):
            assert ask(client, phones={"one": speak(language, 120, 999)})["language"] == language


def test_a_worker_starts_from_what_was_derived_and_a_deletion_drops_it(toy_model, monkeypatch):
    def n_rows(services):
        with services.database.read() as connection:
            tables = schema.reference_vectors, schema.reference_sums
            return [connection.scalar(select(func.count()).select_from(table)) for table in tables]

    query = {"one": speak("xb", 60, 900, channel=3)}
    with serving(model=toy_model) as client:
        add(client, [*items("xa", 8, channel=3), *items("xb", 1, channel=3)])
        before = ask(client, phones=query)
    with monkeypatch.context() as patch:
        patch.setattr("phonotact.references.cache.unpack", None)  # so it cannot derive
        with serving(model=toy_model) as restarted:
            assert ask(restarted, phones=query) == before
    with serving(model=toy_model) as client:
        services = client.app.state.services
        assert n_rows(services) == [42 + 9, 2]
        client.delete("/v1/references/xb/0")
        client.delete("/v1/references/xa/0")
        assert n_rows(services) == [42 + 7, 1]
        after = llr(ask(client, phones=query), "xa")
        with services.database.write() as connection:
            connection.execute(schema.reference_sums.update().values(members=0))
    with serving(model=toy_model) as from_scratch:
        assert llr(ask(from_scratch, phones=query), "xa") == pytest.approx(after, abs=1e-3)


def test_replicas_that_start_together_migrate_and_seed_once(toy_model):
    # Alembic keeps its state in module globals, so replicas have to be processes.
    from tests.commands import Server

    servers = [Server("--model", toy_model) for _ in range(3)]
    try:
        for server in servers:
            server.wait()
    finally:
        for server in servers:
            server.kill()
    services = Services(Settings(model=toy_model))
    with services.database.read() as connection:
        count, revisions = connection.execute(
            select(func.count(), func.count(schema.references.c.revision.distinct()))
        ).one()
    services.close()
    assert (count, revisions) == (42, 1)


def test_writers_at_once_lose_nothing(toy_model):
    with (
        serving(model=toy_model) as one,
        serving(model=toy_model) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        list(pool.map(lambda k, item: add([one, other][k % 2], [item]), range(24), items("xa", 24)))
        assert ids(one) == ids(other)
        assert len(ids(one)) == 42 + 24
