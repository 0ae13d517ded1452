"""The multipart form of each route that takes files, as OpenAPI describes it.

A form takes every field that JSON takes, with dots for nesting. These are the usual ones.
"""

from typing import Any

Schema = dict[str, Any]


def _file(description: str) -> Schema:
    return {"type": "string", "format": "binary", "description": description}


def _text(description: str) -> Schema:
    return {"type": "string", "description": description, "example": ""}


def _switch(description: str) -> Schema:
    return {"type": "boolean", "description": description, "default": False}


def _within(prefix: str, fields: dict[str, Schema]) -> dict[str, Schema]:
    return {f"{prefix}.{name}": schema for name, schema in fields.items()}


_AUDIO = {"audio": _file("WAV, FLAC, MP3, Ogg, M4A, WebM, SPHERE and others.")}
_PHONES = {"phones": _file("A phone recognizer's output.")}
_CANDIDATES = {"candidates": _text("The languages that it may hold, such as `en,es`.")}
_KALDI = {
    "symbols": _file("For a Kaldi lattice: `words.txt`."),
    "frame_shift": _text("For a Kaldi lattice: the seconds in a frame, such as 0.01."),
    "acoustic_scale": _text("For a Kaldi lattice: the weight of its acoustic scores."),
}
_TERMS_SPEECH = {
    **_AUDIO,
    "words": _file("A word lattice or a transcript, with times."),
    **_PHONES,
    "language": _text("That of the words, if the file does not say."),
    **_CANDIDATES,
    "words.recognizer": _text("The recognizer that wrote them, such as `pocketsphinx`."),
    **_within("words", _KALDI),
}

FORMS: dict[str, dict[str, Schema]] = {
    "identify_language": {
        **_AUDIO,
        **_PHONES,
        **_CANDIDATES,
        "timeline": _switch("Add the spans of each language."),
    },
    "identify_languages": _within("items.0", _AUDIO | _PHONES)
    | _within("items.1", _AUDIO | _PHONES),
    "find": {
        "terms": {"type": "array", "items": {"type": "string"}, "example": ["password"]},
        **_TERMS_SPEECH,
        "transcript": _switch("Add the recognizer's words."),
    },
    "transcribe": {
        "file": _AUDIO["audio"],
        "model": {"type": "string", "example": "whisper-1"},
        "response_format": _text("`json`, `verbose_json`, `text`, `srt`, `vtt` and others."),
        "language": _text("Write all the speech as this language."),
        "prompt": _text("Text whose spelling and style to follow."),
    },
    "find_foreign_speech": _TERMS_SPEECH,
    "inspect_file": {"file": _file("Any file."), **_within("file", _KALDI)},
    "make_playable": _AUDIO,
    "add_references": {
        **_within("items.0", _AUDIO | _PHONES),
        "items.0.language": _text("The language spoken, such as `es`."),
        "items.0.speaker": _text("Who speaks."),
        "enrol": _switch("Allow a language that the model lacks."),
    },
    "put_recording": {
        **_TERMS_SPEECH,
        "metadata": _text('As JSON, such as `{"queue": "sales"}`.'),
        "redact": _text("`numbers`, to erase any run of four or more digits."),
        "keep_audio": _switch("Also store a compact copy of `audio`, to listen to."),
    },
}
"""By operation, the schema of each field."""
