"""The view "Archive": searching it."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import MARKUP, check_view, downloaded, held, played_from, press, rows
from tests.builders import ctm, example

QUERY = "**/v1/collections/*/query"


@pytest.fixture(scope="module", autouse=True)
def _collections(api):
    """In `march`, 30 calls over three days ask for a refund, each sixth on channel 2."""

    def store(name, id_, metadata, **fields):
        path = f"collections/{name}/recordings/{id_}"
        api.put(path, json={"metadata": metadata, **fields}).raise_for_status()

    for k in range(30):
        said = "a refund please" + " a full refund" * (k == 29)
        words = ctm("hello", channel="1") + ctm(said, channel="12"[k % 6 == 0], start=2)
        metadata = {"started": f"2026-03-0{2 + k % 3}T09:30", "queue": ["sales", "help"][k % 2]}
        store("march", f"call-{k:02}", metadata, words=words, language="en")
    store("march", "french", {"note": MARKUP}, words=ctm("merci beaucoup"), language="fr")
    store("april", "late", {}, words=ctm("another refund"))
    files = {"words": example("call.words.ctm"), "audio": example("call.mp3")}
    api.put("collections/april/recordings/heard", files=files, data={"keep_audio": "true"})
    yield
    for name in ("march", "april"):
        api.delete(f"collections/{name}")


def search(page, query):
    page.get_by_label("Query", exact=True).fill(query)
    page.keyboard.press("Enter")


def csv_rows(page):
    return list(csv.DictReader(downloaded(page, "Download CSV")[1].splitlines()))


def total(page):
    return page.locator("#results h2")


def test_a_search_has_its_total_a_chart_and_each_row_once(page):
    page.goto("#archive?collection=march")
    expect(total(page)).to_have_text("31 recordings")
    page.get_by_label("Query", exact=True).fill("refund")
    page.get_by_role("button", name="Search").dblclick()
    expect(total(page)).to_have_text("30 of 31 recordings match")
    expect(rows(page, "Recordings")).to_have_count(25)
    expect(page.locator(".bars a")).to_have_text(["10", "10", "10"])
    with held(page, QUERY):
        page.get_by_role("button", name="Show more").dblclick()
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    expect(page.locator("a.name")).to_have_text([f"call-{k:02}" for k in range(30)])

    table = csv_rows(page)
    assert (len(table), table[1]["metadata.queue"]) == (30, "help")

    page.get_by_role("link", name="3 Mar 2026: 10 of 10").click()
    expect(total(page)).to_have_text("10 of 10 recordings match")
    page.get_by_text("Build the query").click()
    check_view(page, "archive")


def test_filters_narrow_a_search_and_the_address_keeps_it(page):
    page.goto("#archive?collection=march&query=refund")
    expect(total(page)).to_have_text("30 of 31 recordings match")
    page.get_by_label("To", exact=True).fill("2026-03-03")
    press(page, "Filter by metadata")
    page.keyboard.type("queue")
    page.get_by_label("Value").press_sequentially("sales\n")
    expect(total(page)).to_have_text("10 of 10 recordings match")
    page.get_by_label("Said on channel").select_option("2")
    expect(total(page)).to_have_text("5 of 10 recordings match")

    page.reload()
    expect(total(page)).to_have_text("5 of 10 recordings match")
    expect(page.get_by_label("Value")).to_have_value("sales")
    page.go_back()
    expect(total(page)).to_have_text("10 of 10 recordings match")
    expect(page.get_by_label("Said on channel")).to_have_value("")
    page.get_by_role("link", name="References").click()
    page.get_by_role("link", name="Archive").click()
    expect(total(page)).to_have_text("10 of 10 recordings match")

    press(page, "Clear the query and filters")
    expect(total(page)).to_have_text("31 recordings")
    page.locator("#language").select_option(label="French")
    expect(rows(page, "Recordings")).to_have_text([re.compile(f"french.*{re.escape(MARKUP)}")])


def test_the_list_and_its_csv_go_by_the_form_or_say_that_they_do_not(page):
    page.goto("#archive?collection=march&metadata.queue=help")
    expect(total(page)).to_have_text("15 recordings within the filters")
    page.get_by_label("From", exact=True).fill("2026-03-04")
    expect(total(page)).to_have_text("5 recordings within the filters")
    press(page, "Remove this field")
    expect(total(page)).to_have_text("10 recordings within the filters")
    assert [row["recording"] for row in csv_rows(page)] == [f"call-{k:02}" for k in range(2, 30, 3)]
    expect(page.get_by_text("The form has changed")).to_be_hidden()
    page.get_by_label("Query", exact=True).fill("refund")
    expect(page.get_by_text("The form has changed")).to_be_visible()


def test_a_link_to_any_call_opens_with_every_hit(page):
    page.goto("#archive?collection=march&query=refund&call=call-29")
    expect(page.get_by_role("region", name="Transcript").locator("mark")).to_have_text(
        ["refund"] * 2
    )


def test_opening_or_deleting_a_row_keeps_the_pages_and_the_place(page, api):
    api.put("collections/march/recordings/call-28b", json={"words": ctm("a refund")})
    page.goto("#archive?collection=march&query=refund")
    press(page, "Show more")
    page.get_by_role("link", name="call-28", exact=True).click()
    press(page, "Close")
    expect(rows(page, "Recordings")).to_have_count(31)
    press(page, "Delete call-28b")
    press(page.get_by_role("dialog"), "Delete")
    expect(total(page)).to_have_text("30 of 31 recordings match")
    expect(rows(page, "Recordings")).to_have_count(30)
    expect(page.get_by_role("link", name="call-28", exact=True)).to_be_in_viewport()


def test_a_query_is_saved_as_a_rule_whose_count_leads_to_its_calls(page, api):
    page.goto("#archive?collection=march&query=refund&channel=2")
    press(page, "Save as a rule…")
    page.keyboard.type("caller asks\n")
    rule = page.get_by_role("region", name="Rule caller asks")
    expect(rule).to_contain_text('channel:"2" (refund)')
    expect(rule.locator(".bars a")).to_have_text(["5", "0", "0"])
    check_view(page, "rules")
    rule.get_by_role("link", name="5 of 31 recordings").click()
    expect(page.locator("a.name:visible")).to_have_text([f"call-{k:02}" for k in range(0, 30, 6)])

    page.get_by_role("link", name="Rules").click()
    press(page, "Delete caller asks")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("No rules yet")).to_be_visible()
    assert api.get("collections/march/rules").json()["items"] == []


def test_controls_build_a_query(page):
    page.goto("#archive?collection=march")
    page.get_by_text("Build the query").click()
    page.get_by_label("Any of these").fill("refund, money back")
    page.get_by_label("None of these").fill("OR")
    page.get_by_label("This", exact=True).fill("hello")
    page.get_by_label("within 5 s of").fill("please")
    page.get_by_label("Part of the call").select_option(label="The first 30 seconds")
    built = 'first:30 ((refund OR "money back") AND hello NEAR please AND NOT "OR")'
    expect(page.get_by_label("Query", exact=True)).to_have_value(built)
    press(page, "Search")
    expect(total(page)).to_have_text("25 of 31 recordings match")


def test_a_call_opens_at_its_hit_or_says_that_no_audio_was_kept(page):
    page.goto("#archive?collection=april&query=password OR refund")
    hit = page.get_by_role("link", name="Open heard at 0:20")
    assert played_from(page, hit.click) == pytest.approx(19.8, abs=0.2)
    expect(page.get_by_role("region", name="Transcript").locator("mark")).to_have_text("password")
    check_view(page, "call")
    page.reload()
    expect(page.get_by_role("button", name="Play password at 0:20")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("call="))

    page.get_by_role("link", name="Open late at").click()
    expect(page.get_by_role("dialog")).to_contain_text("No audio was kept")
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close", "Download"])
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(total(page)).to_have_text("2 of 2 recordings match")


def test_a_slow_search_never_shows_in_another_collection(page):
    page.goto("#archive?collection=march")
    with held(page, QUERY) as asked:
        search(page, "refund")
        asked()
        expect(page.locator("#search-status")).to_have_text("Searching…")
        page.locator("#collection").select_option("april")
        expect(page.locator("a.name")).to_have_text(["late"])
    expect(page.locator("a.name")).to_have_text(["late"])

    page.locator("#collection").select_option("march")
    expect(rows(page, "Recordings")).to_have_count(25)
    with held(page, QUERY) as asked:
        press(page, "Show more")
        asked()
        search(page, "merci")
        expect(page.locator("a.name")).to_have_text(["french"])
    expect(page.locator("a.name")).to_have_text(["french"])
    expect(page.locator("#notice")).to_be_empty()


def test_a_failed_search_leaves_no_old_rows(page):
    page.goto("#archive?collection=march&query=refund&channel=1")
    expect(rows(page, "Recordings")).to_have_count(25)
    search(page, "refund AND OR hello")
    expect(page.locator("#search-status")).to_contain_text("At character 12")
    expect(page.locator("#results")).to_be_empty()

    page.route(QUERY, lambda route: route.abort(), times=1)
    search(page, "refund")
    expect(page.locator("#search-status")).to_contain_text("The service cannot be reached")
    press(page, "Try again")
    expect(total(page)).to_have_text("25 of 31 recordings match")

    page.goto("#archive?collection=may")
    expect(page.locator("#collections-status")).to_have_text("There is no collection “may”.")
