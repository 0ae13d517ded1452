"""The letters that the CTC head should hear for written words, with their figures read aloud."""

import re
from collections.abc import Sequence
from functools import lru_cache

from phonotact.arrays import ByteArray
from phonotact.decoded.ctc import between_boundaries, letter_units
from phonotact.text.numbers import cardinals, readings

_DIGIT, _NUMBER = re.compile("[0-9]"), re.compile("[0-9]+")
_DIGIT_RUN = re.compile(r"[0-9](?:[-,]?[0-9])+[.,?!]?")


def spoken_units(words: Sequence[str], language: str) -> ByteArray:
    """Between boundaries, with each number read as a quantity."""
    return between_boundaries([ways_to_say(word, language)[0] for word in words])


@lru_cache(maxsize=2**14)
def ways_to_say(text: str, language: str) -> tuple[bytes, ...]:
    """Its letters with numbers read as quantities; and if that differs, digit by digit.

    There are no letters if it has figures that cannot be read in this language.
    """

    def read(match: re.Match[str]) -> str:
        figures = match[0]
        ways = readings(figures, language) if figures[1:] else cardinals(int(figures), language)
        return "".join(ways[0]) if ways else figures

    return tuple(dict.fromkeys(letter_units(each.sub(read, text)) for each in (_NUMBER, _DIGIT)))


def as_digits(word: str) -> list[str]:
    """A word for each digit of a run such as `4532` or `4-5-3`. Any other word stays whole."""
    return re.findall(r"[0-9](?:[.,?!]$)?", word) if _DIGIT_RUN.fullmatch(word) else [word]


def is_same_number(words: Sequence[str], others: Sequence[str], language: str) -> bool:
    """Whether they differ only in how numbers are written, as `4 5`, `45` and `four five` do."""
    ours, theirs = " ".join(words), " ".join(others)
    if not _DIGIT.search(ours + theirs):
        return False
    return any(way and way in ways_to_say(theirs, language) for way in ways_to_say(ours, language))
