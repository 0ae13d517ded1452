import json
from dataclasses import asdict

import numpy as np
import pytest

import phonotact
from phonotact import work
from phonotact.formats.read import Output
from phonotact.services.container import Services
from phonotact.services.transcription import Transcription
from phonotact.settings import Settings
from tests.api.test_audio import encode, samples
from tests.commands import phonotact as command

RECORDED = "The conference is now being recorded."


@pytest.fixture(scope="module")
def english(whisper):
    return samples("calls/call-1.mp3")[:40_000]


def test_python_and_the_command_line_give_one_transcript(english, tmp_path):
    (audio := tmp_path / "a.wav").write_bytes(encode([english]))
    found = phonotact.transcribe(audio)
    assert (found.text, found.languages, found.duration) == (RECORDED, ["en"], 2.5)
    printed = json.loads(command("transcribe", audio, "--format", "json").out)
    assert printed == asdict(found) | {"file": str(audio)}
    phonotact.write(found, tmp_path / "python.srt")
    command("transcribe", audio, "--out", tmp_path / "command.srt")
    assert (tmp_path / "python.srt").read_text() == (tmp_path / "command.srt").read_text()


def test_a_folder_keeps_its_layout_and_no_transcript_is_lost(english, tmp_path):
    (calls := tmp_path / "calls" / "monday").mkdir(parents=True)
    for name in ("a.mp4", "a.wav", "b.wav"):
        (calls / name).write_bytes(encode([english]))
    (calls / "broken.wav").write_bytes(b"RIFF\0\0\0\0WAVE")
    (corrected := calls / "b.eaf").write_text("corrected by hand")
    arguments = "transcribe", calls.parent, "--format", "eaf"
    assert "Name a folder" in command(*arguments, status=2).err
    told = command(*arguments, "--out", calls.parent, "--workers", 1, status=1).err
    assert corrected.read_text() == "corrected by hand"
    assert RECORDED in (written := (calls / "a.eaf").read_text())
    assert (calls / "a.mp4").as_uri() in written
    for line in ("Wrote 1 ", "1 were there", "a.wav: its transcript", "broken.wav: "):
        assert line in told


def test_the_first_sentence_comes_before_the_rest_is_recognized(english):
    class Counted(work.Account):
        n_checkpoints = 0

        def checkpoint(self):
            self.n_checkpoints += 1

    audio = Output(encode([np.concatenate([english, np.zeros(90 * 16_000), english])]))
    with work.charged_to(account := Counted()):
        coming = Transcription.of(Services(Settings(threads=1))).gradually(audio)
        (first, n_early), (last, n_late) = ((s, account.n_checkpoints) for s in coming)
    assert n_early < n_late
    assert last[0].start - first[0].start == pytest.approx(92.5, abs=0.2)


@pytest.mark.parametrize(
    ("recognizer", "fields", "cause"),
    [
        ("whisper-ctc", {}, "writes no words"),
        ("pocketsphinx", {"language": "es"}, "only English"),
        ("pocketsphinx", {"keywords": ["a"]}, "cannot be prompted"),
    ],
)
def test_other_recognizers_refuse_what_they_cannot_do(recognizer, fields, cause):
    with pytest.raises(phonotact.InputError, match=cause):
        phonotact.Service(Settings(recognizer=recognizer)).transcribe(b"", **fields)
