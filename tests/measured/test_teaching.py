"""Teaching Kichwa from two minutes, with a third of the usual passes."""

import re

import pytest

from benchmarks.clips import recordings
from benchmarks.conversation import ours
from benchmarks.teaching import write_folder
from phonotact.library import Service
from phonotact.models.folder import load
from phonotact.settings import Settings
from tests.commands import phonotact


def test_two_minutes_teach_a_language(whisper, shared, tmp_path, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setattr("phonotact.training.train_recognizer._TRAINED_MINUTES", 35.0)
    monkeypatch.setattr("phonotact.training.train_recognizer._MAX_COPIES", 3)
    data, model, text = shared / "data/kichwa", tmp_path / "model", tmp_path / "more.txt"
    write_folder(data / "train", tmp_path / "train", minutes=2)
    text.write_text("Ñukanchik yachaywasi\n", "utf-8")
    arguments = "--language", "que", "--text", text, "--out", model
    report = phonotact("train", "recognizer", tmp_path / "train", *arguments).out
    assert report.startswith("Taught qu from 2.")
    assert "More speech would help" in report

    service = Service(Settings(model=model))
    assert "yachaywasi" in load(model).taught[0].model.speller.words
    figures = ours(service, data / "dev", dict(recordings(data / "dev", every=4))).figures
    assert figures.atwv >= 0.39  # it is 0.45, and a false hit costs 0.012

    write_folder(data / "dev", tmp_path / "dev", minutes=0.5)
    arguments = tmp_path / "dev", "--language", "qu", "--model", model
    table = phonotact("evaluate", "recognizer", *arguments).out
    assert int(re.search(r"Letter error +(\d+)%", table)[1]) <= 20
