"""Nothing is invented, and nothing that a caller says is ignored."""

import base64
import json
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest

from phonotact.formats import nist, write
from phonotact.lattice.edit import join, prune, shift
from tests.api.test_terms import CALL, find, whisper_json
from tests.builders import ctm, read_one, slf
from tests.conftest import serving
from tests.store.test_collections import put, search

RECORDINGS = "/v1/collections/calls/recordings"


@pytest.fixture
def client(database_url):
    with serving() as client:
        yield client


def posted_and_stored(client, words, terms, **options):
    put(client, "a", words=words)
    return find(client, words=words, terms=terms, **options), search(client, terms, **options)


def test_a_hit_quotes_the_recognizer_and_never_the_query(client):
    arcs = [(0, 1, "is", 1), (1, 2, "now", 3), (1, 2, "not", 1), (2, 3, "being", 1)]
    lattice = slf([0, 0.3, 0.6, 0.9, 1.5], [*arcs, (3, 4, "recorded(2)", 1)])
    for result in posted_and_stored(client, lattice, ["not being recorded"], match="words"):
        (hit,) = result["hits"]
        assert (hit["text"], hit["context"]) == ("now being recorded", "is now being recorded")


def test_quotes_keep_the_recognizers_spelling(client):
    words = whisper_json("So, E-mail Zoë: 東京都 is #1 [noise] for Smith")
    for result in posted_and_stored(
        client, words, ["mail", "東京", "#1", "[Smith]"], match="words"
    ):
        quotes = {hit["term"]: hit["text"] for hit in result["hits"]}
        assert quotes == {"mail": "E-mail", "東京": "東京", "#1": "#1", "[Smith]": "Smith"}
        assert "So, E-mail Zoë: 東京都" in [hit["context"] for hit in result["hits"]]


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("field", ["words", "phones", "audio"])
def test_an_empty_file_is_refused(starter, field, content):
    files = {"words": ("a.ctm", ctm("a")), field: ("a", content)}
    problem = starter.post("/v1/terms", files=files, data={"terms": "a"}).json()
    assert (problem["status"], problem["field"]) == (422, field)


@pytest.mark.parametrize("words", [";; nothing was said", '{"text": "", "segments": []}'])
def test_a_transcript_with_no_words_is_valid(starter, words):
    result = find(starter, words=words, terms=["a"])
    assert (result["hits"], result["notes"][0]) == ([], "The recognizer's output holds no words.")


@pytest.mark.parametrize(
    ("charset", "half"), [("utf-7", b"+2AA-"), ("unicode_escape", rb"\ud800")], ids=str
)
def test_half_a_character_is_refused(starter, charset, half):
    text = b"r 1 0.0 0.3 a\n" + half + b" 1 0.3 0.3 a\n"
    words = {"data": base64.b64encode(text).decode(), "encoding": "base64", "charset": charset}
    problem = starter.post("/v1/terms", json={"words": words, "terms": ["a"]}).json()
    assert (problem["status"], problem["line"]) == (422, 2)


def test_a_kwslist_is_well_formed_whatever_the_terms():
    xml = nist.write_kwslist({"a\x07<b>": nist.Searched([], 0, 0)}, "\x00", "\x1b")
    assert ElementTree.fromstring(xml)[0].get("kwid") == "a\ufffd<b>"


def test_a_number_is_one_tag_however_it_is_written(client):
    for id_, value in {"int": 7, "text": "7.0", "half": 7.5, "code": "007", "ten": 70}.items():
        put(client, id_, words=ctm("refund"), metadata={"n": value})
    for value, ids in [
        *((seven, {"int", "text"}) for seven in (7, 7.0, "7", "7.00")),
        ("7.50", {"half"}),
        ("007", {"code"}),
        ("70.0", {"ten"}),
    ]:
        assert {
            h["recording"] for h in search(client, ["refund"], filter={"n": value})["hits"]
        } == ids


def test_a_filter_is_never_ignored(client):
    put(client, "a", words=ctm("refund"), metadata={"customer": 8})
    for query in ("customer=7", "language=en&language=es", "language="):
        assert client.get(f"{RECORDINGS}?{query}").status_code == 422
    assert client.delete("/v1/collections/calls?customer=7").status_code == 422
    narrowed = client.request("DELETE", "/v1/collections/calls", json={"filter": {"customer": 7}})
    assert narrowed.status_code == 422
    assert len(client.get(RECORDINGS).json()["items"]) == 1
    for key, is_noted in [("Customer", True), ("customer", False)]:
        notes = search(client, ["refund"], filter={key: 7})["notes"]
        assert (f"has the key '{key}'" in notes[0]) == is_noted


def test_the_documented_examples_touch_no_collection_of_the_manual(starter):
    paths = starter.get("/openapi.json").json()["paths"]
    examples = {
        parameter["example"]
        for operations in paths.values()
        for operation in operations.values()
        for parameter in operation.get("parameters", ())
        if parameter["in"] == "path" and "example" in parameter
    }
    assert examples == {"docs-example"}


def test_a_long_silence_changes_no_hit_and_takes_no_memory(client):
    def call(*starts_s):
        pieces = {name: prune(read_one(data), 1e-3) for name, (_, data) in CALL.items()}
        return {
            name: "".join(write.slf([join([shift(piece, start_s) for start_s in starts_s])]))
            for name, piece in pieces.items()
        }

    def rows(result, shift_s=0.0):
        hits = sorted(result["hits"], key=lambda hit: (hit["term"], hit["start"]))
        return np.array([[h["start"] - shift_s * (h["start"] > 30), h["score"]] for h in hits])

    terms, late = ["conference", "your password", "passwerd"], call(0, 39_636)
    near = find(client, **call(0, 36), terms=terms, min_score=0.1)
    tracemalloc.start()
    far = find(client, **late, terms=terms, min_score=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    put(client, "late", **late)
    assert len(near["hits"]) >= 8 and peak < 150e6
    for result in (far, search(client, terms, min_score=0.1)):
        assert rows(result, 39_600) == pytest.approx(rows(near), abs=0.03)


def test_stored_speech_can_be_searched_in_foreign_stretches_too(client):
    client.put(f"{RECORDINGS}/call", files=CALL)
    options = {"gate": "hard", "search_foreign": True}
    posted, stored = (
        find(client, CALL, terms="anakonda", **options),
        search(client, ["anakonda"], **options),
    )
    assert stored["hits"][0] == pytest.approx(posted["hits"][0], abs=2e-3)
    assert stored["hits"][0]["score"] > 0.1
    assert search(client, ["anakonda"], gate="hard")["hits"] == []


def test_what_a_damaged_recording_lacks_is_said(whisper, starter):
    from tests.api.test_audio import encode, samples

    whole = encode([samples("spanish.mp3")])
    answer = starter.post("/v1/language", files={"audio": whole[: len(whole) // 2]}).json()
    assert "missing" in json.dumps(answer["notes"])
