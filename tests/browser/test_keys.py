"""Giving, changing and forgetting the API key."""

from playwright.sync_api import expect

from tests.browser.conftest import READ_KEY
from tests.browser.steps import check_view, choose, press, rows
from tests.builders import ctm
from tests.system.conftest import KEY


def give(page, key):
    expect(page.get_by_label("API key")).to_be_focused()
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_a_wrong_key_is_refused_beside_its_field_and_a_right_one_can_be_forgotten(keyless_page):
    page, field = keyless_page, keyless_page.get_by_label("API key")
    page.goto("#references")
    give(page, "wrong")
    expect(field).to_have_accessible_description("This key is not valid.")
    give(page, KEY.replace("-", "–"))
    expect(page.get_by_role("dialog")).to_contain_text("It holds “–”")
    check_view(page, "key")
    press(page, "Cancel")
    press(page, "Try again")
    give(page, f" {KEY} ")
    expect(rows(page, "References")).to_have_count(20)

    page.reload()
    expect(rows(page, "References")).to_have_count(20)
    press(page, "Forget the key")
    expect(field).to_be_focused()
    expect(page.locator("#references")).to_be_empty()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_read_only_key_is_refused_in_sight_and_once(keyless_page, api):
    page = keyless_page
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto("#archive")
    give(page, READ_KEY)
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    choose(page, "upload", *((f"{id_}.ctm", ctm("a refund", id_)) for id_ in "abc"))
    page.get_by_label("Store in the collection").fill("week")
    press(page, "Store")
    expect(page.get_by_role("heading", name="Your key may only read")).to_be_in_viewport()
    press(page.get_by_role("dialog"), "Cancel")
    expect(page.locator("#upload-summary")).to_contain_text("3 not stored")
    expect(page.get_by_role("dialog")).to_be_hidden()

    page.get_by_role("button", name="Try again").first.click()
    give(page, KEY)
    expect(page.locator("a.name")).to_have_text(["a"])
    api.delete("collections/week")


def test_no_key_is_asked_for_where_the_gateway_adds_it(keyless_page):
    keyless_page.set_extra_http_headers({"Authorization": f"Bearer {KEY}"})
    keyless_page.goto("#references")
    expect(rows(keyless_page, "References")).to_have_count(20)
    expect(keyless_page.get_by_role("button", name="Forget the key")).to_be_hidden()
