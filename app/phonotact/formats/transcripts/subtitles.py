"""Subtitles: SubRip, WebVTT, SubStation Alpha, and text whose lines begin with times."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from phonotact.errors import FormatError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import lines
from phonotact.formats.transcripts import timed_lines
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.cues import Cue, plain, segments_of
from phonotact.formats.transcripts.segments import Segment, Word
from phonotact.lattice import Lattice

_TIMING = re.compile(r"\s*[\d:]{1,12}:\d\d?[.,]\d{1,3}\s*-->\s*[\d:]{1,12}:\d\d?[.,]\d{1,3}(?!\d)")
_LOOKS_TIMED = re.compile(r"[^a-zA-Z]{0,40}-->|\s*\d+:\d\d:\d\d[.,]\d+\D{1,9}\d+:\d\d:\d\d")
_UNDERLINED = re.compile(r"<u>([^<>]*)</u>")
_SUBSTATION = re.compile(r"\[(Script Info|V4\+? Styles|Events)\]", re.IGNORECASE)
_EVENT_COLUMNS = ["Layer", "Start", "End", "Style", "Name", "L", "R", "V", "Effect", "Text"]
_OVERRIDE, _DRAWING = re.compile(r"\{[^{}]*\}"), re.compile(r"\\p[1-9]")
_HEADER_LANGUAGE = re.compile(r"^Language: *(\S+)", re.MULTILINE)


def are_subtitles(opening: str) -> bool:
    return (
        _is_webvtt(opening)
        or _is_subrip(opening)
        or bool(_SUBSTATION.match(opening.lstrip()))
        or timed_lines.has_times(opening)
    )


def _is_webvtt(text: str) -> bool:
    return text.lstrip()[:6].upper() == "WEBVTT"


def _is_subrip(text: str) -> bool:
    return any(_TIMING.match(line) for _, line in islice(lines(text[: 2**16]), 5))


def read_subtitles(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    segments, notes = subtitle_segments(text)
    return (lattice.noting(*notes) for lattice in assemble(segments, None, may_loop=True))


def subtitle_segments(text: str) -> tuple[list[Segment], list[str]]:
    """In order of time, and notes on what was passed over."""
    cues, notes = _cues(text)
    cues.sort(key=lambda cue: cue.start_s)
    segments = _highlighted(cues) or segments_of(_without_rolled_lines(cues))
    last_of: dict[str | None, Segment] = {}
    for segment in segments:  # a cue may stay on show while its speaker's next is said
        last, last_of[segment.speaker] = last_of.get(segment.speaker, segment), segment
        assert last.start_s is not None and segment.start_s is not None
        if last.start_s < segment.start_s:
            last.end_s = min(last.end_s or 0.0, segment.start_s)
    if _is_webvtt(text) and (stated := _HEADER_LANGUAGE.search(text.lstrip().partition("\n\n")[0])):
        for segment in segments:
            segment.language = stated[1]
    return segments, notes


def _cues(text: str) -> tuple[list[Cue], list[str]]:
    """In the file's order, and notes on what was passed over."""
    if _SUBSTATION.match(text.lstrip()):
        return list(_substation_cues(text)), []
    if not _is_webvtt(text) and not _is_subrip(text) and timed_lines.has_times(text):
        return timed_lines.read_cues(text)
    cues = _webvtt_cues(text.lstrip()) if _is_webvtt(text) else _subrip_cues(text)
    _check_all_read(text, len(cues))
    if not cues and not _is_webvtt(text):
        raise FormatError("these are not subtitles: no line holds a cue's times", line=1)
    return cues, []


def _substation_cues(text: str) -> Iterator[Cue]:
    """ASS and SSA, by the columns that the file declares. An event's `Name` is its speaker."""
    columns = _EVENT_COLUMNS
    for number, line in lines(text):
        kind, _, rest = line.partition(":")
        if kind == "Format" and "Start" in rest:
            columns = rest.replace(",", " ").split()
        elif kind == "Dialogue":
            event = dict(
                zip(columns, map(str.strip, rest.split(",", len(columns) - 1)), strict=False)
            )
            times = [event.get(edge, "") for edge in ("Start", "End")]
            if "Text" not in event or not all(map(timed_lines.CLOCK.fullmatch, times)):
                raise FormatError(f"expected a SubStation event: {quoted(line)}", line=number)
            start_s, end_s = map(timed_lines.clock_s, times)
            shown = re.split(r"\\[Nn]", _OVERRIDE.sub("", event["Text"]).replace(r"\h", " "))
            if not _DRAWING.search(event["Text"]):
                yield Cue(start_s, end_s, shown, event.get("Name") or None)


def _subrip_cues(text: str) -> list[Cue]:
    import pysubs2  # noqa: PLC0415 - it takes longer to import than most files take to read

    events = pysubs2.SSAFile.from_string(text, "srt", keep_html_tags=True)
    return [_cue(event.start, event.end, event.text.split(r"\N")) for event in events]


def _webvtt_cues(text: str) -> list[Cue]:
    import webvtt  # noqa: PLC0415

    return [
        _cue(cue.start_time.in_milliseconds(), cue.end_time.in_milliseconds(), cue.lines)
        for cue in webvtt.from_string("WEBVTT" + text[6:])
    ]


def _cue(start_ms: int, end_ms: int, shown: Sequence[str]) -> Cue:
    return Cue(start_ms / 1000, end_ms / 1000, [line for line in shown if line.strip()])


def _check_all_read(text: str, n_cues: int) -> None:
    """The libraries pass over a cue that they cannot read, or take it for the text of another."""
    timings = [(number, line) for number, line in lines(text) if _LOOKS_TIMED.match(line)]
    for line_number, line in timings:
        if not _TIMING.match(line):
            cause = f"expected a cue's times, such as 00:00:01.500 --> 00:00:03.000: {quoted(line)}"
            raise FormatError(cause, line=line_number)
    if len(timings) != n_cues:
        raise FormatError(
            f"{len(timings)} lines hold a cue's times, but {n_cues} cues can be read. SubRip "
            "writes a time as 00:00:01,500, and WebVTT as 00:00:01.500"
        )


def _highlighted(cues: Sequence[Cue]) -> list[Segment]:
    """Whisper's `--highlight_words` repeats a line for each of its words, and underlines that."""
    marked = [(cue, _UNDERLINED.findall(" ".join(cue.lines))) for cue in cues]
    n_repeats = sum(a.plain == b.plain and a.lines != b.lines for a, b in pairwise(cues))
    if not n_repeats or 3 * sum(len(words) == 1 for _, words in marked) < len(cues):
        return []
    words = [Word(f" {plain(found[0])}", cue.start_s, cue.end_s) for cue, found in marked if found]
    return [Segment([word], word.start_s, word.end_s) for word in words]


def _without_rolled_lines(cues: list[Cue]) -> list[Cue]:
    """Rolling captions, such as YouTube's, begin each cue with the last lines of the one before."""
    shown = [cue.plain for cue in cues]
    n_rolled = [0] + [
        next((n for n in (3, 2, 1) if len(before) >= n and before[-n:] == after[:n]), 0)
        for before, after in pairwise(shown)
    ]
    # A cue that only repeats the one before is also what a speaker's repeat, or a loop, looks like.
    n_rolling = sum(
        n > 0 and (n < len(cue.lines) or cue.end_s - cue.start_s < 0.05)
        for n, cue in zip(n_rolled, cues, strict=False)
    )
    if 4 * n_rolling < len(cues):
        return cues
    return [cue._replace(lines=cue.lines[n:]) for n, cue in zip(n_rolled, cues, strict=False)]
