"""Routes for the reference corpus and its clusters."""

from fastapi import APIRouter

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices, Cursor, Limit
from phonotact.language.model import Pipeline
from phonotact.references.results import (
    AddedReferences,
    ClusterList,
    LanguageList,
    ReferenceInfo,
    ReferencePage,
)
from phonotact.references.service import Subset
from phonotact.requests.fields import Name
from phonotact.requests.language import LabelRequest, ReferencesRequest, RestoreRequest

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["References"])


@router.post("/references", status_code=201)
def add_references(body: ReferencesRequest, services: AppServices) -> AddedReferences:
    """Add labelled speech, all of it or none. The next query learns from it."""
    return services.references.add(body.references(), enrol=body.enrol)


@router.patch("/references", status_code=204)
def restore_references(body: RestoreRequest, services: AppServices) -> None:
    """Undo a change, all of it or none. Speech that other speech replaced does not come back."""
    services.references.restore(body.states())


@router.get("/references")
def list_references(
    services: AppServices,
    language: Name | None = None,
    only: Subset | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> ReferencePage:
    """`only` keeps those that users have added, or those that are flagged."""
    return services.references.page(language, cursor, limit, only)


@router.get("/reference-languages")
def list_reference_languages(services: AppServices) -> LanguageList:
    """How much speech each language has in the references."""
    return services.references.languages()


@router.get("/references/{id:path}")
def get_reference(id: Name, services: AppServices) -> ReferenceInfo:
    return services.references.get(id)


@router.patch("/references/{id:path}")
def relabel_reference(id: Name, body: LabelRequest, services: AppServices) -> AddedReferences:
    """Correct or confirm a reference's language, without sending its speech again."""
    return services.references.relabel(
        id, body.language, enrol=body.enrol, confirmed=body.confirmed
    )


@router.delete("/references/{id:path}", status_code=204)
def delete_reference(id: Name, services: AppServices) -> None:
    services.references.delete(id)


@router.get("/clusters")
def list_clusters(services: AppServices, pipeline: Pipeline | None = None) -> ClusterList:
    """The k-means clusters of each language's references."""
    return services.references.clusters(pipeline)


@router.post("/clusters/rebuild")
def rebuild_clusters(services: AppServices) -> ClusterList:
    """Fit all clusters afresh. They follow changes to the references without this."""
    return services.references.rebuild_clusters()
