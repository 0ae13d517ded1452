import json
import shutil
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from phonotact.bundled import EXAMPLES
from tests.builders import language_folder, speak
from tests.commands import phonotact
from tests.conftest import serving
from tests.formats.samples import WORDS, kaldi_binary


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_help_imports_nothing_heavy():
    code = "import sys, phonotact.cli.main; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_training_is_repeatable_and_needs_only_two_languages_and_phone_strings(tmp_path):
    (data := tmp_path / "data").mkdir()
    ids = [(f"{language}-{k:02}", language, k) for language in ("xa", "xb") for k in range(6)]
    (data / "utt2lang").write_text("".join(f"{id_} {language}\n" for id_, language, _ in ids))
    (data / "mine.txt").write_text(
        "".join(f"{id_} {speak(language, 60, k)}\n" for id_, language, k in ids)
    )
    for out in ("first", "second"):
        phonotact("train", "language", data, "--out", tmp_path / out)
    assert manifest(tmp_path / "first") == manifest(tmp_path / "second")
    for path in (tmp_path / "first").glob("*.npz"):
        assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())
    (tmp_path / "query.txt").write_text(speak("xb", 90, 99))
    (answer,) = json.loads(
        phonotact("identify", tmp_path / "query.txt", "--model", tmp_path / "first", "--json").out
    )
    assert answer["scores"][0]["language"] == "xb"


def test_training_explains_what_the_folder_lacks(tmp_path):
    data = language_folder(tmp_path / "data", ["xa"], 5, 1)
    assert (
        "at least 2 languages"
        in phonotact("train", "language", data, "--out", tmp_path / "m", status=1).err
    )
    (data / "utt2lang").write_text("xa1-0 xa\nxa1-1\n")
    assert (
        "utt2lang, line 2"
        in phonotact("train", "language", data, "--out", tmp_path / "m", status=1).err
    )


def test_a_newer_or_damaged_model_is_refused_by_name(toy_model, tmp_path):
    model = shutil.copytree(toy_model, tmp_path / "model")
    next(model.glob("language-*")).write_bytes(b"PK")
    assert "missing or damaged" in phonotact("serve", "--model", model, status=1).err
    (model / "manifest.json").write_text('{"format": 99}')
    assert "format 99, from a newer release" in phonotact("serve", "--model", model, status=1).err


def test_evaluate_language_prints_the_table_and_writes_the_report(toy_model, tmp_path):
    data = language_folder(tmp_path / "test", ["xa", "xb", "<b>$"], 6, 3)
    out = phonotact(
        "evaluate", "language", data, "--model", toy_model, "--report", tmp_path / "report"
    ).out
    assert (out.count("published "), out.count("discriminant "), "\nunknown " in out) == (
        4,
        5,
        True,
    )
    assert (tmp_path / "report/index.html").read_text().count("<img") == 3
    assert len((tmp_path / "report/scores.tsv").read_text().splitlines()) == 1 + 9 * 18


def test_identify_lines_up_recognizers_and_goes_on_past_a_bad_file(toy_model, tmp_path):
    data = language_folder(tmp_path / "test", ["xa", "xc"], 2, 3)
    (bad := tmp_path / "bad.ctm").write_text("r 1 0.0 x a")
    ran = phonotact(
        "identify",
        data / "one.ctm",
        f"two={data / 'two.ctm'}",
        f"two={bad}",
        "--model",
        toy_model,
        status=1,
    )
    assert [line.split()[2] for line in ran.out.splitlines()] == [
        "language",
        "xa",
        "xa",
        "xc",
        "xc",
    ]
    assert "bad.ctm, line 1" in ran.err


def test_train_terms_fits_another_language_and_leaves_the_language_part(mixed, toy_model, tmp_path):
    model = shutil.copytree(toy_model, tmp_path / "model")
    lexicon = mixed / "lexicon.txt"
    phonotact(
        "train",
        "terms",
        mixed,
        "--out",
        model,
        "--language",
        "xx",
        "--recognizer",
        "mine",
        "--lexicon",
        lexicon,
    )
    assert manifest(model)["language"] == manifest(toy_model)["language"]
    command = ["find", mixed / "words/r0.slf", "password", "pasword", "--model", model, "--json"]
    result = json.loads(phonotact(*command, "--recognizer", "mine", "--min-score", 0).out)
    word, misspelt = (
        next(hit for hit in result["hits"] if hit["term"] == term)
        for term in ("password", "pasword")
    )
    assert (word["match"], misspelt["match"]) == ("words", "sounds")
    assert misspelt["end"] == pytest.approx(word["end"], abs=0.15)
    assert result["out_of_language"][0]["start"] == pytest.approx(7.3, abs=1)
    assert json.loads(phonotact(*command).out)["hits"][0]["in_language"] is None


def test_a_gate_trains_without_a_transcript_and_evaluates_with_plots(shared, mixed, tmp_path):
    assert "--language" in phonotact("train", "terms", mixed, "--out", tmp_path / "m", status=1).err
    for split, n_recordings in [("train", 30), ("test", 12)]:  # they have no speaker in common
        (folder := tmp_path / split / "words").mkdir(parents=True)
        shutil.copy(shared / "data/std" / split / "languages.tsv", folder.parent)
        for path in sorted((shared / "data/std" / split / "words").iterdir())[:n_recordings]:
            shutil.copy(path, folder)
    assert (
        "no ref.rttm"
        in phonotact("train", "terms", tmp_path / "train", "--out", tmp_path / "m").out
    )
    options = ["--model", tmp_path / "m", "--report", tmp_path / "report"]
    out = phonotact("evaluate", "terms", tmp_path / "test", *options).out
    fused, one_measure = (float(out.split(row)[1].split()[0]) for row in ("(default)", "e_word "))
    assert fused < 0.6 * one_measure
    assert (tmp_path / "report/index.html").read_text().count("<img") == 2


def test_find_prints_a_table_and_says_why_a_term_is_missing():
    ran = phonotact(
        "find",
        EXAMPLES / "call.words.slf.gz",
        "password",
        "giraffe",
        "--phones",
        EXAMPLES / "call.phones.slf.gz",
    )
    assert ran.out.splitlines()[1].split()[:2] == ["password", "call"]
    assert "No hit for 'giraffe'" in ran.err


def test_convert_takes_kaldi_to_slf_to_ctm(tmp_path):
    (tmp_path / "lat.1").write_bytes(kaldi_binary())
    (tmp_path / "words.txt").write_text(WORDS, "utf-8")
    options = ["--symbols", tmp_path / "words.txt", "--acoustic-scale", 0.5]
    assert (
        "frame_shift"
        in phonotact("convert", tmp_path / "lat.1", "--to", "slf", *options, status=1).err
    )
    phonotact("convert", tmp_path / "lat.1", tmp_path / "a.slf.gz", *options, "--frame-shift", 0.1)
    assert (
        phonotact("convert", tmp_path / "a.slf.gz", "--to", "ctm").out
        == "utt 1 0.10 0.40 hello 0.75\nutt 1 0.50 0.50 café 1\n"
    )


def test_the_command_and_the_api_show_the_release():
    with serving() as client:
        described, api = (client.get(path).json() for path in ("/v1/model", "/openapi.json"))
    release = phonotact("--version").out.strip()
    assert release == described["version"] == api["info"]["version"] == version("phonotact")
