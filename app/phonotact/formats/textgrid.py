"""Praat's TextGrid. The long and short forms hold the same sequence of strings and numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phonotact.errors import FormatError, InputError, quoted
from phonotact.formats.confusion_network import Token, from_tokens
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import integer, number
from phonotact.lattice import Lattice, Origin

# A string, or a number; and what is passed over: a comment, an index such as [2], a name.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|([-+.\d][^\s!]*)|!.*|\[\s*\d*\s*\]|[^\s"!\[=]+')
_NAMES = {"words": ("word", "ort"), "phones": ("phon", "segment", "mau")}
_PAUSES = ("sil", "sp")


class _Tier(NamedTuple):
    number: int
    name: str
    tokens: list[Token]


class _Values:
    def __init__(self, text: str) -> None:
        self._text, self._found = text, _VALUE.finditer(text)
        self._counted, self.line = 0, 1

    def _next(self, group: int, what: str) -> str:
        for match in self._found:
            if match.lastindex:
                self.line += self._text.count("\n", self._counted, match.start())
                self._counted = match.start()
                if match.lastindex != group:
                    raise FormatError(f"expected {what}, found {quoted(match[0])}", line=self.line)
                return match[group]
        raise FormatError(f"the file ends where {what} should be. Is it cut short?", line=self.line)

    def text(self) -> str:
        return self._next(1, "a quoted text").replace('""', '"').strip()

    def time(self) -> float:
        return number(self._next(2, "a time"), "a time", self.line) + 0.0

    def count(self) -> int:
        return integer(self._next(2, "a count"), "a count", self.line)


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    chosen = _choose(list(_interval_tiers(_Values(text))), options)
    for tier in chosen:
        yield from_tokens(tier.tokens, Origin(channel=tier.name if len(chosen) > 1 else None))


def _interval_tiers(values: _Values) -> Iterator[_Tier]:
    values.text()
    if values.text().lower() != "textgrid":
        raise FormatError("this is a Praat file, but not a TextGrid", line=values.line)
    values.time(), values.time()
    for position in range(1, values.count() + 1):
        has_intervals, name = values.text().lower() == "intervaltier", values.text()
        values.time(), values.time()
        tokens = []
        for _ in range(values.count()):
            start_s = values.time()
            end_s, label = values.time() if has_intervals else start_s, values.text()
            tokens.append(
                Token("" if label.lower() in _PAUSES else label, start_s, end_s, line=values.line)
            )
        if has_intervals:
            yield _Tier(position, name, tokens)


def _choose(tiers: list[_Tier], options: ReadOptions) -> list[_Tier]:
    """The tier that was asked for; or those named for the wanted units, one for each speaker."""
    if options.tier is not None:
        chosen = [t for t in tiers if options.tier.casefold() in (t.name.casefold(), str(t.number))]
    else:
        chosen = [t for t in tiers if any(name in t.name.lower() for name in _NAMES[options.units])]
        chosen = chosen or (tiers if len(tiers) == 1 else [])
    if not chosen or len({tier.name for tier in chosen}) < len(chosen):
        listed = ", ".join(f"{tier.number} {quoted(tier.name)}" for tier in tiers[:12]) or "none"
        raise InputError(
            f"give `tier`: the name or number of the tier that holds the {options.units}. "
            f"The interval tiers are: {listed}",
            needs="tier",
        )
    return chosen
