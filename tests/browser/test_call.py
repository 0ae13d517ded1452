"""One call, as every view shows it: its sound, its timeline, its transcript and its files."""

import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.api.test_audio import encode
from tests.browser.steps import analyse, check_view, downloaded, played_from, rows
from tests.builders import ctm
from tests.conftest import program

LOWEST_HZ, HZ_A_SECOND = 300, 40
RISING = f"0.3*sin(2*PI*({LOWEST_HZ}+{HZ_A_SECOND / 2}*t)*t)"
"""In FFmpeg's notation, a tone whose pitch tells the time."""

_TAP = """async () => {
  const context = new AudioContext({ sampleRate: 16000 });
  await context.audioWorklet.addModule("web/live/worklet.js");
  const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
  const tap = new AudioWorkletNode(context, "blocks", mono);
  context.createMediaElementSource(document.querySelector("audio")).connect(tap);
  window.blocks = [];
  tap.port.onmessage = ({ data }) => data.some((sample) => sample > 500) && blocks.push([...data]);
}"""


@pytest.fixture
def page(page):
    page.goto("./")
    return page


def heard_from(page, action):
    """The second of the rising tone that first comes out of the player after `action`."""
    page.get_by_role("heading", name="Phonotact").click()  # before a click, a page makes no sound
    page.evaluate(_TAP)
    action()
    block = page.wait_for_function("() => blocks[1]", timeout=10_000).json_value()
    pitch_hz = np.abs(np.fft.rfft(block * np.hanning(len(block)), 16_000)).argmax()
    return (pitch_hz - LOWEST_HZ) / HZ_A_SECOND


def source(*channels, seconds=12):
    return "-f", "lavfi", "-i", f"aevalsrc='{'|'.join(channels)}':s=16000:d={seconds}"


@pytest.mark.parametrize(
    ("name", "channel", "start_s", "arguments"),
    [
        # Noise takes many bits and the tone few, so a place in the file is no guide to the time.
        (
            "a.mp3",
            1,
            40,
            [
                *source(f"if(lt(t,30),random(0)-0.5,{RISING})", seconds=60),
                "-q:a",
                "4",
                "-write_xing",
                "0",
            ],
        ),
        ("a.mp4", 2, 8, [*source("0"), *source(RISING), "-map", "0", "-map", "1"]),
        ("a.wav", 4, 8, source("0", "0", "0", RISING, "0", "0")),
    ],
    ids=["variable bitrate", "second track", "six channels"],
)
def test_a_hit_plays_its_own_sound(page, tmp_path, name, channel, start_s, arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", *arguments, tmp_path / name], check=True)
    words = ctm("refund", channel=channel, start=start_s)
    analyse(page, "refund", (name, (tmp_path / name).read_bytes()), ("a.ctm", words))
    badge = rows(page, "Terms").locator(".badge")
    expect(badge).to_be_visible()
    assert heard_from(page, badge.click) == pytest.approx(start_s - 0.2, abs=0.25)


def test_in_a_long_call_the_player_stays_in_sight_and_the_transcript_follows(page):
    page.set_viewport_size({"width": 1280, "height": 500})
    words = "".join(ctm(f"refund number{k}", start=2.5 * k) for k in range(40))
    analyse(page, "refund", ("a.wav", encode([np.zeros(1_600_000)], rate=8000)), ("a.ctm", words))
    assert played_from(page, rows(page, "Terms").last.locator("strong").click) > 97
    page.get_by_role("region", name="Transcript").scroll_into_view_if_needed()
    expect(page.locator(".transcript .turn").last).to_be_in_viewport()
    expect(page.locator("audio")).to_be_in_viewport(ratio=1)


@pytest.mark.usefixtures("_no_collections_left")
def test_a_stored_call_marks_what_has_no_words_and_downloads_in_each_format(page, api):
    def add_wordless(route):
        spans = [{"start": 8.0, "end": 11.0, "channel": "1"}]
        route.fulfill(json=route.fetch().json() | {"wordless": spans})

    words = ctm("a refund to swordfish please", step=1) + ctm("thank you", start=12)
    stored = {"words": words, "redact": [{"text": "swordfish"}], "language": "en"}
    api.put("collections/week/recordings/a", json=stored).raise_for_status()
    page.route("**/transcript?*", add_wordless)
    page.goto("#archive?collection=week&query=refund&call=a")
    expect(page.get_by_role("img", name="Redacted from 0:0")).to_be_visible()
    expect(page.get_by_role("img", name="Speech with no words from 0:08 to 0:11")).to_be_visible()
    check_view(page, "gaps")

    files, choice = {}, page.get_by_label("File to download")
    for k in range(choice.locator("option").count()):
        choice.select_option(index=k)
        files |= dict([downloaded(page, "Download")])
        page.wait_for_timeout(120)  # Chromium drops an eleventh download within a second
    extensions = ["txt", "srt", "vtt", "eaf", "TextGrid", "labels.txt", "json"]
    assert list(files) == [f"{name}.{each}" for name in ("a", "a hits") for each in extensions]
    assert files["a.vtt"] == api.get("collections/week/transcript?recording=a&format=vtt").text
    assert files["a hits.labels.txt"] == "1.000000\t2.000000\trefund (1.00)\n"
