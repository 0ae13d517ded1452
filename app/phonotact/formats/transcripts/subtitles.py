"""SubRip and WebVTT, and the tables of segments that Whisper and whisper.cpp write."""

import csv
import html
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from phonotact.errors import FormatError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import lines, number
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.segments import Segment, Word, untimed_words
from phonotact.lattice import Lattice

TIMING = re.compile(r"\s*[\d:]{1,12}:\d\d?[.,]\d{1,3}\s*-->\s*[\d:]{1,12}:\d\d?[.,]\d{1,3}(?!\d)")
TABLE_HEADER = re.compile(
    r'(?=[^\n]{0,80}\bstart\b)(?=[^\n]{0,80}\bend\b)(?=[^\n]{0,80}\btext\b)"?\w{1,20}"? *([\t,;])',
    re.IGNORECASE,
)

_LOOKS_TIMED = re.compile(r"[^a-zA-Z]{0,40}-->|\s*\d+:\d\d:\d\d[.,]\d+\D{1,9}\d+:\d\d:\d\d")
_WORD_TIME = re.compile(r"<(?:(\d{1,4}):)?(\d\d):(\d\d\.\d{3})>")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]++)>")
_SPEAKER = re.compile(r"\s*+(?:\[([^\[\]]{1,40})\]|(\w[\w .'-]{0,39})):\s")
_SOUND = re.compile(r"\[[^\[\]]*\]|^\s*+\([^()]*\)\s*+$")
_UNDERLINED = re.compile(r"<u>([^<>]*)</u>")
_HEADER_LANGUAGE = re.compile(r"^Language: *(\S+)", re.MULTILINE)


class _Cue(NamedTuple):
    start_s: float
    end_s: float
    lines: list[str]
    """With their markup."""

    @property
    def plain(self) -> list[str]:
        return [" ".join(_plain(_WORD_TIME.sub("", line)).split()) for line in self.lines]


