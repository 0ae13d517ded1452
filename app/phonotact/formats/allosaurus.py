"""Allosaurus with `--timestamp` (`start window phone`), `--topk` (`phone (p) ... |`), or both."""

from collections.abc import Iterator

from phonotact.errors import FormatError
from phonotact.formats.confusion_network import Token, from_tokens, untimed
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import NUMBER, lines, number, probability
from phonotact.lattice import Lattice, Origin

_LONGEST_S = 0.15
"""Allosaurus gives only starts, so a phone lasts until the next one or for this long."""


def read(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    bins = [
        (line, part.split()) for line, row in lines(text) for part in row.split("|") if part.strip()
    ]
    timed = not bins or NUMBER.fullmatch(bins[0][1][0]) is not None
    starts = _starts(bins) if timed else []
    tokens, positions = [], []
    for position, (line, fields) in enumerate(bins):
        for phone, p in _alternatives(fields[2:] if timed else fields, line):
            token = untimed(phone, position, p, line)
            if timed:
                end_s = min([starts[position] + _LONGEST_S, *starts[position + 1 : position + 2]])
                token = Token(phone, starts[position], end_s, p, line)
            tokens.append(token)
            positions.append(position)
    yield from_tokens(tokens, Origin(recognizer="allosaurus", timed=timed), positions)


def _starts(bins: list[tuple[int, list[str]]]) -> list[float]:
    for line, fields in bins:
        if len(fields) < 3:
            raise FormatError("expected `start window phone`. Is the file cut short?", line=line)
        if number(fields[1], "the window", line) != number(bins[0][1][1], "the window", line):
            raise FormatError(
                "Allosaurus writes one window length on every line. For labels with their own "
                "lengths, write a CTM: `recording channel start duration token`",
                line=line,
            )
    return [number(fields[0], "the start", line) for line, fields in bins]


def _alternatives(fields: list[str], line: int) -> list[tuple[str, float]]:
    if len(fields) == 1:
        return [(fields[0], 1.0)]
    if len(fields) % 2 or not all(p[0] + p[-1] == "()" for p in fields[1::2]):
        raise FormatError("expected `phone (probability)` pairs. Is the file cut short?", line=line)
    return [
        (phone, probability(p[1:-1], line))
        for phone, p in zip(fields[::2], fields[1::2], strict=True)
    ]
