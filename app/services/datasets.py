"""Labelled data folders, for training and for evaluation."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from app.errors import InputError
from app.evaluation.twv import Word
from app.formats.folders import parse_file, read_recognizer, recognizer_paths
from app.formats.nist import read_rttm
from app.formats.options import ReadOptions
from app.formats.tables import LanguageSpan, read_language_spans, read_map
from app.lattice import Lattice
from app.lattice.labels import word_keys
from app.progress import Progress
from app.services.inputs import BARE, Part
from app.services.terms import WORDS


T = TypeVar("T")


class _Ids(Generic[T]):
    """Finds an id as it is written, or else in another letter case or Unicode form."""

    def __init__(self, table: Mapping[str, T]) -> None:
        self._exact = table
        self._loose = {self._folded(id_): value for id_, value in table.items()}

    @staticmethod
    def _folded(id_: str) -> str:
        return unicodedata.normalize("NFC", id_).casefold()

    def get(self, id_: str) -> T | None:
        return self._exact[id_] if id_ in self._exact else self._loose.get(self._folded(id_))


@dataclass(frozen=True)
class Utterance:
    id: str
    language: str
    speaker: str
    phones: dict[str, Lattice]


@dataclass(frozen=True)
class MixedRecording:
    part: Part
    spans: list[LanguageSpan]
    transcript: list[Word]


def read_language_folder(
    folder: Path,
    recognizers: Collection[str] | None,
    options: ReadOptions,
    progress: Progress,
    *,
    best_paths: bool = False,
) -> list[Utterance]:
    """The utterances of `utt2lang` that some of these recognizers, or any in the folder, heard."""
    paths = recognizer_paths(folder)
    languages = parse_file(folder / "utt2lang", read_map, options.charset)
    has_speakers = (folder / "utt2spk").exists()
    speakers = _Ids(
        parse_file(folder / "utt2spk", read_map, options.charset) if has_speakers else {}
    )
    names = [name for name in recognizers or paths if name in paths]
    if not names:
        wanted = " or ".join(recognizers or ["NAME"])
        raise InputError(
            f"there is no output of a recognizer, such as {wanted}.ctm", field=str(folder)
        )
    options = replace(options, units="phones")
    outputs = {
        name: _Ids(read_recognizer(paths[name], options, best_paths=best_paths))
        for name in progress(names, f"Reading {folder.name}")
    }
    spellings, utterances = dict[str, str](), []
    for id_, label in languages.items():
        phones = {name: lattice for name, own in outputs.items() if (lattice := own.get(id_))}
        language = spellings.setdefault(label.casefold(), label)
        if phones:
            utterances.append(Utterance(id_, language, speakers.get(id_) or id_, phones))
    if not utterances:
        raise InputError(
            "none of its ids is in the recognizers' output", field=str(folder / "utt2lang")
        )
    return utterances


def read_terms_folder(
    folder: Path, options: ReadOptions, progress: Progress
) -> list[MixedRecording]:
    """The recordings of `words`, with `phones`, `languages.tsv` and `ref.rttm` where they exist."""
    paths = recognizer_paths(folder)
    if "words" not in paths:
        raise InputError(
            "there is no `words` folder or file with the word output", field=str(folder)
        )
    of_phones = ReadOptions(
        charset=options.charset, frame_shift=options.frame_shift, units="phones"
    )
    outputs = {
        name: read_recognizer(paths[name], options if name == "words" else of_phones)
        for name in progress([name for name in ("words", "phones") if name in paths], "Reading")
    }
    phones, recordings = _Ids(outputs.get("phones", {})), {}
    for id_, words in outputs["words"].items():
        heard = {WORDS: words} | ({BARE: own} if (own := phones.get(id_)) else {})
        recordings[id_] = MixedRecording(Part(words.origin, heard), [], [])
    by_id = _Ids(recordings)
    for span in parse_file(folder / "languages.tsv", read_language_spans, options.charset):
        if recording := by_id.get(span.recording):
            recording.spans.append(span)
    if not any(recording.spans for recording in recordings.values()):
        raise InputError(
            "none of its recordings is in `words`", field=str(folder / "languages.tsv")
        )
    if (folder / "ref.rttm").exists():
        said = parse_file(folder / "ref.rttm", lambda text: list(read_rttm(text)), options.charset)
        for word in sorted(said, key=lambda word: word.start_s):
            if recording := by_id.get(word.channel[0]):
                recording.transcript.extend(as_keys(word))
    return list(recordings.values())


def as_keys(word: Word) -> list[Word]:
    """A reference word as the words that terms are compared with. They share its time."""
    keys = word_keys(word.text) if word.can_begin else (word.text,)
    step_s = (word.end_s - word.start_s) / max(len(keys), 1)
    return [
        word._replace(
            start_s=word.start_s + k * step_s, end_s=word.start_s + (k + 1) * step_s, text=key
        )
        for k, key in enumerate(keys)
    ]
