"""What `train recognizer` and `evaluate recognizer` share: a folder of transcribed speech."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from phonotact import limits
from phonotact.cli.console import tell, track
from phonotact.formats.options import ReadOptions

if TYPE_CHECKING:
    from phonotact.ingest.transcribed import Utterance


def _code(label: str) -> str:
    from phonotact.text.languages import language_code

    if not (0 < len(label) <= limits.NAME_CHARACTERS and label.replace("-", "").isalnum()):
        raise BadParameter("give one code, such as qu or kac")
    return language_code(label) or label


Folder = Annotated[
    Path, Argument(help="Audio beside ELAN, TextGrid, WebVTT or SRT files; or a Kaldi folder.")
]
Code = Annotated[str, Option(help="The language's code.", metavar="CODE", callback=_code)]
Tier = Annotated[str | None, Option(help="The tier that holds what was said, or several: A,B.")]
Charset = Annotated[str | None, Option(help="The text encoding, if not UTF-8.")]


def read_folder(
    folder: Path, language: str, tier: str | None, charset: str | None
) -> "list[Utterance]":
    """It tells what was left out, and why."""
    from phonotact.ingest.transcribed import read_transcribed

    found = read_transcribed(
        folder, ReadOptions(tier=tier, charset=charset, language=language), track
    )
    tell(*found.notes())
    return found.utterances
