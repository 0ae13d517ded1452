import json

import numpy as np
import pytest

from phonotact.formats import write
from phonotact.lattice.edit import join, prune, shift
from tests.builders import ctm, example, read_one, slf

CALL = {
    name: (f"call.{name}.slf.gz", example(f"call.{name}.slf.gz")) for name in ("words", "phones")
}
SPANISH_S = 7.3, 19.2
"""Where the example call is in Spanish."""


def find(client, files=None, **fields):
    response = client.post(
        "/v1/terms", **({"files": files, "data": fields} if files else {"json": fields})
    )
    assert response.status_code == 200, response.text
    return response.json()


def whisper_json(text):
    words = [
        {"word": f" {w}", "start": k / 2, "end": k / 2 + 0.5, "probability": 0.9}
        for k, w in enumerate(text.split())
    ]
    return json.dumps({"segments": [{"words": words}]})


@pytest.mark.parametrize(
    "files", [CALL, {"words": CALL["words"]}], ids=["with phones", "words alone"]
)
def test_the_gate_removes_the_hits_of_foreign_speech_and_keeps_the_real_ones(starter, files):
    terms = ["Conference", "password", "nobody is available", "populace"]
    by_gate = {
        gate: find(starter, files, terms=terms, gate=gate, min_score=0)
        for gate in ("none", "hard", "soft")
    }
    assert sorted(hit["term"] for hit in by_gate["soft"]["hits"] if hit["decision"]) == sorted(
        [*terms[:3], terms[0]]
    )
    foreign = by_gate["soft"]["out_of_language"]
    assert SPANISH_S[0] - 1 < foreign[0]["start"] < foreign[-1]["end"] < SPANISH_S[1] + 1
    assert sum(span["end"] - span["start"] for span in foreign) > 6
    none, hard, soft = (
        max((h for h in own["hits"] if h["term"] == "populace"), key=lambda h: h["posterior"])
        for own in by_gate.values()
    )
    assert none["posterior"] == hard["posterior"] == soft["posterior"] > 0.1
    assert (hard["score"], soft["score"]) == (0, pytest.approx(none["score"] * none["in_language"]))


def test_overlapping_hypotheses_give_one_hit_with_the_best_times_and_their_sum(starter):
    arcs = [
        (0, 1, "refund", 5),
        (0, 2, "refund", 3),
        (0, 2, "defend", 2),
        (1, 3, "now", 1),
        (2, 3, "now", 1),
    ]
    (hit,) = find(starter, words=slf([0, 0.5, 0.6, 1], arcs), terms=["refund"])["hits"]
    assert (hit["start"], hit["end"], hit["match"], hit["context"]) == (
        0,
        0.5,
        "words",
        "refund now",
    )
    assert hit["posterior"] == hit["score"] == pytest.approx(0.8)


def test_output_of_another_recognizer_is_not_gated_unless_asked(starter):
    result = find(starter, words=whisper_json("I want a refund."), terms=["refund"])
    assert [(hit["score"], hit["in_language"]) for hit in result["hits"]] == [(0.9, None)]
    assert "train terms" in result["notes"][0]
    (hit,) = find(starter, words=whisper_json("I want a refund."), terms=["refund"], gate="soft")[
        "hits"
    ]
    assert hit["score"] == pytest.approx(0.9 * hit["in_language"])


def test_a_short_word_needs_more_than_a_long_one_and_confidence_is_no_probability(starter):
    words = {
        "data": ctm("it", step=0.15, confidence=0.6)
        + ctm("conference", start=0.2, step=0.6, confidence=0.6),
        "recognizer": "pocketsphinx",
    }
    long, short = find(starter, words=words, terms=["it", "conference"], gate="none")["hits"]
    assert (long["term"], long["posterior"], short["posterior"]) == ("conference", 0.6, 0.6)
    assert long["score"] > short["score"] + 0.1


@pytest.mark.parametrize(
    "term", ["E-MAIL", "e mail", " café  au\tlait! ", "cafe\u0301 au lait", "東京", "known"]
)
def test_terms_match_whatever_their_form(starter, term):
    assert (
        len(
            find(
                starter,
                words=whisper_json("e-mail Café au lait, 東 京都 well-known"),
                terms=[term],
                match="words",
            )["hits"]
        )
        == 1
    )


def test_a_hyphenated_term_finds_the_welded_word_but_a_spaced_one_does_not(starter):
    hits = find(
        starter, words=whisper_json("email apart"), terms=["e-mail", "a part"], match="words"
    )["hits"]
    assert [hit["term"] for hit in hits] == ["e-mail"]


@pytest.mark.parametrize(
    "term",
    ["passwerd", "your passwerd", {"text": "§7", "pronunciations": ["p ae1 s w er0 d"]}],
    ids=str,
)
def test_a_term_outside_the_vocabulary_is_found_by_sound(starter, term):
    (word,) = (hit for hit in find(starter, CALL, terms="password")["hits"] if hit["decision"])
    lattices = {name: "".join(write.slf([read_one(data)])) for name, (_, data) in CALL.items()}
    best = find(starter, **lattices, terms=[term])["hits"][0]
    assert (best["match"], best["posterior"]) == ("sounds", 0)
    assert best["end"] == pytest.approx(word["end"], abs=0.15)
    assert best["score"] > 0.3


