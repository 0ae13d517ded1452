"""What a page needs to offer filters, and to show where a recording has speech."""

import pytest

from tests.builders import ctm, example

RECORDINGS = "/v1/collections/calls/recordings"


def test_facets_cover_every_recording_and_a_filtered_list_is_a_table(emptied):
    for id_, metadata in {
        "a": {"queue": "sales"},
        "b": {"queue": "help", "day": "2 Mar 2026"},
    }.items():
        fields = {"words": ctm("a refund", channel="B"), "metadata": metadata, "language": "en"}
        emptied.put(f"{RECORDINGS}/{id_}", json=fields).raise_for_status()
    assert emptied.get("/v1/collections/calls/facets").json() == {
        "keys": [
            {"key": "day", "values": ["2 Mar 2026"], "has_dates": True},
            {"key": "language", "values": ["en"], "has_dates": False},
            {"key": "queue", "values": ["help", "sales"], "has_dates": False},
        ],
        "channels": ["B"],
    }
    asked = {"filter": '{"queue": "sales"}'}
    table = emptied.get(RECORDINGS, params=asked, headers={"Accept": "text/csv"}).text
    assert table == "recording,duration,channels,metadata.queue\na,0.6,1,sales\n"


def test_a_language_timeline_leaves_out_long_silence(starter):
    rows = [line.split() for line in example("spanish.phones.ctm").decode().splitlines()]
    phones = "".join(
        f"{id_} {channel} {float(start) + shift_s:.2f} {length} {phone}\n"
        for shift_s in (10, 60)
        for id_, channel, start, length, phone, *_ in rows
    )
    asked = {"phones": phones, "timeline": True, "candidates": ["es", "ja"]}
    spans = starter.post("/v1/language", json=asked).json()["timeline"]
    edges_s = [span[edge] for span in spans for edge in ("start", "end")]
    assert edges_s == pytest.approx([10, 22.3, 60, 72.3], abs=0.4)
