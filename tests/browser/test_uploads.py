"""The view "Archive": adding to it, and deleting from it."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import check_view, choose, fail_once, held, press, rows
from tests.builders import ctm, example
from tests.commands import phonotact


@pytest.fixture
def page(page, api):
    page.goto("#archive")
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    yield page
    for collection in api.get("collections").json()["items"]:
        api.delete(f"collections/{collection['name']}")


def store(page, *files, collection="week"):
    choose(page, "upload", *files)
    page.get_by_label("Store in the collection").fill(collection)
    press(page, "Store")


def stored(api):
    return {item["id"]: item for item in api.get("collections/week/recordings").json()["items"]}


def test_many_files_are_stored_with_their_metadata_and_the_ids_of_index(page, api, tmp_path):
    files = [
        ("audio.mp3", example("spanish.mp3")),
        ("audio.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nnuestros representantes\n"),
        ("phone_call.ctm", ctm("a refund", "r7")),
    ]
    table = ("calls.csv", "File Name;agent\nC:\\rec\\Audio.wav;a17\n")
    page.get_by_label("Date of the calls").fill("2026-03-02")
    page.get_by_role("button", name="Add metadata").click()
    page.keyboard.type("queue.name")
    page.get_by_label("Value").fill("sales")
    fail_once(page, "**/v1/jobs/*")
    with held(page, "**/v1/jobs/*") as asked:
        store(page, *files, table, ("notes.pdf", b"%PDF-1.7"), collection="week ")
        asked()
        expect(page.get_by_role("progressbar").first).to_be_visible()
        check_view(page, "uploads")
    expect(page.locator("#upload-summary")).to_have_text("Stored 2 of 3. 1 not stored: see below.")
    expect(rows(page, "Uploads")).to_contain_text(["a PDF", "Stored", "The table has no row"])
    expect(page.locator("a.name")).to_have_text(["audio", "r7"])

    recordings, shared = stored(api), {"date": "2026-03-02", "queue.name": "sales"}
    assert recordings["audio"]["metadata"] == shared | {"agent": "a17"}
    assert (recordings["audio"]["has_audio"], recordings["r7"]["metadata"]) == (True, shared)
    for name, data in files[1:]:
        (tmp_path / name).write_text(data)
    phonotact("index", "by-index", tmp_path)
    listed = phonotact("collections", "show", "by-index", "--csv").out.splitlines()[1:]
    phonotact("collections", "delete", "by-index", "--all")
    assert [line.partition(",")[0] for line in listed] == list(recordings)


def test_a_name_that_is_taken_replaces_nothing_unasked(page, api):
    first = {"words": ctm("the first", "audio"), "metadata": {"agent": "a17"}}
    api.put("collections/week/recordings/audio", json=first)
    store(page, ("audio.ctm", ctm("the second", "audio")))
    expect(rows(page, "Uploads")).to_contain_text(["has a recording of this name"])
    press(page, "Keep both")
    expect(page.locator("a.name")).to_have_text(["audio", "audio-2"])
    assert stored(api)["audio"]["metadata"] == {"agent": "a17"}

    store(page, ("audio.ctm", ctm("the third", "audio")))
    press(page, "Replace it")
    press(page.get_by_role("dialog"), "Replace")
    expect(page.locator("#upload-summary")).to_have_text("Stored 2 of 2.")
    assert stored(api)["audio"]["metadata"] == {}


def test_a_blank_name_makes_no_collection_and_a_failed_upload_can_be_sent_again(page, api):
    store(page, ("a.ctm", ctm("a refund")), collection=" ")
    expect(page.locator("#upload-collection:invalid")).to_be_focused()
    expect(rows(page, "Uploads")).to_have_count(0)

    fail_once(page, "**/recordings/call")
    store(page, ("a.ctm", ctm("a refund")))
    expect(rows(page, "Uploads")).to_contain_text(["The service did not answer"])
    press(page, "Try again")
    expect(page.locator("a.name")).to_have_text(["call"])
    assert [each["name"] for each in api.get("collections").json()["items"]] == ["week"]


def test_an_analysed_recording_can_be_taken_to_the_archive(page):
    page.get_by_role("link", name="One recording").click()
    choose(page, "recording", ("a.ctm", ctm("a refund")))
    press(page, "Store in the archive…")
    page.keyboard.type("week\n")
    expect(page.locator("a.name")).to_have_text(["call"])


def test_deleting_asks_first(page, api):
    for id_ in ("a%2Fb%3F%23", "c"):
        api.put(f"collections/week/recordings/{id_}", json={"words": ctm("a refund")})
    page.reload()
    dialog = page.get_by_role("dialog")
    press(page, "Delete a/b?#")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert list(stored(api)) == ["a/b?#", "c"]
    press(page, "Delete a/b?#")
    press(dialog, "Delete")
    expect(page.locator("a.name")).to_have_text(["c"])

    press(page, "Delete the collection")
    expect(dialog).to_contain_text("This erases 1 recording,")
    press(dialog, "Delete")
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    assert api.get("collections").json()["items"] == []
