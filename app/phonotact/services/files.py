"""What does a file hold, and what more does it take to read it?"""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from phonotact.errors import FormatError, InputError, blame
from phonotact.formats.detect import audio_id
from phonotact.formats.metadata import read_metadata
from phonotact.formats.posteriors import are_posteriors, read_posteriors
from phonotact.formats.read import Output, read
from phonotact.formats.side_files import SideFile, side_file
from phonotact.formats.text import decode
from phonotact.ingest.audio import is_audio
from phonotact.language.recognizers import RecognizerSet
from phonotact.lattice import EMPTY, Lattice

Kind = Literal["audio", "words", "phones", "posteriors"] | SideFile

_NAMED_AS_AUDIO = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|mp4|aac|amr|webm|sph)$", re.IGNORECASE)
"""Noise without a header can pass for text in an unknown encoding, but none would make it words."""
_NAMED_AS_TABLE = re.compile(r"\.[ct]sv$", re.IGNORECASE)


@dataclass(frozen=True)
class FileInfo:
    kind: Kind | None
    """The field or the option to send it as. Null while it `needs` an option."""
    stem: str
    """Its name without its extensions. A transcript and its audio have the same."""
    recordings: list[str] = field(default_factory=list)
    """The ids that `phonotact index` gives to what it holds."""
    recognizer: str | None = None
    """That which the file names; for phones, the model's that has those phones."""
    language: str | None = None
    """That which the file states."""
    needs: str | None = None
    """An option that it cannot be read without, such as `symbols`."""
    why: str | None = None
    """Why it needs that."""
    metadata: dict[str, dict[str, str]] | None = None
    """The rows of a table of metadata, by id or by file name."""


def describe_file(recognizers: RecognizerSet, file: Output) -> FileInfo:
    """Audio is told from its first bytes, and is not decoded."""
    data = file.data.encode(errors="replace") if isinstance(file.data, str) else file.data
    unknown = FileInfo(None, audio_id(data, name := file.file_name or ""))
    if is_audio(data, file.file_name):
        return replace(unknown, kind="audio", recordings=[unknown.stem])
    try:
        if are_posteriors(data, name):
            id_ = read_posteriors(file).origin.recording or ""
            return FileInfo("posteriors", id_, [id_])
        kind = None
        with suppress(FormatError):  # it may be binary. If it is not, reading says what is wrong
            kind = side_file(text := decode(data, file.options.charset))
        lattices = [] if kind else read(file)
        if lattices and not lattices[0].origin.timed and _NAMED_AS_TABLE.search(name):
            kind, text = "metadata", decode(data, file.options.charset)  # it will say what it lacks
        if kind:
            with blame(kind):
                rows = read_metadata(text) if kind == "metadata" else None
            return replace(unknown, kind=kind, metadata=rows)
    except InputError as error:
        if error.needs is None:
            raise
        if error.needs == "charset" and _NAMED_AS_AUDIO.search(name):
            raise FormatError("this is not audio that can be read, or it is damaged") from None
        return replace(unknown, needs=error.needs, why=error.cause)
    origin, phone_recognizer = lattices[0].origin, _phone_recognizer(recognizers, lattices)
    return FileInfo(
        kind="phones" if phone_recognizer else "words",
        stem=unknown.stem,
        recordings=list(dict.fromkeys(lattice.origin.recording or "" for lattice in lattices)),
        recognizer=phone_recognizer or origin.recognizer,
        language=origin.language,
    )


def _phone_recognizer(recognizers: RecognizerSet, lattices: list[Lattice]) -> str | None:
    """The first whose phone set has the labels of the longest lattice."""
    longest = max(lattices, key=lambda lattice: lattice.n_arcs)
    for name, phone_set in recognizers.phones.items():
        with suppress(InputError):
            if (phone_set.arcs(longest) != EMPTY).any():
                return name
    return None
