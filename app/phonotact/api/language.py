"""Routes that name the language."""

from dataclasses import dataclass

from fastapi import APIRouter

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.problems import Problem
from phonotact.errors import PhonotactError
from phonotact.requests.language import BatchRequest, LanguageRequest
from phonotact.services.language_results import LanguageResult

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Language"])


@dataclass(frozen=True)
class Failure:
    error: Problem


@dataclass(frozen=True)
class BatchResult:
    results: list[LanguageResult | Failure]
    """In the order of the items."""


@router.post("/language")
def identify_language(body: LanguageRequest, services: AppServices) -> LanguageResult:
    """Score each language, after enriching the query from the references."""
    return services.language.identify(body.query())


@router.post("/language/batch")
def identify_languages(body: BatchRequest, services: AppServices) -> BatchResult:
    """Many queries at once. A bad item gets an `error`, and the others their results."""
    return BatchResult(
        [
            Failure(Problem.of(result.within(f"items.{k}")))
            if isinstance(result, PhonotactError)
            else result
            for k, result in enumerate(services.language.identify_each(list(body.queries())))
        ]
    )
