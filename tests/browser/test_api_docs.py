"""Swagger UI at /docs. `tests/api/test_guards.py` checks the answers to its examples."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import press
from tests.builders import example
from tests.system.conftest import KEY


@pytest.fixture
def docs(page):
    page.goto("./")
    page.get_by_role("link", name="API").click()
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close").last.click()
    return page


def test_routes_are_listed_in_the_order_of_their_examples_and_one_takes_a_file(docs, api, site):
    paths = api.get(f"{site}openapi.json").json()["paths"].values()
    operations = sorted((each for path in paths for each in path.values()), key=_step)
    summaries = [operation["summary"] for operation in operations]
    expect(docs.locator(".opblock-summary-description")).to_have_text(summaries)

    route = docs.locator(".opblock").first
    route.get_by_text("Identify Language", exact=True).click()
    press(route, "Execute")
    expect(route.locator(".live-responses-table")).to_contain_text('"language": "es"')
    press(route, "Clear")
    route.get_by_label("Request content type").select_option("multipart/form-data")
    file = {"name": "mine.slf.gz", "mimeType": "", "buffer": example("call.phones.slf.gz")}
    route.locator("[data-property-name=phones] input[type=file]").set_input_files(file)
    with docs.expect_response("**/v1/language") as response:
        press(route, "Execute")
    assert response.value.json()["language"] == "en"

    route.get_by_label("Request content type").select_option("application/json")
    with docs.expect_response("**/v1/language") as response:
        press(route, "Execute")
    assert response.value.json()["language"] == "es"


def _step(operation):
    return operation["x-step"]
