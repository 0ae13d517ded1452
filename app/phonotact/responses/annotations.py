"""What subtitles and editors' files are made from: texts with times and voices."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from phonotact.services.sentences import Words, spaced
from phonotact.services.transcripts import TranscriptResult, Word, WordlessSpan
from phonotact.terms.results import Hit

_UNWRITABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
"""What would end a line or a field, and what XML cannot hold."""


class Document(NamedTuple):
    """All of one recording."""

    words: Sequence[Word] = ()
    hits: Sequence[Hit] = ()
    duration_s: float = 0.0
    """0 if it is not known."""
    media: PurePath | None = None
    """Its audio file."""
    notes: Sequence[str] = ()
    wordless: Sequence[WordlessSpan] = ()

    @classmethod
    def of(cls, transcript: TranscriptResult, media: PurePath | None = None) -> "Document":
        return cls(
            transcript.words, (), transcript.duration, media, transcript.notes, transcript.wordless
        )


class Annotation(NamedTuple):
    start_ms: int
    end_ms: int
    """After the start."""
    text: str
    voice: str
    """The speaker, or the channel, or the empty string."""
    language: str

    @classmethod
    def of_words(cls, words: Words) -> "Annotation":
        return cls._at(words[0], max(word.end for word in words), "".join(spaced(words)))

    @classmethod
    def of_hit(cls, hit: Hit) -> "Annotation":
        return cls._at(hit, hit.end, f"{hit.term} ({hit.score:.2f})")

    @classmethod
    def _at(cls, first: Word | Hit, end_s: float, text: str) -> "Annotation":
        start_ms = round(1000 * first.start)
        return cls(
            start_ms=start_ms,
            end_ms=max(round(1000 * end_s), start_ms + 1),
            text=one_line(text),
            voice=one_line(_voice(first)),
            language=one_line(first.language or ""),
        )

    @property
    def attributed(self) -> str:
        return f"{self.voice}: {self.text}" if self.voice else self.text


def one_line(text: str) -> str:
    return _UNWRITABLE.sub(" ", text).strip()


def _voice(said: Word | Hit) -> str:
    channel = said.channel or ""
    return said.speaker or (f"Channel {channel}" if channel.isdigit() else channel)
