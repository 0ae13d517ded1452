"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    def csv(self) -> str:
        rows = [self.header, *self.rows]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            map(as_text, r) for r in rows
        )
        return text.getvalue()


def as_text(value: object) -> object:
    """Keep a spreadsheet from taking text for a formula."""
    is_risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_risky else value
