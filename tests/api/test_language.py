import base64
import gzip
import json

import pytest

from phonotact.language.inputs import end_to_end
from tests.builders import ctm, embed, example, speak
from tests.conftest import serving

SPANISH = example("spanish.phones.ctm").decode()


@pytest.fixture(scope="module")
def toy(toy_model, tmp_path_factory):
    with serving(
        model=toy_model, database_url=f"sqlite:///{tmp_path_factory.mktemp('toy')}/a.db"
    ) as client:
        yield client


def ask(client, status=200, **body):
    response = client.post("/v1/language", json=body)
    assert response.status_code == status, response.text
    return response.json()


def both(language, n_phones=60, seed=77):
    return {
        name: ctm(speak(language, n_phones, seed + k), step=0.08)
        for k, name in enumerate(["one", "two"])
    }


@pytest.fixture
def run_sizes(monkeypatch):
    """How many utterances each pass through the model took."""
    sizes = []

    def counted(utterances):
        sizes.append(len(utterances))
        return end_to_end(utterances)

    monkeypatch.setattr("phonotact.services.language_scoring.end_to_end", counted)
    return sizes


def assert_same_together_as_alone(client, items):
    together = client.post("/v1/language/batch", json={"items": items}).json()["results"]
    for item, answer in zip(items, together, strict=True):
        alone = ask(client, **item)
        for listed in ("scores", "feedback"):
            assert answer.pop(listed) == [pytest.approx(row, abs=1e-4) for row in alone.pop(listed)]
        assert answer == alone


def llr(answer, language):
    return next(score["llr"] for score in answer["scores"] if score["language"] == language)


def test_the_starter_scores_its_example(starter):
    answer = ask(starter, phones=SPANISH)
    assert len(answer["scores"]) == 15
    assert sum(score["probability"] for score in answer["scores"]) == pytest.approx(1)
    assert llr(answer, "es") > 0 > llr(answer, "en")
    assert "`en-us`" in answer["notes"][0]


def test_json_gzip_base64_and_forms_give_one_answer(starter):
    packed = gzip.compress(SPANISH.encode())
    body = json.dumps({"phones": {"en-us": SPANISH}}).encode()
    answers = [
        starter.post("/v1/language", **request).json()["scores"]
        for request in [
            {"content": body},
            {"content": gzip.compress(body), "headers": {"Content-Encoding": "gzip"}},
            {"json": {"phones": {"data": base64.b64encode(packed).decode(), "encoding": "base64"}}},
            {
                "files": {"phones.en-us": ("a.ctm.gz", packed)},
                "data": {"phones.en-us.format": "ctm"},
            },
            {"json": {"phones": SPANISH.lower().replace(" ah ", " AH0_B ")}},
        ]
    ]
    assert all(answer == answers[0] for answer in answers)


@pytest.mark.parametrize("pipeline", ["discriminant", "published"])
@pytest.mark.parametrize(
    ("expansion", "n_used"), [("none", 0), ("utterances", 40), ("clusters", 2), ("reweight", 20)]
)
def test_each_expansion_names_the_language_and_shows_its_feedback(toy, pipeline, expansion, n_used):
    answer = ask(toy, phones=both("xb"), expansion=expansion, pipeline=pipeline)
    assert (answer["language"], answer["expansion"], answer["pipeline"]) == (
        "xb",
        expansion,
        pipeline,
    )
    assert len(answer["feedback"]) == n_used
    assert [used["language"] for used in answer["feedback"][:1]] == ["xb"] * bool(n_used)


def test_a_request_can_override_the_published_constants(toy):
    answer = ask(toy, phones=both("xa"), expansion="utterances", settings={"n_utterances": 3})
    assert len(answer["feedback"]) == 3
    assert "calibrated" in answer["notes"][0]
    speaker = toy.get(f"/v1/references/{answer['feedback'][0]['id']}").json()["speaker"]
    others = ask(toy, phones=both("xa"), expansion="utterances", speaker=speaker)["feedback"]
    assert answer["feedback"][0]["id"] not in [used["id"] for used in others]


