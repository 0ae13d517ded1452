"""Whisper and its ports: OpenAI's API, faster-whisper, WhisperX, whisper.cpp, Hugging Face."""

from collections.abc import Iterator

from phonotact.errors import FormatError
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import Segment, Word, untimed_words

_TEXT = "word", "text"
_CONFIDENCE = "probability", "score", "confidence", "conf", "p"
_RESTART_S = 5.0


def is_whisper(item: Json) -> bool:
    """A whole transcript; or one segment or word, as a list of faster-whisper's holds them."""
    if isinstance(item.get("segments"), list):
        return not item["segments"] or fields.leads_with(item, "segments", "text", "words")
    if any(fields.leads_with(item, key, "start", "end") for key in ("words", "word_segments")):
        return True
    if {"start", "end"} <= item.keys():
        return not item.keys().isdisjoint({"words", *_TEXT})
    return isinstance(item.get("word"), str) or item.get("words", False) in (None, [])


def read_whisper(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    parts = fields.children(item, "segments")
    if "segments" not in item:
        segments = [Segment([_word(item)]) if "word" in item else _segment(item)]
    elif item.get("words"):  # OpenAI's API lists the words beside the segments
        segments = _among_segments(_segment(item), [_segment(part) for part in parts])
    else:
        segments = [_segment(part) for part in parts]
    is_whole = "start" not in item
    for segment in segments or [Segment([])]:
        segment.language = segment.language or fields.label(item, "language")
        segment.duration_s = fields.number(item, "duration") if is_whole else None
        yield segment


def _segment(item: Json) -> Segment:
    words = [_word(word) for word in fields.children(item, "words", "word_segments")]
    text = fields.text(item, "text") if "text" in item or "words" not in item else ""
    # A segment of one piece may continue a word, but then its text has no space before it.
    is_word_for_word = text.split() == [word.text.strip() for word in words]
    return Segment(
        words or untimed_words(text),
        fields.number(item, "start"),
        fields.number(item, "end"),
        speaker=fields.label(item, "speaker"),
        language=fields.label(item, "language"),
        is_speech=_is_speech(item),
        has_whole_words=is_word_for_word and (len(words) > 1 or text[:1].isspace()),
    )


def _word(item: Json) -> Word:
    return Word(
        fields.text(item, *_TEXT),
        fields.number(item, "start"),
        fields.number(item, "end"),
        fields.confidence(item, *_CONFIDENCE),
        fields.label(item, "speaker"),
    )


def _is_speech(segment: Json) -> bool:
    """Whisper's own rule, and also near certainty of silence, however fluent the text."""
    no_speech = fields.number(segment, "no_speech_prob") or 0.0
    log_probability = fields.number(segment, "avg_logprob")
    is_fluent = log_probability is not None and log_probability > -1.0
    return no_speech <= (0.85 if is_fluent else 0.6)


def _among_segments(whole: Segment, segments: list[Segment]) -> list[Segment]:
    """Deal the words out in order, each to the last segment that has begun by its middle."""
    dealt = [
        Segment([], speaker=s.speaker, is_speech=s.is_speech, has_whole_words=whole.has_whole_words)
        for s in segments or [Segment([])]
    ]
    at = 0
    for word in whole.words:
        middle_s = ((word.start_s or 0.0) + (word.end_s or 0.0)) / 2
        while at + 1 < len(segments) and (segments[at + 1].start_s or 0.0) <= middle_s:
            at += 1
        dealt[at].words.append(word)
    return dealt


def is_whisper_cpp(item: Json) -> bool:
    return item.get("transcription") == [] or fields.leads_with(
        item, "transcription", "offsets", "tokens"
    )


def read_whisper_cpp(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """Tokens are pieces of words, and times are milliseconds."""
    language = fields.label(fields.child(item, "result"), "language")
    yield Segment([], language=language)
    for part in fields.children(item, "transcription"):
        words = [
            Word(text, *_offsets(token), fields.confidence(token, "p"))
            for token in fields.children(part, "tokens")
            if (text := fields.text(token, "text")) and not text.startswith("[_")
        ]
        if not words and "text" in part:
            words = _timed_as_one(fields.text(part, "text"), *_offsets(part))
        yield Segment(words, *_offsets(part), fields.label(part, "speaker"), language)


def _offsets(item: Json) -> tuple[float | None, float | None]:
    offsets = fields.child(item, "offsets")
    start_s, end_s = (fields.number(offsets, key, unit=1000) for key in ("from", "to"))
    return (None, None) if start_s is None or start_s < 0 else (start_s, end_s)


def _timed_as_one(text: str, start_s: float | None, end_s: float | None) -> list[Word]:
    """A segment's words. If it has only one, the segment's times are that word's."""
    return [Word(text, start_s, end_s)] if len(text.split()) == 1 else untimed_words(text)


def is_hugging_face(item: Json) -> bool:
    return item.get("chunks") == [] or fields.leads_with(item, "chunks", "timestamp")


def read_hugging_face(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    """A chunk is a word or a segment. The last one's end may be null."""
    reached_s = 0.0
    for chunk in fields.children(item, "chunks"):
        times = [fields.as_number(time, "timestamp") for time in fields.values(chunk, "timestamp")]
        start_s, end_s = [*times, None, None][:2]
        if start_s is not None and start_s < reached_s - _RESTART_S:
            raise FormatError(
                f"the chunks' times go back from {reached_s:g} s to {start_s:g} s, so they count "
                "from each window and not from the recording. Transcribe with `chunk_length_s`"
            )
        reached_s = reached_s if start_s is None else start_s
        words = _timed_as_one(fields.text(chunk, "text"), start_s, end_s)
        speaker, language = fields.label(chunk, "speaker"), fields.label(chunk, "language")
        yield Segment(words, start_s, end_s, speaker, language)
