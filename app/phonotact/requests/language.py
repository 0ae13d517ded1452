"""Requests to name a language, and to add references."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SkipValidation, model_validator

from phonotact import limits, work
from phonotact.errors import InputError, LimitError, blame
from phonotact.language.feedback import Expansion
from phonotact.language.identify import LidOptions
from phonotact.language.model import Pipeline
from phonotact.references.results import ReferenceState
from phonotact.references.service import NewReference
from phonotact.requests.fields import Name, Strict, checked, comma_listed, listed
from phonotact.requests.speech import LanguageSpeech
from phonotact.services.language import LanguageQuery
from phonotact.services.language_scoring import ItemError

_Count = Annotated[int, Field(ge=1, le=1000)]
_Label = Annotated[Name, Field(max_length=50)]
_Weight = Annotated[float, Field(ge=0, le=10)]


class ExpansionSettings(Strict):
    """The constants of the published expansions. `GET /v1/model` shows the model's."""

    n_utterances: _Count | None = None
    """`utterances`: the nearest windows to add."""
    n_clusters: _Count | None = None
    """`clusters`: the nearest clusters to add."""
    weight: Annotated[float, Field(ge=0, le=1)] | None = None
    """Both: the share of what is added, against the query's."""
    n_relevant: _Count | None = None
    n_irrelevant: Annotated[int, Field(ge=0, le=1000)] | None = None
    beta: _Weight | None = None
    gamma: _Weight | None = None
    """`reweight`: query + beta * mean(relevant) - gamma * mean(irrelevant)."""


class LanguageRequest(LanguageSpeech):
    expansion: Expansion | None = None
    pipeline: Pipeline | None = None
    settings: ExpansionSettings | None = None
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

    def query(self) -> LanguageQuery:
        options = LidOptions(
            pipeline=self.pipeline,
            expansion=self.expansion,
            settings=self.settings.model_dump(exclude_none=True) if self.settings else {},
            candidates=self.candidates,
            priors=self.priors,
            speaker=self.speaker,
            timeline=self.timeline,
        )
        return LanguageQuery(self.speech(), options)


class BatchRequest(Strict):
    items: Annotated[
        list[SkipValidation[LanguageRequest]],
        Field(max_length=limits.BATCH_ITEMS),
        BeforeValidator(listed),
    ]

    def queries(self) -> Iterator[LanguageQuery | ItemError]:
        """Each item is checked by itself, so that a bad one does not fail the others."""
        for item in work.paced(self.items):
            try:
                yield checked(LanguageRequest, item).query()
            except work.QuotaError:
                raise
            except (InputError, LimitError) as error:
                yield error


class ReferenceItem(LanguageSpeech):
    id: Name | None = None
    """A reference replaces one with the same id, or without an id, one with the same speech."""
    id_prefix: Annotated[Name, Field(max_length=100)] | None = None
    """A new id is this and a digest of the content. It tells which file the speech is of."""
    language: _Label
    speaker: Name | None = None
    """Give it if you can, so that one voice does not become the language."""
    channel: Name | None = None
    """The channel to take, where more than one holds speech."""


class ReferencesRequest(Strict):
    items: Annotated[
        list[ReferenceItem],
        Field(min_length=1, max_length=limits.BATCH_ITEMS, fail_fast=True),
        BeforeValidator(listed),
    ]
    enrol: bool = False
    """Allow languages that the model lacks."""

    def references(self) -> Iterator[NewReference]:
        for position, item in enumerate(self.items):
            with blame(f"items.{position}"):
                speech = item.speech()
            yield NewReference(
                item.id, item.language, item.speaker, speech, item.channel, item.id_prefix or ""
            )


class LabelRequest(Strict):
    language: _Label
    enrol: bool = False
    """Allow a language that the model lacks."""
    confirmed: bool = False
    """The label is right, whatever language the speech seems to be in, so do not flag it."""


class StateItem(Strict):
    id: Name
    language: Name | None
    """Null deletes it, if it is there."""
    speaker: Name | None = None
    bundled: bool = False
    """Make it the model's own again, as it came."""
    confirmed: bool = False


class RestoreRequest(Strict):
    items: Annotated[
        list[StateItem],
        Field(min_length=1, max_length=limits.BATCH_ITEMS, fail_fast=True),
        BeforeValidator(listed),
    ]
    """The `previous` of a change's answer."""

    def states(self) -> list[ReferenceState]:
        return [ReferenceState(**vars(item)) for item in self.items]
