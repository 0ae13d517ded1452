"""Requests about one file, which neither recognize nor store it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from phonotact import limits
from phonotact.requests.fields import Strict
from phonotact.requests.speech import AnyOutput
from phonotact.services.transcripts import Word
from phonotact.terms.results import Hit


class FileRequest(Strict):
    file: AnyOutput
    """Audio, of which the first kilobytes will do; a recognizer's output; or a table."""


class AudioRequest(Strict):
    audio: AnyOutput
    mono: bool = False
    """Mix the channels. Browsers leave some out, or play nothing, if there are more than two."""


# Generators of clients refuse one name for both a request's schema and an answer's.
@dataclass(frozen=True)
class GivenWord(Word):
    """An item of a transcript's `words`."""


@dataclass(frozen=True)
class GivenHit(Hit):
    """An item of an answer's `hits`."""


def _in_time(said: Word | Hit) -> Word | Hit:
    if not 0 <= said.start <= said.end <= limits.RECORDING_S:
        raise ValueError(f"it must start and then end within 0 to {limits.RECORDING_S:g} s")
    return said


class DocumentRequest(Strict):
    """Items of earlier answers, all of one recording."""

    words: Annotated[
        list[Annotated[GivenWord, AfterValidator(_in_time)]], Field(fail_fast=True)
    ] = []
    hits: Annotated[list[Annotated[GivenHit, AfterValidator(_in_time)]], Field(fail_fast=True)] = []
    duration: Annotated[float, Field(ge=0, le=limits.RECORDING_S)] = 0.0
    """The recording's length, if it is known. A subtitle is not held on screen past it."""
