"""What the loaded model can do."""

from dataclasses import dataclass
from typing import Any

from app.language.corpus import Corpus
from app.language.feedback import Expansion, FeedbackSettings
from app.language.model import Pipeline
from app.models.folder import Models
from app.terms.model import GateMode


@dataclass(frozen=True)
class TermsInfo:
    id: str
    about: str
    language: str
    recognizers: list[str]
    """The gate and the hit scores apply by default to output that has one of these names."""
    phones: str
    """The phones of `pronunciations`."""
    takes_phones: bool
    takes_audio: bool
    calibrates_hits: bool
    searches_sounds: bool
    gate: GateMode
    gate_threshold: float


@dataclass(frozen=True)
class ModelInfo:
    id: str
    about: str
    languages: list[str]
    """Those that it was trained and measured on. From audio it names Whisper's others too."""
    enrolled: list[str]
    """Those that references have added."""
    recognizers: dict[str, dict[str, Any]]
    pipeline: Pipeline
    expansion: Expansion
    settings: FeedbackSettings
    terms: TermsInfo


def describe(models: Models, corpus: Corpus) -> ModelInfo:
    part, model = models.language, models.language.model
    return ModelInfo(
        part.id,
        part.manifest["about"],
        list(model.languages),
        list(corpus.scorers.languages[len(model.languages) :]),
        part.manifest["recognizers"],
        model.pipeline,
        model.expansion,
        model.feedback[model.pipeline],
        TermsInfo(**models.terms.manifest),
    )
