"""The view "References"."""

import re

from playwright.sync_api import expect

from tests.api.test_audio import encode, samples
from tests.browser.steps import check_view, choose, fail_once, held, press, rows
from tests.builders import ctm, example


def tile(page, language):
    return page.locator(".tile").filter(has_text=language)


def test_a_new_language_is_enrolled_from_a_few_files(page, added_references):
    spanish = samples("spanish.mp3")
    clips = [(f"{k}.wav", encode([spanish[k * 64_000 : (k + 1) * 64_000]])) for k in range(2)]
    page.goto("#references")
    page.get_by_label("Language spoken").fill("Ladino creole")
    choose(page, "enrol", *clips, ("said.ctm", ctm("a refund")))
    press(page, "Add as references")
    expect(page.locator("#enrol-status")).to_contain_text("said.ctm is not audio")
    press(page, "Remove said.ctm")
    press(page, "Add as references")
    press(page.get_by_role("dialog"), "Add the language")
    expect(tile(page, "Ladino creole")).to_contain_text(re.compile(r"in 2 clipsNeeds 1\d s more"))
    expect(rows(page, "References")).to_have_count(2)
    check_view(page, "references")
    press(page, "Undo")
    expect(tile(page, "Ladino creole")).to_have_count(0)
    assert added_references() == {}


def test_a_flagged_reference_is_found_confirmed_corrected_and_removed(page, api, added_references):
    item = {"items.0.id": "pin/1", "items.0.language": "zh"}
    english = encode([samples("call.mp3")[:110_000]])
    api.post("references", data=item, files={"items.0.audio": english})
    page.goto("#references")
    expect(tile(page, "Chinese")).to_contain_text("1 flagged")
    page.get_by_role("link", name="Flagged", exact=True).click()
    row = rows(page, "References").filter(has_text="pin/1")
    expect(row).to_contain_text("seems to be English")
    press(page, "Confirm pin/1 as Chinese")
    expect(tile(page, "Chinese")).not_to_contain_text("flagged")
    press(page, "Undo")

    press(page, "Correct pin/1")
    page.get_by_role("dialog").get_by_label("It is in").select_option(label="English")
    press(page, "Save")
    expect(tile(page, "Chinese")).not_to_contain_text("flagged")
    assert added_references() == {"pin/1": "en"}
    press(page, "Undo")
    expect(row).to_contain_text("Chinese")

    press(page, "Remove pin/1")
    press(page.get_by_role("dialog"), "Remove")
    expect(tile(page, "Chinese")).not_to_contain_text("flagged")
    assert added_references() == {}


def test_the_list_is_of_the_last_language_chosen(page):
    listing = re.compile(r"/v1/references\?")
    fail_once(page, listing)
    page.goto("#references")
    press(page, "Try again")
    expect(tile(page, "Spanish")).to_contain_text(re.compile(r"\d min in \d+ clips"))
    with held(page, listing) as asked:
        tile(page, "Spanish").click()
        asked()
        tile(page, "German").click()
        expect(page.locator("#references h2")).to_contain_text("in German")
    press(page, "Show more")
    expect(rows(page, "References").nth(20)).to_contain_text("German")
    expect(page.locator("#references")).not_to_contain_text("Spanish")


def test_a_change_keeps_the_place_and_its_undo_can_be_tried_again(page, api):
    before = api.get("references?limit=40").json()
    last = before["items"][-1]["id"]
    page.goto("#references")
    press(page, "Show more")
    press(page, f"Correct {last}")
    page.get_by_role("dialog").get_by_label("It is in").select_option(label="Swedish")
    press(page, "Save")
    row = rows(page, "References").nth(39)
    expect(row).to_contain_text("Swedish")
    expect(row).to_be_in_viewport()

    fail_once(page, "**/v1/references")
    press(page, "Undo")
    expect(page.locator("#notice")).to_contain_text("Not undone")
    press(page, "Undo")
    expect(row).to_contain_text("Came with the model")
    assert api.get("references?limit=40").json() == before


def test_clips_wait_their_turn_and_one_language_or_clip_stays_one(page, added_references):
    def submit(name, lines, language):
        choose(page, "enrol", (name, "".join(lines)))
        page.get_by_label("Language spoken").fill(language)
        press(page, "Add as references")

    phones = example("spanish.phones.ctm").decode().splitlines(keepends=True)
    page.goto("#references")
    with held(page, "**/v1/references") as asked:
        submit("a.ctm", phones[:60], "Bangla")
        asked()
        submit("b.ctm", phones[60:], "Bengali")
    expect(page.locator("#references h2")).to_have_text("2 references in Bangla")

    submit("c.ctm", [line.replace("spanish", "copy") for line in phones[:60]], "Spanish")
    expect(page.locator("#notice")).to_contain_text("It was labelled Bangla before.")
    assert sorted(added_references().values()) == ["bn", "es"]
