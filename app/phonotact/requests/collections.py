"""Requests about the recordings of a collection as wholes."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, StringConstraints, Tag

from phonotact import limits
from phonotact.archive.filters import Filter, Range
from phonotact.archive.rules import Rule
from phonotact.archive.settings import DEFAULTS
from phonotact.errors import InputError, blame
from phonotact.query.tree import channel_key
from phonotact.requests.fields import (
    Candidates,
    Name,
    NewTagValues,
    Share,
    Strict,
    TagKey,
    TagValue,
    TagValues,
    json_object,
    listed,
)
from phonotact.requests.redaction import Redacting
from phonotact.services.queries import Query
from phonotact.terms.model import GateMode
from phonotact.terms.options import DECISION, Match, SearchOptions


class Bounds(Strict):
    """Numbers, or dates such as `2026-03-31` and `2026-03-31T09:00+02:00`."""

    gte: TagValue | None = None
    gt: TagValue | None = None
    lte: TagValue | None = None
    lt: TagValue | None = None


_Allowed = Annotated[
    Annotated[TagValues, Tag("?values")] | Annotated[Bounds, Tag("?range")],
    Discriminator(lambda value: "?range" if isinstance(value, dict | Bounds) else "?values"),
]


class Filtered(Strict):
    filter: Annotated[dict[TagKey, _Allowed], Field(max_length=limits.METADATA_KEYS)] = {}
    """Each metadata key, and `language`, must have this value, one of these, or be in range."""

    def wanted(self) -> Filter:
        wanted: dict[str, Range | list[TagValue]] = {}
        for key, allowed in self.filter.items():
            if isinstance(allowed, Bounds):
                wanted[key] = bounds = Range(**vars(allowed))
                with blame(f"filter.{key}"):
                    bounds.check()
            else:
                wanted[key] = allowed if isinstance(allowed, list) else [allowed]
        return wanted


class Searched(Filtered):
    recordings: Annotated[
        Annotated[list[Name], Field(max_length=limits.PAGE_ITEMS)] | None, BeforeValidator(listed)
    ] = None
    """Look only in those with these ids."""


_QueryText = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


class RuleRequest(Strict):
    query: _QueryText
    min_probability: Share = DECISION
    """The rule holds, and writes an event, for a recording that reaches this."""
    forms: bool = False
    quotes: bool = False
    """Put the words around each hit in its events."""

    def named(self, name: str) -> Rule:
        if '"' in name or "/" in name:
            raise InputError("a rule's name may hold neither / nor a double quote", "rule")
        return Rule(name, **vars(self))


class QueryRequest(Searched):
    query: _QueryText
    """Such as `cancel NEAR account AND NOT channel:1 "this call may be recorded"`."""
    min_probability: Share = DECISION
    group_by: TagKey | None = None
    """A metadata key, or `language`, by whose values to count. Dates are counted by day."""
    forms: bool = False
    match: Match = "both"
    gate: GateMode | None = None
    limit: Annotated[int, Field(ge=0, le=limits.PAGE_ITEMS)] = 100
    """Recordings on a page. With 0 there are only the counts."""
    cursor: str | None = None

    def asked(self) -> Query:
        options = SearchOptions(gate=self.gate, match=self.match)
        return Query(
            self.query,
            self.wanted(),
            options,
            self.forms,
            self.min_probability,
            self.group_by,
            self.recordings,
        )


class MetadataRequest(Strict):
    metadata: Annotated[
        dict[TagKey, NewTagValues | None], Field(max_length=2 * limits.METADATA_KEYS)
    ]
    """The keys to change. Null removes one, and those that are left out stay."""


class DeletionRequest(Filtered):
    dry_run: bool = False
    """Only say what would be deleted."""


def _each_channel_once(speakers: dict[str, str]) -> dict[str, str]:
    keys = [*map(channel_key, speakers)]
    if "0" in keys:
        raise ValueError("channels are counted from 1")
    if len(set(keys)) < len(keys):
        raise ValueError("a channel is named twice. A is 1, and B is 2")
    return speakers


_Speakers = Annotated[dict[Name, Name], Field(max_length=64), AfterValidator(_each_channel_once)]


class SettingsRequest(Redacting):
    """A setting that is left out stays as it is, and null removes one."""

    candidates: Candidates = None
    """The languages that audio may hold, unless its request names others."""
    keep_audio: bool | None = None
    """Keep audio always, or never, whatever a request says."""
    keep_days: Annotated[float, Field(gt=0, le=100_000)] | None = None
    """Delete each recording this long after it was stored."""
    channels: Annotated[_Speakers | None, BeforeValidator(json_object)] = None
    """The speaker on each channel, such as `{"1": "agent", "2": "caller"}`."""
    confirm: bool = False
    """Go ahead even if `keep_days` deletes recordings at once."""

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True, exclude={"confirm"})
        given |= {"redact": self.redact_items()} if "redact" in given else {}
        return {
            name: getattr(DEFAULTS, name) if value is None else value
            for name, value in given.items()
        }
