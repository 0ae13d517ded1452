"""Check words' times against the rest of their file, and estimate those that are missing."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median

from phonotact.errors import FormatError, InputError, quoted
from phonotact.formats.confusion_network import Token
from phonotact.formats.transcripts.segments import Segment, Word

ESTIMATED, MOVED = "estimated", "moved"

_WORD_S = 0.3
"""The length given to a word whose end nothing bounds."""

_JITTER_S = 1.0
"""Aligners let a word run backwards, or start before 0, by a frame or two. More is an error."""

_ASTRAY_S = 0.25
"""Words that start and end this much before their segment, or after it, are on another clock."""

_OVERRUN_S = 30.0
"""Whisper may write to the end of its last window, past the end of the recording."""

_SHORTEST_WORD_S, _LONGEST_WORD_S = 0.004, 30.0
"""A typical word outside this range means that the times are not in the unit that they seem."""


def timed(segment: Segment, reached_s: float, changes: Counter[str]) -> list[Token]:
    """The segment's words, each with times. Those without share the gap between their neighbours.

    `reached_s` is where the speech before it ended. `changes` counts the words that were
    `ESTIMATED` or `MOVED`.
    """
    start_s, end_s = segment.start_s, segment.end_s
    if start_s is not None:
        start_s, end_s = _forwards("a segment", start_s, end_s)
    words = [_checked(word) for word in segment.words]
    if start_s is not None and end_s is not None and end_s > start_s:
        words = _inside(words, start_s, end_s, changes)
    tokens: list[Token] = []
    waiting: list[Word] = []
    at_s = reached_s if start_s is None else start_s
    for word in words:
        if word.start_s is not None and waiting:
            tokens += _spread(waiting, at_s, word.start_s)
            waiting = []
        if word.start_s is not None and word.end_s is not None:
            tokens.append(Token(word.text, word.start_s, word.end_s, word.confidence))
            at_s = word.end_s
        else:
            waiting.append(word)
            at_s = at_s if word.start_s is None else word.start_s
            changes[ESTIMATED] += word.start_s is None
    return tokens + _spread(waiting, at_s, end_s)


def _checked(word: Word) -> Word:
    if word.start_s is None or 0 <= word.start_s <= (word.end_s or -1.0):
        return word
    start_s, end_s = _forwards(quoted(word.text), word.start_s, word.end_s)
    return word._replace(start_s=start_s, end_s=end_s)


def _forwards(what: str, start_s: float, end_s: float | None) -> tuple[float, float | None]:
    if start_s < -_JITTER_S:
        raise FormatError(f"{what} starts at {start_s:g} s, which is negative")
    if end_s is not None and end_s < start_s - _JITTER_S:
        raise FormatError(f"{what} runs backwards, from {start_s:g} s to {end_s:g} s")
    start_s = max(start_s, 0.0)
    return start_s, None if end_s is None else max(end_s, start_s)


def _inside(words: list[Word], start_s: float, end_s: float, changes: Counter[str]) -> list[Word]:
    """Move words that lie outside their segment to its start, and squeeze them in if need be.

    With `--vad`, whisper.cpp times its segments in the recording, and its tokens in what is left
    of it without the silences.
    """
    times = [time for word in words for time in (word.start_s, word.end_s) if time is not None]
    if not times:
        return words
    first_s, last_s = min(times), max(times)
    are_early = min(start_s - first_s, end_s - last_s) > _ASTRAY_S
    are_late = min(first_s - start_s, last_s - end_s) > _ASTRAY_S and last_s > end_s + _JITTER_S
    if not are_early and not are_late:
        return words
    scale = (end_s - start_s) / max(last_s - first_s, end_s - start_s)

    def moved(time_s: float | None) -> float | None:
        return None if time_s is None else start_s + (time_s - first_s) * scale

    changes[MOVED] += len(words)
    return [word._replace(start_s=moved(word.start_s), end_s=moved(word.end_s)) for word in words]


def _spread(words: Sequence[Word], start_s: float, end_s: float | None) -> list[Token]:
    """Lay the words end to end over a span, each in proportion to its letters and a space."""
    lengths = [len(unicodedata.normalize("NFC", word.text)) + 1 for word in words]
    span_s = _WORD_S * len(words) if end_s is None else max(end_s - start_s, 0.0)
    tokens, total, done = [], sum(lengths), 0
    for word, length in zip(words, lengths, strict=True):
        edges = (start_s + span_s * count / total for count in (done, done + length))
        tokens.append(Token(word.text, next(edges), next(edges), word.confidence))
        done += length
    return tokens


def check_has_times(segments: Sequence[Segment]) -> None:
    spoken = [segment for segment in segments if segment.words]
    if spoken and not any(
        segment.start_s is not None
        or segment.end_s is not None
        or any(word.start_s is not None for word in segment.words)
        for segment in spoken
    ):
        raise InputError(
            "the transcript has no times, of words or of segments. Ask the recognizer for them: "
            "OpenAI `response_format=verbose_json`; Hugging Face `return_timestamps`; Google "
            "`enableWordTimeOffsets`; NeMo `timestamps=True`; Vosk `SetWords(True)`"
        )


def check_unit(tokens: Sequence[Token], duration_s: float | None) -> None:
    """Refuse times that cannot be seconds of this recording."""
    if not tokens:
        return
    first_s, last_s = min(t.start_s for t in tokens), max(t.end_s for t in tokens)
    if duration_s and last_s > duration_s + _OVERRUN_S:
        raise FormatError(
            f"a word ends at {last_s:g} s, but the file says that the recording lasts "
            f"{duration_s:g} s. Are the words timed in another unit?"
        )
    # A word's length says little of the unit if it is the only one: a subtitle can stay on show.
    lengths = [token.end_s - token.start_s for token in tokens]
    if (typical_s := median(lengths)) > _LONGEST_WORD_S * (1 if len(tokens) > 1 else 3):
        raise FormatError(
            f"a typical word here lasts {typical_s:g} s, so the times are not the seconds that "
            "this format has. Are they milliseconds?"
        )
    if len(tokens) > 2 and 0 < (last_s - first_s) / len(tokens) < _SHORTEST_WORD_S:
        raise FormatError(
            f"the {len(tokens)} words take {last_s - first_s:g} s in all, so the times are not in "
            "the unit that this format has"
        )
