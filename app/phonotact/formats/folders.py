"""Files on disk: single ones, folders, archives, and Kaldi-style data folders."""

import os
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import TypeVar

from phonotact import limits
from phonotact.errors import FormatError, InputError, PhonotactError, blame
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, recordings, utterances
from phonotact.formats.text import decode, inflate
from phonotact.formats.vectors import are_vectors
from phonotact.lattice import Lattice

T = TypeVar("T")

_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".zip")
_TABLE_SUFFIXES = (".scp", ".xml", ".rttm", ".tsv", ".md")
_TABLE_NAMES = ("words.txt", "phones.txt", "lexicon.txt")
_NOT_OUTPUT = re.compile(r"(utt2|spk2|reco2|licen).*|audio|wav|text|segments|feats|cmvn|readme")
_KALDI_EXTRAS = re.compile(r"conf|data|log|q|split\d+\w*|frame_shift|stm|glm|lang2utt|vad\..*")
"""What Kaldi's scripts leave in a data folder, by whole name."""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size or limits.BODY_BYTES  # a pipe has none
            return file.read(min(size, limits.BODY_BYTES) + 1)
    except OSError as error:
        raise InputError(error.strerror or "cannot be read") from None


def parse_file(path: Path, parse: Callable[[str], T], charset: str | None = None) -> T:
    """Parse a text file, gzipped or not, and name it in errors."""
    with blame(str(path)):
        return parse(decode(inflate(read_bytes(path)), charset))


def files(
    path: Path, on_error: Callable[[PhonotactError], None] | None = None
) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file at or under `path`, and in its archives.

    With `on_error`, a file that cannot be read is reported to it, and the others still come.
    """
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not _is_hidden(child.name) and not (
                child.is_symlink() and path.resolve().is_relative_to(child.resolve())
            ):
                yield from files(child, on_error)
        return
    try:
        with blame(str(path)):
            yield from _contents(path)
    except PhonotactError as error:
        if on_error is None:
            raise
        on_error(error)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVES)


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    if not is_archive(path):
        yield str(path), read_bytes(path)
        return
    try:
        yield from ((f"{path}/{name}", data) for name, data in _members(path))
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        LZMAError,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise FormatError(f"the archive cannot be read: {error}") from None


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if not entry.is_dir() and not _is_hidden(entry.filename):
                    yield entry.filename, archive.open(entry).read(limits.BODY_BYTES + 1)
        return
    with tarfile.open(path, "r|*") as tar:
        for member in tar:
            if (
                member.isfile()
                and not _is_hidden(member.name)
                and (file := tar.extractfile(member))
            ):
                yield member.name, file.read(limits.BODY_BYTES + 1)


def _is_hidden(name: str) -> bool:
    return any(
        part.startswith((".", "__MACOSX")) or part == "Thumbs.db"
        for part in PurePosixPath(name).parts
    )


def read_path(path: Path, options: ReadOptions) -> list[Lattice]:
    """All the recordings at or under `path`."""
    found = []
    for name, data in files(path):
        with blame(name):
            found += utterances(Output(data, options, name))
    return recordings(found, options)


def recognizer_paths(folder: Path) -> dict[str, list[Path]]:
    """A data folder's outputs by recognizer.

    `NAME.ctm.gz`, `NAME.tar.xz` and `NAME/` are NAME's.
    """
    if not folder.is_dir():
        raise InputError("this is not a folder", field=str(folder))
    paths = defaultdict(list)
    for path in sorted(folder.iterdir()):
        name = path.name.partition(".")[0]
        is_table = path.suffix.lower() in _TABLE_SUFFIXES or path.name in _TABLE_NAMES
        is_other = _NOT_OUTPUT.fullmatch(name.lower()) or _KALDI_EXTRAS.fullmatch(path.name)
        if name and not is_table and not is_other:
            paths[name].append(path)
    return dict(paths)


def holds_vectors(path: Path) -> bool:
    with blame(str(path)):
        is_file = path.is_file() and not is_archive(path)
        return is_file and are_vectors(inflate(read_bytes(path))[:4096])
