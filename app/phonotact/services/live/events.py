"""What a live call tells while it goes on. Times are seconds from its first sample."""

from dataclasses import dataclass, field
from typing import Literal

from phonotact.services.events import EventHit
from phonotact.services.terms import SkippedTerm
from phonotact.services.transcripts import Word
from phonotact.terms.results import Hit


@dataclass(frozen=True, kw_only=True)
class ReadyEvent:
    """The options are good, and the service listens."""

    type: Literal["ready"] = "ready"
    recording: str | None
    """The id that the call will be stored under."""
    skipped: list[SkippedTerm] | None = None
    """With `skip_bad_terms`: those that cannot be sought."""


@dataclass(frozen=True, kw_only=True)
class LanguageEvent:
    """A channel's language, as soon as it is sure, and again when it changes."""

    type: Literal["language"] = "language"
    language: str
    probability: float
    start: float
    channel: str | None


@dataclass(frozen=True, kw_only=True)
class WordsEvent:
    """A channel's next words. They are final."""

    type: Literal["words"] = "words"
    text: str
    words: list[Word]
    channel: str | None


@dataclass(frozen=True)
class HitEvent(Hit):
    """A term was said. Each hit comes once, and is never taken back."""

    type: Literal["hit"] = "hit"


@dataclass(frozen=True, kw_only=True)
class RuleEvent:
    """One of the collection's rules holds, whatever is said next."""

    type: Literal["rule"] = "rule"
    rule: str
    probability: float
    """The rest of the call can only raise it."""
    at: float
    """How much of the call settled it."""
    hits: list[EventHit]
    quotes: list[str] | None


@dataclass(frozen=True, kw_only=True)
class EndEvent:
    """The last event. Any `recording` has been stored."""

    type: Literal["end"] = "end"
    duration: float
    notes: list[str]
    recording: str | None = None
    rules: dict[str, float | None] = field(default_factory=dict)
    """Each rule's probability in the stored recording."""


LiveEvent = ReadyEvent | LanguageEvent | WordsEvent | HitEvent | RuleEvent | EndEvent
