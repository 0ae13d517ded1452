"""AssemblyAI, Deepgram, ElevenLabs, Rev AI and Speechmatics."""

from collections.abc import Iterator
from itertools import groupby

from phonotact.errors import InputError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import Segment, Word, ranked, untimed_words


def is_assemblyai(item: Json) -> bool:
    marks = {"audio_duration", "audio_url", "acoustic_model"}
    content = {"status", "words", "sentences", "paragraphs"}
    return not item.keys().isdisjoint(marks) and not item.keys().isdisjoint(content)


def read_assemblyai(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Words are timed in milliseconds, and the recording in seconds."""
    if (status := fields.label(item, "status")) not in (None, "completed"):
        raise InputError(f"this AssemblyAI job has no transcript: its status is {quoted(status)}")
    listed = fields.children(item, "words") or [
        word
        for part in fields.children(item, "utterances", "sentences", "paragraphs")
        for word in fields.children(part, "words")
    ]
    language = fields.label(item, "language_code")
    if not listed:
        yield Segment(untimed_words(fields.label(item, "text") or ""), language=language)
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
        duration_s = fields.number(item, "audio_duration")
        yield Segment(words, language=language, channel=channel, duration_s=duration_s)


def is_deepgram(item: Json) -> bool:
    results = item.get("results")
    return (isinstance(results, dict) and "channels" in results) or item.get("type") in (
        "Results",
        "Metadata",
        "SpeechStarted",
        "UtteranceEnd",
    )


def read_deepgram(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A whole recording's response, or one message of a stream."""
    channels: list[tuple[float | None, Json]]
    channels = list(enumerate(fields.children(fields.child(item, "results"), "channels")))
    duration_s = fields.number(fields.child(item, "metadata"), "duration")
    if item.get("type") == "Results" and item.get("is_final", True):
        index = fields.as_number([*fields.values(item, "channel_index"), 0][0], "channel_index")
        channels = [(index, fields.child(item, "channel"))]
    for index, channel in channels:
        if readings := fields.children(channel, "alternatives"):
            confidences = [fields.confidence(reading) for reading in readings]
            segment = ranked([_deepgram_reading(reading) for reading in readings], confidences)
            segment.language = fields.label(channel, "detected_language")
            segment.channel, segment.duration_s = fields.channel_from_zero(index), duration_s
            yield segment


def _deepgram_reading(item: Json) -> Segment:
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


def is_elevenlabs(item: Json) -> bool:
    return ("language_code" in item and fields.leads_with(item, "words", "type")) or (
        fields.leads_with(item, "transcripts", "channel_index")
    )


def read_elevenlabs(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    for channel in fields.children(item, "transcripts") or [item]:
        words = [
            Word(
                fields.text(word, "text"),
                fields.number(word, "start"),
                fields.number(word, "end"),
                fields.from_log(fields.number(word, "logprob")),
                fields.label(word, "speaker_id"),
            )
            for word in fields.children(channel, "words")
            if word.get("type") not in ("spacing", "audio_event")
        ]
        yield Segment(
            words,
            language=fields.label(channel, "language_code"),
            channel=fields.channel_from_zero(fields.number(channel, "channel_index")),
        )


def is_rev(item: Json) -> bool:
    return (
        item.get("monologues") == []
        or fields.leads_with(item, "monologues", "elements")
        or (item.get("type") in ("final", "partial") and "elements" in item)
    )


def read_rev(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A whole recording's monologues, or one message of a stream."""
    for part in [item] if item.get("type") == "final" else fields.children(item, "monologues"):
        words = [
            Word(
                fields.text(element, "value"),
                fields.number(element, "ts", "timestamp"),
                fields.number(element, "end_ts", "end_timestamp"),
                fields.confidence(element),
            )
            for element in fields.children(part, "elements")
            if element.get("type", "text") == "text"
        ]
        name = fields.label(fields.child(part, "speaker_info"), "display_name")
        yield Segment(words, speaker=name or fields.label(part, "speaker_name", "speaker"))


def is_speechmatics(item: Json) -> bool:
    return (
        ("format" in item and "job" in item)
        or item.get("message") in ("AddTranscript", "AddPartialTranscript", "EndOfTranscript")
        or (
            fields.leads_with(item, "results", "type")
            and fields.leads_with(item, "results", "start_time")
        )
    )


def read_speechmatics(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Format 2, of a whole recording or as one message of a stream; or format 1."""
    if item.get("message") == "AddPartialTranscript":
        return
    job = fields.child(item, "job")
    settings = fields.child(fields.child(item, "metadata"), "transcription_config")
    language = fields.label(settings, "language") or fields.label(job, "lang")
    duration_s = fields.number(job, "duration")
    yield Segment(_speechmatics_1(item), language=language, duration_s=duration_s)
    results = [r for r in fields.children(item, "results") if r.get("type") in ("word", "entity")]
    for channel, run in groupby(results, lambda result: fields.label(result, "channel")):
        yield Segment(
            [_speechmatics_word(result) for result in run if result.get("alternatives")],
            language=language,
            channel=channel and channel.removeprefix("channel_"),
            duration_s=duration_s,
        )


def _speechmatics_word(result: Json) -> Word:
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


def _speechmatics_1(item: Json) -> list[Word]:
    """Format 1 lists the words, and apart from them the speakers' turns, both in order of time."""
    turns, at, speaker, words = fields.children(item, "speakers"), 0, None, []
    for word in fields.children(item, "words") if "results" not in item else []:
        start_s, end_s = fields.span(fields.number(word, "time"), fields.number(word, "duration"))
        while at < len(turns) and (fields.number(turns[at], "time") or 0.0) <= (start_s or 0.0):
            speaker, at = fields.label(turns[at], "name"), at + 1
        if (text := fields.text(word, "name")) != ".":
            words.append(Word(text, start_s, end_s, fields.confidence(word), speaker))
    return words
