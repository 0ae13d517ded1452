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


def test_the_same_speech_under_another_name_stays_one_reference(client):
    (first,) = add(client, phones=PHONES, language="es", id_prefix="a-")["items"]
    renamed = PHONES.replace("spanish ", "copy ")
    again = add(client, phones=renamed, language="it", id_prefix="b-")
    assert (renamed != PHONES, again["replaced"]) == (True, {first["id"]: "es"})
    client.delete(f"/v1/references/{first['id']}")

    copies = [{"phones": text, "language": "es"} for text in (PHONES, renamed)]
    (only,) = client.post("/v1/references", json={"items": copies}).json()["items"]
    client.delete(f"/v1/references/{only['id']}")


@pytest.mark.parametrize(
    ("first", "second"), [("kab", "Kabyle"), ("Kabyle", "kab"), ("Bengali", "Bangla")]
)
def test_the_names_of_one_language_are_one_label(client, first, second):
    add(client, phones=PHONES, language=first, id="a")
    assert add(client, phones=PHONES, language=second, id="b")["items"][0]["language"] == first
    for id_ in "ab":
        client.delete(f"/v1/references/{id_}")


@pytest.mark.usefixtures("whisper")
def test_a_flag_names_the_likelier_language_until_the_label_is_confirmed(client):
    fields = {"items.0.id": "a", "items.0.language": "zh"}
    files = {"items.0.audio": example("calls/call-1.mp3")}
    (added,) = client.post("/v1/references", data=fields, files=files).json()["items"]
    assert (added["flag"], added["seems"]) == ("likely_wrong_label", "en")
    changed = client.patch("/v1/references/a", json={"language": "zh", "confirmed": True}).json()
    assert [changed["items"][0][name] for name in ("flag", "confirmed")] == [None, True]
    client.patch("/v1/references", json={"items": changed["previous"]})
    assert client.get("/v1/references/a").json() == added
    client.delete("/v1/references/a")


def test_a_change_is_undone_whole_on_every_replica_and_may_be_undone_twice(database_url):
    def listed(client):
        return client.get("/v1/references?limit=1000").json()["items"]

    with serving() as client, serving() as replica:
        add(client, phones=PHONES, language="es", speaker="kim", id="mine")
        before = listed(replica)
        bundled = next(item["id"] for item in before if item["bundled"])
        items = [
            {"id": id_, "language": "it", "phones": PHONES} for id_ in ("new", "mine", bundled)
        ]
        previous = client.post("/v1/references", json={"items": items}).json()["previous"]
        assert listed(replica) == (changed := listed(client)) != before

        gone = {"id": "gone", "language": "es"}
        assert client.patch("/v1/references", json={"items": [*previous, gone]}).status_code == 404
        assert listed(client) == changed
        for _ in range(2):
            assert client.patch("/v1/references", json={"items": previous}).status_code == 204
            assert listed(client) == listed(replica) == before
    with serving() as restarted:
        assert listed(restarted) == before
