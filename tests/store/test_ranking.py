"""A page reads little of a large collection, and is still the start of the whole ranking."""

import random

import pytest

from phonotact.archive import candidates, phonetic
from phonotact.archive.index import Index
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


def test_a_common_phrase_leaves_the_postings_that_cannot_improve_its_page(client, monkeypatch):
    for k, confidence in enumerate([0.9] * 5 + [0.5] * 18 + [0.95]):
        put(client, f"r{k}", ctm("thank you", confidence=confidence))
    seen, read = [], Index._rows

    def counted(*arguments, **values):
        seen.extend(rows := read(*arguments, **values))
        return rows

    monkeypatch.setattr(Index, "_rows", counted)
    assert [hit["recording"] for hit in hits(client, "thank you", 1, match="words")] == ["r23"]
    assert len(seen) == 2 * 6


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
