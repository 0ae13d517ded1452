"""The view "Live". The microphone hears the Spanish example."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import check_view, played_from, press, rows, watch_microphones


@pytest.mark.usefixtures("_no_collections_left")
def test_the_language_words_and_hits_come_while_it_listens_and_the_call_is_stored(page, api):
    api.put("collections/desk/rules/queue", json={"query": "representantes"})
    page.goto("#live")
    microphones = watch_microphones(page)
    page.get_by_label("Terms to listen for").fill("representantes; anaconda; ???")
    page.get_by_label("Languages that may be spoken").fill("English, Spanish")
    page.get_by_label("Store it").select_option("desk")
    press(page, "Start listening")
    expect(rows(page, "Terms")).to_contain_text(["Said", "Not yet", "Not sought"])
    expect(page.locator(".verdict")).to_contain_text(["Spanish", "queue"])
    expect(page.get_by_role("region", name="Transcript")).to_contain_text("representantes")
    assert microphones() == [True]

    press(page, "Stop")
    expect(rows(page, "Terms").filter(has_text="anaconda")).to_contain_text("Not found")
    assert microphones() == [False]
    assert played_from(page, rows(page, "Terms").first.click) < 2
    check_view(page, "live")
    page.get_by_text("Stored in “desk”").get_by_role("link").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("date: 2.*representantes"))


def test_a_refusal_or_a_lost_line_turns_the_microphone_off(page):
    page.goto("#live")
    microphones = watch_microphones(page)
    page.get_by_label("Languages that may be spoken").fill("Elvish")
    press(page, "Start listening")
    expect(page.locator("#live-status")).to_contain_text("Elvish")
    assert microphones() == [False]

    def hang_up(socket):
        def answer(frame):
            if isinstance(frame, str):
                socket.send('{"type": "ready"}')
            else:
                socket.close()

        socket.on_message(answer)

    page.route_web_socket("**/v1/stream", hang_up)
    page.reload()
    microphones = watch_microphones(page)
    page.get_by_label("Terms to listen for").fill("refund")
    press(page, "Start listening")
    expect(page.locator("#live-status")).to_contain_text("The connection was lost")
    expect(rows(page, "Terms")).to_contain_text(["Not known"])
    assert microphones() == [False]
