"""Users' own CTC models."""

import io
import json

import numpy as np
import pytest

import phonotact
from phonotact.errors import PhonotactError
from tests.commands import phonotact as command

LETTERS = ["<pad>", "<s>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]
PIECES = ["▁please", "▁re", "fund", "▁the", "▁kuber", "netties", "▁bill", "s"]
SAID = "please refund the kubernetties bill"


def log_probabilities(path, n_symbols, blank):
    """Each symbol is held for two frames, and then comes a blank."""
    best = [blank] * 10 + [k for symbol in path for k in (symbol, symbol, blank)] + [blank] * 10
    probability = np.full((len(best), n_symbols), 1e-5, np.float32)
    probability[np.arange(len(best)), best] = 1
    return np.log(probability)


def wav2vec2(pause_frames=0):
    path = [0] * (pause_frames // 3) + [LETTERS.index(c) for c in SAID.upper().replace(" ", "|")]
    vocabulary = {symbol: k for k, symbol in enumerate(LETTERS)}
    data = log_probabilities(path, len(LETTERS), 0)[None]
    return {"data": data, "symbols": vocabulary, "frame_shift": 0.02}


def nemo():
    data = log_probabilities(range(7), len(PIECES) + 1, len(PIECES))
    return {"data": data, "symbols": PIECES, "frame_shift": 0.08}


def k2():
    np.savez(file := io.BytesIO(), log_probabilities(range(1, 8), len(PIECES) + 1, 0))
    symbols = "".join(f"{s} {k}\n" for k, s in enumerate(["<blk>", *PIECES, "#0"]))
    return {"data": file.getvalue(), "symbols": symbols, "frame_shift": 0.08}


@pytest.mark.parametrize("model", [wav2vec2, nemo, k2])
def test_words_phrases_and_misspelt_names_are_found(model):
    terms = ["refund", "refund the", "kubernettis", "invoice"]
    result = phonotact.find(terms, posteriors=model(), transcript=True)
    assert " ".join(word.text for word in result.transcript).lower() == SAID
    hits = {hit.term: hit for hit in result.hits if hit.score > 0.05}
    assert {term: hit.match for term, hit in hits.items()} == {
        "refund": "words",
        "refund the": "words",
        "kubernettis": "sounds",
    }
    assert hits["refund"].decision
    assert hits["kubernettis"].text.lower() == "kubernetties"


def test_stored_posteriors_answer_as_posted_ones_across_a_blocks_edge(database_url):
    terms, speech = ["refund", "the kubernetties", "kubernettis"], wav2vec2(pause_frames=1420)
    with phonotact.open(database_url) as service:
        service.put_recording("c", "a", posteriors=speech)
        stored, posted = (
            service.search("c", terms).hits,
            service.find(terms, posteriors=speech).hits,
        )
        assert " ".join(word.text for word in service.transcript("c", "a").words).lower() == SAID
    assert any(hit.start < 30 < hit.end and hit.match == "sounds" for hit in stored)
    assert {(h.term, h.start, h.end): h.score for h in stored} == pytest.approx(
        {(h.term, h.start, h.end): h.score for h in posted}, abs=1e-3
    )


def test_the_command_line_and_a_form_take_files(starter, tmp_path):
    np.save(array := tmp_path / "call.npy", wav2vec2()["data"])
    (symbols := tmp_path / "vocab.json").write_text(json.dumps(wav2vec2()["symbols"]))
    ran = command("find", array, "refund", "--symbols", symbols, "--frame-shift", 0.02, "--json")
    files = {
        "posteriors": ("call.npy", array.read_bytes()),
        "posteriors.symbols": symbols.read_bytes(),
    }
    fields = {"posteriors.frame_shift": 0.02, "terms": "refund"}
    hits = starter.post("/v1/terms", files=files, data=fields).json()["hits"]
    assert hits == json.loads(ran.out)["hits"]
    assert (hits[0]["recording"], hits[0]["decision"]) == ("call", True)


def huge_header():
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**3)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame_shift": None}, "Give `symbols`"),
        ({"symbols": LETTERS[:9]}, "9 symbols for the array's 30 columns"),
        ({"symbols": ["<blk>", *(f"P{k}" for k in range(29))]}, "a mark between words"),
        ({"symbols": {"a": 1, "b": 1}}, "numbered from 0"),
        ({"data": np.full((4, 30), np.nan)}, "frame 0 holds NaN"),
        ({"data": np.zeros(30)}, "must be .frames, symbols."),
        ({"data": np.zeros((4, 30), int)}, "holds int64"),
        ({"data": b"junk"}, "not a whole .npy"),
        ({"data": huge_header()}, "not a whole .npy"),
    ],
)
def test_bad_posteriors_are_refused_with_the_cause(change, cause):
    with pytest.raises(PhonotactError, match=cause):
        phonotact.find(["refund"], posteriors=wav2vec2() | change)


def test_no_frames_is_no_hits():
    assert not phonotact.find(["a"], posteriors=wav2vec2() | {"data": np.zeros((0, 30))}).hits
