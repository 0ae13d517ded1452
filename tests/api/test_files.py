"""What a file holds, audio made playable, and terms that cannot be sought."""

import io
import json

import numpy as np
import pytest

from tests.builders import ctm, example

KALDI = "utt1\n0 1 1 1.0,2.0,1_1_1\n0 1 2 1.5,2.0,1_1_1\n1\n\n"
TABLE = "<eps> 0\nrefund 1\nrebound 2\n"


def inspect(client, name, data, **options):
    fields = {f"file.{option}": value for option, value in options.items()}
    return client.post("/v1/file-info", files={"file": (name, data)}, data=fields).json()


@pytest.mark.parametrize(
    ("name", "data", "kind", "recordings"),
    [
        ("phone_call.ctm", ctm("a refund please", "r7"), "words", ["r7"]),
        ("words.txt", example("spanish.phones.ctm"), "phones", ["spanish"]),
        ("a.gz", example("call.phones.slf.gz"), "phones", ["call"]),
        ("silent.ctm", ";; nothing\n", "words", ["silent"]),
        ("monday.mp3", example("call.mp3")[:2000], "audio", ["monday"]),
        ("prompt.gsm", b"\xd8" + bytes(range(128, 160)), "audio", ["prompt"]),
        ("a", TABLE, "symbols", []),
        ("a", json.dumps({"<pad>": 0, "|": 1}), "symbols", []),
        ("a", "utt1 call 0.0 2.5\n", "segments", []),
        ("a", "utt1 0 3 ; 3 9\n", "times", []),
        ("a", "file;day\nmonday.mp3;2026-03-02\n", "metadata", []),
        ("a", "March calls,\n,\nid,day\nmonday,2026-03-02\n", "metadata", []),
        ("a", "sep=;\nid;day\nmonday;2026-03-02\n", "metadata", []),
        ("a.ctm", "r\t1\t0.0\t0.5\trecording\n", "words", ["r"]),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nRecording, please\n", "words", ["a"]),
        ("a.csv", "id,start,end,text\n1,0.0,1.5,hello\n", "words", ["a"]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_a_file_is_told_by_its_content(starter, name, data, kind, recordings):
    info = inspect(starter, name, data)
    assert (info["kind"], info["recordings"]) == (kind, recordings)


def test_each_missing_option_is_named_in_turn(starter):
    answers, given = {"symbols": TABLE, "acoustic_scale": 0.1, "frame_shift": 0.03}, {}
    while needs := (info := inspect(starter, "lat.1", KALDI, **given))["needs"]:
        given[needs] = answers.pop(needs)
    assert (info["kind"], answers) == ("words", {})
    assert inspect(starter, "a", ctm("café").encode("latin-1"))["needs"] == "charset"
    np.save(array := io.BytesIO(), np.zeros((4, 3), np.float32))
    assert inspect(starter, "a", array.getvalue())["needs"] == "symbols"
    assert "a PDF" in inspect(starter, "a.ctm", b"%PDF-1.7")["detail"]


@pytest.mark.usefixtures("whisper")
def test_playable_audio_is_opus(starter):
    response = starter.post("/v1/playable-audio", files={"audio": example("spanish.mp3")})
    assert (response.headers["content-type"], response.content[:4]) == ("audio/ogg", b"OggS")
    assert starter.post("/v1/playable-audio", files={"audio": b"junk"}).status_code == 422


def test_a_bad_term_is_refused_or_on_request_skipped(starter):
    asked = {"words": ctm("a refund"), "terms": ["refund", "x" * 201, "???"]}
    assert starter.post("/v1/terms", json=asked).json()["field"] == "terms.1"
    answer = starter.post("/v1/terms", json=asked | {"skip_bad_terms": True}).json()
    assert [hit["term"] for hit in answer["hits"]] == ["refund"]
    assert [skipped["term"] for skipped in answer["skipped"]] == asked["terms"][1:]


def test_a_transcript_needs_no_terms(starter):
    asked = {"words": ctm("a refund")}
    assert starter.post("/v1/terms", json=asked).json()["field"] == "terms"
    answer = starter.post("/v1/terms", json=asked | {"transcript": True}).json()
    assert [word["text"] for word in answer["transcript"]] == ["a", "refund"]


def test_noise_that_is_named_as_audio_is_not_asked_for_its_encoding(starter):
    noise = bytes(range(0x80, 0x100)) * 20
    assert inspect(starter, "a.txt", noise)["needs"] == "charset"
    assert "damaged" in inspect(starter, "a.wav", noise)["detail"]


def test_a_refused_table_is_known_for_one(starter):
    assert inspect(starter, "a", "id,day\na,03/04/2026\n")["field"] == "file.metadata"
    assert "no column is called" in inspect(starter, "a.csv", "name,agent\na,kim\n")["detail"]


def test_an_answer_is_written_as_the_file_that_its_route_would_give(starter):
    asked = {"words": ctm("a refund please"), "terms": ["refund"], "transcript": True}
    answer = starter.post("/v1/terms", json=asked).json()
    items = {"words": answer["transcript"], "hits": answer["hits"]}
    for format_ in ("srt", "vtt", "txt", "textgrid", "labels"):
        direct = starter.post(f"/v1/terms?format={format_}", json=asked).text
        assert starter.post(f"/v1/document?format={format_}", json=items).text == direct
    items["hits"][0]["end"] = 1e300
    assert starter.post("/v1/document", json=items).json()["field"] == "hits.0"
