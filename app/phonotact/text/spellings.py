"""The ways in which a term may be written, whatever words a recognizer did write.

The term is cut into units: its words, parted again between letters and digits. A `Spelling` is one
way to write a run of units. Any spellings that cover the units end to end make the term.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from phonotact.text import numbers
from phonotact.text.classes import SIGN_NAMES
from phonotact.text.folding import VARIANT, fold
from phonotact.text.numbers import Words
from phonotact.text.words import SIGNS, is_unspaced, word_keys

_MAX_JOINED, _MAX_SPELLED, _MAX_NUMBER_WORDS = 4, 6, 20
_MAX_SPLIT_LETTERS, _MAX_SPLIT_DIGITS = 30, 16
_WITHOUT_SIGN = 0.85
_PART_OF_WORD = 0.3
"""The weight of one Chinese character or Korean syllable as a number. Most are part of a word."""

_UNIT = re.compile(r"\d[\d.]*|\D+")
_NAMED_SIGNS = {
    word_keys(name): sign for sign, names in SIGN_NAMES.items() for name in names.split(", ")
}


class Spelling(NamedTuple):
    first: int
    stop: int
    """It stands for the units `first` to `stop - 1`."""
    words: Words
    weight: float = VARIANT
    """1 for what was typed."""
    languages: frozenset[str] | None = None
    """Set if it stands for them only in speech of these languages: `once` is 11 in Spanish."""
    must_sound_alike: bool = False
    """Whether it parts the units' letters otherwise, and counts only if it has their sound."""


def units_of(word: str) -> list[str]:
    """`401k` is `401` and `k`. An ordinal such as `21st` is one unit."""
    return (
        [word] if word.isalpha() or numbers.NUMERAL.fullmatch(fold(word)) else _UNIT.findall(word)
    )


def spellings(words: Words, languages: Sequence[str], *, is_capitals: bool) -> list[Spelling]:
    """Every spelling of the term. The typed ones come first, in order, one for each word.

    `languages` are those that the speech may be in. A term that `is_capitals` may be spelled out.
    """
    units, found = list[str](), list[Spelling]()
    for word in words:
        parts = units_of(word)
        found.append(Spelling(len(units), len(units) + len(parts), (word,), 1.0))
        units += parts
    for at, unit in enumerate(units):
        found += [Spelling(at, at + 1, parts) for parts in [(unit,), *_parted(unit)]]
        if unit[0].isalpha() and "'" not in unit and 2 <= len(unit) <= _MAX_SPELLED:
            found.append(Spelling(at, at + 1, tuple(unit), must_sound_alike=not is_capitals))
        found += [Spelling(at, at + 1, parts, must_sound_alike=True) for parts in _compounded(unit)]
    found += _joins(units)
    found += _in_words(units, languages)
    found += _in_digits(units, languages)
    found += _signs(units, found)
    distinct: dict[tuple[int, int, Words], Spelling] = {}
    for spelling in found:
        key = spelling.first, spelling.stop, spelling.words
        known = distinct.setdefault(key, spelling)
        if known.languages and spelling.languages:
            distinct[key] = known._replace(languages=known.languages | spelling.languages)
    return list(distinct.values())


def _parted(unit: str) -> Iterator[Words]:
    """`l assurance` for `l'assurance`, `2,5` for `2.5`, and `555 1234` for `5551234`."""
    if "'" in unit or "." in unit:
        yield tuple(filter(None, re.split("['.]", unit)))
    elif fold(unit).isdigit():
        yield from _digit_groups(unit)


def _compounded(unit: str) -> Iterator[Words]:
    """`health care` for `healthcare`."""
    if unit[0].isalpha() and "'" not in unit and 3 <= len(unit) <= _MAX_SPLIT_LETTERS:
        yield from _cuts(unit, 2)
        # Korean spaces are uncertain anywhere. Elsewhere a compound of three has long parts.
        shortest = 1 if "가" <= unit[0] <= "힣" else 3
        if 3 * shortest <= len(unit) <= 5 * shortest + 1:
            yield from (parts for parts in _cuts(unit, 3) if min(map(len, parts)) >= shortest)


def _cuts(unit: str, n_parts: int) -> Iterator[Words]:
    for places in combinations(range(1, len(unit)), n_parts - 1):
        yield tuple(unit[a:b] for a, b in pairwise([0, *places, len(unit)]))


