"""The page and the API's documentation in Chromium, through the gateway, with a key."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.test_audio import encode, samples
from tests.builders import ctm
from tests.conftest import program
from tests.system.conftest import KEY

expect.set_options(timeout=60_000)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def page(deployment, whisper, tmp_path):
    (voice := tmp_path / "voice.wav").write_bytes(encode([samples("spanish.mp3")]))
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET + microphone
        )
        page = browser.new_page(base_url=deployment[0], viewport={"width": 1000, "height": 900})
        requested = []
        errors = []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", errors.append)
        yield page
        browser.close()
    assert not errors
    assert [url for url in requested if not url.startswith((deployment[0], "blob:", "data:"))] == []


def shoot(page, name):
    if folder := os.environ.get("PHONOTACT_TEST_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_the_page_and_the_docs(page):
    page.goto("./")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{KEY}\n")

    page.get_by_role("button", name="Example: a call, as audio").press("Enter")
    expect(page.get_by_role("img", name="Foreign speech from")).to_have_count(1)
    expect(page.get_by_role("row", name="representantes").first).to_contain_text("Spanish")
    expect(page.locator("#status")).to_be_empty()
    shoot(page, "page")
    page.locator(".timeline").get_by_role("button", name="password at").press("Space")
    page.wait_for_function("() => document.getElementById('player').played.length")
    assert 19 < page.evaluate("document.getElementById('player').played.start(0)") < 22

    page.get_by_role("button", name="Record", exact=True).click()
    page.wait_for_timeout(4000)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("heading", name="Spanish")).to_be_visible()
    page.get_by_role("button", name="It is es").click()
    expect(page.locator("#status")).to_contain_text("Added to the references as Spanish")
    expect(page.get_by_text("references behind this")).to_be_visible()

    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Terms, with commas").fill("refund")
    markup = "<img/src=x/onerror=boom()>"
    page.locator("#file").set_input_files(
        {"name": markup, "mimeType": "text/plain", "buffer": ctm("a refund").encode()}
    )
    expect(page.locator("#hits")).to_contain_text("a refund")
    page.get_by_label("Collection", exact=True).fill("calls")
    page.get_by_role("button", name="Store the recording").click()
    expect(page.locator("#search-status")).to_contain_text("Stored")
    page.locator("#search-terms").fill("refund")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text(markup)
    page.get_by_role("button", name="The call's lattices").click()
    expect(page.locator("#which")).to_be_visible()
    expect(page.locator(".timeline .suppressed").first).to_be_visible()
    expect(page.locator("#status")).to_be_empty()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    shoot(page, "phone")

    page.set_viewport_size({"width": 1000, "height": 900})
    page.get_by_role("link", name="API").click()
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Identify Language", exact=True).click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"language": "es"')
