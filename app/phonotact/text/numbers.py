"""Numbers as words, by the rules of Unicode's CLDR, and back."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, product, takewhile
from typing import TYPE_CHECKING

from phonotact.text.folding import fold
from phonotact.text.words import word_keys

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

Words = tuple[str, ...]

COMMON_LANGUAGES = (
    *("en", "es", "fr", "de", "it", "pt", "nl", "pl", "tr", "sv"),
    *("id", "ru", "uk", "ar", "fa", "he", "hi", "zh", "ja", "ko"),
)
"""Those that are tried where the language of the speech is not known."""

NUMERAL = re.compile(r"(\d{1,20})(?:\.(\d{1,6})|(st|nd|rd|th|er|re|e|eme|o|a))?", re.ASCII)
"""A whole number, a decimal or an ordinal, folded."""

_MAX_CARDINAL_DIGITS = 12
_DECIMAL_POINT = frozenset({"en", "zh", "yue", "ja", "ko", "hi", "he", "th", "tl", "ms"})
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_MAX_ORDINAL = 100
_RULES_OF = {"no": "nb", "tl": "fil"}
_SCALES = tuple(10**power for power in range(2, 10))
_MAX_PARSES = 12
_ORDINAL_ENDINGS = {"en": ("st", "nd", "rd", "th"), "fr": ("er", "re", "e", "eme")}
_LINKS = "a", "and", "und", "en", "et", "y", "e", "og", "و", "ו"


@cache
def _rules(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine  # noqa: PLC0415 - most searches are for no number

    names = {language, _RULES_OF.get(language, language)} & {*RbnfEngine.get_supported_languages()}
    return RbnfEngine.for_language(min(names)) if names else None


def _spelled(number: int | str, language: str, *kinds: str) -> list[Words]:
    """In each gender and case of these kinds of CLDR's rule sets, the usual form first."""
    rules = _rules(language)
    found: dict[Words, None] = {}
    for name in rules.rulesets if rules else ():
        kind = "year" if "year" in name else name.removeprefix("spellout-").partition("-")[0]
        if rules and kind in kinds and name.startswith("spellout") and "financial" not in name:
            with suppress(Exception):  # a rule set need not cover every number, and fails variously
                text = "".join(rules.iter_format_number(number, name)).replace("\xad", "")
                if not any(map(str.isdigit, text)):
                    found[word_keys(text)] = None
    in_latin = _spelled(number, "sr_Latn", *kinds) if language == "sr" else []
    return [words for words in found if words] + in_latin


