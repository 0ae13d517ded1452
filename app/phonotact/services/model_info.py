"""What the loaded model can do."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from phonotact.language.corpus import Corpus
from phonotact.language.feedback import Expansion, FeedbackSettings
from phonotact.language.model import Pipeline
from phonotact.models.folder import Models
from phonotact.recognizers.registry import Registry
from phonotact.terms.model import GateMode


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
class TaughtInfo:
    id: str
    about: str
    language: str
    letters: str | None
    """Those that its own head writes. It has none if Whisper writes the language."""
    mistaken_for: list[str]
    """The languages that its speech was named before it was taught."""


@dataclass(frozen=True)
class ModelInfo:
    version: str
    """That of Phonotact itself."""
    id: str
    about: str
    languages: list[str]
    """Those that it was trained and measured on. From audio it names Whisper's others too."""
    enrolled: list[str]
    """Those that references have added."""
    taught: list[TaughtInfo]
    recognizers: dict[str, dict[str, Any]]
    pipeline: Pipeline
    expansion: Expansion
    settings: FeedbackSettings
    terms: TermsInfo
    """The part for output that none was trained on."""
    all_terms: list[TermsInfo]
    audio: dict[str, str]
    """The recognizers that can take audio here, each with the fingerprint of its weights."""


def describe(models: Models, corpus: Corpus, registry: Registry) -> ModelInfo:
    part, model = models.language, models.language.model
    taught = [TaughtInfo(**each.manifest) for each in models.taught]
    added = corpus.scorers.ready_languages[len(model.languages) :]
    return ModelInfo(
        version=version("phonotact"),
        id=part.id,
        about=part.manifest["about"],
        languages=list(model.languages),
        enrolled=[name for name in added if all(name != each.language for each in taught)],
        taught=taught,
        recognizers=part.manifest["recognizers"],
        pipeline=model.pipeline,
        expansion=model.expansion,
        settings=model.feedback[model.pipeline],
        terms=TermsInfo(**models.terms.manifest),
        all_terms=[TermsInfo(**terms.manifest) for terms in models.all_terms],
        audio={each.name: each.fingerprint for each in registry.installed},
    )
