"""Google Cloud Speech-to-Text, versions 1 and 2, with fields named in either of its two styles."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from phonotact.errors import InputError, quoted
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

_START = "startTime", "startOffset", "start_time", "start_offset"
_END = "endTime", "endOffset", "end_time", "end_offset"
_RESULT_END = "resultEndTime", "resultEndOffset", "result_end_time", "result_end_offset"
_FINAL = "isFinal", "is_final"
_EVENT = "speechEventType", "speech_event_type"
_BILL = "totalBilledTime", "totalBilledDuration", "total_billed_time", "total_billed_duration"


def is_google(item: Json) -> bool:
    response = item.get("response")
    item = response if isinstance(response, dict) else item
    if fields.leads_with(item, "results", "type", "final"):  # Speechmatics and IBM
        return False
    metadata, results, error = (
        value if isinstance(value := item.get(key), dict) else {}
        for key in ("metadata", "results", "error")
    )
    return (
        fields.leads_with(item, "results", "alternatives", *_RESULT_END)
        or any(key in item or key in metadata for key in (*_BILL, *_EVENT))
        or any(uri.startswith("gs://") for uri in results)
        or {"code", "message"} <= error.keys()
    )


def as_one_response(messages: list[Json]) -> list[Json]:
    """A stream's results together, as a later one may repeat all those before it.

    A stream is known by its final results, since `isFinal` is left out wherever it is false.
    """
    results = [
        result
        for message in messages
        if isinstance(message.get("results"), list)
        for result in fields.children(message, "results")
    ]
    if not any(fields.first(result, *_FINAL) for result in results):
        return messages
    marked = [result | {"isFinal": bool(fields.first(result, *_FINAL))} for result in results]
    return [{"results": marked}, *(message for message in messages if message.get("error"))]


def read_google(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    if error := fields.child(item, "error"):
        raise RecognitionError.of("Google", error.get("message"))
    response = fields.child(item, "response") or item  # a long-running operation wraps it
    if not isinstance(response.get("results"), dict):
        yield from _segments(response, None)
        return
    for uri, value in response["results"].items():  # a batch has an entry for each file
        file = fields.as_object(value)
        inline = fields.child(file, "inlineResult", "inline_result") or file
        if "transcript" not in inline:
            raise InputError(f"this Google batch holds no transcript of {quoted(uri)}")
        yield from _segments(fields.child(inline, "transcript"), uri)


def _segments(response: Json, recording: str | None) -> Iterator[Segment]:
    by_channel: dict[str | None, list[Segment]] = defaultdict(list)
    last = interim(None)
    for result in fields.children(response, "results"):
        readings = fields.children(result, "alternatives")
        if not readings:
            continue
        is_final = fields.first(result, *_FINAL)
        is_interim = bool(fields.number(result, "stability")) if is_final is None else not is_final
        last = interim(is_interim and readings[0].get("transcript"))
        if is_interim:
            continue
        confidences = [fields.confidence(reading, default=0.0) for reading in readings]
        segment = ranked([_reading(reading) for reading in readings], confidences)
        segment.language = fields.label(result, "languageCode", "language_code")
        segment.channel, segment.recording = _tag(result, "channelTag", "channel_tag"), recording
        earlier = by_channel[segment.channel]
        if all(word.start_s is None for word in segment.words):
            segment.end_s = _seconds(result, *_RESULT_END) or None
        if earlier and _repeats(segment, earlier):
            segment.language = segment.language or earlier[0].language
            earlier.clear()
        earlier.append(segment)
    yield from (segment for segments in by_channel.values() for segment in segments)
    yield replace(last, recording=recording)


def _reading(item: Json) -> Segment:
    """A field at its default is left out, and a confidence of 0 means that there is none."""
    overall = fields.confidence(item) or 1.0
    words = []
    for word in fields.children(item, "words"):
        end_s = _seconds(word, *_END)
        words.append(
            Word(
                fields.text(word, "word").partition("|")[0],  # Japanese has its reading after a bar
                None if end_s is None else _seconds(word, *_START) or 0.0,
                end_s,
                fields.confidence(word, default=0.0) or overall,
                fields.label(word, "speakerLabel", "speaker_label")
                or _tag(word, "speakerTag", "speaker_tag"),
            )
        )
    return Segment(words or untimed_words(fields.label(item, "transcript") or "", overall))


def _repeats(segment: Segment, earlier: list[Segment]) -> bool:
    """With diarization, version 1 lists all the words again in its last result, with speakers."""
    opening = next((other.words[0] for other in earlier if other.words), None)
    if opening is None or not segment.words or not (first := segment.words[0]).speaker:
        return False
    return (first.text, first.start_s) == (opening.text, opening.start_s)


def _tag(item: Json, *keys: str) -> str | None:
    """A number that counts from 1, where 0 means none."""
    return next((tag for key in keys if (tag := fields.label(item, key)) and tag != "0"), None)


def _seconds(item: Json, *keys: str) -> float | None:
    """A duration is written `1.5s`, or as whole `seconds` and `nanos`."""
    value = fields.first(item, *keys)
    if isinstance(value, dict):
        return (fields.number(value, "seconds") or 0) + (fields.number(value, "nanos") or 0) / 1e9
    return fields.as_number(value.removesuffix("s") if isinstance(value, str) else value, keys[0])
