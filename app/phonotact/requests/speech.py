"""The fields that carry speech: recognizers' output with its options, audio and vectors."""

import base64
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    WithJsonSchema,
)

from phonotact import limits
from phonotact.errors import FormatError, InputError, blame
from phonotact.formats.options import Format, NodeTime, ReadOptions
from phonotact.formats.read import Output
from phonotact.formats.text import decode, inflate
from phonotact.formats.vectors import LARGEST
from phonotact.ingest.speech import SpeechInput
from phonotact.requests.fields import (
    Name,
    Strict,
    Upload,
)


def _text_or_file(value: object) -> str | Upload:
    if not isinstance(value, str | Upload):
        raise ValueError("expected one file, or its text as a string")
    return value


File = Annotated[str | Upload, PlainValidator(_text_or_file), WithJsonSchema({"type": "string"})]


class OutputFile(Strict):
    """A recognizer's output, with what the file cannot say."""

    data: File
    encoding: Literal["base64"] | None = None
    """For binary or gzipped `data`."""
    format: Format | None = None
    """By default, told from the content."""
    charset: Name | None = None
    recognizer: Name | None = None
    """The recognizer that wrote it, such as `pocketsphinx`."""
    symbols: File | None = None
    """Kaldi's `words.txt` or `phones.txt`, or a CTC model's `vocab.json` or `tokens.txt`."""
    segments: File | None = None
    """Kaldi's `segments`, which places utterances in recordings."""
    times: File | None = None
    """The bin times of Kaldi sausages."""
    frame_shift: Annotated[float, Field(ge=0.001, le=1)] | None = None
    acoustic_scale: Annotated[float, Field(ge=0, le=1000)] | None = None
    node_time: NodeTime | None = None
    """Whether an SLF node's time is the start or the end of its word."""
    offset: Annotated[float, Field(ge=0, le=limits.RECORDING_S)] = 0.0
    """Seconds to add to every time."""
    tier: Name | None = None
    """The name or number of a TextGrid's or an ELAN file's tier."""


def _is_file(value: object) -> bool:
    return isinstance(value, str | Upload | list)


# Tags begin with "?" so that errors leave them out of the field's path.
AnyOutput = Annotated[
    Annotated[File, Tag("?text")] | Annotated[OutputFile, Tag("?object")],
    Discriminator(lambda value: "?text" if _is_file(value) else "?object"),
]
AnyPhones = Annotated[
    Annotated[AnyOutput, Tag("?bare")]
    | Annotated[dict[Name, AnyOutput], Field(min_length=1, max_length=16), Tag("?named")],
    Discriminator(
        lambda value: "?named" if isinstance(value, dict) and "data" not in value else "?bare"
    ),
]


def to_output(given: str | Upload | OutputFile, field: str) -> Output:
    if isinstance(given, str):
        return Output(given)
    with blame(field):
        if isinstance(given, Upload):
            return Output(given.data, file_name=given.name)
        data, name = given.data if isinstance(given.data, Upload) else (given.data, None)
        if given.encoding:
            try:
                data = base64.b64decode(data[:0].join(data.split()), validate=True)  # type: ignore[arg-type]
            except ValueError:
                raise FormatError("`data` is not valid base64") from None
        options = given.model_dump(exclude={"data", "encoding", "symbols", "segments", "times"})
        for table in ("symbols", "segments", "times"):
            with blame(table):
                content = getattr(given, table)
                options[table] = (
                    decode(inflate(content.data), given.charset)
                    if isinstance(content, Upload)
                    else content
                )
        return Output(
            inflate(data) if isinstance(data, bytes) else data, ReadOptions(**options), name
        )


def to_binary(given: str | Upload | OutputFile | None, field: str) -> Output | None:
    if given is None:
        return None
    if isinstance(given, str):  # JSON cannot hold such a file in any other way
        given = OutputFile(data=given, encoding="base64")
    return to_output(given, field)


def to_audio(given: str | Upload | OutputFile | None) -> Output | None:
    return to_binary(given, "audio")


def to_phones(given: Any) -> dict[str, Output] | Output | None:
    if given is None:
        return None
    if isinstance(given, dict):
        return {name: to_output(output, f"phones.{name}") for name, output in given.items()}
    return to_output(given, "phones")


def _rows(value: object) -> object:
    """One vector is a list of one. A form gives it as numbers with commas or spaces."""
    if isinstance(value, str):
        value = value.strip("[] \r\n").replace(",", " ").split()
    return value if isinstance(value, list) and value and isinstance(value[0], list) else [value]


_Vector = Annotated[
    list[Annotated[float, Field(ge=-LARGEST, le=LARGEST)]],
    Field(min_length=1, max_length=10_000, fail_fast=True),
]
_Vectors = Annotated[
    list[_Vector],
    Field(min_length=1, max_length=10_000, fail_fast=True),
    BeforeValidator(
        _rows, json_schema_input_type=_Vector | Annotated[list[_Vector], Field(min_length=1)]
    ),
]


class LanguageSpeech(Strict):
    """Speech whose language is in question, or known. Give at least one field."""

    phones: AnyPhones | None = None
    """Output by the name of its recognizer, or bare if the model has only one."""
    audio: AnyOutput | None = None
    """WAV, FLAC, MP3, Ogg, M4A, WebM or SPHERE, as a file or in base64."""
    vectors: Annotated[dict[Name, _Vectors], Field(max_length=16)] | None = None
    """By the name of an acoustic model: its embedding, or those of consecutive windows."""

    def speech(self) -> SpeechInput:
        if self.phones is None and self.audio is None and not self.vectors:
            raise InputError("give `phones`, `audio` or `vectors`", "phones")
        for name, rows in (self.vectors or {}).items():
            if len({len(row) for row in rows}) > 1:
                raise InputError("the vectors differ in length", f"vectors.{name}")
        vectors = {name: np.array(rows, np.float32) for name, rows in (self.vectors or {}).items()}
        return SpeechInput(None, to_phones(self.phones), to_audio(self.audio), vectors)