def test_any_subset_of_the_recognizers_will_do(toy):
    string, vectors = {"two": speak("xc", 60, 5)}, {"xvector": embed("xc", 5)}
    for body in [
        {"phones": string},
        {"vectors": vectors},
        {"phones": both("xc"), "vectors": vectors},
    ]:
        assert ask(toy, **body, expansion="clusters")["language"] == "xc"


def test_confidence_falls_with_the_amount_of_speech(toy):
    sure = [
        sum(llr(ask(toy, phones=both("xa", n, seed)), "xa") for seed in range(0, 10, 2))
        for n in (8, 30, 200)
    ]
    assert sure == sorted(sure)


@pytest.mark.parametrize(
    ("phones", "reason"),
    [(";; nothing", "no_speech"), ("SIL [noise]", "no_speech"), ("a t", "too_little_speech")],
)
def test_no_language_is_named_without_speech(toy, phones, reason):
    answer = ask(toy, phones={"one": phones})
    assert (answer["language"], answer["reason"], len(answer["scores"])) == (None, reason, 3)


def test_a_language_outside_the_set_is_unknown_unless_candidates_rule_that_out(toy):
    assert ask(toy, phones=both("other", 300))["reason"] == "unknown_language"
    assert ask(toy, phones=both("other", 300), candidates=["xa", "xb"])["language"] in ("xa", "xb")


def test_candidates_renormalise_and_priors_shift_only_the_probabilities(starter):
    narrowed = ask(starter, phones=SPANISH, candidates=["es", "it"])["scores"]
    assert sum(score["probability"] for score in narrowed) == pytest.approx(1)
    assert narrowed[0]["llr"] == pytest.approx(-narrowed[1]["llr"])
    plain = ask(starter, phones=SPANISH)
    biased = ask(starter, phones=SPANISH, priors={"de": 0.99999999})
    assert (biased["scores"][0]["language"], llr(biased, "de")) == ("de", llr(plain, "de"))


def test_the_whole_recording_counts_and_the_timeline_gives_each_share(toy):
    said = ctm("SIL " * 40, step=1) + ctm(
        f"{speak('xa', 250, 1)} {speak('xb', 2250, 1)}", start=40, step=0.08
    )
    answer = ask(toy, phones={"one": said}, timeline=True)
    assert answer["language"] == "xb"
    assert [span["language"] for span in answer["timeline"]] == ["xa", "xb"]
    assert answer["timeline"][1]["start"] == pytest.approx(60, abs=1.5)
    assert answer["shares"] == pytest.approx({"xb": 0.9, "xa": 0.1}, abs=0.01)


def test_recordings_and_channels_are_never_pooled(toy):
    sides = [("r1", "A", "xa"), ("r1", "B", "xb"), ("r2", "A", "xc")]
    said = "".join(
        ctm(speak(language, 90, 3), name, channel, step=0.08) for name, channel, language in sides
    )
    answer = ask(toy, phones={"one": said})
    assert (answer["language"], answer["reason"]) == (None, "several_parts")
    assert [
        (part["recording"], part["channel"], part["language"]) for part in answer["parts"]
    ] == sides


def test_a_batch_answers_the_good_items_and_blames_the_bad(toy):
    items = [
        {"phones": both("xa")},
        {"phones": {"three": "a"}},
        {"expansion": "best"},
        7,
        {"phones": both("xc")},
    ]
    results = toy.post("/v1/language/batch", json={"items": items}).json()["results"]
    assert results[0] == ask(toy, **items[0])
    assert results[4]["language"] == "xc"
    assert [result["error"]["field"] for result in results[1:3]] == [
        "items.1.phones.three",
        "items.2.expansion",
    ]


@pytest.mark.parametrize("options", [{}, {"expansion": "reweight", "pipeline": "published"}])
def test_items_scored_together_get_the_answers_that_they_would_alone(toy, options, run_sizes):
    said = [both("xb", n, seed=n) for n in (1, 4, 30, 31, 47, 62, 63, 94, 300)]
    said[3]["two"] = said[3]["two"].replace("0.08", "0.00", 1)
    said[4]["one"] += ctm("stranger", start=9)
    said[5] = {name: ctm("SIL SIL") for name in said[5]}
    said[7]["one"] += ctm("a", start=9, confidence=7)
    assert_same_together_as_alone(toy, [{"phones": phones, **options} for phones in said])
    assert run_sizes == [9] + [1] * 9


