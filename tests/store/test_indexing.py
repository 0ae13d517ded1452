"""`index` replaces a recording only with a newer copy of the same file, or when it is told to."""

import json
import re

import pytest

from phonotact.bundled import EXAMPLES
from phonotact.formats.options import ReadOptions
from phonotact.ingest.pairing import File, paired
from tests.builders import ctm
from tests.commands import phonotact
from tests.conftest import serving

pytestmark = pytest.mark.usefixtures("database_url")


@pytest.fixture
def days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in ("mon", "tue"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "call.ctm").write_text(ctm(day))
    return tmp_path


def index(*arguments, status=0):
    return phonotact("index", "c", *arguments, "--workers", 1, status=status)


def found(*terms):
    hits = json.loads(phonotact("search", "c", *terms, "--match", "words", "--json").out)["hits"]
    return {hit["term"]: hit["recording"] for hit in hits}


def test_another_file_with_the_same_id_is_refused_unless_told(days):
    index("mon")
    refusal = index("tue", status=1).err
    assert f"is taken by {days}/mon/call.ctm" in refusal and "--ids-from-paths" in refusal
    assert found("mon", "tue") == {"mon": "call"}
    index("tue", "--replace")
    assert found("mon", "tue") == {"tue": "call"}


def test_the_same_file_replaces_itself_from_any_working_folder(days, monkeypatch):
    index("mon")
    (days / "mon/call.ctm").write_text(ctm("corrected"))
    monkeypatch.chdir(days / "tue")
    index("../mon/call.ctm")
    assert found("mon", "corrected") == {"corrected": "call"}


@pytest.mark.parametrize(
    ("mon", "tue", "ids"),
    [
        (
            ["mon/", "--ids-from-paths"],
            ["tue/call.ctm", "--ids-from-paths"],
            ["mon/call", "tue/call"],
        ),
        (["mon"], ["tue", "--id-prefix", "2-"], ["call", "2-call"]),
    ],
)
def test_both_can_be_kept_and_resumed(days, mon, tue, ids):
    for arguments in (mon, tue):
        assert "Indexed 1 " in index(*arguments).out
    assert list(found("mon", "tue").values()) == ids
    assert all("1 were there" in index(*arguments).out for arguments in (mon, tue))


def test_one_channel_does_not_replace_the_other(days):
    for name, channel in [("left", "A"), ("right", "B")]:
        (days / f"{name}.ctm").write_text(ctm(name, "call", channel))
    index("left.ctm")
    index("right.ctm", status=1)
    index("right.ctm", "--ids-from-paths")
    assert found("left", "right") == {"left": "call", "right": f"{days.name}/right/call"}


def test_a_recording_stored_over_http_is_not_replaced(days):
    with serving() as client:
        client.put("/v1/collections/c/recordings/call", json={"words": ctm("posted")})
    assert "another recording" in index("mon", status=1).err
    assert found("posted", "mon") == {"posted": "call"}


def test_phones_stay_until_a_run_resets_them(days):
    def has_phones():
        (recording,) = json.loads(phonotact("collections", "show", "c", "--json").out)
        return bool(recording["channels"][0]["language_scores"])

    words = EXAMPLES / "call.words.ctm"
    index(words, "--phones", EXAMPLES / "call.phones.slf.gz")
    for options in ([], ["--metadata", "day=monday"]):
        index(words, *options)
        assert has_phones()
    assert "1 were there" in index(words, *options).out
    index(words, "--metadata", "day=monday", "--reset")
    assert not has_phones()


def test_an_id_that_was_stored_with_a_videos_extension_stays(days, monkeypatch):
    (file := days / "talk.mp4.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nhello\n")
    with monkeypatch.context() as earlier:
        earlier.setattr("phonotact.formats.text._EXTENSIONS", re.compile(r"\.srt$"))
        index(file)
    file.write_text(file.read_text().replace("hello", "corrected"))
    index(file)
    assert found("hello", "corrected") == {"corrected": "talk.mp4"}


@pytest.mark.parametrize("extension", ["mp4", "MKV", "mov", "aac", "aiff", "amr", "au", "ts"])
def test_subtitles_are_paired_with_a_video_or_with_rarer_audio(extension):
    folder = {
        f"x.{extension}": b"RIFF\0\0\0\0WAVE",
        "x.srt": b"1\n00:00:00,000 --> 00:00:01,000\nhello\n",
    }
    ((words, audio),) = paired(map(File._make, sorted(folder.items())), ReadOptions())
    assert (words.name, audio.name) == ("x.srt", f"x.{extension}")


def test_a_transcript_is_paired_with_its_audio_and_its_copies_are_passed_over():
    subtitles, audio = b"1\n00:00:00,000 --> 00:00:01,000\nhello\n", b"RIFF\0\0\0\0WAVE"
    folder = {
        "a.json": b'{"segments": []}',
        "a.part.srt": subtitles,
        "a.srt": subtitles,
        "a.txt": b"hello",
        "a.wav": audio,
        "b.json": b'{"caller": "the recorder wrote this"}',
        "b.wav": audio,
    }
    pairs = paired(map(File._make, folder.items()), ReadOptions())
    assert {file.name: heard and heard.name for file, heard in pairs} == {
        "a.json": "a.wav",
        "a.part.srt": None,
        "b.wav": None,
    }
