"""Notes and call metadata in a folder of recordings."""

import pytest

from phonotact.formats.options import NO_OPTIONS
from phonotact.ingest.pairing import File, paired

AUDIO = File("a.wav", b"RIFF\0\0\0\0WAVE")
SUBTITLES = File("a.srt", b"1\n00:00:01,000 --> 00:00:02,000\nHello\n")
NOTES = [
    File("a.txt", "Appel de 3 minutes, à rappeler.".encode("latin-1")),
    File("a.txt", b"agent=Ann\nqueue=sales\n"),
    File("a.json", b'{"audio_url": "a.wav", "status": "completed", "agent": "Ann"}'),
    File("a.csv", b"id,queue\na,sales\n"),
    File("a.xml", b"<call><queue>sales</queue></call>"),
    File("calls.csv", b"id,queue\na,sales\n"),
]


def names(*files):
    return [file.name for file, _ in paired(sorted(files), NO_OPTIONS)]


@pytest.mark.parametrize("notes", NOTES, ids=range(len(NOTES)))
def test_notes_beside_a_recording_are_passed_over_with_a_warning(notes, caplog):
    assert names(AUDIO, notes) == ["a.wav"]
    assert notes.name in caplog.text
    assert names(SUBTITLES, notes) == ["a.srt"]
    assert names(notes) == [notes.name]


@pytest.mark.parametrize(
    "broken",
    [
        File("a.json", b'{"segments": [{"text": "hel'),
        File("a.json", b""),
        File("a.txt", SUBTITLES.data + b"\n2\n00:00:03,000 --> later\nHello\n"),
    ],
    ids=range(3),
)
def test_a_broken_transcript_is_not_taken_for_notes(broken):
    assert broken.name in names(AUDIO, broken)
