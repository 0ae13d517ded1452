"""Requests about one file, which neither recognize nor store it."""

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


def _in_time(said: Word | Hit) -> Word | Hit:
    if not 0 <= said.start <= said.end <= limits.RECORDING_S:
        raise ValueError(f"it must start and then end within 0 to {limits.RECORDING_S:g} s")
    return said


class DocumentRequest(Strict):
    """Items of earlier answers, all of one recording."""

    words: Annotated[list[Annotated[Word, AfterValidator(_in_time)]], Field(fail_fast=True)] = []
    hits: Annotated[list[Annotated[Hit, AfterValidator(_in_time)]], Field(fail_fast=True)] = []