@lru_cache(maxsize=4096)
def cardinals(number: int, language: str) -> list[Words]:
    """The ways to say a quantity."""
    found = _spelled(number, language, "numbering", "cardinal")
    if language == "en" and number >= 100:
        found += [("a", *words[1:]) for words in found if words[0] == "one"]
        if 1000 < number < 10_000 and number % 1000 and not number % 100:
            found.append((*cardinals(number // 100, language)[0], "hundred"))
    return found


@lru_cache(maxsize=4096)
def readings(numeral: str, language: str) -> list[Words]:
    """The ways to say a `NUMERAL`: as a quantity, as a year or a room, and digit by digit."""
    if (parts := NUMERAL.fullmatch(numeral)) is None or _rules(language) is None:
        return []
    whole, fraction, ending = parts.groups()
    is_plain = len(whole) <= _MAX_CARDINAL_DIGITS and (whole == "0" or whole[0] != "0")
    if ending:
        return _spelled(int(whole), language, "ordinal") if is_plain else []
    found = []
    if fraction:
        found += _spelled(numeral, language, "numbering", "cardinal") if is_plain else []
        if len(fraction) == 2 and is_plain:  # a price or a time: "nine thirty"
            found += _in_two(whole, fraction, language)
        return list(dict.fromkeys(found))
    if is_plain:
        found += cardinals(int(whole), language)
        if 3 <= len(whole) <= 4:
            found += _spelled(int(whole), language, "year") + _in_two(
                whole[:-2], whole[-2:], language
            )
    if len(whole) > 2 or not is_plain:
        found += _digit_by_digit(whole, language)
    return list(dict.fromkeys(found))


def in_figures(numeral: str, language: str) -> list[Words]:
    """The ways to write a `NUMERAL`, itself first: `1.500` for `1500`, `5 million` for 5000000."""
    found: list[Words] = [(numeral,)]
    has_decimal_comma = language not in _DECIMAL_POINT
    if has_decimal_comma and _DOTTED_THOUSANDS.fullmatch(numeral):
        found.append((numeral.replace(".", ""),))
    elif has_decimal_comma and "." in numeral:
        found.append(tuple(numeral.split(".")))
    if numeral.isdigit() and numeral[0] != "0" and 3 < len(numeral) <= _MAX_CARDINAL_DIGITS:
        groups = f"{int(numeral):_}".split("_")
        found += [(".".join(groups),), tuple(groups)] * has_decimal_comma
        if len(groups) > 2 and not int("".join(groups[1:])):
            found += [(groups[0], w[-1]) for w in cardinals(int(numeral), language) if len(w) > 1]
    return found


def _in_two(first: str, second: str, language: str) -> list[Words]:
    heads = cardinals(int(first), language)[:1]
    tails = _digit_by_digit(second, language) if second[0] == "0" else []
    return [a + b for a in heads for b in tails or cardinals(int(second), language)[:1]]


def _digit_by_digit(digits: str, language: str) -> list[Words]:
    names = [cardinals(int(digit), language) for digit in digits]
    words = tuple(word for name in names for word in name[0]) if all(names) else ()
    with_oh = tuple("oh" if word == "zero" else word for word in words)
    return [words, with_oh][: 1 + (language == "en")] if words else []


def _letters(words: Sequence[str]) -> str:
    return "".join(map(fold, words))


def languages_written_like(word: str, languages: Sequence[str]) -> list[str]:
    """Those whose numbers are in the word's script. This spares the others' tables."""
    script = _script(word)
    return [name for name in languages if script in _scripts(name)]


@cache
def _scripts(language: str) -> set[str]:
    return {_script(words[0]) for words in cardinals(3, language)}


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def numerals(words: Words, language: str) -> list[str]:
    """The `NUMERAL`s that are read as these words: the inverse of `readings`."""
    letters = _letters(words)
    return [
        numeral
        for numeral in dict.fromkeys(_guesses(letters, language))
        if letters in map(_letters, readings(numeral, language))
    ]


def may_be_number(word: str, language: str) -> bool:
    """Whether the word can be part of a number. Most words are told quickly that they cannot."""
    parts, letters = _parts(language), fold(word)
    return letters in parts.ordinals or letters == parts.point or bool(parts.parses(letters))


def is_quantity(words: Words, language: str) -> bool:
    """Whether the words make one number, as `twenty five` does and `five twenty` does not."""
    letters = _letters(words)
    totals = {_total(values) for values in _parts(language).parses(letters) if values}
    return any(
        letters in map(_letters, cardinals(total, language))
        for total in totals
        if total < 10**_MAX_CARDINAL_DIGITS
    )


def values_in(words: Sequence[str], language: str) -> tuple[int, ...] | None:
    """The fewest parts that make up the words, such as 2, 100 and 45. None if there are none."""
    return next(iter(_parts(language).parses(_letters(words))), None)


def quantities(values: Sequence[int]) -> list[int]:
    """The numbers that parts in a row make: 4, 5, 2, 100, 6 make 4, 5 and 206.

    A scale by itself, as in `a million`, is seldom exact, and makes 1.
    """
    groups: list[list[int]] = []
    for value in values:
        last = groups[-1][-1] if groups else 0
        is_round = last >= 20 and last % 10 == 0
        fits = 0 < value < (last if last >= 100 else 10)
        if (value in _SCALES and 0 < last != value) or (is_round and fits):
            groups[-1].append(value)
        else:
            groups.append([value])
    return [1 if len(group) == 1 and group[0] in _SCALES else _total(group) for group in groups]


def _guesses(letters: str, language: str) -> Iterator[str]:
    parts = _parts(language)
    if letters in parts.ordinals:
        yield from (f"{parts.ordinals[letters]}{end}" for end in _ORDINAL_ENDINGS[language])
    for values in filter(None, parts.parses(letters)):
        yield str(_total(values))
        yield "".join(map(str, values))
        yield f"{values[0]}.{''.join(map(str, values[1:]))}"
    before, point, after = letters.partition(parts.point or " ")
    for whole in parts.parses(before) if point else ():
        yield from (f"{_total(whole)}.{''.join(map(str, rest))}" for rest in parts.parses(after))


def _total(values: Sequence[int]) -> int:
    """A scale multiplies the smaller values before it: 2, 100, 5, 1000, 30 make 205,030."""
    terms: list[int] = []
    for value in values:
        smaller = 0
        while value in _SCALES and terms and terms[-1] < value:
            smaller += terms.pop()
        terms.append(value * (smaller or 1))
    return sum(terms)


class _Parts:
    """The words, or parts of words, that a language builds its numbers from, with their values."""

    def __init__(self, language: str) -> None:
        self._values: dict[str, int | None] = dict.fromkeys(_LINKS)
        self._values |= {"en": {"oh": 0}, "zh": {"一十": 10}}.get(language, {})
        for number in (*range(100), *range(100, 1000, 100)):
            self._values |= dict.fromkeys(map(_letters, cardinals(number, language)), number)
        # A round number may change before a smaller one: `cien`, but `ciento tres`.
        for number, three in product((80, 100), map(_letters, cardinals(3, language))):
            for letters in map(_letters, cardinals(number + 3, language)):
                if letters.endswith(three):
                    self._values.setdefault(letters.removesuffix(three), number)
        for scale in _SCALES:
            for name in _scale_names(scale, language):
                self._values.setdefault(name, scale)
        self._longest = max(map(len, self._values))
        decimal = _spelled("3.3", language, "numbering", "cardinal")
        self.point = _letters(decimal[0][1:-1]) if decimal else ""
        self.ordinals = {
            _letters(words): number
            for number in range(1, _MAX_ORDINAL + 1 if language in _ORDINAL_ENDINGS else 0)
            for words in _spelled(number, language, "ordinal")
        }

    def parses(self, letters: str) -> list[tuple[int, ...]]:
        """The values of the parts, for a few of the ways to make up these letters from parts."""
        ending_at: dict[int, list[tuple[int, ...]]] = {0: [()]}
        for at in range(len(letters)):
            for stop in range(at + 1, min(at + self._longest, len(letters)) + 1):
                if at not in ending_at:
                    break
                if (part := letters[at:stop]) in self._values:
                    value = self._values[part]
                    longer = [v if value is None else (*v, value) for v in ending_at[at]]
                    ways = chain(ending_at.get(stop, ()), longer)
                    ending_at[stop] = sorted(set(ways), key=lambda v: (len(v), v))[:_MAX_PARSES]
        return ending_at.get(len(letters), [])


_parts = cache(_Parts)


def _scale_names(scale: int, language: str) -> list[str]:
    """`thousand` from `two thousand`, and `tausend` from `fünftausend` and `achttausend`."""
    one, two, five, eight = (cardinals(times * scale, language) for times in (1, 2, 5, 8))
    names = [fold(words[-1]) for words in one + [w for w in two + five if len(w) > 1]]
    if five and eight:
        pairs = zip(_letters(five[0])[::-1], _letters(eight[0])[::-1], strict=False)
        names.append("".join(a for a, _ in takewhile(lambda p: p[0] == p[1], pairs))[::-1])
    return names
