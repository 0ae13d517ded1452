"""Folders of transcribed speech, and the part of one that is set aside."""

import numpy as np
import pytest

from benchmarks.clips import as_wav
from phonotact.errors import InputError
from phonotact.formats.options import ReadOptions
from phonotact.ingest.transcribed import Utterance, read_transcribed
from phonotact.training.held_out import set_aside
from tests.formats.samples import PRAAT
from tests.formats.test_elan import INTERLINEAR, aligned, document, tier

CLOCK = as_wav((np.arange(20 * 16_000) // 16_000 * 1000 * (np.arange(320_000) % 2)).astype("<i2"))
"""Its level tells the second."""

SAID = {
    "a.srt": "1\r\n00:00:01,000 --> 00:00:04,000\r\nŊa, <i>bɛ́</i>!\r\n",
    "a.vtt": "\ufeffWEBVTT\n\n00:01.000 --> 00:04.000\n[music] Ŋa bɛ́\n",
    "a.eaf": document(tier("default", aligned("a", 1, 4, "Ŋa bɛ́."))),
    "a.TextGrid": f'{PRAAT}0 20 <exists> 1 "IntervalTier" "t" 0 20 3 0 1 "" 1 2 "Ŋa" 2 4 "bɛ́"',
}


def read(folder, files, **options):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_transcribed(folder, ReadOptions(**options))


@pytest.mark.parametrize(
    "files",
    [
        *({"day 1/a.wav": CLOCK, f"day 1/{name}": text} for name, text in SAID.items()),
        {"a.wav": CLOCK, "a.TextGrid": SAID["a.TextGrid"].encode("utf-16"), "a.pfsx": "<x/>"},
        {"a.wav": CLOCK, "wav.scp": "r a.wav", "segments": "u r 1 4", "text": "u Ŋa bɛ́"},
    ],
)
def test_every_kind_of_folder_gives_the_same_utterance(tmp_path, files):
    found = read(tmp_path, files)
    (utterance,) = found.utterances
    assert (utterance.words, utterance.duration_s) == (("ŋa", "bɛ́"), 3)
    assert np.ptp(utterance.samples[100:200]) == pytest.approx(1000, abs=50)
    assert found.notes() == ["Left out, with no transcript: 0.3 minutes."]


def test_it_says_what_was_left_out_and_why(tmp_path):
    cues = {
        (0, 2): "good ma55",
        (2, 4): "in 1995",
        (4, 6): "a [inaudible] word",
        (6, 7): "long " * 20,
        (8, 11): "<v Ann>one",
        (9, 12): "<v Bo>two",
        (19, 25): "late",
    }
    text = "".join(f"\n\n00:{a:02}.000 --> 00:{b:02}.000\n{said}" for (a, b), said in cues.items())
    files = {"a.wav": CLOCK, "a.vtt": f"WEBVTT{text}", "b.wav": CLOCK, "c.srt": SAID["a.srt"]}
    files |= {
        "d.wav": CLOCK,
        "d.eaf": SAID["a.eaf"][:-9],
        "e.wav": CLOCK[:30],
        "e.vtt": SAID["a.vtt"],
    }
    found = read(tmp_path, files)
    assert [utterance.words for utterance in found.utterances] == [("good", "ma55")]
    notes = [note.replace(f"{tmp_path}/", "") for note in found.notes()]
    for reason, place in {
        "figures": "a.wav at 2.0 s",
        "unclear": "a.wav at 4.0 s",
        "more text": "a.wav at 6.0 s",
        "said over": "a.wav at 8.0 s and 1 more",
        "outside the audio": "a.wav at 19.0 s",
        "no transcript": "b.wav",
        "no audio": "c.srt",
        "not valid XML": "d.eaf, line",
        "since": "e.wav",
    }.items():
        assert any(reason in note and place in note for note in notes), (reason, notes)


def test_a_kaldi_folder_gives_only_the_language_that_is_asked_for(tmp_path):
    files = {"audio/u.wav": CLOCK, "audio/v.wav": CLOCK, "text": "u ari\nv yes"}
    found = read(tmp_path, files | {"utt2lang": "u que\nv en"}, language="qu")
    assert [utterance.words for utterance in found.utterances] == [("ari",)]
    assert found.notes() == ["Left out, since `utt2lang` names another language: 'v'."]


def test_it_asks_for_the_tier_and_takes_each_speakers(tmp_path):
    with pytest.raises(InputError, match=r"a\.eaf: give `tier`.*'tx@A'"):
        read(tmp_path, {"a.wav": CLOCK, "a.eaf": INTERLINEAR})
    found = read(tmp_path, {}, tier="tx").utterances
    assert [(u.speaker, u.words) for u in found] == [("A", ("ɛ́ŋa",)), ("B", ("ñan",))]
    with pytest.raises(InputError, match=r"no transcribed speech.*lacks that tier"):
        read(tmp_path, {}, tier="text")


@pytest.mark.parametrize(
    ("n_speakers", "n_recordings", "apart"),
    [(5, 2, "speaker"), (2, 5, "recording"), (1, 1, "words")],
)
def test_what_is_set_aside_is_as_unlike_the_rest_as_can_be(n_speakers, n_recordings, apart):
    second = np.zeros(16_000, np.int16)
    every = [
        Utterance(f"r{k % n_recordings}", f"s{k % n_speakers}", (k,), second) for k in range(100)
    ]
    split = set_aside(every, np.random.default_rng(0))
    assert 19 <= len(split.aside) <= 21
    assert len(split.kept) + len(split.aside) == 100
    assert not {getattr(u, apart) for u in split.kept} & {getattr(u, apart) for u in split.aside}
    assert split.has_other_speakers == (apart == "speaker")
