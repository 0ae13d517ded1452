"""Kaldi's symbol tables, such as `words.txt`."""

from collections.abc import Sequence
from functools import lru_cache

from phonotact.errors import FormatError, InputError, blame
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import integer, rows
from phonotact.lattice.labels import DISAMBIGUATION


def spell(labels: Sequence[str], options: ReadOptions) -> list[str]:
    """The symbols that Kaldi's labels stand for.

    Labels are ids only if all are integers: `int2sym.pl` may have spelt them, and `1` is a word.
    """
    if not all(label.isascii() and label.isdigit() and len(label) < 19 for label in labels):
        return ["" if DISAMBIGUATION.fullmatch(label) else label for label in labels]
    ids = [int(label) for label in labels]
    if options.symbols is None:
        if any(ids):
            raise InputError(
                "the labels are integers. Give `symbols`: the model's words.txt", needs="symbols"
            )
        return [""] * len(ids)
    table = _table(options.symbols)
    if missing := [id_ for id_ in ids if id_ not in table]:
        raise InputError(f"label {missing[0]} is not in `symbols`. Is that another model's table?")
    return [table[id_] for id_ in ids]


@lru_cache(maxsize=2)
def _table(text: str) -> dict[int, str]:
    table: dict[int, str] = {}
    with blame("symbols"):
        for line, fields in rows(text):
            if len(fields) != 2:
                raise FormatError("expected `symbol id`", line=line)
            id_ = integer(fields[1], "the id", line)
            if table.setdefault(id_, fields[0]) != fields[0]:
                raise FormatError(f"id {id_} is given to two symbols", line=line)
    unspoken = [id_ for id_, symbol in table.items() if DISAMBIGUATION.fullmatch(symbol)]
    return table | dict.fromkeys([0, *unspoken], "")
