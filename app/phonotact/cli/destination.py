"""Where a command's transcripts or hits go: standard output, one file, or a folder of files."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from typer import BadParameter

from phonotact.responses.format_names import EXTENSIONS, DocumentFormat, format_of

if TYPE_CHECKING:
    from phonotact.responses.annotations import Document

_UNFIT_FOR_A_NAME = re.compile(r'^\.|[%/\\:*?"<>|]')


@dataclass(frozen=True)
class Destination:
    path: Path | None
    format: DocumentFormat
    is_folder: bool
    flag: str

    @classmethod
    def of(
        cls, path: Path | None, format_: DocumentFormat | None, flag: str, default: DocumentFormat
    ) -> "Destination":
        """A file's extension chooses its format. A new path with no extension is a folder."""
        if path is None or path.is_dir() or not (path.suffix or path.exists()):
            return cls(path, format_ or default, path is not None, flag)
        if not (format_ := format_ or (format_of(path.name) if path.suffix else default)):
            endings = ", ".join(EXTENSIONS.values())
            raise BadParameter(f"a file's name must end in one of {endings}", param_hint=flag)
        if not path.parent.is_dir():
            raise BadParameter(f"there is no folder {path.parent}", param_hint=flag)
        return cls(path, format_, False, flag)

    def check_takes_several(self) -> None:
        """Only text and JSON can follow each other, and only on standard output."""
        if not self.is_folder and (self.path or self.format not in ("txt", "json")):
            cause = "each recording needs a file of its own. Name a folder for them"
            raise BadParameter(cause, param_hint=self.flag)

    def file(self, name: PurePath) -> Path | None:
        """That of a recording, whose `name` may have folders."""
        if self.path and self.is_folder:
            return self.path / f"{name}{EXTENSIONS[self.format]}"
        return self.path

    def write(self, name: PurePath, document: "Document", *, is_alone: bool) -> None:
        from phonotact.responses.documents import written

        text = written(document, self.format)
        if file := self.file(name):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode(errors="replace"))
        else:
            heading = "" if is_alone or self.format == "json" else f"==> {name} <==\n"
            sys.stdout.buffer.write((heading + text).encode(errors="replace"))
            sys.stdout.flush()

    def write_all(self, documents: Mapping[str, "Document"]) -> None:
        """By the ids of their recordings. A file is written even if there is nothing to hold."""
        from phonotact.responses.annotations import Document

        if len(documents) > 1:
            self.check_takes_several()
        for id_, document in (documents or ({} if self.is_folder else {"": Document()})).items():
            self.write(file_name(id_), document, is_alone=len(documents) < 2)


def file_name(recording: str) -> PurePath:
    """An id may hold anything, so what a file's name cannot hold is written as in a URL."""
    return PurePath(_UNFIT_FOR_A_NAME.sub(lambda c: f"%{ord(c[0]):02X}", recording) or "-")
