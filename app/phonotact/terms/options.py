"""What a caller asks of a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from phonotact.terms.model import GateMode

Match = Literal["both", "words", "sounds"]
"""Whether terms are sought among the recognizer's words, phonetically, or in both ways."""

DECISION = 0.5
"""A hit that scores this much is a yes."""


class TermQuery(NamedTuple):
    """A term as the user gave it."""

    text: str
    pronunciations: Sequence[str] = ()
    forms: bool = False
    """Whether its words' inflected forms count."""
    is_strict: bool = False
    """By NIST's rules: whole words, with nothing between them but pauses of up to 0.5 s."""
    language: str | None = None
    """Its hits count only in speech of this language."""


@dataclass(frozen=True)
class SearchOptions:
    """None means the model's default."""

    gate: GateMode | None = None
    gate_threshold: float | None = None
    min_score: float = 0.01
    match: Match = "both"
    search_foreign: bool = False
    """Let phonetic matches stand in foreign speech."""
