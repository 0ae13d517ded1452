"""Progress bars, tables and JSON. Results go to standard output, and all else to standard error."""

import json
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from phonotact.formats.spreadsheet import Table

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def progress(steps: Collection[T], title: str, /) -> Iterable[T]:
    return track(steps, title, len(steps))


def track(steps: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    from rich import console, progress

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    counts = progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, *counts, console=console.Console(stderr=True), redirect_stdout=False
    ) as bar:
        yield from bar.track(steps, total, description=title)


def tell(*lines: str) -> None:
    for line in lines:
        print(_printable(line), file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that never wrap, so that `grep` and `awk` work on them."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    sys.stdout.write(Table(header, rows).csv())


def print_json(value: Any) -> None:
    print(json.dumps(value, default=asdict, ensure_ascii=False, indent=2))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
