"""Requests to transcribe audio: in our names, and in OpenAI's."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from phonotact import limits
from phonotact.errors import InputError
from phonotact.formats.read import Output
from phonotact.recognizers.protocol import Prompt
from phonotact.requests.fields import Candidates, Name, listed
from phonotact.requests.redaction import Redacting
from phonotact.requests.speech import AnyOutput, to_binary
from phonotact.services.container import Services
from phonotact.services.transcription import Transcription

_NO_SPEAKERS = "speakers are not told apart. With `verbose_json`, each segment has its channel"
_UNSUPPORTED = {
    "include": "tokens' probabilities are not kept. With `verbose_json`, each word has its own",
    "known_speaker_names": _NO_SPEAKERS,
    "known_speaker_references": _NO_SPEAKERS,
}


class TranscriptionFields(Redacting):
    language: Name | None = None
    """All the speech is written as this language. Leave it out if languages may be mixed."""
    prompt: Annotated[str, StringConstraints(max_length=limits.PROMPT_CHARACTERS)] = ""
    """Text whose spelling and style to follow. As at OpenAI, only its last 223 tokens count."""
    keywords: Annotated[list[Name], Field(max_length=200), BeforeValidator(listed)] = []
    """Names and rare words that may be said. They share the prompt's tokens."""

    def _transcription(self, services: Services, candidates: list[str] | None) -> Transcription:
        prompt = Prompt(self.prompt.strip(), tuple(self.keywords))
        return Transcription.of(
            services,
            language=self.language,
            candidates=candidates,
            prompt=prompt,
            redaction=self.redaction(),
        )


class TranscriptionRequest(TranscriptionFields):
    audio: AnyOutput
    candidates: Candidates = None

    def speech(self) -> Output:
        return _as_audio(self.audio, "audio")

    def transcription(self, services: Services) -> Transcription:
        return self._transcription(services, self.candidates)


class OpenAiRequest(TranscriptionFields):
    file: AnyOutput
    """Audio or video."""
    model: Name
    """One that `GET /v1/models` lists."""
    languages: Candidates = None
    """The languages that the audio may hold."""
    response_format: Literal[
        "json", "verbose_json", "text", "srt", "vtt", "eaf", "textgrid", "labels"
    ] = "json"
    timestamp_granularities: Annotated[
        list[Literal["word", "segment"]], Field(max_length=2), BeforeValidator(listed)
    ] = []
    """For `verbose_json`. By default, segments."""
    stream: bool = False
    """Send the text as it is recognized, in server-sent events."""
    temperature: float = 0.0
    """Only 0: the decoder searches, and never samples."""
    chunking_strategy: Literal["auto"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _as_clients_send_it(cls, given: Any) -> Any:
        """A list's name ends in brackets, and a field that is empty or null was left out."""
        if not isinstance(given, Mapping):
            return given
        given, fields = dict(given), dict[str, Any]()
        if texts := given.pop("redact[][text]", None):  # how a client sends a list's objects
            given["redact[]"] = [
                *_as_list(given.get("redact[]", [])),
                *({"text": text} for text in _as_list(texts)),
            ]
        for sent, value in given.items():
            name = sent.removesuffix("[]").partition("[")[0]  # as in `chunking_strategy[type]`
            if value in ("", None, []) or (name, value) == ("language", "auto"):
                continue
            if name in fields:
                raise InputError("it is given twice", name[:100])
            if name in _UNSUPPORTED:
                raise InputError(_UNSUPPORTED[name], name)
            if (name, value) == ("response_format", "diarized_json"):
                raise InputError(_NO_SPEAKERS, name)
            fields[name] = value
        return fields

    def speech(self) -> Output:
        return _as_audio(self.file, "file")

    def transcription(self, services: Services) -> Transcription:
        if self.temperature:
            raise InputError("the decoder never samples. Give 0, or leave it out", "temperature")
        if self.timestamp_granularities and self.response_format != "verbose_json":
            raise InputError("it needs the format `verbose_json`", "timestamp_granularities")
        if self.stream and self.response_format not in ("json", "text"):
            raise InputError("only the formats `json` and `text` can be streamed", "stream")
        return self._transcription(services, self.languages)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _as_audio(given: AnyOutput, field: str) -> Output:
    audio = to_binary(given, field)
    assert audio is not None
    return audio
