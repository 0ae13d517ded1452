"""The fields that requests share. Each takes its form in JSON and in a multipart body."""

import base64
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    Tag,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from phonotact import limits
from phonotact.errors import FormatError, InputError, LimitError, blame
from phonotact.formats.options import Format, NodeTime, ReadOptions
from phonotact.formats.read import Output
from phonotact.formats.tables import read_terms
from phonotact.formats.text import decode, inflate
from phonotact.formats.vectors import LARGEST
from phonotact.ingest.speech import SpeechInput
from phonotact.terms.options import TermQuery

R = TypeVar("R", bound=BaseModel)

_MAX_FIELDS = 100
_TERM_FILE_BYTES = 4 * 2**20
_PRINTABLE = r"^[^\x00-\x1f\x7f]*$"

Name = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.NAME_CHARACTERS, pattern=_PRINTABLE)
]
Share = Annotated[float, Field(ge=0, le=1)]


class Upload(NamedTuple):
    """A file's content, where JSON would have a string."""

    data: bytes
    name: str | None


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        """Refuse many fields at once, or each unknown one would get a separate error."""
        if isinstance(given, dict) and len(given) > _MAX_FIELDS:
            raise ValueError(f"there are {len(given):,} fields, nearly all unknown")
        return given


class RecordingName(Strict):
    """What an address checks of them."""

    collection: Annotated[Name, Field(pattern=r"^[^/\x00-\x1f\x7f]*$")]
    id: Name


def _text_or_file(value: object) -> str | Upload:
    if not isinstance(value, str | Upload):
        raise ValueError("expected one file, or its text as a string")
    return value


File = Annotated[str | Upload, PlainValidator(_text_or_file), WithJsonSchema({"type": "string"})]


def listed(value: object) -> object:
    """A form gives a list of one as a plain value, and `items.0`, `items.1` as an object."""
    if (
        isinstance(value, dict)
        and value
        and all(key.isascii() and key.isdigit() and len(key) < 9 for key in value)
    ):
        return [value[key] for key in sorted(value, key=int)]
    return value if isinstance(value, list) or value is None else [value]


def json_object(value: object) -> object:
    """A form may give an object as JSON, which lets its keys hold dots."""
    return from_json(value) if isinstance(value, str) else value


def comma_listed(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else listed(value)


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
    """The name or number of a TextGrid's tier."""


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


Text = Annotated[str, Field(min_length=1, json_schema_extra={"maxLength": limits.TERM_CHARACTERS})]
"""`to_query` checks the length, so that one long term can be skipped."""


class Pronounced(Strict):
    text: Text
    pronunciations: Annotated[
        list[Annotated[str, StringConstraints(max_length=1000)]],
        Field(max_length=limits.PRONUNCIATIONS),
        BeforeValidator(listed),
    ] = []
    """Each is a string of the model's phones, such as `F OW N AH T AE K T`."""
    forms: bool | None = None
    """Whether its inflected forms count. By default, as the request says."""
    language: Name | None = None
    """Its hits count only in speech of this language. By default it is sought in every one."""


def _term_list(value: object) -> object:
    """An uploaded file holds one term a line."""
    items = listed(value)
    if not isinstance(items, list):
        return items
    with blame("terms"):
        if sum(len(item.data) for item in items if isinstance(item, Upload)) > _TERM_FILE_BYTES:
            raise LimitError(f"there are over {limits.TERMS:,} terms, or they are too long")
        return [
            t
            for item in items
            for t in (read_terms(decode(item.data)) if isinstance(item, Upload) else [item])
        ]


Terms = Annotated[
    list[
        Annotated[
            Annotated[Text, Tag("?text")] | Annotated[Pronounced, Tag("?object")],
            Discriminator(lambda value: "?object" if isinstance(value, dict) else "?text"),
        ]
    ],
    Field(min_length=1, max_length=limits.TERMS, fail_fast=True),
    BeforeValidator(_term_list),
]


def to_query(term: str | Pronounced, *, forms: bool = False) -> TermQuery:
    if len(text_of(term)) > limits.TERM_CHARACTERS:
        raise InputError(f"a term has at most {limits.TERM_CHARACTERS} characters")
    if isinstance(term, str):
        return TermQuery(term, forms=forms)
    forms = forms if term.forms is None else term.forms
    return TermQuery(term.text, term.pronunciations, forms, language=term.language)


def text_of(term: str | Pronounced) -> str:
    return term if isinstance(term, str) else term.text


TagValue = Annotated[
    Annotated[
        str,
        StringConstraints(max_length=limits.METADATA_CHARACTERS, pattern=r"^[^\x00]*$"),
        Tag("?text"),
    ]
    | Annotated[StrictBool, Tag("?bool")]
    | Annotated[int, Field(ge=-(2**63), lt=2**63), Tag("?int")]
    | Annotated[float, Tag("?float")],
    Discriminator(
        lambda value: {bool: "?bool", int: "?int", float: "?float"}.get(type(value), "?text")
    ),
]
TagKey = Annotated[Name, Field(max_length=100)]
TagValues = Annotated[
    Annotated[TagValue, Tag("?one")]
    | Annotated[list[TagValue], Field(max_length=100), Tag("?many")],
    Discriminator(lambda value: "?many" if isinstance(value, list) else "?one"),
]
Tags = Annotated[dict[TagKey, TagValues], Field(max_length=limits.METADATA_KEYS)]


def invalid(faults: Sequence[Mapping[str, Any]], skip: int = 0) -> InputError:
    """Pydantic's first complaint, without the rejected value, which may be huge, private or NaN."""
    path = [str(step)[:100] for step in faults[0]["loc"][skip:] if not str(step).startswith("?")]
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    cause = faults[0]["msg"].removeprefix("Value error, ") + more
    return InputError(cause, ".".join(path) or "body")


def checked(request: type[R], fields: object) -> R:
    try:
        return request.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors()) from None