def read_subtitles(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    is_webvtt = text.lstrip()[:6].upper() == "WEBVTT"
    cues = _webvtt_cues(text.lstrip()) if is_webvtt else _subrip_cues(text)
    _check_all_read(text, len(cues))
    if not cues and not is_webvtt:
        raise FormatError("these are not subtitles: no line holds a cue's times", line=1)
    cues.sort(key=lambda cue: cue.start_s)
    segments = _highlighted(cues) or list(_segments(_without_rolled_lines(cues)))
    for segment, following in pairwise(segments):  # a cue may stay on show while the next is said
        assert following.start_s is not None and segment.start_s is not None
        if segment.speaker == following.speaker and segment.start_s < following.start_s:
            segment.end_s = min(segment.end_s or 0.0, following.start_s)
    if is_webvtt and (stated := _HEADER_LANGUAGE.search(text.lstrip().partition("\n\n")[0])):
        for segment in segments:
            segment.language = stated[1]
    return assemble(segments, None, may_loop=True)


def _subrip_cues(text: str) -> list[_Cue]:
    import pysubs2  # noqa: PLC0415 - it takes longer to import than most files take to read

    events = pysubs2.SSAFile.from_string(text, "srt", keep_html_tags=True)
    return [_cue(event.start, event.end, event.text.split(r"\N")) for event in events]


def _webvtt_cues(text: str) -> list[_Cue]:
    import webvtt  # noqa: PLC0415

    return [
        _cue(cue.start_time.in_milliseconds(), cue.end_time.in_milliseconds(), cue.lines)
        for cue in webvtt.from_string("WEBVTT" + text[6:])
    ]


def _cue(start_ms: int, end_ms: int, shown: Sequence[str]) -> _Cue:
    return _Cue(start_ms / 1000, end_ms / 1000, [line for line in shown if line.strip()])


def _check_all_read(text: str, n_cues: int) -> None:
    """The libraries pass over a cue that they cannot read, or take it for the text of another."""
    timings = [(number, line) for number, line in lines(text) if _LOOKS_TIMED.match(line)]
    for line_number, line in timings:
        if not TIMING.match(line):
            cause = f"expected a cue's times, such as 00:00:01.500 --> 00:00:03.000: {quoted(line)}"
            raise FormatError(cause, line=line_number)
    if len(timings) != n_cues:
        raise FormatError(
            f"{len(timings)} lines hold a cue's times, but {n_cues} cues can be read. SubRip "
            "writes a time as 00:00:01,500, and WebVTT as 00:00:01.500"
        )


def _plain(line: str) -> str:
    return html.unescape(_MARKUP.sub("", line))


def _highlighted(cues: Sequence[_Cue]) -> list[Segment]:
    """Whisper's `--highlight_words` repeats a line for each of its words, and underlines that."""
    marked = [(cue, _UNDERLINED.findall(" ".join(cue.lines))) for cue in cues]
    n_repeats = sum(a.plain == b.plain and a.lines != b.lines for a, b in pairwise(cues))
    if not n_repeats or 3 * sum(len(words) == 1 for _, words in marked) < len(cues):
        return []
    words = [Word(f" {_plain(found[0])}", cue.start_s, cue.end_s) for cue, found in marked if found]
    return [Segment([word], word.start_s, word.end_s) for word in words]


def _without_rolled_lines(cues: list[_Cue]) -> list[_Cue]:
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


def _segments(cues: Sequence[_Cue]) -> Iterator[Segment]:
    # `Name: words` marks a speaker only in a file that does so throughout, as Zoom's do.
    n_named = sum(bool(cue.lines and _SPEAKER.match(cue.plain[0])) for cue in cues)
    has_names = n_named > 1 and n_named > 0.8 * len(cues)
    for cue in cues:
        words: list[Word] = []
        speaker, start_s = None, cue.start_s if _WORD_TIME.search("".join(cue.lines)) else None
        for line in cue.lines:
            if voice := _VOICE.search(line):
                speaker = html.unescape(voice[1]).strip()
            elif (name := _SPEAKER.match(line)) and (has_names or name[1]):
                speaker, line = name[1] or name[2], line[name.end() :]
            for time_s, text in _timed_runs(line):
                start_s = start_s if time_s is None else time_s
                for spelling in _SOUND.sub(" ", _plain(text)).split():
                    if any(map(str.isalnum, spelling)) or spelling in "&%$€£":
                        words.append(Word(spelling, start_s, speaker=speaker))
                        start_s = None
        if words:
            yield Segment(words, cue.start_s, cue.end_s, words[0].speaker)


def _timed_runs(line: str) -> Iterator[tuple[float | None, str]]:
    """The line cut at WebVTT's word times. Each run of text has the time that precedes it."""
    opening, *rest = _WORD_TIME.split(line)
    yield None, opening
    for hours, minutes, seconds, text in zip(*[iter(rest)] * 4, strict=True):
        yield 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds), text


def read_table(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    """Columns `start`, `end` and `text`. Times are whole milliseconds, or else seconds."""
    header = TABLE_HEADER.match(text.lstrip())
    if header is None:
        raise FormatError("expected a header with the columns `start`, `end` and `text`", line=1)
    # Whisper's TSV quotes nothing, so a quotation mark there is part of the text.
    is_bare = header[1] == "\t" and not header[0].startswith('"')
    reader = csv.reader(
        io.StringIO(text),
        delimiter=header[1],
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
    )
    try:
        rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise FormatError(f"the table cannot be read: {error}", line=reader.line_num) from None
    names = [name.strip().lower() for name in rows[0][1]]
    if not {"start", "end", "text"} <= set(names):
        raise FormatError("the header lacks `start`, `end` or `text`", line=rows[0][0])
    found = []
    for line, row in rows[1:]:
        if any(map(str.strip, row[len(names) :])) and names[-1] == "text":
            row[len(names) - 1 :] = [" ".join(row[len(names) - 1 :])]
        cells = dict(zip(names, row, strict=False))
        start, end = (number(cells.get(key, ""), f"`{key}`", line) for key in ("start", "end"))
        found.append((start, end, cells.get("text", ""), cells.get("speaker", "").strip() or None))
    unit = 1000 if all(start.is_integer() and end.is_integer() for start, end, *_ in found) else 1
    segments = [
        Segment(untimed_words(_SOUND.sub(" ", _plain(said))), start / unit, end / unit, speaker)
        for start, end, said, speaker in found
    ]
    return assemble(segments, None, may_loop=True)
