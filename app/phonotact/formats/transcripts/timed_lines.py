"""Text whose lines begin with times: SBV, what Whisper prints, and `[00:01:04] words`."""

import re
from itertools import islice

from phonotact.errors import FormatError, quoted
from phonotact.formats.text import lines
from phonotact.formats.transcripts.cues import Cue

CLOCK = re.compile(r"(?:\d{1,4}:){1,2}\d\d(?:[.,]\d{1,6})?")
_TIME = rf"{CLOCK.pattern}|\d{{1,6}}\.\d{{1,6}}s?"
_TIMES = re.compile(
    rf"\[\s*({_TIME})\s*(?:-->|->|[-\u2013\u2192])\s*({_TIME})\s*\]:?"
    r"|(\d{1,4}:\d\d:\d\d\.\d{3}),(\d{1,4}:\d\d:\d\d\.\d{3})$"
    rf"|\[({CLOCK.pattern})\]:?"
)
_LOOKS_TIMED = re.compile(r"\[?\s*\d(\d*+:\d+:\d\d[.,]\d|[\d:.,]++s?\s*-?->)")
_OPENING_LINES = 60
"""Programs print this much about themselves before their first words."""

_SLOW_WORD_S = 0.6
"""A line with no end lasts until the next one, or this long for each of its words."""

_LATEST_START_S = 600
"""Lines with no ends whose first is later than this are a log, timed by the hour of the day."""


def clock_s(time: str) -> float:
    """The seconds in `1:02:03.5`, `02:03,5` or `3.5s`."""
    parts = time.removesuffix("s").replace(",", ".").split(":")
    return sum(float(part) * 60.0**k for k, part in enumerate(reversed(parts)))


def has_times(text: str) -> bool:
    for _, line in islice(lines(text[: 2**16]), _OPENING_LINES):
        if found := _TIMES.match(line):
            return not found[5] or clock_s(found[5]) <= _LATEST_START_S
    return False


def read_cues(text: str) -> tuple[list[Cue], list[str]]:
    """A cue's text runs to the next times or empty line. A note tells of any other text."""
    found: list[tuple[list[float], list[str]]] = []
    left_out, next_line = [], 0
    for number, line in lines(text):
        if times := _TIMES.match(line):
            said = line[times.end() :].strip()
            found.append(([clock_s(time) for time in times.groups() if time], [said] * bool(said)))
        elif _LOOKS_TIMED.match(line):
            cause = f"expected times such as [00:00:01.500 --> 00:00:03.000]: {quoted(line)}"
            raise FormatError(cause, line=number)
        elif number == next_line:
            found[-1][1].append(line)
        else:
            left_out.append(number)
            continue
        next_line = number + 1
    cues = []
    for k, ((start_s, *stated_s), shown) in enumerate(found):
        end_s = start_s + _SLOW_WORD_S * sum(len(line.split()) for line in shown)
        if k + 1 < len(found) and (next_s := found[k + 1][0][0]) > start_s:
            end_s = min(end_s, next_s)
        cues.append(Cue(start_s, stated_s[0] if stated_s else end_s, shown))
    note = "{} of the lines have no times, and are left out. The first is line {}."
    return cues, [note.format(len(left_out), left_out[0])] if left_out else []
