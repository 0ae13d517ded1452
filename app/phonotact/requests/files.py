"""Requests about one file, which neither recognize nor store it."""

from phonotact.requests.fields import Strict
from phonotact.requests.speech import AnyOutput


class FileRequest(Strict):
    file: AnyOutput
    """Audio, of which the first kilobytes will do; a recognizer's output; or a table."""


class AudioRequest(Strict):
    audio: AnyOutput
