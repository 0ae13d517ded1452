"""Requests about the recordings of a collection as wholes."""

from typing import Annotated

from pydantic import Discriminator, Field, StringConstraints, Tag

from phonotact import limits
from phonotact.archive.filters import Filter, Range
from phonotact.errors import blame
from phonotact.requests.fields import NewTagValues, Share, Strict, TagKey, TagValue, TagValues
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


class QueryRequest(Filtered):
    query: Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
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
            self.query, self.wanted(), options, self.forms, self.min_probability, self.group_by
        )


class MetadataRequest(Strict):
    metadata: Annotated[
        dict[TagKey, NewTagValues | None], Field(max_length=2 * limits.METADATA_KEYS)
    ]
    """The keys to change. Null removes one, and those that are left out stay."""


class DeletionRequest(Filtered):
    dry_run: bool = False
    """Only say what would be deleted."""
