"""Accuracy on the benchmark, through HTTP and the command line. A change must not lose it."""

import json

import numpy as np
import pytest

from benchmarks.harness import ctm_texts, texts
from phonotact.evaluation.detection import equal_error_rate
from phonotact.evaluation.language import metrics
from phonotact.evaluation.twv import Detection
from phonotact.formats.tables import read_language_spans, read_map
from phonotact.training.scoring import read_truth, score
from tests.commands import phonotact
from tests.conftest import serving

FOUR = ("en-us", "but-cz", "but-hu", "but-ru")
METHODS = [{}] + [
    {"pipeline": pipeline, "expansion": expansion}
    for pipeline in ("discriminant", "published")
    for expansion in ("none", "utterances", "clusters", "reweight")
]


def measured(client, folder, recognizers, method):
    languages = client.get("/v1/model").json()["languages"]
    outputs = {name: ctm_texts(folder / f"{name}.ctm.gz") for name in recognizers}
    known = {
        u: own for u, own in read_map((folder / "utt2lang").read_text()).items() if own in languages
    }
    items = [{"phones": {name: own[u] for name, own in outputs.items()}, **method} for u in known]
    results = client.post("/v1/language/batch", json={"items": items}).json()["results"]
    llr = [
        [s["llr"] for s in sorted(result["scores"], key=lambda s: s["language"])]
        for result in results
    ]
    return metrics(np.array(llr), np.array([languages.index(own) for own in known.values()]))


def test_the_starter_names_languages(starter, shared):
    default, *others = (
        measured(starter, shared / "data/lid/test-3s", FOUR[:1], own) for own in METHODS
    )
    assert default.eer <= min(0.33, others[0].eer)
    assert all(own.eer <= 0.43 and own.cllr < 1 for own in others)


def test_four_recognizers_name_languages(shared, sqlite_url, tmp_path):
    lid = shared / "data/lid"
    phonotact("train", "language", lid / "train", "--dev", lid / "dev", "--out", tmp_path)
    with serving(model=tmp_path, database_url=sqlite_url) as client:
        default, *others = (measured(client, lid / "test-3s", FOUR, own) for own in METHODS)
        assert default.eer <= 0.21 and default.cllr <= 0.66
        assert all(own.eer <= 0.31 and own.cllr < 1 for own in others)
        assert measured(client, lid / "test-clips", FOUR, {}).eer <= 0.16
        assert measured(client, lid / "test-3s", FOUR[2:3], {}).cllr < 0.85


def heard(folder):
    phones = texts(folder / "phones")
    return {
        name: {"words": words, "phones": phones[name]}
        for name, words in texts(folder / "words").items()
    }


@pytest.mark.parametrize(
    ("name", "detector", "most_eer", "most_rejected"),
    [
        ("test", "fused", 0.09, 0.03),
        ("test-matched", "fused", 0.16, 0.2),
        # The threshold is chosen for `fused`. With this detector it rejects 11.4% of the English.
        ("test", "published", 0.25, 0.13),
    ],
)
def test_the_gate_finds_foreign_speech(starter, shared, name, detector, most_eer, most_rejected):
    folder = shared / "data/std" / name
    body = {"frames": True, "detector": detector}
    results = {
        k: starter.post("/v1/out-of-language", json=own | body).json()
        for k, own in heard(folder).items()
    }
    confidence, is_english, is_rejected = [], [], []
    for span in read_language_spans((folder / "languages.tsv").read_text()):
        result, first = results[span.recording], round(100 * span.start_s)
        confidence += (own := result["frames"]["in_language"][first : round(100 * span.end_s)])
        is_english += [span.language == "en"] * len(own)
        is_rejected += [
            any(s["start"] <= k / 100 < s["end"] for s in result["segments"])
            for k in range(first, first + len(own))
        ]
    assert equal_error_rate(np.array(confidence), np.array(is_english)) <= most_eer
    assert np.array(is_rejected)[is_english].mean() <= most_rejected


def test_posted_lattices_give_the_published_gains(starter, shared):
    test = shared / "data/std/test"
    excerpts, keywords, occurrences = read_truth(
        test / "ecf.xml", test / "ref.rttm", test / "kwlist.xml", None
    )
    ids = {text: id_ for id_, text in keywords.terms.items() if id_.startswith("IV")}
    body = {"terms": list(ids), "gate": "soft", "match": "words", "min_score": 0}
    hits = [
        (name, hit)
        for name, own in heard(test).items()
        for hit in starter.post("/v1/terms", json=own | body).json()["hits"]
    ]
    for field, least in [("posterior", 0.215), ("score", 0.45)]:
        detections = {id_: [] for id_ in ids.values()}
        for name, hit in hits:
            detections[ids[hit["term"]]].append(
                Detection((name, "1"), hit["start"], hit["end"], hit[field], False)
            )
        assert (
            score(excerpts, {id_: occurrences[id_] for id_ in detections}, detections).mtwv >= least
        )


def test_a_kwslist_from_the_index_beats_kaldis(shared, sqlite_url, tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    test = shared / "data/std/test"
    phonotact("index", "test", test / "words", "--phones", test / "phones", "--workers", 1)
    # The figures are 0.562 and 0.381. Each of the 58 OOV terms is worth 0.017, so this allows two.
    for prefix, least in [("IV", 0.56), ("OOV", 0.35)]:
        lines = (test / "kwlist.xml").read_text().splitlines()
        (kwlist := tmp_path / "kwlist.xml").write_text(
            "\n".join(s for s in lines if "kwid" not in s or f'"{prefix}' in s)
        )
        lists = ["--kwlist", kwlist, "--kwslist", tmp_path / "kwslist.xml"]
        phonotact("search", "test", *lists)
        scores = phonotact(
            "score", "--ecf", test / "ecf.xml", "--rttm", test / "ref.rttm", *lists, "--json"
        )
        assert json.loads(scores.out)["atwv"] >= least
