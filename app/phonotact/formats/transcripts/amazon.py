"""Amazon Transcribe: batch jobs, and Call Analytics."""

from collections.abc import Iterator

from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import Segment, Word, ranked, untimed_words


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
        return Segment(words, language=fields.label(results, "language_code"))

    if channels := fields.children(fields.child(results, "channel_labels"), "channels"):
        for channel in channels:
            found, name = segment(channel), fields.text(channel, "channel_label")
            index = fields.as_number(name.removeprefix("ch_"), "channel_label")
            found.channel = fields.channel_from_zero(index)
            yield found
    elif fields.leads_with(results, "segments", "alternatives"):
        for part in fields.children(results, "segments"):
            if readings := [segment(reading) for reading in fields.children(part, "alternatives")]:
                yield ranked(readings, [1.0] * len(readings))
    else:
        yield segment(results)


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


def is_call_analytics(item: Json) -> bool:
    return fields.leads_with(item, "Transcript", "ParticipantRole", "BeginOffsetMillis")


def read_call_analytics(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A turn's speaker is its participant's role. The file does not say whose channel is whose."""
    for turn in fields.children(item, "Transcript"):
        words = [
            Word(fields.text(word, "Content"), *_span(word), fields.confidence(word, "Confidence"))
            for word in fields.children(turn, "Items")
            if word.get("Type") != "punctuation"
        ]
        role = fields.label(turn, "ParticipantRole", "ParticipantId")
        yield Segment(
            words or untimed_words(fields.text(turn, "Content")),
            *_span(turn),
            speaker=role,
            language=fields.label(item, "LanguageCode"),
        )


def _span(item: Json) -> tuple[float | None, float | None]:
    return (
        fields.number(item, "BeginOffsetMillis", unit=1000),
        fields.number(item, "EndOffsetMillis", unit=1000),
    )
