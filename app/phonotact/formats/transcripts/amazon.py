"""Amazon Transcribe: batch jobs, Call Analytics, and the events of their streams."""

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


def is_amazon(item: Json) -> bool:
    results = item.get("results")
    return isinstance(results, dict) and "transcripts" in results


def read_amazon(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    results = fields.child(item, "results")
    # Older jobs name a word's speaker only here, by the word's start.
    speakers = {
        fields.number(word, "start_time"): fields.label(word, "speaker_label")
        for turn in fields.children(fields.child(results, "speaker_labels"), "segments")
        for word in fields.children(turn, "items")
    }

    def segment(part: Json) -> Segment:
        items = fields.children(part, "items")
        words = [_word(word, speakers) for word in items if word.get("type") != "punctuation"]
        language = fields.label(results, "language_code")
        return Segment(words, language=language, recording=fields.label(item, "jobName"))

    if channels := fields.children(fields.child(results, "channel_labels"), "channels"):
        for channel in channels:
            found = segment(channel)
            found.channel = _channel(fields.text(channel, "channel_label"))
            yield found
    elif fields.leads_with(results, "segments", "alternatives"):
        for part in fields.children(results, "segments"):
            if readings := [segment(reading) for reading in fields.children(part, "alternatives")]:
                yield ranked(readings, [1.0] * len(readings))
    else:
        yield segment(results)


def _channel(name: str | None) -> str | None:
    return fields.channel_from_zero(fields.as_number(name and name.removeprefix("ch_"), "channel"))


def _word(item: Json, speakers: dict[float | None, str | None]) -> Word:
    best, *others = fields.children(item, "alternatives") or [item]
    start_s = fields.number(item, "start_time")
    return Word(
        fields.text(best, "content"),
        start_s,
        fields.number(item, "end_time"),
        fields.confidence(best),
        fields.label(item, "speaker_label") or speakers.get(start_s),
        fields.label(item, "language_code"),
        [(fields.text(other, "content"), fields.confidence(other)) for other in others],
    )


def is_stream(item: Json) -> bool:
    transcript = item.get("Transcript")
    return (
        (isinstance(transcript, dict) and "Results" in transcript)
        or "TranscriptEvent" in item
        or {"IsPartial", "Alternatives"} <= item.keys()
        or (len(item) == 1 and next(iter(item)).endswith("Exception"))
    )


def read_stream(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A transcript event, bare or under its name, or one of its results."""
    if failure := next((key for key in item if key.endswith("Exception")), None):
        raise RecognitionError.of("Amazon Transcribe", failure)
    transcript = fields.child(fields.child(item, "TranscriptEvent") or item, "Transcript")
    for result in fields.children(transcript, "Results") if transcript else [item]:
        best, *_ = fields.children(result, "Alternatives") or [{}]
        if result.get("IsPartial"):
            yield interim(best.get("Transcript"))
            continue
        words = [
            Word(
                fields.text(word, "Content"),
                fields.number(word, "StartTime"),
                fields.number(word, "EndTime"),
                fields.confidence(word, "Confidence"),
                fields.label(word, "Speaker"),
            )
            for word in _spoken(best)
        ]
        yield Segment(
            words or untimed_words(fields.label(best, "Transcript") or ""),
            fields.number(result, "StartTime"),
            fields.number(result, "EndTime"),
            language=fields.label(result, "LanguageCode"),
            channel=_channel(fields.label(result, "ChannelId")),
        )


def _spoken(item: Json) -> list[Json]:
    silent = "punctuation", "speaker-change"
    return [word for word in fields.children(item, "Items") if word.get("Type") not in silent]


def is_call_analytics(item: Json) -> bool:
    return (
        fields.leads_with(item, "Transcript", "ParticipantRole", "BeginOffsetMillis")
        or "JobStatus" in item
        or not item.keys().isdisjoint({"UtteranceEvent", "UtteranceId", "CategoryEvent"})
    )


def read_call_analytics(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A turn's speaker is its participant's role. The file does not say whose channel is whose."""
    if (status := item.get("JobStatus")) not in (None, "COMPLETED"):
        raise RecognitionError.of("Amazon Transcribe", status)
    item = fields.child(item, "UtteranceEvent") or item
    language = fields.label(item, "LanguageCode")
    yield Segment([], language=language)
    is_event = isinstance(item.get("Transcript"), str)
    for turn in [item] if is_event else fields.children(item, "Transcript"):
        if turn.get("IsPartial"):
            yield interim(turn.get("Transcript"))
            continue
        words = [
            Word(fields.text(word, "Content"), *_span(word), fields.confidence(word, "Confidence"))
            for word in _spoken(turn)
        ]
        yield Segment(
            words or untimed_words(fields.text(turn, "Content", "Transcript")),
            *_span(turn),
            speaker=fields.label(turn, "ParticipantRole", "ParticipantId"),
            language=language,
        )


def _span(item: Json) -> tuple[float | None, float | None]:
    return (
        fields.number(item, "BeginOffsetMillis", unit=1000),
        fields.number(item, "EndOffsetMillis", unit=1000),
    )
