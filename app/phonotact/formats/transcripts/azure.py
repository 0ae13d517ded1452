"""Azure Speech: batch transcription, fast transcription, and the SDK's results."""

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

_TICKS_PER_S = 1e7
_SUCCESS = None, "Success", 0
_SILENCE = "NoMatch", "InitialSilenceTimeout", "BabbleTimeout", "EndOfDictation", 1, 2, 3, 5
"""The statuses of a phrase in which nothing was heard. Some SDKs write them as numbers."""


def is_azure(item: Json) -> bool:
    return (
        not item.keys().isdisjoint({"recognizedPhrases", "combinedPhrases", "RecognitionStatus"})
        or fields.leads_with(item, "phrases", "offsetMilliseconds")
        or _is_interim(item)
    )


def _is_interim(item: Json) -> bool:
    return {"Text", "Offset", "Duration"} <= item.keys() and "RecognitionStatus" not in item


def read_azure(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    if _is_interim(item):
        yield interim(item["Text"])
    failure, is_one_phrase = None, "RecognitionStatus" in item
    phrases = [item] if is_one_phrase else fields.children(item, "recognizedPhrases", "phrases")
    for phrase in phrases:
        status = fields.first(phrase, "recognitionStatus", "RecognitionStatus")
        if status not in _SUCCESS:
            failure = failure if status in _SILENCE else status
            continue
        readings = fields.children(phrase, "nBest", "NBest") or [phrase]
        confidences = [fields.confidence(r, "confidence", "Confidence") for r in readings]
        segment = ranked(list(map(_reading, readings, confidences)), confidences)
        segment.start_s, segment.end_s = _span(phrase)
        speaker = fields.label(phrase, "speaker", "SpeakerId")
        segment.speaker = None if speaker == "Unknown" else speaker
        segment.language = fields.label(phrase, "locale") or fields.label(
            fields.child(phrase, "PrimaryLanguage"), "Language"
        )
        segment.channel = fields.channel_from_zero(fields.number(phrase, "channel", "Channel"))
        segment.duration_s = None if is_one_phrase else _duration_s(item)
        segment.recording = fields.label(item, "source")
        yield segment
    if failure is not None:
        raise RecognitionError.of("Azure", failure)


def _reading(item: Json, overall: float) -> Segment:
    overall = overall or 1.0  # models that give no confidence write 0
    words = [
        Word(
            fields.text(word, "word", "Word", "displayText", "text"),
            *_span(word),
            fields.confidence(word, "confidence", "Confidence", default=0.0) or overall,
        )
        for word in fields.children(item, "words", "Words", "displayWords")
    ]
    text = fields.label(item, "display", "Display", "DisplayText", "text", "lexical", "Lexical")
    return Segment(words or untimed_words(text or "", overall))


def _span(item: Json) -> tuple[float | None, float | None]:
    start_s = fields.number(item, "offsetInTicks", "Offset", unit=_TICKS_PER_S)
    if start_s is None:
        start_s = fields.number(item, "offsetMilliseconds", unit=1000)
    return fields.span(start_s, _duration_s(item))


def _duration_s(item: Json) -> float | None:
    found = fields.number(item, "durationInTicks", "durationTicks", "Duration", unit=_TICKS_PER_S)
    return fields.number(item, "durationMilliseconds", unit=1000) if found is None else found