def _digit_groups(digits: str) -> Iterator[Words]:
    if 3 <= len(digits) <= _MAX_SPLIT_DIGITS:
        for size in (1, 2, 4) if len(digits) > 4 else (1,):
            yield tuple(digits[at : at + size] for at in range(0, len(digits), size))
    if 4 <= len(digits) <= _MAX_SPLIT_DIGITS:
        groups = (*_cuts(digits, 2), *_cuts(digits, 3))
        yield from (parts for parts in groups if min(map(len, parts[1:])) > 1)


def _joins(units: Sequence[str]) -> Iterator[Spelling]:
    """`email` for `e-mail`, but not `nowhere` for `now here`."""
    for first in range(len(units)):
        for stop in range(first + 2, len(units) + 1):
            run = tuple(units[first:stop])
            joined, is_spelled = "".join(run), all(len(unit) == 1 for unit in run)
            if is_unspaced(run[0]) or is_unspaced(run[-1]) or run[0] in SIGNS or run[-1] in SIGNS:
                break
            if len(run) > _MAX_JOINED and not is_spelled and not joined.isdigit():
                break
            if joined.isdigit() and len(joined) < 3:  # 2 and 5 are not 25
                continue
            is_acronym = is_spelled and len(run) == len(units)
            yield Spelling(first, stop, (joined,), must_sound_alike=not is_acronym)
            if len(run) == 2 and len(run[0]) <= 2 and joined.isalpha():  # `l' assurance`, `o brien`
                yield Spelling(first, stop, ("'".join(run),))


def _in_words(units: Sequence[str], languages: Sequence[str]) -> Iterator[Spelling]:
    for at, unit in enumerate(units):
        for language in languages if unit[0].isdigit() else ():
            only = frozenset([language])
            for figures in numbers.in_figures(fold(unit), language)[1:]:
                yield Spelling(at, at + 1, figures, VARIANT, only)
            for words in numbers.readings(fold(unit), language):
                joined = "".join(words)
                is_fragment = len(joined) == 1 and joined >= "\u3400"
                yield Spelling(at, at + 1, words, _PART_OF_WORD if is_fragment else VARIANT, only)
                if 1 < len(words) <= _MAX_JOINED and not is_unspaced(joined):
                    yield Spelling(at, at + 1, (joined,), VARIANT, only)


def _in_digits(units: Sequence[str], languages: Sequence[str]) -> Iterator[Spelling]:
    """`25` for `twenty five`, and with a neighbour, `401k` for `four oh one k`."""
    for first, unit in enumerate(units):
        for language in numbers.languages_written_like(unit, languages) if unit.isalpha() else ():
            only = frozenset([language])
            for stop in range(first + 1, min(first + _MAX_NUMBER_WORDS, len(units)) + 1):
                if not numbers.may_be_number(units[stop - 1], language):
                    break
                for numeral in numbers.numerals(tuple(units[first:stop]), language):
                    for figures in numbers.in_figures(numeral, language):
                        yield Spelling(first, stop, figures, VARIANT, only)
                    if first:
                        joined = units[first - 1] + numeral
                        yield Spelling(first - 1, stop, (joined,), VARIANT, only)
                    if stop < len(units):
                        joined = numeral + units[stop]
                        yield Spelling(first, stop + 1, (joined,), VARIANT, only)


def _signs(units: Sequence[str], others: Sequence[Spelling]) -> list[Spelling]:
    """A sign may be said in words or left out, and its name may be written as the sign."""
    found = []
    for at, unit in enumerate(units):
        for stop in (at + 1, at + 2):
            if sign := _NAMED_SIGNS.get(tuple(units[at:stop])):
                found += [Spelling(at, stop, (sign,))] * (1 < len(units) >= stop)
                if at and units[at - 1].endswith("illion"):  # `$5 million`
                    found.append(Spelling(at - 1, at + 1, (sign, units[at - 1])))
        if unit in SIGNS:
            found += [Spelling(at, at + 1, name) for name, s in _NAMED_SIGNS.items() if s == unit]
            found += [
                other._replace(
                    first=min(other.first, at),
                    stop=max(other.stop, at + 1),
                    weight=min(other.weight, _WITHOUT_SIGN),
                )
                for other in others
                if other.stop == at or (at == 0 and other.first == 1)
            ]
    return found
