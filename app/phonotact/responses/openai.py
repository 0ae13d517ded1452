"""Answers in the shapes of OpenAI's audio API. Fields that it lacks are marked as ours."""

import math
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import tee
from typing import Literal

from phonotact.services.sentences import Words, languages_of, running_text, sentences
from phonotact.services.transcripts import TranscriptResult, Word
from phonotact.text.languages import language_name

Granularity = Literal["word", "segment"]

_LEAST_CONFIDENCE = 0.001


@dataclass(frozen=True)
class OpenAiModel:
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "phonotact"


@dataclass(frozen=True)
class OpenAiModels:
    data: list[OpenAiModel]
    object: Literal["list"] = "list"


@dataclass(frozen=True)
class OpenAiLanguage:
    code: str


@dataclass(frozen=True)
class OpenAiUsage:
    seconds: float
    type: Literal["duration"] = "duration"


@dataclass(frozen=True)
class OpenAiWord:
    word: str
    start: float
    end: float
    probability: float
    """Ours, as are the fields below."""
    language: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class OpenAiSegment:
    id: int
    seek: int
    """Its start, in frames of 10 ms."""
    start: float
    end: float
    text: str
    """With any space that goes before it."""
    avg_logprob: float
    """The mean logarithm of its words' probabilities."""
    compression_ratio: float
    no_speech_prob: float = 0.0
    """Always 0: only what the voice detector takes for speech is decoded."""
    temperature: float = 0.0
    tokens: list[int] = field(default_factory=list)
    """Always empty."""
    language: str | None = None
    """Ours, as is `channel`."""
    channel: str | None = None


@dataclass(frozen=True)
class OpenAiTranscription:
    text: str
    languages: list[OpenAiLanguage]
    usage: OpenAiUsage
    task: Literal["transcribe"] | None = None
    """This and the next four come only in `verbose_json`."""
    language: str | None = None
    """The English name of the language with the most speech."""
    duration: float | None = None
    segments: list[OpenAiSegment] | None = None
    words: list[OpenAiWord] | None = None
    notes: list[str] | None = None
    """Ours."""


def as_json(result: TranscriptResult) -> OpenAiTranscription:
    languages = list(map(OpenAiLanguage, result.languages))
    usage = OpenAiUsage(math.ceil(result.duration))
    return OpenAiTranscription(result.text, languages, usage, notes=result.notes or None)


def as_verbose_json(
    result: TranscriptResult, granularities: Collection[Granularity]
) -> OpenAiTranscription:
    return replace(
        as_json(result),
        task="transcribe",
        language=language_name(result.languages[0]) if result.languages else "unknown",
        duration=result.duration,
        segments=list(_segments(result)) if "segment" in granularities else None,
        words=list(map(_word, result.words)) if "word" in granularities else None,
    )


def as_events(found: Iterable[Words]) -> Iterator[dict[str, object]]:
    """A delta for each sentence as it comes, and then the whole."""
    words, deltas = list[Word](), list[str]()
    for_text, for_words = tee(found)
    for delta, sentence in zip(running_text(for_text), for_words, strict=True):
        words += sentence
        deltas.append(delta)
        yield {"type": "transcript.text.delta", "delta": delta}
    languages = [{"code": code} for code in languages_of(words)]
    yield {"type": "transcript.text.done", "text": "".join(deltas), "languages": languages}


def _segments(result: TranscriptResult) -> Iterator[OpenAiSegment]:
    found = sentences(result.words)
    for number, (words, text) in enumerate(zip(found, running_text(found), strict=True)):
        logs = [math.log(max(word.confidence, _LEAST_CONFIDENCE)) for word in words]
        yield OpenAiSegment(
            id=number,
            seek=round(100 * words[0].start),
            start=words[0].start,
            end=max(word.end for word in words),
            text=text,
            avg_logprob=round(sum(logs) / len(logs), 3),
            compression_ratio=round(len(data := text.encode()) / len(zlib.compress(data)), 3),
            language=words[0].language,
            channel=words[0].channel,
        )


def _word(word: Word) -> OpenAiWord:
    return OpenAiWord(
        word=word.text,
        start=word.start,
        end=word.end,
        probability=word.confidence,
        language=word.language,
        channel=word.channel,
    )
