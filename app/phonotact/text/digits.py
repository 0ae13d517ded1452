"""Runs of digits, such as a card's or a telephone's number, in any grouping.

Each digit of the term is a unit, and each run of them is a group. A group may be written in
figures. A short one may also be said as a quantity, or as `double five`. So there are O(n_digits²)
spellings, and their paths are all the ways to read the number out.
"""

from collections.abc import Container, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from phonotact.text.folding import VARIANT, fold, folds
from phonotact.text.graph import Spelling
from phonotact.text.numbers import Words, cardinals, languages_written_like

_MIN_DIGITS = 3
"""`2 5` is not 25, unless it is part of a code such as `AB25`."""
_MIN_GROUPED = 4
"""A shorter run is read whole or digit by digit: `10 5` is not 105."""
MIN_TELEPHONE_DIGITS = 7
_MAX_GROUP, _MAX_SAID_GROUP = 34, 4
"""In figures, the longest is that of an IBAN."""

_OTHER_NAMES = {
    "en": {"oh": "0", "o": "0", "nought": "0"},
    "de": {"zwo": "2"},
    "pt": {"meia": "6"},
    "ko": {"공": "0"},
    "zh": {"幺": "1"},
}
_KOREAN = "공일이삼사오육칠팔구"
_TWICE = {"en": "double", "fr": "double", "es": "doble", "it": "doppio", "pt": "duplo"}
_TWICE |= {"de": "doppel", "nl": "dubbel", "sv": "dubbel", "hi": "डबल"}
_THRICE = {"en": "triple treble", "fr": "triple", "es": "triple", "it": "triplo", "pt": "triplo"}
TRIPLES = frozenset(" ".join(_THRICE.values()).split())
"""Each is two units, since it stands for two of its three digits."""

Languages = frozenset[str] | None


class DigitRun(NamedTuple):
    first: int
    """The unit at which it begins."""
    digits: tuple[str, ...]
    """Those of each of its units."""
    languages: tuple[str, ...]
    """Those in which it may be said."""
    only: Languages
    """Set if it was typed in words, which are digits only in these."""
    has_plus: bool
    """Whether the unit before it is the `+` of a country's code."""

    def keys(self) -> set[str]:
        """The vocabulary keys of all its `spellings`."""
        found = set[str]()
        for _, _, group in self._groups():
            found.add(group)
            if len(group) <= _MAX_SAID_GROUP:
                found |= _keys(group, self.languages, self._is_long)
        return found

    def spellings(self, keys: Container[str]) -> Iterator[Spelling]:
        """Those whose words, folded, are among the `keys`."""
        for first, stop, group in self._groups():
            ways: list[tuple[Words, Languages]] = [((group,), self.only)] * (group in keys)
            if len(group) <= _MAX_SAID_GROUP:
                said = _said(group, self.languages, self._is_long).items()
                ways += [way for way in said if all(fold(word) in keys for word in way[0])]
            for words, only in ways:
                yield Spelling(first, stop, words, VARIANT, only, is_dictated=True)
                if self.has_plus and first == self.first:
                    yield Spelling(first - 1, stop, words, VARIANT, only, is_dictated=True)

    @property
    def _is_long(self) -> bool:
        return sum(map(len, self.digits)) >= _MIN_GROUPED

    def _groups(self) -> Iterator[tuple[int, int, str]]:
        """The units of each group, and its figures."""
        whole, n, is_long = "".join(self.digits), len(self.digits), self._is_long
        is_telephone = len(whole) >= MIN_TELEPHONE_DIGITS
        for first in range(n):
            for stop in range(first + 1, min(first + _MAX_GROUP, n) + 1):
                group = "".join(self.digits[first:stop])
                if is_long or group == whole or len(set(group)) == 1:
                    yield self.first + first, self.first + stop, group
                if not first and (is_telephone or self.has_plus):
                    yield self.first, self.first + stop, f"+{group}"
        for dotted in _dotted(whole) if is_telephone else ():
            yield self.first, self.first + n, dotted