def test_a_transcript_without_phones_is_searched_by_sound(starter):
    best = find(starter, words=whisper_json("ask for cotter pillar now"), terms=["catterpiller"])[
        "hits"
    ][0]
    assert (best["match"], best["start"], best["end"]) == (
        "sounds",
        pytest.approx(1, abs=0.3),
        pytest.approx(2, abs=0.2),
    )


def test_sounds_stand_in_foreign_speech_only_when_asked(starter):
    def best(**options):
        return find(starter, CALL, terms="anakonda", gate="hard", min_score=0, **options)["hits"][
            0
        ]["score"]

    assert best(search_foreign=True) > 0.1 > best()


def test_an_empty_result_says_why(starter):
    notes = find(
        starter,
        CALL,
        terms=["estimate", "giraffe", "zhoozhoogwooj", "4711", "the"],
        min_score=0.999,
        gate="hard",
    )["notes"]
    assert all(
        any(f"'{term}'" in note and why in note for note in notes)
        for term, why in [
            ("zhoozhoogwooj", "vocabulary"),
            ("4711", "not in the recognizer's output"),
            ("the", "min_score"),
            ("giraffe", "not in"),
        ]
    )
    assert (
        "another language"
        in find(starter, CALL, terms="estimate", gate="hard", gate_threshold=0.9, min_score=0.05)[
            "notes"
        ][-1]
    )


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({"words": "no times here", "terms": ["no"]}, "words", "no times"),
        ({"words": ctm("a"), "terms": ["?!"]}, "terms.0", "no letters"),
        ({"words": ctm("a"), "terms": [{"text": "a", "pronunciations": ["QQ"]}]}, "terms.0", "QQ"),
        ({"words": ctm("a"), "phones": ctm("ʁ ɥ ø"), "terms": ["a"]}, "phones", "phone set"),
        ({"terms": ["a"]}, "words", "`audio`"),
    ],
)
def test_a_bad_request_is_refused(starter, body, field, cause):
    problem = starter.post("/v1/terms", json=body).json()
    assert (problem["status"], problem["field"]) == (422, field)
    assert cause in problem["detail"]


def test_a_kaldi_archive_is_posted_with_its_tables(starter):
    from tests.formats.samples import WORDS, kaldi_binary

    files = {
        "words": ("lat.1", kaldi_binary(b"u1") + kaldi_binary(b"u2")),
        "words.symbols": ("words.txt", WORDS),
        "terms": ("terms.txt", "hello café\r\n"),
    }
    options = {
        "words.frame_shift": 0.1,
        "words.acoustic_scale": 0.5,
        "words.segments": "u1 call 0 1 A\nu2 call 60 61 B",
    }
    hits = find(starter, files, **options)["hits"]
    assert [(h["recording"], h["channel"], h["start"], round(h["score"], 3)) for h in hits] == [
        ("call", "A", 0.1, 0.75),
        ("call", "B", 60.1, 0.75),
    ]


@pytest.mark.parametrize("detector", ["fused", "published"])
@pytest.mark.parametrize(
    "files", [CALL, {"words": CALL["words"]}], ids=["with phones", "words alone"]
)
def test_frames_cover_the_recording(starter, files, detector):
    frames = starter.post(
        "/v1/out-of-language", files=files, data={"frames": True, "detector": detector}
    ).json()["frames"]
    assert (frames["e_phone"] is None) == ("phones" not in files)
    tracks = [own for own in frames.values() if isinstance(own, list)]
    assert len({len(own) for own in tracks}) == 1
    assert len(tracks[0]) == pytest.approx(2600, abs=50)
    first, stop = (round(100 * time_s) for time_s in SPANISH_S)
    assert np.mean(frames["in_language"][first:stop]) + 0.2 < np.mean(frames["in_language"][:first])


@pytest.mark.parametrize(("floor", "most"), [(1e-3, 1e-3), (1e-2, 0.1)])
def test_the_gate_hardly_depends_on_the_pruning(starter, floor, most):
    def track(lattice):
        body = {"words": "".join(write.slf([lattice])), "frames": True}
        return np.array(
            starter.post("/v1/out-of-language", json=body).json()["frames"]["in_language"][:2500]
        )

    whole = read_one(CALL["words"][1])
    assert np.abs(track(whole) - track(prune(whole, floor))).mean() < most


def test_a_long_recording_gives_the_hits_of_its_chunks(starter):
    chunk, terms = prune(read_one(CALL["words"][1]), 1e-3), ["conference", "your password"]
    whole, alone = (
        sorted(
            find(starter, words="".join(write.slf([own])), terms=terms, gate="none")["hits"],
            key=lambda hit: (hit["start"], hit["term"]),
        )
        for own in (join([shift(chunk, 30.0 * k) for k in range(60)]), chunk)
    )
    assert len(whole) == 60 * len(alone) > 0
    for k, hit in enumerate(whole):
        twin, offset_s = alone[k % len(alone)], 30 * (k // len(alone))
        assert (hit["start"] - offset_s, hit["posterior"], hit["score"]) == pytest.approx(
            (twin["start"], twin["posterior"], twin["score"]), abs=1e-3
        )
