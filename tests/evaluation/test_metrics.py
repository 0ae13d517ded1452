import csv
import json

import numpy as np
import pytest

from phonotact.evaluation.detection import cllr, equal_error_rate
from phonotact.evaluation.language import cavg, intervals, metrics
from phonotact.evaluation.twv import (
    BETA,
    Alignment,
    Excerpt,
    ReferenceTranscript,
    Word,
    duration_s,
    match,
    term_specific,
)
from phonotact.language.calibration import detection_llr
from tests.commands import phonotact

A = ("call", "1")


def test_equal_error_rate():
    truth = np.array([True, True, True, False, True, False, False, False])
    assert equal_error_rate(-np.arange(8.0), truth) == 0.25
    assert equal_error_rate(np.zeros(8), truth) == 0.5
    assert equal_error_rate(truth * 1.0, truth) == 0


def test_saying_nothing_costs_one_bit_and_half_a_cavg():
    assert cllr(np.zeros(3), np.array([True, False, False])) == pytest.approx(1)
    assert cavg(-np.ones((3, 3)), np.arange(3), np.ones(3)) == 0.5


def test_cavg_takes_false_alarms_pair_by_pair():
    # Language 0 has three utterances, all right. That of language 1 is also taken for 0.
    llr = np.array([[1, -1.0]] * 3 + [[1, 1]])
    assert cavg(llr, np.array([0, 0, 0, 1]), np.ones(4)) == 0.25


def test_the_llr_is_against_the_mean_of_the_others():
    assert detection_llr(np.log([4.0, 1, 3])) == pytest.approx(np.log([2, 1 / 3.5, 3 / 2.5]))
    assert detection_llr(np.array([1000.0, 0, 0]))[0] == pytest.approx(1000)


def test_intervals_are_wider_when_few_speakers_hold_the_trials():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    speaker = np.arange(200) // 20
    llr = np.where(truth[:, None] == [0, 1], 1, -1) * rng.normal(1, 1, 10)[speaker, None]
    (low, high) = intervals(llr, truth, speaker)
    (near_low, near_high) = intervals(llr, truth, np.arange(200))
    assert low.cllr < near_low.cllr < metrics(llr, truth).cllr < near_high.cllr < high.cllr


def test_matching_pairs_as_many_as_it_can():
    # truth  |--|   |--|
    # hits       |-|       could be either, and scores more
    #        |-|           only the first
    hits = np.array([[1.3, 1.5, 0.9], [0.0, 0.4, 0.1], [0.2, 0.6, 0.05], [5, 6, 1]])
    assert match(hits, np.array([[0, 1.0], [1.8, 2.5]])).tolist() == [True, True, False, False]


def test_a_phrase_needs_one_speaker_and_short_gaps():
    said = [
        ("s", 0, 1, "a"),
        ("s", 1.5, 2, "b"),
        ("s", 3, 4, "a"),
        ("s", 4.6, 5, "b"),
        ("s", 6, 7, "a"),
        ("t", 7, 8, "b"),
    ]
    assert ReferenceTranscript(Word(A, *word) for word in said).occurrences(["a", "b"]) == [
        (A, 0, 2)
    ]


def test_channels_of_one_recording_count_once():
    excerpts = [
        Excerpt(A, 0, 100),
        Excerpt(("call", "2"), 50, 150),
        Excerpt(("side", "1"), 0, 20, True),
    ]
    assert duration_s(excerpts) == 160


def test_the_four_values():
    # Term 0 is said twice: a hit, a false alarm, a hit. Term 1 is said once. Term 2 is never said.
    alignment = Alignment(
        np.array([0, 0, 0, 1, 2]), np.array([1, 0, 1, 1, 0], bool), np.array([2, 1, 0]), 1002.0
    )
    score = np.array([0.9, 0.8, 0.7, 0.2, 0.99])
    scores, alarm = alignment.scores(score, score > 0.75), BETA / 1000
    assert scores.atwv == pytest.approx((0.5 - alarm) / 2)
    assert (scores.mtwv, scores.mtwv_threshold) == pytest.approx(((2 - alarm) / 2, 0.2))
    assert (scores.otwv, scores.stwv, scores.false_alarms) == pytest.approx((0.75, 1, 1))


def test_a_terms_own_threshold_moves_to_a_half():
    threshold = BETA / (3600 + BETA - 1)
    assert term_specific(np.array([threshold, 1 - threshold]), np.array([0, 0]), 3600)[
        0
    ] == pytest.approx(0.5)


def score(folder, **files):
    flags = [part for name, file in files.items() for part in (f"--{name}", folder / file)]
    return json.loads(phonotact("score", *flags, "--json").out)


def test_scores_equal_nists(shared):
    folder = shared / "formats/nist_kws"
    rows = [
        r
        for r in csv.DictReader((folder / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t")
        if not r["options"]
    ]
    assert len(rows) == 4
    for row in rows:
        ours = score(
            folder, **{name: row.pop(name) for name in ("ecf", "rttm", "kwlist", "kwslist")}
        )
        del row["options"]
        assert {name: round(ours[name.lower()], 4) for name in row} == {
            k: float(v) for k, v in row.items()
        }


def test_the_forms_of_2006_are_read_in_their_stated_encoding(shared):
    files = {
        "ecf": "test4.ecf.xml",
        "rttm": "test4.rttm",
        "kwlist": "test4.tlist.xml",
        "kwslist": "test4.stdlist.xml",
    }
    scores = score(shared / "formats/nist_std06", **files)
    assert scores["correct"] > 0
    assert scores["atwv"] <= scores["mtwv"] <= scores["otwv"] <= scores["stwv"]


def test_xml_entities_are_refused(tmp_path):
    (path := tmp_path / "a.xml").write_text('<!DOCTYPE ecf [<!ENTITY a "b">]><ecf>&a;</ecf>')
    flags = [part for name in ("ecf", "rttm", "kwlist", "kwslist") for part in (f"--{name}", path)]
    assert "entities are not allowed" in phonotact("score", *flags, status=1).err