def digit_runs(
    units: Sequence[str], languages: tuple[str, ...], codes: Container[int]
) -> list[DigitRun]:
    """The term's runs, in figures or in words. `codes` are the units inside mixed words."""
    found: dict[tuple[int, tuple[str, ...]], DigitRun] = {}
    readers: list[str | None] = [None]
    if len(units) >= _MIN_DIGITS:
        written_like = (languages_written_like(unit, languages) for unit in units)
        readers += dict.fromkeys(name for names in written_like for name in names)
    for language in readers:
        first, only = 0, frozenset([language]) if language else None
        for is_run, grouped in groupby(_as_digits(units, language), bool):
            digits = tuple(grouped)
            if is_run and len("".join(digits)) >= _MIN_DIGITS - (first in codes):
                has_plus = first > 0 and units[first - 1] == "+"
                run = DigitRun(first, digits, tuple(only or languages), only, has_plus)
                known = found.setdefault((first, digits), run)
                if known.only and only:
                    both = known.only | only
                    found[first, digits] = run._replace(languages=tuple(sorted(both)), only=both)
            first += len(digits)
    return list(found.values())


def _as_digits(units: Sequence[str], language: str | None) -> list[str]:
    """The digits that each unit stands for, if any."""
    names = digit_names(language) if language else {}
    repeating = [word for n in (2, 3) for word in _repeats(n, language)]
    found = [""] * (len(units) + 1)
    for at, unit in reversed(list(enumerate(units))):
        if unit.isdecimal():
            found[at] = fold(unit)
        else:
            found[at] = found[at + 1][:1] if unit in repeating else names.get(fold(unit), "")
    return found[:-1]


def repeats(word: str, language: str) -> int:
    """The digits that it adds to the next: 1 for `double`, 2 for `triple`, and else 0."""
    return next((n - 1 for n in (2, 3) if word in _repeats(n, language)), 0)


def _repeats(n_times: int, language: str | None) -> list[str]:
    return {2: _TWICE, 3: _THRICE}.get(n_times, {}).get(language or "", "").split()


def _names(digit: str, language: str) -> list[Words]:
    others = _OTHER_NAMES.get(language, {}).items()
    return cardinals(int(digit), language) + [(name,) for name, its in others if its == digit]


@cache
def digit_names(language: str) -> dict[str, str]:
    """Each digit, by its names, folded."""
    return {fold(" ".join(name)): d for d in "0123456789" for name in _names(d, language)}


@lru_cache(maxsize=2**14)
def _said(group: str, languages: tuple[str, ...], is_long: bool) -> dict[Words, Languages]:
    """The ways to say a group of a run, each with its languages."""
    found: dict[Words, frozenset[str]] = {}
    is_brief = len(group) < _MAX_SAID_GROUP or group.endswith("00")
    for language in languages if is_brief and group.isdecimal() else ():
        ways = _names(group, language) if len(group) == 1 else []
        if len(set(group)) == 1:
            names = [(group[0],), *_names(group[0], language)]
            ways += [(word, *name) for word in _repeats(len(group), language) for name in names]
        if is_long and len(group) > 1 and group[0] != "0":
            ways += cardinals(int(group), language)
        found |= {way: found.get(way, frozenset()) | {language} for way in ways}
    if "ko" in languages and len(group) > 1 and group.isdecimal():  # it writes a group as one word
        found[("".join(_KOREAN[int(digit)] for digit in group),)] = frozenset(["ko"])
    if is_long and len(group) == 1:  # speakers of many languages read digits out in English
        found |= dict.fromkeys(cardinals(int(group), "en"), frozenset(languages))
    return dict(found)


@lru_cache(maxsize=2**14)
def _keys(group: str, languages: tuple[str, ...], is_long: bool) -> set[str]:
    return {key for way in _said(group, languages, is_long) for word in way for key in folds(word)}


def _dotted(digits: str) -> set[str]:
    """`202.555.0147` and `06.12.34.56.78`, which are stored as one word."""
    found = {
        ".".join(digits[at : at + size] for at in range(0, len(digits), size)) for size in (1, 2, 4)
    }
    found.add(".".join(filter(None, (digits[:-10], digits[-10:-7], digits[-7:-4], digits[-4:]))))
    return {dotted for dotted in found if dotted.count(".") > 1}
