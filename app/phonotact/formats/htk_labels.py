"""HTK's label files and master label files: `[start [end]] name [score] [word [score]]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phonotact.errors import FormatError
from phonotact.formats.confusion_network import Token, from_choices, untimed
from phonotact.formats.options import ReadOptions
from phonotact.formats.slf_syntax import unescape
from phonotact.formats.text import NUMBER, integer, lines, recording_id
from phonotact.lattice import Lattice, Origin

MLF = "#!MLF!#"

_UNITS_A_SECOND = 1e7
_PAUSES = ("sil", "sp")
_FIELD = re.compile(r'"[^"]*"(?!\S)|\S+')


class _Label(NamedTuple):
    times: list[float]
    names: list[str]
    line: int


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    content = list(lines(text))
    if not content or content[0][1].upper() != MLF:
        yield _lattice(None, content, options)
        return
    name, body = None, list[tuple[int, str]]()
    for line, row in content[1:]:
        if name is None and row.upper() != MLF:
            if not re.fullmatch(r'"[^"]+"|[^"\s]+', row):
                cause = "expected a quoted file name. Entries with -> or => are not followed"
                raise FormatError(cause, line=line)
            name = recording_id(row.strip('"'))
        elif row == ".":
            yield _lattice(name, body, options)
            name, body = None, []
        elif name is not None:
            body.append((line, row))
    if name is not None:
        cause = "the last entry does not end with a full stop. Is the file cut short?"
        raise FormatError(cause, line=content[-1][0])


def _lattice(name: str | None, body: list[tuple[int, str]], options: ReadOptions) -> Lattice:
    alternatives: list[list[_Label]] = [[]]
    for line, row in body:
        if row == "///":
            alternatives.append([])
        else:
            alternatives[-1].append(_label(row, line))
    labels = [label for alternative in alternatives for label in alternative]
    timed = any(label.times for label in labels)
    if timed and (bare := [label for label in labels if not label.times]):
        raise FormatError("this label has no time, though others have", line=bare[0].line)
    if timed and len(labels) > 1 and labels[-1].times[-1] < 0.002 * len(alternatives[-1]):
        raise FormatError(
            "these times are too small for HTK's units of 100 ns. If they count samples or "
            "frames, write the file as a CTM, in seconds",
            line=labels[-1].line,
        )
    notes = ("The N-best alternatives were taken as equally likely.",) * (len(alternatives) > 1)
    runs = [(_tokens(labels, options), 1 / len(alternatives)) for labels in alternatives]
    return from_choices([runs], Origin(name, timed=timed or not labels, notes=notes))


def _label(row: str, line: int) -> _Label:
    fields, times = _FIELD.findall(row), list[float]()
    while len(fields) > 1 and len(times) < 2 and NUMBER.fullmatch(fields[0]):
        times.append(integer(fields.pop(0), "a time in units of 100 ns", line) / _UNITS_A_SECOND)
    if len(times) == 1 and len(fields) == 1 and len(fields[0]) > 4 and fields[0].isdigit():
        raise FormatError("this line has times but no label. Is the file cut short?", line=line)
    names = [fields[0], *(field for field in fields[1:] if not NUMBER.fullmatch(field))]
    return _Label(times, [unescape(name.encode(errors="replace")) for name in names], line)


def _tokens(labels: list[_Label], options: ReadOptions) -> list[Token]:
    """The phones, or the words if the caller wants them and the file has them as a second level."""
    two_levels = options.units == "words" and any(len(label.names) > 1 for label in labels)
    tokens: list[Token] = []
    for position, (times, names, line) in enumerate(labels):
        token = untimed(names[-1 if two_levels else 0], position, line=line)
        if times:
            following = labels[position + 1].times[0] if position + 1 < len(labels) else None
            end_s = (
                times[1] if len(times) > 1 else following or times[0] + token.end_s - token.start_s
            )
            token = token._replace(start_s=times[0], end_s=end_s)
        if token.spelling.lower() in _PAUSES:
            tokens.append(token._replace(spelling=""))
        elif two_levels and len(names) == 1 and tokens:
            tokens[-1] = tokens[-1]._replace(end_s=token.end_s)
        else:
            tokens.append(token)
    return tokens
