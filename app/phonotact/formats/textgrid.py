"""Praat's TextGrid. The long and short forms hold the same sequence of strings and numbers."""

import re
from collections.abc import Iterator

from phonotact.errors import FormatError, quoted
from phonotact.formats.confusion_network import Token, from_tokens
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import integer, number
from phonotact.formats.tiers import Tier, choose
from phonotact.lattice import Lattice, Origin

# A string, or a number; and what is passed over: a comment, an index such as [2], a name.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|([-+.\d][^\s!]*)|!.*|\[\s*\d*\s*\]|[^\s"!\[=]+')
_PAUSES = ("sil", "sp")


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
    chosen = choose(tiers(text), options)
    for tier in chosen:
        yield from_tokens(tier.tokens, Origin(channel=tier.name if len(chosen) > 1 else None))


def tiers(text: str) -> list[Tier]:
    """Those of intervals."""
    values, found = _Values(text), []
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
            found.append(Tier(position, name, tokens))
    return found
