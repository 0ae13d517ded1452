"""Speakers who talk at once on one channel."""

import json
import random

import pytest

CALLS = "/v1/collections/calls"
WORDS = ["cancel", "my", "order", "today", "please"]
TERMS = [
    "order",
    "cancel my",
    "my order today",
    "please cancel my order today",
    "counsel",
]
OVERLAP = """WEBVTT

00:00:01.000 --> 00:00:07.000
<v Agent>Before we start, this call may be recorded, and I can promise you a refund.</v>

00:00:03.000 --> 00:00:03.600
<v Caller>Okay.</v>

00:00:07.100 --> 00:00:08.000
<v Caller>Thanks.</v>
"""


def whisperx(words):
    """From (start, end, word, speaker), as one segment in order of time."""
    listed = [
        {"word": text, "start": start, "end": end, "score": 0.9, "speaker": speaker}
        for start, end, text, speaker in sorted(words)
    ]
    return json.dumps({"segments": [{"words": listed}]})


def speechmatics(words):
    """The same with a rival for each word, which makes it no single path."""
    results = [
        {
            "type": "word",
            "start_time": start,
            "end_time": end,
            "alternatives": [
                {"content": text, "confidence": 0.9, "speaker": speaker},
                {"content": "other", "confidence": 0.1},
            ],
        }
        for start, end, text, speaker in sorted(words)
    ]
    return json.dumps({"results": results})


def monologue(rng, speaker):
    """It crosses a block's edge, on a grid that makes the speakers' times often the same."""
    words, at = [], 20
    while at < 45:
        for text in rng.choice([*TERMS[:4], *WORDS]).split():
            words.append((at, at + 0.25, text, speaker))
            at += 0.25
        at += rng.choice([0, 0.25, 1.5])
    return words


def rows(hits):
    fields = "term", "speaker", "start", "end", "text", "context", "match"
    return sorted((*(hit[name] for name in fields), round(hit["score"], 2)) for hit in hits)


def posted(client, words, **asked):
    return client.post("/v1/terms", json={"words": words, **asked}).json()["hits"]


@pytest.mark.parametrize(("written", "match"), [(whisperx, "both"), (speechmatics, "words")])
def test_each_speaker_has_the_hits_that_they_would_have_alone(emptied, written, match):
    rng, asked = random.Random(1), {"terms": TERMS, "match": match}
    parts = [monologue(rng, speaker) for speaker in ("Ann", "Bo", "Cy")]
    alone = rows(hit for part in parts for hit in posted(emptied, written(part), **asked))
    assert {row[0] for row in alone} >= set(TERMS[:4])
    together = [word for part in parts for word in part]
    assert rows(posted(emptied, written(together), **asked)) == alone

    emptied.put(f"{CALLS}/recordings/a", json={"words": written(together)}).raise_for_status()
    stored, asked = [], asked | {"limit": 25}
    while True:
        page = emptied.post(f"{CALLS}/search", json=asked).json()
        stored += page["hits"]
        if not page["next_cursor"]:
            break
        asked["cursor"] = page["next_cursor"]
    assert rows(stored) == alone
    words = emptied.get(f"{CALLS}/transcript?recording=a").json()["words"]
    assert sorted((w["start"], w["end"], w["text"], w["speaker"]) for w in words) == sorted(
        together
    )


def test_an_interruption_neither_breaks_a_phrase_nor_takes_it(emptied):
    hits = posted(emptied, OVERLAP, terms=["may be recorded", "okay", "refund thanks"])
    assert sorted((h["term"], h["speaker"], h["context"]) for h in hits if h["decision"]) == [
        ("may be recorded", "Agent", "we start, this call may be recorded, and I can promise"),
        ("okay", "Caller", "Okay."),
    ]
    emptied.put(f"{CALLS}/recordings/a", json={"words": OVERLAP}).raise_for_status()
    for query, n_listed in [
        ('NOT speaker:Agent "may be recorded"', 0),
        ('NOT speaker:Caller "may be recorded"', 1),
        ('okay NEAR "may be recorded"', 1),
    ]:
        answer = emptied.post(f"{CALLS}/query", json={"query": query}).json()
        assert len(answer["recordings"]) == n_listed
