"""Speechmatics: a job's transcript, and the messages of a stream."""

import re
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
)

_MESSAGES = re.compile(
    r"RecognitionStarted|(Channel)?AudioAdded|Add(Partial)?(Transcript|Translation)|EndOf[A-Z]\w+"
    r"|AudioEvent(Started|Ended)|SpeakersResult|Info|Warning|Error"
)


def is_speechmatics(item: Json) -> bool:
    return (
        ("format" in item and "job" in item)
        or bool(_MESSAGES.fullmatch(fields.label(item, "message") or ""))
        or (
            fields.leads_with(item, "results", "type")
            and fields.leads_with(item, "results", "start_time")
        )
    )


def read_speechmatics(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Format 2, of a whole recording or as one message of a stream; or format 1."""
    message = item.get("message")
    if message == "Error":
        raise RecognitionError.of("Speechmatics", fields.first(item, "reason", "type"))
    if message not in (None, "AddTranscript"):
        yield interim(message == "AddPartialTranscript" and item.get("results"))
        return
    job = fields.child(item, "job")
    settings = fields.child(fields.child(item, "metadata"), "transcription_config")
    language = fields.label(settings, "language") or fields.label(job, "lang")
    duration_s = fields.number(job, "duration")
    yield Segment(_format_1_words(item), language=language, duration_s=duration_s)
    results = [r for r in fields.children(item, "results") if r.get("type") in ("word", "entity")]
    for own, run in groupby(results, lambda result: fields.label(result, "channel")):
        channel = own or fields.label(item, "channel")
        yield Segment(
            [_word(result) for result in run if result.get("alternatives")],
            language=language,
            channel=channel and channel.removeprefix("channel_"),
            duration_s=duration_s,
        )


def _word(result: Json) -> Word:
    best, *others = fields.children(result, "alternatives")
    speaker = fields.label(best, "speaker")
    return Word(
        fields.text(best, "content"),
        fields.number(result, "start_time"),
        fields.number(result, "end_time"),
        fields.confidence(best),
        None if speaker == "UU" else speaker,
        fields.label(best, "language"),
        [(fields.text(other, "content"), fields.confidence(other)) for other in others],
    )


def _format_1_words(item: Json) -> list[Word]:
    """Format 1 lists the words, and apart from them the speakers' turns, both in order of time."""
    turns, at, speaker, words = fields.children(item, "speakers"), 0, None, []
    for word in fields.children(item, "words") if "results" not in item else []:
        start_s, end_s = fields.span(fields.number(word, "time"), fields.number(word, "duration"))
        while at < len(turns) and (fields.number(turns[at], "time") or 0.0) <= (start_s or 0.0):
            speaker, at = fields.label(turns[at], "name"), at + 1
        if (text := fields.text(word, "name")) != ".":
            words.append(Word(text, start_s, end_s, fields.confidence(word), speaker))
    return words
