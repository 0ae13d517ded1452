"""References by language, and corrections that need no speech sent again."""

import pytest

from tests.builders import example
from tests.conftest import serving

PHONES = example("spanish.phones.ctm").decode()


@pytest.fixture(scope="module")
def client(tmp_path_factory, own_environment):
    with serving(database_url=f"sqlite:///{tmp_path_factory.mktemp('labels')}/a.db") as own:
        yield own


def add(client, **item):
    return client.post("/v1/references", json={"items": [item], "enrol": True}).json()


def languages(client):
    return {row["language"]: row for row in client.get("/v1/reference-languages").json()["items"]}


def test_a_reference_moves_with_its_speech_to_another_language(client):
    before = languages(client)
    (added,) = add(client, phones=PHONES, language="Elvish", id_prefix="monday-")["items"]
    assert added["id"].startswith("monday-")
    elvish = languages(client)["Elvish"]
    assert (elvish["added"], elvish["speech"]) == (1, added["speech"])
    assert elvish["lacking"] == pytest.approx(60 - added["speech"], abs=1)

    path = f"/v1/references/{added['id']}"
    assert client.patch(path, json={"language": "Orcish"}).status_code == 422
    assert client.patch(path, json={"language": "ES"}).json()["replaced"] == {added["id"]: "Elvish"}
    after = languages(client)
    assert after.keys() == before.keys()
    assert after["es"]["speech"] == pytest.approx(before["es"]["speech"] + added["speech"], abs=0.1)
    listed = client.get("/v1/references?language=es&only=added").json()
    assert ([item["id"] for item in listed["items"]], listed["total"]) == ([added["id"]], 1)
    client.delete(path)


def test_one_channel_of_two_becomes_a_reference(client):
    lines = PHONES.replace(" 1 ", " B ").splitlines(keepends=True)
    stereo = PHONES + "".join(lines[:40])
    assert "one channel" in add(client, phones=stereo, language="es")["detail"]
    assert add(client, phones=stereo, language="es", channel="3")["field"] == "items.0.channel"
    (added,) = add(client, phones=stereo, language="es", channel="2")["items"]
    assert added["speech"] < 6
    client.delete(f"/v1/references/{added['id']}")
