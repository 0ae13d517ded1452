"""AssemblyAI: a job's transcript, and the messages of a stream."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from phonotact.errors import InputError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import (
    Segment,
    Word,
    interim,
    untimed_words,
)

_MESSAGES = "Begin", "Turn", "Termination"
_OLDER_MESSAGES = (
    "SessionBegins",
    "PartialTranscript",
    "FinalTranscript",
    "SessionInformation",
    "SessionTerminated",
)


def is_assemblyai(item: Json) -> bool:
    marks = {"audio_duration", "audio_url", "acoustic_model"}
    has_content = not item.keys().isdisjoint({"text", "words", "sentences", "paragraphs"})
    is_unfinished = item.get("status") in ("queued", "processing", "error")
    return (
        (not item.keys().isdisjoint(marks) and (has_content or is_unfinished))
        or item.get("type") in _MESSAGES
        or item.get("message_type") in _OLDER_MESSAGES
    )


def without_repeats(messages: list[Json]) -> list[Json]:
    """With `format_turns`, a finished turn is sent twice. The second is kept."""
    kept: list[Json] = []
    places: dict[float | None, int] = {}
    for message in messages:
        if message.get("type") == "Begin":
            places.clear()
        place = len(kept)
        if message.get("end_of_turn") and "turn_order" in message:
            place = places.setdefault(fields.number(message, "turn_order"), place)
        kept[place : place + 1] = [message]
    return kept


def read_assemblyai(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Words are timed in milliseconds, and the recording in seconds."""
    if (status := fields.label(item, "status")) not in (None, "completed"):
        raise InputError(f"this AssemblyAI job has no transcript: its status is {quoted(status)}")
    if item.get("end_of_turn") is False or item.get("message_type") == "PartialTranscript":
        yield interim(fields.first(item, "transcript", "text"))
        return
    listed = fields.children(item, "words") or [
        word
        for part in fields.children(item, "utterances", "sentences", "paragraphs")
        for word in fields.children(part, "words")
    ]
    about = Segment(
        untimed_words(fields.label(item, "text", "transcript") or ""),
        speaker=fields.label(item, "speaker_label"),
        language=fields.label(item, "language_code"),
        recording=fields.label(item, "audio_url"),
        duration_s=fields.number(item, "audio_duration"),
    )
    if not listed:
        yield about
    for channel, run in groupby(listed, lambda word: fields.label(word, "channel")):
        words = [
            Word(
                fields.text(word, "text"),
                fields.number(word, "start", unit=1000),
                fields.number(word, "end", unit=1000),
                fields.confidence(word),
                fields.label(word, "speaker"),
            )
            for word in run
        ]
        yield replace(about, words=words, channel=channel)
