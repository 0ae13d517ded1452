"""The fields that requests share. Each takes its form in JSON and in a multipart body."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StringConstraints,
    Tag,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import from_json

from phonotact import limits
from phonotact.errors import InputError
from phonotact.formats.values import quantity

R = TypeVar("R", bound=BaseModel)

ACCEPTED = "accepted"
"""The context of a queued request, which an earlier release may have taken under its own rules."""

_MAX_FIELDS = 100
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


class CollectionName(Strict):
    """The checks that HTTP makes on the parts of a URL, for callers that have none."""

    collection: Annotated[Name, Field(pattern=r"^[^/\x00-\x1f\x7f]*$")]


class RecordingName(CollectionName):
    id: Name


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


Candidates = Annotated[
    Annotated[list[Name], Field(min_length=1, max_length=1000)] | None,
    BeforeValidator(comma_listed),
]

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


def _unambiguous(value: object, info: ValidationInfo) -> object:
    """Refuse a date or a number that can be read in two ways, since no range could judge it."""
    for text in value if isinstance(value, list) else [value]:
        if isinstance(text, str) and info.context != ACCEPTED:
            try:
                quantity(text)
            except InputError as error:
                raise ValueError(error.cause) from None
    return value


TagKey = Annotated[Name, Field(max_length=100)]
TagValues = Annotated[
    Annotated[TagValue, Tag("?one")]
    | Annotated[list[TagValue], Field(max_length=100), Tag("?many")],
    Discriminator(lambda value: "?many" if isinstance(value, list) else "?one"),
]
NewTagValues = Annotated[TagValues, AfterValidator(_unambiguous)]
Tags = Annotated[dict[TagKey, NewTagValues], Field(max_length=limits.METADATA_KEYS)]


class MetadataFields(Strict):
    """The checks that HTTP makes on metadata, for the command line."""

    metadata: Tags


def invalid(faults: Sequence[Mapping[str, Any]], skip: int = 0) -> InputError:
    """Pydantic's first complaint, without the rejected value, which may be huge, private or NaN."""
    path = [str(step)[:100] for step in faults[0]["loc"][skip:] if not str(step).startswith("?")]
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    cause = faults[0]["msg"].removeprefix("Value error, ") + more
    return InputError(cause, ".".join(path) or "body")


def checked(request: type[R], fields: object, context: str | None = None) -> R:
    try:
        return request.model_validate(fields, context=context)
    except ValidationError as error:
        raise invalid(error.errors()) from None
