"""The view "One recording"."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.api.test_audio import encode, samples, sphere
from tests.api.test_files import KALDI, TABLE
from tests.browser.steps import (
    MARKUP,
    analyse,
    check_view,
    choose,
    fail_once,
    held,
    played_from,
    press,
    rows,
    watch_microphones,
)
from tests.builders import ctm, example

CALL, LATTICES = "A call in English and Spanish", "The same call from an English recognizer"


@pytest.fixture
def page(page):
    page.goto("./")
    return page


def english(seconds=3.5):
    """The example call begins: "Please enter your conference number"."""
    return samples("call.mp3")[: int(16_000 * seconds)]


def test_the_example_call_shows_both_languages_and_plays_from_any_click(page):
    check_view(page, "start")
    page.get_by_role("button", name=CALL).press("Enter")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"English 5\d%Spanish 4\d%"))
    expect(page.locator(".span")).to_have_text(["English", re.compile("Spanish"), "English"])
    expect(page.locator(".axis span")).to_have_text(["0:00", "0:05", "0:10", "0:15", "0:20"])
    expect(rows(page, "Terms").filter(has_text="anaconda")).to_contain_text("Not found")
    transcript = page.get_by_role("region", name="Transcript")
    expect(transcript.locator("mark").first).to_have_text("representantes")
    check_view(page, "recording")

    hit = page.get_by_role("button", name="Play password at 0:20")
    assert played_from(page, lambda: hit.press("Space")) == pytest.approx(19.8, abs=0.3)
    assert played_from(page, transcript.get_by_text("Todos").click) == pytest.approx(7, abs=0.6)
    assert played_from(page, page.locator(".track").click) == pytest.approx(12.9, abs=0.3)


def test_false_hits_in_foreign_speech_are_set_aside(page):
    press(page, LATTICES)
    expect(page.locator(".span")).to_have_text(["English", "Another language", "English"])
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"Another language [34]\d%"))
    expect(rows(page, "Terms").filter(has_text="anaconda")).to_contain_text(
        "Foreign speech · set aside"
    )
    expect(page.locator(".track .mark.foreign")).to_have_count(2)
    check_view(page, "lattices")


def test_a_weak_guess_looks_weak(page):
    def doubt(route):
        answer = route.fetch().json()
        answer["scores"][0]["probability"] = answer["timeline"][0]["probability"] = 0.3
        answer["decision"] = False
        route.fulfill(json=answer)

    page.route("**/v1/language", doubt)
    analyse(page, "", ("words.txt", example("spanish.phones.slf.gz")))
    expect(page.locator(".verdict.weak")).to_contain_text("Perhaps Spanishonly 30% sure")
    expect(page.locator(".span.weak").first).to_have_text("Spanish?")


def test_the_spanish_example_is_sure_among_its_languages_and_has_its_terms(page):
    press(page, "A prompt in one of four languages")
    expect(page.locator(".verdict")).to_have_text(re.compile(r"Spanish9\d% sure"))
    expect(rows(page, "Terms")).to_contain_text(["Said", "Said", "Said", "Not found"])


def test_phones_alone_do_not_say_that_a_term_is_absent(page):
    analyse(page, "refund", ("a.ctm", example("spanish.phones.ctm")))
    expect(rows(page, "Terms")).to_contain_text([re.compile("Add the audio.*Not sought")])


def test_a_language_spans_no_silence(page):
    segments = [{"start": s, "end": s + 2, "text": "a refund please"} for s in (0, 60)]
    analyse(page, "", ("a.json", json.dumps({"language": "en", "segments": segments})))
    expect(page.locator(".span")).to_have_count(2)
    expect(page.get_by_role("img", name="English from 1:00 to 1:02")).to_be_visible()


def test_words_of_no_channel_are_put_on_none_and_one_silent_channel_is_no_silent_call(page):
    stereo = encode(np.array([np.zeros_like(english(2)), english(2)]))
    said = "WEBVTT\n\n00:00.100 --> 00:01.900\nyour conference number\n"
    analyse(page, "conference", ("a.wav", stereo), ("a.vtt", said))
    expect(page.locator(".lane > small")).to_have_text(["Channel 1", "Channel 2", "Transcript"])
    expect(page.locator(".lane").last.locator(".mark.said")).to_have_count(1)
    expect(page.locator(".terms, .transcript").filter(has_text="Channel")).to_have_count(0)
    expect(page.locator(".verdict").first).to_have_text("Channel 1No speech was heard")
    expect(page.locator("#analysis")).not_to_contain_text("There is no speech")


def test_adding_a_file_keeps_the_terms_and_the_options(page):
    page.route("**/examples/*", lambda route: route.fulfill(body=TABLE))  # these cost no analysis
    press(page, LATTICES)
    press(page, "Remove call.words.slf.gz")
    choose(page, "recording", ("a.ctm", ctm("café password").encode("latin-1")), besides=True)
    page.get_by_label("How the text was saved").select_option("cp1252")
    expect(rows(page, "Terms").first).to_contain_text("café password")
    choose(page, "recording", ("calls.csv", "id,agent\na,kim\n"), besides=True)
    expect(page.get_by_label("How the text was saved")).to_have_value("cp1252")
    expect(rows(page, "Terms").first).to_contain_text("café password")


def test_on_a_phone_progress_and_errors_are_in_sight_and_typing_is_not_disturbed(page):
    page.set_viewport_size({"width": 390, "height": 450})
    status, terms = page.locator("#analysis-status"), page.get_by_label("Terms to find")
    analyse(page, "refund", ("report.ctm", b"%PDF-1.7"))
    expect(status).to_contain_text("a PDF")
    expect(status).to_be_in_viewport(ratio=1)
    with held(page, "**/v1/terms") as asked:
        choose(page, "recording", ("a.ctm", ctm("a refund")))
        asked()
        expect(status).to_be_in_viewport(ratio=1)
        terms.press_sequentially(", reb")
        place = terms.bounding_box()
    expect(rows(page, "Terms")).to_have_count(1)
    assert terms.bounding_box() == place
    terms.press("Enter")
    expect(rows(page, "Terms").first).to_be_in_viewport()


def test_a_kaldi_lattice_is_asked_for_each_option_that_it_lacks(page):
    analyse(page, "refund", ("lat.1", KALDI))
    expect(page.get_by_label("Word table")).to_be_focused()
    analyse(page, "refund", ("lat.1", KALDI), ("words.txt", TABLE))
    page.get_by_label("Weight of the acoustic scores").fill("0.1")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Seconds in a frame")).to_be_focused()
    check_view(page, "options")
    page.keyboard.type("0.03\n")
    expect(rows(page, "Terms")).to_contain_text(["Said · 62%"])
    expect(page.get_by_label("Word table")).to_have_count(0)


def test_a_transcript_may_be_told_its_encoding_and_its_recognizer(page):
    analyse(page, "café", ("a.ctm", ctm("un café noir").encode("latin-1")))
    page.get_by_label("How the text was saved").select_option("cp1252")
    expect(rows(page, "Terms")).to_contain_text(["un café noir"])

    analyse(page, "anaconda", ("call.ctm", example("call.words.ctm")))
    expect(page.locator("#analysis .notes")).to_contain_text(
        "say which recognizer wrote the transcript"
    )
    page.get_by_label("Recognizer that wrote it").select_option("pocketsphinx")
    expect(page.locator(".span").first).to_have_text("English")
    expect(page.locator("#analysis .notes")).to_have_count(0)


def test_every_term_gets_a_row_and_a_bad_one_fails_no_other(page):
    faint = ctm("rebate", start=3.0, confidence="0.02")
    words = ctm("a refund <b>now</b>", confidence="0.9") + faint
    analyse(page, f"refund; rebate, ???, {'x' * 201}, {MARKUP}", ("phone_call.ctm", words))
    expect(rows(page, "Terms")).to_contain_text(
        ["Said · 90%", "The best guess scores 2%", "no letters or digits", "at most 200", MARKUP]
    )
    expect(page.get_by_role("button", name="Play")).to_have_count(0)
    check_view(page, "terms")


def test_a_file_of_several_recordings_shows_one_at_a_time(page):
    analyse(page, "refund", ("day.ctm", ctm("hello there", "one") + ctm("a refund", "two")))
    expect(rows(page, "Terms")).to_contain_text(["It is in another recording"])
    page.get_by_label("This holds 2 recordings").select_option("two")
    expect(rows(page, "Terms")).to_contain_text(["Said"])


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.mp4", lambda pcm: encode([pcm], "mp4", "aac")),
        ("a.aiff", lambda pcm: encode([pcm], "aiff", "pcm_s16be")),
        ("a.sph", sphere),
        ("a.gsm", lambda pcm: (b"\xd8" + bytes(range(128, 160))) * 175),
    ],
    ids=["mp4", "aiff", "sphere", "gsm"],
)
def test_any_audio_plays_beside_its_transcript(page, name, make):
    analyse(page, "number", (name, make(english())), ("a.ctm", ctm("number", start=1.3)))
    play = page.get_by_role("button", name="Play the turn")
    assert played_from(page, play.click) == pytest.approx(1.0, abs=0.05)
    assert page.locator("audio").evaluate("(a) => a.duration") == pytest.approx(3.5, abs=0.2)


def test_an_example_keeps_typed_terms_and_names_its_own_files(page):
    analyse(page, "pound key", ("mine.ctm", ctm("a refund")))
    expect(page.get_by_role("heading", name="mine.ctm")).to_be_visible()
    press(page, LATTICES)
    expect(page.get_by_role("heading", name="call.words.slf.gz")).to_be_visible()
    expect(page.get_by_label("Terms to find")).to_have_value("pound key")
    expect(page.locator("#recording-view")).not_to_contain_text("mine.ctm")


def test_each_channel_has_its_hits_and_a_correction_that_can_be_undone(page, added_references):
    spanish = samples("spanish.mp3")[: len(english())]
    analyse(page, "conference", ("two.wav", encode(np.array([spanish, english()]))))
    expect(page.locator(".lane")).to_have_count(2)
    expect(rows(page, "Terms")).to_contain_text(["Channel 2 · English"])
    expect(page.get_by_label("Channel 1 is in")).to_have_value("")
    check_view(page, "stereo")

    page.get_by_label("Channel 1 is in").select_option(label="Italian")
    page.get_by_role("button", name="Add as a reference").first.dblclick()
    expect(page.locator("#notice")).to_contain_text("Added two.wav to the references as Italian")
    expect(page.locator(".verdict").first).to_contain_text("Italian")
    assert list(added_references().values()) == ["it"]
    press(page, "Undo")
    expect(page.locator(".verdict").first).to_contain_text("Spanish")
    assert added_references() == {}


def test_the_microphone_is_off_after_stop_even_after_a_double_click(page):
    microphones = watch_microphones(page)
    page.get_by_role("button", name="Record", exact=True).dblclick()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.wait_for_timeout(3500)
    press(page, "Stop")
    assert microphones() == [False]
    expect(page.locator(".verdict")).to_contain_text("Spanish")
    assert played_from(page, page.locator(".track").click) > 1


def test_a_late_answer_is_dropped_and_a_failure_can_be_tried_again(page):
    with held(page, "**/v1/terms") as asked:
        analyse(page, "refund", ("slow.ctm", ctm("a slow refund")))
        asked()
        expect(page.locator("#analysis-status")).to_have_text("Analysing…")
        analyse(page, "refund", ("quick.ctm", ctm("a quick refund")))
        expect(rows(page, "Terms")).to_contain_text(["a quick refund"])
    expect(page.locator("#analysis")).not_to_contain_text("slow")

    fail_once(page, "**/v1/terms")
    press(page, "Analyse")
    expect(page.locator("#analysis-status")).to_contain_text("The service did not answer")
    expect(page.locator("#analysis")).to_be_empty()
    press(page, "Try again")
    expect(rows(page, "Terms")).to_contain_text(["a quick refund"])

    analyse(page, "refund", ("report.ctm", b"%PDF-1.7"))
    expect(page.locator("#analysis-status")).to_contain_text(re.compile("report.ctm: .*a PDF"))
