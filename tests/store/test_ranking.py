"""A page reads little of a large collection, and is still the start of the whole ranking."""

import random
from contextlib import closing
from itertools import accumulate, product
from unittest.mock import patch

import pytest
from sqlalchemy import select

from phonotact.archive import candidates, phonetic, ranking
from phonotact.archive.chain_reader import ChainReader
from phonotact.archive.filters import Range, passes
from phonotact.archive.index import Index
from phonotact.archive.tags import Tagged, add
from phonotact.store.database import Database
from phonotact.store.schema import tags
from tests.builders import ctm
from tests.conftest import serving

CALLS = "/v1/collections/calls"
WORDS = ["pay", "the", "bill", "bills", "now", "um"]


@pytest.fixture
def client(database_url, monkeypatch):
    monkeypatch.setattr("phonotact.archive.recordings.SHARD_CHANNELS", 1)
    with serving() as client:
        yield client


def put(client, id_, words):
    client.put(f"{CALLS}/recordings/{id_}", json={"words": words}).raise_for_status()


def hits(client, term, limit, **options):
    response = client.post(f"{CALLS}/search", json={"terms": [term], "limit": limit, **options})
    return response.raise_for_status().json()["hits"]


def test_a_first_page_is_the_start_of_all_the_hits(client):
    rng = random.Random(0)
    for k in range(30):
        said = [(rng.choice(WORDS), rng.choice([0.2, 0.5, 0.8, 0.95, 1])) for _ in range(40)]
        put(client, f"r{k}", "".join(f"c 1 {t / 2} 0.4 {w} {p}\n" for t, (w, p) in enumerate(said)))
    forms = {"text": "the bill", "forms": True}
    for term in ["bill", "pay the", forms, "pay the bill", "pay the bill now now"]:
        every = hits(client, term, 10_000, match="words")
        assert len(every) > 3
        for limit in (1, 3):
            assert hits(client, term, limit, match="words") == every[:limit], term


@pytest.mark.parametrize("match", ["words", "both"])
def test_many_terms_at_once_get_the_pages_that_each_gets_alone(client, match):
    rng = random.Random(1)
    for k in range(6):
        said = [(rng.choice([*WORDS, "paybill"]), rng.choice([0.2, 0.8, 1])) for _ in range(40)]
        put(client, f"r{k}", "".join(f"c 1 {t / 2} 0.4 {w} {p}\n" for t, (w, p) in enumerate(said)))
    terms = ["bill", "bill*", "pay the", "pay bill", "paybill", "paybil", "now now", "um", "absent"]
    assert len(terms) >= ranking._MANY_TERMS
    body = {"terms": terms, "limit": 5, "match": match}
    together = client.post(f"{CALLS}/search", json=body).json()["hits"]
    assert len(together) >= 35
    for term in terms:
        assert [h for h in together if h["term"] == term] == hits(client, term, 5, match=match)


def test_a_common_phrase_leaves_the_postings_that_cannot_improve_its_page(client, monkeypatch):
    for k, confidence in enumerate([0.9] * 5 + [0.5] * 18 + [0.95]):
        put(client, f"r{k}", ctm("thank you", confidence=confidence))
    seen, read = [], Index._rows

    def counted(*arguments, **values):
        seen.extend(rows := read(*arguments, **values))
        return rows

    monkeypatch.setattr(Index, "_rows", counted)
    assert [hit["recording"] for hit in hits(client, "thank you", 1, match="words")] == ["r23"]
    assert len(seen) == 6


def test_pairs_of_words_give_the_hits_that_the_words_do(client):
    rng = random.Random(0)
    for k in range(12):
        starts = accumulate(rng.choices([0, 0.2, 0.4, 0.4, 0.4, 1.5, 4], k=60))
        said = (f"{t:.1f} {rng.choice([0, 0.3, 0.3])} {rng.choice(WORDS)}" for t in starts)
        put(client, f"r{k}", "".join(f"c 1 {word} {rng.random():.2f}\n" for word in said))
    terms = ["pay the", "now now", "the bill*", "pay the bill", "um pay"]

    def answers():
        return [hits(client, term, 10_000, match="words", min_score=0.01) for term in terms]

    by_pairs = answers()
    assert all(by_pairs)
    with (
        patch.object(Index, "paired_shards", set(range(0, 12, 2))),
        patch.object(ChainReader, "by_words", wraps=ChainReader.by_words) as by_words,
    ):
        assert answers() == by_pairs
    assert by_words.call_count >= len(terms)


def test_a_phrase_is_found_where_a_channel_has_no_pairs(client):
    put(client, "spaced", ctm("thank you"))
    at_once = "".join(f"c 1 9 0.5 {a}{b}{c}\n" for a, b, c in product("bcdfghj", repeat=3))
    put(client, "crowded", "c 1 0 0.3 thank\nc 1 0.3 0.3 you\n" + at_once)
    found = hits(client, "thank you", 10, match="words")
    assert {hit["recording"] for hit in found} == {"spaced", "crowded"}


@pytest.mark.parametrize("place", [0, 12])
def test_a_search_by_sound_finds_the_oldest_and_the_newest_alike(client, monkeypatch, place):
    others = ["the cat terrace", "a pillar of salt", "water pistol"] * 4  # these have its trigrams
    others.insert(place, "ask for cat ter pillar now")
    for k, words in enumerate(others):
        put(client, f"r{k}", ctm(words, step=0.3))
    whole = hits(client, "catterpiller", 1)
    monkeypatch.setattr(phonetic, "BLOCKS_IF_UNKNOWN", 1)
    monkeypatch.setattr(candidates, "POSTINGS_IF_UNKNOWN", 1)
    assert hits(client, "catterpiller", 1) == whole
    assert whole[0]["recording"] == f"r{place}"


def test_a_range_of_dates_is_checked_in_a_few_steps_for_each_recording(sqlite_url):
    with closing(Database(sqlite_url)) as database:
        database.migrate()
        with database.write() as connection:
            add(connection, 1, [Tagged({"day": "2026-03-02"}, {k: []}) for k in range(1, 500)])
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(1), 499)
            each = tags.alias().c.channel
            query = select(each).where(passes(1, each, {"day": Range(gte="2026-03-01")}))
            assert len(connection.execute(query).all()) == 499
    assert len(steps) < 100
