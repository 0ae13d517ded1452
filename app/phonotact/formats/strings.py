"""Labels with no times: a plain phone string, or Kaldi's `text` with a key before each line."""

import re
from collections.abc import Iterator

from phonotact.formats.confusion_network import from_spellings
from phonotact.formats.options import ReadOptions
from phonotact.formats.symbols import spell
from phonotact.formats.text import rows
from phonotact.lattice import Lattice, Origin

_KEY = re.compile(r"\d\d|^[^\d]{3,}\d|\w\w[-_.]\w\w")
"""What an utterance's id has and a phone, even `AH0` or `t_S`, has not."""


def read_plain(text: str, options: ReadOptions) -> Iterator[Lattice]:
    labels = text.split()
    yield from_spellings(spell(labels, options) if options.symbols else labels, Origin())


def read_keyed(text: str, options: ReadOptions) -> Iterator[Lattice]:
    for _, (key, *labels) in rows(text):
        yield from_spellings(spell(labels, options) if options.symbols else labels, Origin(key))


def has_keys(opening: list[list[str]]) -> bool:
    """Whether these first rows each begin with an id."""
    keys = [fields[0] for fields in opening]
    return len(set(keys)) == len(keys) and all(_KEY.search(key) for key in keys)
