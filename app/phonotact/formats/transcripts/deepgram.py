"""Deepgram: a response, and the messages of a stream or of Flux."""

from collections.abc import Iterator

from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import (
    RecognitionError,
    Segment,
    Word,
    interim,
    ranked,
    untimed_words,
)

_MESSAGES = (
    "Results",
    "Metadata",
    "SpeechStarted",
    "UtteranceEnd",
    "TurnInfo",
    "ConfigureSuccess",
    "ConfigureFailure",
)


def is_deepgram(item: Json) -> bool:
    results = item.get("results")
    return (
        (isinstance(results, dict) and "channels" in results)
        or item.get("type") in _MESSAGES
        or (item.get("type") == "Connected" and "request_id" in item)
        or _is_error(item)
    )


def _is_error(item: Json) -> bool:
    return "err_code" in item or (item.get("type") == "Error" and "description" in item)


def read_deepgram(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A whole recording's response, or one message of a stream."""
    if _is_error(item):
        raise RecognitionError.of("Deepgram", fields.first(item, "err_msg", "description"))
    if item.get("type") == "TurnInfo":
        yield _flux_turn(item)
        return
    if item.get("is_final") is False:
        readings = fields.children(fields.child(item, "channel"), "alternatives")
        yield interim(readings and readings[0].get("transcript"))
        return
    channels: list[tuple[float | None, Json]]
    channels = list(enumerate(fields.children(fields.child(item, "results"), "channels")))
    duration_s = fields.number(fields.child(item, "metadata"), "duration")
    if item.get("type") == "Results":
        index = fields.as_number([*fields.values(item, "channel_index"), 0][0], "channel_index")
        channels = [(index, fields.child(item, "channel"))]
    for index, channel in channels:
        if readings := fields.children(channel, "alternatives"):
            confidences = [fields.confidence(reading) for reading in readings]
            segment = ranked([_reading(reading) for reading in readings], confidences)
            segment.language = fields.label(channel, "detected_language")
            segment.channel, segment.duration_s = fields.channel_from_zero(index), duration_s
            yield segment


def _flux_turn(item: Json) -> Segment:
    """Flux times a turn, and may leave its words untimed."""
    if item.get("event") != "EndOfTurn":
        return interim(item.get("transcript"))
    turn = _reading(item)
    if all(word.start_s is None for word in turn.words):
        turn.start_s = fields.number(item, "audio_window_start")
        turn.end_s = fields.number(item, "audio_window_end")
    return turn


def _reading(item: Json) -> Segment:
    words = [
        Word(
            fields.text(word, "punctuated_word", "word"),
            fields.number(word, "start"),
            fields.number(word, "end"),
            fields.confidence(word),
            fields.label(word, "speaker"),
            fields.label(word, "language"),
        )
        for word in fields.children(item, "words")
    ]
    return Segment(words or untimed_words(fields.label(item, "transcript") or ""))
