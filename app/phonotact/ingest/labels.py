"""Who speaks which language in a data folder: by Kaldi's tables, or by a folder for each."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Generic, NamedTuple, TypeVar

from phonotact.errors import InputError
from phonotact.formats.detect import audio_id
from phonotact.formats.folders import files, parse_file
from phonotact.formats.tables import read_map
from phonotact.ingest.audio import is_audio
from phonotact.language.codes import unify

T = TypeVar("T")


class Ids(Generic[T]):
    """Finds an id as it is written, or else in another letter case or Unicode form."""

    def __init__(self, table: Mapping[str, T]) -> None:
        self._exact = table
        self._loose = {self._folded(id_): value for id_, value in table.items()}

    @staticmethod
    def _folded(id_: str) -> str:
        return unicodedata.normalize("NFC", id_).casefold()

    def get(self, id_: str) -> T | None:
        return self._exact[id_] if id_ in self._exact else self._loose.get(self._folded(id_))

    def of_file(self, path: str, stem: str) -> T | None:
        """The value of the longest id that ends the file's path, with or without its extension."""
        *folders, name = PurePath(path).parts
        endings = (
            "/".join([*folders[k:], last]) for k in range(len(folders) + 1) for last in (stem, name)
        )
        return next((found for id_ in endings if (found := self.get(id_)) is not None), None)


class Label(NamedTuple):
    language: str
    speaker: str | None


def read_labels(folder: Path, charset: str | None) -> dict[str, Label]:
    """By utterance. Each language has one spelling, its code if it has one."""
    labels = _from_folders(folder) if is_by_language(folder) else _from_tables(folder, charset)
    spelling = unify(label.language for label in labels.values())
    return {id_: label._replace(language=spelling[label.language]) for id_, label in labels.items()}


def is_by_language(folder: Path) -> bool:
    """Whether its layout is `LANGUAGE/*.wav`, as it must be without any of the tables."""
    tables = ("utt2lang", "wav.scp", "languages.tsv")
    return folder.is_dir() and not any((folder / name).exists() for name in tables)


def audio_by_language(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    """The id, path and content of each audio file in a subfolder. An id is a path in `folder`."""
    for language in sorted(folder.iterdir()):
        if language.is_dir() and not language.name.startswith((".", "__MACOSX")):
            for path, data in files(language):
                if is_audio(data, path):
                    inside = PurePath(path).parent.relative_to(folder)
                    yield f"{inside.as_posix()}/{audio_id(data, path)}", path, data


def _from_tables(folder: Path, charset: str | None) -> dict[str, Label]:
    languages = parse_file(folder / "utt2lang", read_map, charset)
    has_speakers = (folder / "utt2spk").exists()
    speakers = Ids(parse_file(folder / "utt2spk", read_map, charset) if has_speakers else {})
    return {id_: Label(language, speakers.get(id_)) for id_, language in languages.items()}


def _from_folders(folder: Path) -> dict[str, Label]:
    """Where a language has several subfolders, each is a speaker."""
    labels, speakers = dict[str, Label](), defaultdict[str, set[str | None]](set)
    for id_, path, _ in audio_by_language(folder):
        if id_ in labels:
            raise InputError("another file has this name with another extension", field=path)
        language, *inner, _name = id_.split("/")
        labels[id_] = Label(language, f"{language}/{inner[0]}" if inner else None)
        speakers[language].add(labels[id_].speaker)
    if not labels:
        raise InputError("there is no utt2lang, and no folder of audio for a language", str(folder))
    return {
        id_: label if len(speakers[label.language]) > 1 else label._replace(speaker=None)
        for id_, label in labels.items()
    }
