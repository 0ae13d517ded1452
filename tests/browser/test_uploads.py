"""The view "Archive": adding to it, and deleting from it."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.api.test_audio import encode
from tests.browser.steps import check_view, choose, fail_once, held, press, rows
from tests.builders import ctm, example
from tests.commands import phonotact, wait_for


@pytest.fixture
def page(page, _no_collections_left):
    page.goto("#archive")
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    return page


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


def test_an_unfit_name_makes_no_collection_and_a_failed_upload_can_be_sent_again(page, api):
    store(page, ("a.ctm", ctm("a refund")), collection=" ")
    expect(page.locator("#upload-collection:invalid")).to_be_focused()
    store(page, ("a.ctm", ctm("a refund")), collection="2026/03")
    message = page.locator("#upload-collection").evaluate("(input) => input.validationMessage")
    assert message == "A name cannot hold a slash."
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

    page.get_by_role("link", name="Settings").click()
    press(page, "Delete the collection")
    expect(dialog).to_contain_text("This erases 1 recording,")
    press(dialog, "Delete")
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    assert api.get("collections").json()["items"] == []


def test_a_bad_file_holds_up_no_other_and_a_damaged_one_is_stored_with_its_note(page, api):
    files = [
        ("cut.wav", encode([np.zeros(48_000)])[:40_000]),
        ("latin.ctm", ctm("un café", "latin").encode("latin-1")),
        ("noise.wav", bytes(range(0x80, 0x100)) * 20),
        ("calls.csv", "ID,file,agent\n17,latin.ctm,kim\n"),
    ]
    store(page, *files)
    expect(rows(page, "Uploads")).to_contain_text(
        [re.compile("noise.wav.*damaged"), re.compile("Stored, with a note.*cut short")]
    )
    expect(page.locator("#upload-status")).to_contain_text("To read latin.ctm")
    page.get_by_label("How the text was saved").select_option("cp1252")
    press(page, "Store")
    expect(page.locator("a.name")).to_have_text(["cut", "latin"])
    assert stored(api)["latin"]["metadata"] == {"ID": "17", "agent": "kim"}

    page.get_by_role("link", name="Jobs").click()
    expect(rows(page, "Jobs").filter(has_text="cut short")).to_contain_text("Done")
    check_view(page, "jobs")


def test_a_refused_table_stops_the_batch_and_a_table_alone_mends_what_is_stored(page, api):
    call = ("a.ctm", ctm("a refund", "a"))
    store(page, call, ("calls.csv", "file,day\na.wav,03/04/2026\n"))
    expect(page.locator("#upload-status")).to_contain_text(re.compile("calls.csv: Line 2.*Nothing"))
    expect(rows(page, "Uploads")).to_have_count(0)
    press(page, "Remove calls.csv")
    press(page, "Store")
    expect(page.locator("a.name")).to_have_text(["a"])
    expect(page.get_by_label("From", exact=True)).to_be_hidden()

    store(page, ("calls.csv", "file,day\na.wav,2026-04-03\n"))
    expect(page.locator("#upload-status")).to_have_text(
        "The table was applied to 1 of 1 recording."
    )
    expect(rows(page, "Recordings")).to_contain_text(["day: 2026-04-03"])
    expect(page.get_by_label("From", exact=True)).to_be_visible()


def test_uploads_follow_the_selected_collection_and_renew_its_results(page, api):
    api.put("collections/other/recordings/old", json={"words": ctm("a refund")})
    store(page, ("a.ctm", ctm("a refund", "a")))
    expect(page.locator("a.name")).to_have_text(["a"])
    page.get_by_label("Query", exact=True).fill("refund")
    page.locator("#collection").select_option("other")
    expect(page.locator("#results h2")).to_have_text("1 of 1 recording matches")
    choose(page, "upload", ("b.ctm", ctm("a refund", "b")))
    press(page, "Store")
    expect(page.locator("a.name")).to_have_text(["b", "old"])


def test_a_job_that_failed_unseen_is_reported_until_it_is_dismissed(page, api):
    bad, headers = {"words": ctm("a") + "call 1 soon 0.3 b"}, {"Prefer": "respond-async"}
    job = api.put("collections/gone/recordings/lost", json=bad, headers=headers).json()
    wait_for(lambda: api.get(f"jobs/{job['id']}").json()["ended"])
    page.reload()
    expect(rows(page, "Failed jobs")).to_contain_text([re.compile("lostgone.*Line 2")])
    press(page, "Dismiss")
    expect(page.locator("#failures")).to_be_hidden()


def test_a_new_collection_has_its_settings_before_its_first_recording(page, api):
    press(page, "New collection")
    page.keyboard.type("week\n")
    page.get_by_label("Languages of the calls").fill("English, es")
    page.get_by_label("Channel 2 speaker").fill("caller")
    page.get_by_label("Terms to redact").fill("swordfish")
    page.get_by_role("combobox", name="Keep a copy of the audio").select_option(label="Never")
    api.put("collections/week", json={"keep_days": 30})  # another user, meanwhile
    press(page, "Save")
    expect(page.get_by_label("Days to keep")).to_have_value("30")
    expect(page.get_by_role("checkbox", name="Keep a copy of the audio")).not_to_be_checked()
    saved = api.get("collections/week").json()
    assert (saved["candidates"], saved["channels"]) == (["en", "es"], {"2": "caller"})
    assert [item["text"] for item in saved["redact"]] == ["swordfish"]
    check_view(page, "settings")

    api.put("collections/week/recordings/a", json={"words": ctm("a refund")})
    page.get_by_label("Days to keep").fill("0.00000001")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("would delete 1 of the 1 recordings")
    press(page, "Cancel")
    expect(page.locator("#settings-status")).to_have_text("Nothing was changed.")
    assert list(stored(api)) == ["a"]
