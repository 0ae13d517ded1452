"""Telephone prompts and sentences, joined as conversation joins them."""

import subprocess
from collections import Counter

import pytest

import phonotact
from recipes.examples import PROMPTS
from tests.conftest import need, program

YESES = {
    "turn-a.wav": {"empire": 1, "umbrella": 1},
    "monologue-a.wav": {"voicemail": 2},
    "monologue-b.wav": {"sounds": 1, "started": 1, "digits": 1},
    "switch-a.wav": {"service": 1, "contraseña": 2},
    "translated-a.wav": {"mots de passe": 1, "learned": 0},
    "opposite-a.wav": {"to decrease your speaking volume to other participants": 0},
    "header-a.wav": {"pound key": 1},
    "header-b.wav": {"try again": 1},
    "digits-a.wav": {"2025550147": 1, "202-555-0147": 1},
    "letters-a.wav": {"smyth": 1},
    "letters-b.wav": {"acme": 1, "jdoe@acme.com": 1},
    "address-a.wav": {"asterisk dot org": 1},
    "short-a.wav": {"ten": 1},
    "crosstalk-a.wav": {"not in service": 1, "try again": 1},
    "reply-a.wav": {"police officers": 1},
    "echo-a.wav": {"being recorded": 1, "password": 1},
    **{
        name: {"password": 2}
        for name in ["offset-a.wav", "note-a.wav", "channels-a.m4a", "channels-b.mkv"]
    },
}


@pytest.fixture(scope="module")
def cases(shared, whisper, tmp_path_factory):
    program("sox"), program("ffmpeg")
    need(any(PROMPTS.glob("it_*/*.wav")), "Asterisk's sounds as WAV, in en, es, fr and it")
    folder = tmp_path_factory.mktemp("cases")
    command = ["bash", shared / "cases/open/make.sh", shared / "data", "/"]
    subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", YESES)
def test_each_term_is_a_yes_as_often_as_it_is_said(cases, name):
    found = phonotact.find(list(YESES[name]), audio=cases / name)
    assert Counter(hit.term for hit in found.hits if hit.decision) == Counter(YESES[name])
    assert not any("no speech" in note for note in found.notes)
