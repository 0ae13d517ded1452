"""Tables as CSV that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import NamedTuple

# A spreadsheet that expects semicolons or tabs does not see our quotes, so it may also begin a cell
# after one of those, or after a line break. The last four signs are the full-width forms.
_BEFORE_FORMULA = re.compile(
    r'(?:^|(?<=[;\t\r\n]))(?=[ "]*+[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r])'
)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    def csv(self, delimiter: str = ",") -> str:
        # The writer quotes only the line breaks that end its own lines, so it keeps to its CRLF.
        lines: list[str] = []
        writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter)
        writer.writerows(map(_guarded, row) for row in (self.header, *self.rows))
        return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _guarded(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value
