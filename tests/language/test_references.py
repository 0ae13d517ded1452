"""What references do to the answers: corrections hold, and bad ones do little harm."""

import numpy as np
import pytest

from phonotact.language.counts import Rows
from phonotact.language.sketch import Sketch, cosines, signatures
from tests.api.test_language import ask, llr
from tests.builders import ctm, speak
from tests.commands import phonotact
from tests.conftest import serving
from tests.store.test_references import add, items


@pytest.fixture
def client(toy_model, sqlite_url):
    with serving(model=toy_model, database_url=sqlite_url) as client:
        yield client


def target_llrs(client):
    queries = [{"one": speak("xa", 60, 900 + k)} for k in range(8)]
    return np.array([llr(ask(client, phones=phones), "xa") for phones in queries])


@pytest.mark.parametrize("cosine", [0.0, 0.5, 0.9])
def test_signatures_estimate_the_cosine(cosine):
    width, rng = 5000, np.random.default_rng(0)
    one, other = rng.standard_normal((2, width))
    vectors = np.array([one, cosine * one + np.sqrt(1 - cosine**2) * other])
    rows = Rows(np.arange(3) * width, np.tile(np.arange(width), 2), vectors.ravel())
    sketch = Sketch(np.zeros(width), np.zeros(width), rng.standard_normal((width, 3)), None)
    assert cosines(*signatures(sketch(rows, np.arange(3), False))) == pytest.approx(cosine, abs=0.1)


def test_a_correction_holds_alone_and_in_a_batch_and_spares_other_clips(client):
    clip, other = ({"one": ctm(speak("xa", 90, seed), step=0.08)} for seed in (0, 500))
    before = ask(client, phones=other)
    added = add(client, [{"id": "xb/0", "language": "xb", "phones": clip}])
    assert added["items"][0]["flag"] == "likely_wrong_label"
    assert "xb/0" in added["notes"][0]
    assert client.get("/v1/references/xb/0").json()["flag"] == "likely_wrong_label"
    batch = {"items": [{"phones": other}, {"phones": clip}]}
    results = client.post("/v1/language/batch", json=batch).json()["results"]
    assert [result["language"] for result in results] == ["xa", "xb"]
    assert llr(results[0], "xa") == pytest.approx(llr(before, "xa"), abs=1e-3)
    timeline = ask(client, phones=clip, timeline=True)["timeline"]
    assert [span["language"] for span in timeline] == ["xb"]
    assert ask(client, phones=clip, expansion="none")["language"] == "xa"


def test_a_loop_of_phones_is_an_outlier_and_moves_nothing(client):
    before = target_llrs(client)
    loop = " ".join([speak("xa", 1, 0)] * 90)
    added = add(client, [item | {"phones": {"one": loop}} for item in items("xa", 50)])
    assert {item["flag"] for item in added["items"]} == {"outlier"}
    assert target_llrs(client) == pytest.approx(before, abs=1e-3)


def test_fifty_copies_of_a_clip_pull_little_more_than_one(client):
    before, (clip,) = target_llrs(client), items("xa", 1, n_phones=30)
    assert add(client, [clip])["items"][0]["flag"] is None
    by_one = np.abs(target_llrs(client) - before).mean()
    add(client, [clip | {"id": f"copy{k}", "speaker": None} for k in range(50)])
    assert 0 < np.abs(target_llrs(client) - before).mean() < 3 * by_one


def test_codes_are_taken_for_what_they_mean(client):
    added = add(client, items("xa", 1, label="XA-us"))
    assert added["items"][0]["language"] == "xa"
    scores = ask(client, phones={"one": speak("xa", 60, 1)}, candidates=["XA", "xb_GB"])["scores"]
    assert [score["language"] for score in scores] == ["xa", "xb"]


def test_evaluation_leaves_out_the_querys_own_speaker(toy_model, tmp_path):
    """Labels that are all wrong would all hold, if each clip were its own reference."""
    for name, speaker in [("test", "s"), ("same", "s"), ("other", "t")]:
        (tmp_path / name / "one/xb").mkdir(parents=True)
        for k in range(4):
            (tmp_path / name / f"one/xb/{k}.ctm").write_text(
                ctm(speak("xa", 90, k), str(k), step=0.08)
            )
        (tmp_path / name / "utt2lang").write_text("".join(f"xb/{k} xb\n" for k in range(4)))
        (tmp_path / name / "utt2spk").write_text(
            "".join(f"xb/{k} {speaker}{k}\n" for k in range(4))
        )

    def percent_right(references):
        arguments = tmp_path / "test", "--model", toy_model, "--references", tmp_path / references
        lines = phonotact("evaluate", "language", *arguments).out.splitlines()
        return next(float(line.split()[2]) for line in lines if line.startswith("trained"))

    assert (percent_right("same"), percent_right("other")) == (0, 100)