def test_only_items_that_are_alike_are_scored_together(toy, run_sizes):
    strings = [{"phones": {"one": speak("xa", n, n)}} for n in (3, 40, 90)]
    timed = [{"phones": {"one": ctm(speak("xc", n, n))}} for n in (40, 90)]
    narrowed = [item | {"candidates": ["xa", "xb"]} for item in timed]
    two_clocks = [{"phones": {"one": speak("xa", 40, 1), "two": speak("xa", 70, 2)}}] * 2
    embedded = [{"phones": both("xc"), "vectors": {"xvector": embed("xc", 5)}}] * 2
    timelines = [item | {"timeline": True} for item in timed]
    items = strings + timed + narrowed + two_clocks + embedded + timelines
    assert_same_together_as_alone(toy, items)
    assert run_sizes == [3, 2, 2] + [1] * (6 + len(items))


def test_each_item_of_a_run_keeps_its_own_parts_and_errors(toy):
    good, foreign = both("xa")["one"], ctm("DH AH K")
    sides = "".join(ctm(speak(name, 90, 3), "r", name, step=0.08) for name in ("xb", "xc"))
    items = [{"phones": {"one": text}} for text in (good, foreign, sides, good)]
    items += [items[0] | {"candidates": ["zz"]}] * 2
    results = toy.post("/v1/language/batch", json={"items": items}).json()["results"]
    assert [results[k]["language"] for k in (0, 3)] == ["xa", "xa"]
    assert [part["language"] for part in results[2]["parts"]] == ["xb", "xc"]
    assert [results[k]["error"]["field"] for k in (1, 4, 5)] == [
        "items.1.phones.one",
        "items.4.candidates",
        "items.5.candidates",
    ]


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({"phones": {"three": "a"}}, "phones.three", "one, two"),
        ({"phones": "a e"}, "phones", "phones.NAME"),
        ({"phones": {"one": "DH AH K AE T"}}, "phones.one", "phone set"),
        ({"phones": {"one": "r 1 0.0 0.1 a\nr 1 nan 0.1 e"}}, "phones.one", "line 2"),
        (
            {"phones": {"one": {"data": "a", "frame_shift": -1}}},
            "phones.one.frame_shift",
            "greater",
        ),
        ({"words": "hello"}, "body", "/v1/out-of-language"),
        ({"phones": {"one": "a"}, "candidates": ["zz"]}, "candidates", "xa, xb, xc"),
        ({"phones": {"one": "a"}, "pipeline": "published"}, "phones", "all of"),
        ({"phones": {"one": "a"}, "timeline": True}, "timeline", "times"),
        ({"vectors": {"xvector": [1, 2]}}, "vectors.xvector", "16 numbers"),
        ({"audio": "UklGRg=="}, "audio", "not trained for audio"),
    ],
)
def test_a_bad_request_gets_a_problem_document(toy, body, field, cause):
    response = toy.post("/v1/language", json=body)
    assert (response.status_code, response.headers["content-type"]) == (
        422,
        "application/problem+json",
    )
    assert response.json()["field"] == field
    assert cause in response.json()["detail"]


def test_nan_in_json_is_refused(toy):
    response = toy.post("/v1/language", content='{"phones": {"one": "a"}, "priors": {"xa": NaN}}')
    assert (response.status_code, response.json()["field"]) == (422, "priors.xa")


def test_a_guess_that_is_more_likely_wrong_than_right_is_no_decision(starter):
    files = {"phones": example("spanish.phones.ctm")}
    guess = starter.post("/v1/language", files=files).json()
    assert (guess["decision"], "not settled" in guess["notes"][-1]) == (False, True)
    settled = starter.post("/v1/language", files=files, data={"candidates": "en,es"}).json()
    assert (settled["language"], settled["decision"]) == ("es", True)
