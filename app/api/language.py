"""Routes that name the language."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BeforeValidator, Field, SkipValidation, ValidationError, model_validator

from app import limits, work
from app.api.admission import Ticket
from app.api.body import BodyRoute
from app.api.context import Context
from app.api.fields import Name, Spoken, Strict, comma_listed, listed
from app.api.problems import Problem, invalid
from app.errors import InputError, LimitError, PhonotactError
from app.language.feedback import Expansion
from app.language.identify import Question
from app.language.model import Pipeline
from app.services.container import Services
from app.services.language import LanguageResult
from app.services.language_batch import Query, identify_each

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Language"])

_RESULT_BYTES = 30_000
_Count = Annotated[int, Field(ge=1, le=1000)]
_Weight = Annotated[float, Field(ge=0, le=10)]


class Settings(Strict):
    """The constants of the published expansions. `GET /v1/model` shows the model's."""

    n_utterances: _Count | None = None
    """`utterances`: the nearest pieces to add."""
    n_clusters: _Count | None = None
    """`clusters`: the nearest clusters to add."""
    weight: Annotated[float, Field(ge=0, le=1)] | None = None
    """Both: the share of what is added, against the query's."""
    n_relevant: _Count | None = None
    n_irrelevant: Annotated[int, Field(ge=0, le=1000)] | None = None
    beta: _Weight | None = None
    gamma: _Weight | None = None
    """`reweight`: query + beta * mean(relevant) - gamma * mean(irrelevant)."""


class LanguageRequest(Spoken):
    expansion: Expansion | None = None
    pipeline: Pipeline | None = None
    settings: Settings | None = None
    candidates: (
        Annotated[list[Name], Field(min_length=1, max_length=1000), BeforeValidator(comma_listed)]
        | None
    ) = None
    """Choose among these languages only."""
    priors: (
        Annotated[dict[Name, Annotated[float, Field(ge=0, le=1e9)]], Field(max_length=1000)] | None
    ) = None
    """Prior probabilities. Languages that are not listed share what is left of 1."""
    speaker: Name | None = None
    """Leave this speaker's references out of `utterances` and `reweight`."""
    timeline: bool = False

    @model_validator(mode="before")
    @classmethod
    def _not_words(cls, body: Any) -> Any:
        if isinstance(body, dict) and "words" in body:
            if not body.keys() & {"phones", "audio", "vectors"}:
                raise ValueError(
                    "`words` alone cannot name a language, since a recognizer writes only its "
                    "own. Send `phones` or `audio`, or ask /v1/out-of-language where the speech is "
                    "foreign"
                )
            return {name: value for name, value in body.items() if name != "words"}
        return body

    def query(self, ticket: Ticket) -> Query:
        settings = self.settings.model_dump(exclude_none=True) if self.settings else {}
        choice = self.candidates, self.priors, self.speaker
        question = Question(self.pipeline, self.expansion, settings, *choice, self.timeline)
        return Query(self.sent(ticket), question)


class BatchRequest(Strict):
    items: Annotated[
        list[SkipValidation[LanguageRequest]],
        Field(max_length=limits.BATCH_ITEMS),
        BeforeValidator(listed),
    ]


@dataclass(frozen=True)
class Failure:
    error: Problem


@dataclass(frozen=True)
class BatchResult:
    results: list[LanguageResult | Failure]
    """In the order of the items."""


@router.post("/language")
def identify_language(body: LanguageRequest, context: Context) -> LanguageResult:
    """Score each language, after enriching the query from the references."""
    (result,) = _answer([body.query(context.ticket)], context.services)
    if isinstance(result, PhonotactError):
        raise result
    return result


@router.post("/language/batch")
def identify_languages(body: BatchRequest, context: Context) -> BatchResult:
    """Many queries at once. A bad item gets an `error`, and the others their results."""
    work.reserve(len(body.items) * _RESULT_BYTES)
    queries = [_query(item, context.ticket) for item in work.paced(body.items)]
    answers = _answer([own for own in queries if isinstance(own, Query)], context.services)
    results = (next(answers) if isinstance(own, Query) else own for own in queries)
    return BatchResult(
        [
            Failure(Problem.of(own.within(f"items.{k}")))
            if isinstance(own, PhonotactError)
            else own
            for k, own in enumerate(results)
        ]
    )


def _query(item: object, ticket: Ticket) -> Query | InputError | LimitError:
    try:
        return LanguageRequest.model_validate(item).query(ticket)
    except ValidationError as error:
        return invalid(error.errors())
    except (InputError, LimitError) as error:
        return error


def _answer(queries: list[Query], services: Services) -> Iterator[LanguageResult | PhonotactError]:
    return identify_each(
        services.models.language, services.corpus.current(), services.ears, queries
    )
