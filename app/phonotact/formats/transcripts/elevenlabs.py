"""ElevenLabs: a response, and the messages of a stream."""

from collections.abc import Iterator
from itertools import groupby

from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import (
    RecognitionError,
    Segment,
    Word,
    interim,
    untimed_words,
)

_UNTIMED, _TIMED = "committed_transcript", "committed_transcript_with_timestamps"
_MESSAGES = "session_started", "partial_transcript", _UNTIMED, _TIMED


def is_elevenlabs(item: Json) -> bool:
    return (
        ("language_code" in item and fields.leads_with(item, "words", "type"))
        or fields.leads_with(item, "transcripts", "channel_index")
        or item.get("message_type") in _MESSAGES
        or {"message_type", "error"} <= item.keys()
    )


def without_repeats(messages: list[Json]) -> list[Json]:
    """A stream that gives times sends each result both with them and without."""
    has_times = any(message.get("message_type") == _TIMED for message in messages)
    return [m for m in messages if not has_times or m.get("message_type") != _UNTIMED]


def read_elevenlabs(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Channels have a transcript each, or share one in which each word names its own."""
    if item.get("error"):
        raise RecognitionError.of("ElevenLabs", item["error"])
    if item.get("message_type") == "partial_transcript":
        yield interim(item.get("text"))
        return
    for part in fields.children(item, "transcripts") or [item]:
        language, index = fields.label(part, "language_code"), fields.number(part, "channel_index")
        listed = fields.children(part, "words")
        untimed = [] if listed else untimed_words(fields.label(part, "text") or "")
        yield Segment(untimed, language=language, channel=fields.channel_from_zero(index))
        spoken = (word for word in listed if word.get("type") not in ("spacing", "audio_event"))
        for own, run in groupby(spoken, lambda word: fields.number(word, "channel_index")):
            channel = fields.channel_from_zero(index if own is None else own)
            yield Segment(list(map(_word, run)), language=language, channel=channel)


def _word(item: Json) -> Word:
    speaker = fields.label(item, "speaker_id")
    return Word(
        fields.text(item, "text"),
        fields.number(item, "start"),
        fields.number(item, "end"),
        fields.from_log(fields.number(item, "logprob")),
        None if speaker == "speaker_None" else speaker,
    )
