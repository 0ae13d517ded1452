import json
from contextlib import closing

from sqlalchemy import func, select

from phonotact.archive.catalogue import Catalogue
from phonotact.archive.filters import Range
from phonotact.compression import compress
from phonotact.store import schema
from phonotact.store.database import Database, upgrade
from tests.builders import ctm
from tests.query.test_queries import CALLS, ask, ids, put
from tests.store.test_collections import search
from tests.store.test_upkeep import listed

STEREO = ctm("hello", channel="A") + ctm("refund", channel="B")


def test_dates_and_numbers_lie_in_ranges_however_they_are_written(emptied):
    days = ["2026-03-02 09:30:00 UTC", "20260302T093000Z", "14 Mar 2026", "02.03.2026", "3/25/2026"]
    for k, day in enumerate(days):
        put(emptied, f"r{k}", ctm("refund"), day=day, amount=["1,300.25", "1.200,5", 9][k % 3])
    assert listed(emptied, {"day": {"gte": "2026-03-02", "lte": "14 Mar 2026"}}) == [
        f"r{k}" for k in range(4)
    ]
    assert listed(emptied, {"amount": {"gt": 1200.5}}) == ["r0", "r3"]
    groups = ask(emptied, "refund", group_by="day")["groups"]
    assert [(g["value"][5:], g["count"]) for g in groups] == [
        ("03-02", 3),
        ("03-14", 1),
        ("03-25", 1),
    ]


def test_a_value_with_two_readings_is_refused_when_it_is_stored(emptied):
    put(emptied, "a", ctm("refund"))
    for value in ["03/04/2026", "1,234", ["x", "2026-03-02 09:30 CST"]]:
        body = {"metadata": {"v": value}}
        for response in [
            emptied.patch(f"{CALLS}/recordings/a", json=body),
            emptied.put(f"{CALLS}/recordings/a", json=body | {"words": ctm("refund")}),
        ]:
            assert (response.status_code, response.json()["field"]) == (422, "metadata.v")


def test_a_range_says_how_many_recordings_it_could_not_judge(emptied):
    for k, day in enumerate(["2026-03-02", "last week", 20260302, ["soon", "2026-05-01"]]):
        put(emptied, f"r{k}", STEREO, day=day)
    march = {"filter": {"day": {"lt": "2026-04-01"}}}
    for answer in [
        ask(emptied, "refund", **march),
        search(emptied, ["refund"], **march),
        emptied.get(f"{CALLS}/recordings", params={"filter": json.dumps(march["filter"])}).json(),
        emptied.post(f"{CALLS}/delete", json=march).json(),
    ]:
        assert "could not judge 2 " in answer["notes"][0]


def test_large_integers_compare_exactly(emptied):
    numbers = sorted(
        sign * (big + k) for sign in (-1, 1) for big in (2**53, 10**40) for k in (0, 1)
    )
    for k, number in enumerate(numbers):
        put(emptied, str(k), ctm("refund"), n=str(number))
    for k, number in enumerate(numbers):
        assert listed(emptied, {"n": {"gte": str(number), "lte": str(number)}}) == [str(k)]
        assert listed(emptied, {"n": {"gt": str(number)}}) == [*"01234567"[k + 1 :]]


def test_a_language_passes_the_filter_of_its_code(emptied):
    body = {"words": ctm("refund"), "language": "en-US"}
    stored = emptied.put(f"{CALLS}/recordings/us", json=body).json()
    assert stored["channels"][0]["languages"] == {"en": 1.0}
    put(emptied, "gb", ctm("refund"), language="en-GB")
    for name, wanted in [("en", ["gb", "us"]), ("English", ["gb", "us"]), ("en-US", ["us"])]:
        assert listed(emptied, {"language": name}) == wanted
    (group,) = ask(emptied, "refund", group_by="language")["groups"]
    assert (group["value"], group["count"]) == ("en", 2)


def test_metadata_is_stored_once_and_filters_every_channel(emptied):
    put(emptied, "a", ctm("hello", channel="A"), n=1)
    put(emptied, "b", STEREO, n=2)
    put(emptied, "a", STEREO, n=1)  # its second channel's id now follows those of `b`
    for wanted in [1, {"lt": 2}]:
        hits = search(emptied, ["refund"], filter={"n": wanted})["hits"]
        assert [(hit["recording"], hit["channel"]) for hit in hits] == [("a", "B")]
        assert ids(ask(emptied, "hello refund", filter={"n": wanted})) == ["a"]
    emptied.patch(f"{CALLS}/recordings/b", json={"metadata": {"n": 0}})
    assert ids(ask(emptied, "hello refund", filter={"n": 0})) == ["b"]
    with emptied.app.state.services.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.tags)) == 2


def test_values_that_the_release_could_not_read_are_in_range_after_the_migration(database_url):
    metadata = {"day": "14 Mar 2026", "n": 2**53 + 1, "due": "03/04/2026"}
    channel = {"collection": 1, "recording": "a", "duration_s": 2, "languages": {"en-US": 1.0}}
    channel |= {"language_scores": {}, "head": compress(b"null\n"), "posting_keys": b""}
    channel["timeline"] = compress(b"[[], [], 26.0, {}, false]")
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            upgrade(connection, "0008")
            connection.execute(schema.collections.insert().values(id=1, name="calls"))
            row = {"collection": 1, "name": "a", "metadata": metadata, "model": "m"}
            connection.execute(schema.recordings.insert(), row)
            connection.execute(schema.channels.insert(), [channel | {"id": k} for k in (1, 2)])
        database.migrate()
        with database.read() as connection:
            wanted = {"day": Range(lt="2026-04-01"), "n": Range(gt=2**53), "language": ["en"]}
            found = Catalogue.of(connection, 1, wanted)
    assert (found.channel_id.tolist(), found.duration_s.tolist()) == ([1, 2], [26.0])
