"""What a transcript says, in one form for every format. Times are seconds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from phonotact.errors import InputError, quoted


class RecognitionError(InputError):
    """The file says that its recognizer failed."""

    @classmethod
    def of(cls, service: str, reason: object) -> "RecognitionError":
        return cls(f"{service} reports a failed recognition: {quoted(reason, 120)}")


class Word(NamedTuple):
    """A word, or a piece of one, as the file writes it. A time that the file omits is None."""

    text: str
    start_s: float | None = None
    end_s: float | None = None
    confidence: float = 1.0
    speaker: str | None = None
    language: str | None = None
    rivals: Sequence[tuple[str, float]] = ()
    """Other words that the recognizer considered here, with their confidences."""


@dataclass
class Segment:
    """A run of words on one channel. `speaker` and `language` hold for words that name none."""

    words: list[Word]
    start_s: float | None = None
    end_s: float | None = None
    speaker: str | None = None
    language: str | None = None
    channel: str | None = None
    """Counted from 1, as the channels of audio are, unless the file gives it a name."""
    recording: str | None = None
    """Its audio's path, or another name that tells it from the others in the file."""
    duration_s: float | None = None
    """The length of the whole recording, where the file states it."""
    is_speech: bool = True
    """False where the recognizer wrote words and also judged that nobody spoke."""
    probability: float = 1.0
    """That this run of words is right, and none of the `alternatives`."""
    alternatives: list["Segment"] = field(default_factory=list)
    has_whole_words: bool = False
    """True where the file shows that none of the words is a piece."""
    is_interim: bool = False
    """It stands for a stream's interim result, whose words are passed over."""


def interim(text: object) -> Segment:
    """A result that a later one should replace. One with no text needs none."""
    return Segment([], is_interim=bool(text))


def untimed_words(text: str, confidence: float = 1.0) -> list[Word]:
    return [Word(word, confidence=confidence) for word in text.split()]


def ranked(readings: Sequence[Segment], confidences: Sequence[float]) -> Segment:
    """The first of an N-best list, with the others as its alternatives.

    Services give each reading a confidence of its own, and these do not sum to 1. The first keeps
    its own, within bounds that leave it the clear choice, and the others share the rest.
    """
    best, *others = readings
    if others:
        best.probability = min(max(confidences[0], 0.75), 0.9)
        weights = [max(confidence, 0.01) for confidence in confidences[1:]]
        for other, weight in zip(others, weights, strict=True):
            other.probability = (1 - best.probability) * weight / sum(weights)
        best.alternatives = others
    return best
