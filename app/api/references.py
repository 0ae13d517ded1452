"""Routes for the reference corpus and its clusters."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter
from pydantic import BeforeValidator, Field

from app import limits
from app.api.body import BodyRoute
from app.api.context import Context, Cursor, Limit
from app.api.fields import Name, Spoken, Strict, listed
from app.errors import blame
from app.language.model import Pipeline
from app.services.references import (
    AddedReferences,
    ClusterList,
    NewReference,
    ReferenceInfo,
    ReferencePage,
)

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["References"])


class ReferenceItem(Spoken):
    id: Name | None = None
    """By default a digest of the content. A reference replaces one with the same id."""
    language: Annotated[Name, Field(max_length=50)]
    speaker: Name | None = None
    """Give it if you can, so that one voice does not become the language."""


class ReferencesRequest(Strict):
    items: Annotated[
        list[ReferenceItem],
        Field(min_length=1, max_length=limits.BATCH_ITEMS, fail_fast=True),
        BeforeValidator(listed),
    ]
    enrol: bool = False
    """Allow languages that the model lacks."""


@router.post("/references", status_code=201)
def add_references(body: ReferencesRequest, context: Context) -> AddedReferences:
    """Add labelled speech, all of it or none. The next query learns from it."""

    def items() -> Iterator[NewReference]:
        for position, item in enumerate(body.items):
            with blame(f"items.{position}"):
                sent = item.sent(context.ticket)
            yield NewReference(item.id, item.language, item.speaker, sent)

    return context.services.references.add(items(), enrol=body.enrol)


@router.get("/references")
def list_references(
    context: Context, language: Name | None = None, cursor: Cursor = None, limit: Limit = 100
) -> ReferencePage:
    return context.services.references.page(language, cursor, limit)


@router.get("/references/{id:path}")
def get_reference(id: Name, context: Context) -> ReferenceInfo:
    return context.services.references.get(id)


@router.delete("/references/{id:path}", status_code=204)
def delete_reference(id: Name, context: Context) -> None:
    context.services.references.delete(id)


@router.get("/clusters")
def list_clusters(context: Context, pipeline: Pipeline | None = None) -> ClusterList:
    """The k-means clusters of each language's references."""
    return context.services.references.clusters(pipeline)


@router.post("/clusters/rebuild")
def rebuild_clusters(context: Context) -> ClusterList:
    """Fit all clusters afresh. They follow changes to the references without this."""
    return context.services.references.rebuild_clusters()
