"""References, their languages and their clusters as callers get them."""

from dataclasses import dataclass

from phonotact.language.model import Pipeline
from phonotact.language.screening import Flag
from phonotact.references.cache import CachedReference


@dataclass(frozen=True)
class ReferenceInfo:
    id: str
    language: str
    speaker: str | None
    pieces: int
    """The query-sized windows that it was cut into. 0 if this model cannot use it."""
    speech: float
    """Seconds of speech."""
    bundled: bool
    """Whether it came with the model."""
    flag: Flag | None = None
    """Why it does not move its language. It still corrects its own clip."""
    seems: str | None = None
    """With the flag `likely_wrong_label`, the language that it is likelier to be in."""
    confirmed: bool = False
    """Whether a user has said that its label is right."""

    @classmethod
    def of(cls, held: CachedReference) -> "ReferenceInfo":
        reference = held.reference
        return cls(
            id=reference.id,
            language=reference.language,
            speaker=reference.speaker,
            pieces=held.n_windows,
            speech=round(held.speech_s, 2),
            bundled=reference.is_bundled,
            flag=held.flag,
            seems=held.seems,
            confirmed=reference.is_confirmed,
        )


@dataclass(frozen=True)
class ReferenceState:
    """All of a reference but its speech."""

    id: str
    language: str | None
    """Null if there is no such reference."""
    speaker: str | None = None
    bundled: bool = False
    confirmed: bool = False

    @classmethod
    def of(cls, id_: str, held: CachedReference | None) -> "ReferenceState":
        if held is None:
            return cls(id_, None)
        its = held.reference
        return cls(id_, its.language, its.speaker, its.is_bundled, its.is_confirmed)


@dataclass(frozen=True)
class AddedReferences:
    items: list[ReferenceInfo]
    notes: list[str]
    replaced: dict[str, str]
    """For each id that was there before, the language that it had."""
    previous: list[ReferenceState]
    """Each item as it was before. Restore these to undo the change."""


@dataclass(frozen=True)
class ReferencePage:
    items: list[ReferenceInfo]
    total: int
    next_cursor: str | None


@dataclass(frozen=True)
class LanguageInfo:
    language: str
    references: int
    speech: float
    """Seconds of speech in them."""
    added: int
    """The references that did not come with the model."""
    flagged: int
    lacking: float
    """The seconds of speech that it needs before it is learned; 0 once it is."""


@dataclass(frozen=True)
class LanguageList:
    items: list[LanguageInfo]


@dataclass(frozen=True)
class ClusterInfo:
    id: str
    language: str
    size: int
    """The windows in it."""
    centroid: list[float]


@dataclass(frozen=True)
class ClusterList:
    pipeline: Pipeline
    items: list[ClusterInfo]
