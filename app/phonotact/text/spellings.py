"""The ways in which a term may be written, whatever words a recognizer did write.

The term is cut into parts: its words, parted again between letters and digits. Its units are the
parts, with a long number cut into its digits. A `Spelling` is one way to write a run of units, and
any spellings that cover the units end to end make the term.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, combinations, groupby, pairwise
from typing import NamedTuple

from phonotact.text import numbers, respellings
from phonotact.text.addresses import MARK_NAMES, named_marks, typed_marks
from phonotact.text.classes import SIGN_NAMES
from phonotact.text.digits import MIN_TELEPHONE_DIGITS, TRIPLES
from phonotact.text.folding import VARIANT, fold
from phonotact.text.graph import Spelling, distinct
from phonotact.text.numbers import Words
from phonotact.text.words import SIGNS, is_unspaced, word_keys

_MAX_JOINED, _MAX_INITIALS, _MAX_NUMBER_WORDS = 4, 6, 20
_MAX_SPLIT_LETTERS = 30
_WITHOUT_SIGN = 0.85
_PART_OF_WORD = 0.3
"""The weight of one Chinese character or Korean syllable as a number. Most are part of a word."""

_PART = re.compile(r"\d[\d.]*|\D+")
_CAPITALS = re.compile(r"\b[A-Z](\.?[A-Z]){1,3}\b")
_NAMED_SIGNS = {
    word_keys(name): sign for sign, names in SIGN_NAMES.items() for name in names.split(", ")
}


class Cut(NamedTuple):
    """A term, as words, parts and units."""

    words: Words
    parts: Words
    units: Words
    first_part: tuple[int, ...]
    """Of each word, and then the number of parts."""
    first_unit: tuple[int, ...]
    """Of each part, and then the number of units."""
    codes: frozenset[int]
    """The parts of the words that mix letters and digits."""

    @classmethod
    def of(cls, words: Words) -> "Cut":
        of_word = list(map(_parts_of, words))
        parts = tuple(part for some in of_word for part in some)
        first_part = tuple(accumulate(map(len, of_word), initial=0))
        codes = frozenset(at for a, b in pairwise(first_part) if b > a + 1 for at in range(a, b))
        of_part = [_units_of(parts, at, is_code=at in codes) for at in range(len(parts))]
        units = tuple(unit for some in of_part for unit in some)
        first_unit = tuple(accumulate(map(len, of_part), initial=0))
        return cls(words, parts, units, first_part, first_unit, codes)


def _parts_of(word: str) -> list[str]:
    """`401k` is `401` and `k`. An ordinal such as `21st` is one part."""
    is_whole = word.isalpha() or numbers.NUMERAL.fullmatch(fold(word))
    return [word] if is_whole else _PART.findall(word)


def _units_of(parts: Words, at: int, *, is_code: bool) -> Sequence[str]:
    part, digits = parts[at], parts[at].replace(".", "")
    if part.isdecimal():
        n_near = sum(len(near) for near in parts[max(at - 1, 0) : at + 2] if near.isdecimal())
        return part if is_code or n_near > 2 else [part]
    if part.count(".") > 1 and digits.isdecimal() and len(digits) >= MIN_TELEPHONE_DIGITS:
        return digits
    return [part] * (2 if part in TRIPLES else 1)


def spellings(text: str, cut: Cut, languages: Sequence[str], *, is_strict: bool) -> list[Spelling]:
    """The spellings of the term, except those of its `digit_runs`. The typed ones come first.

    `languages` are those that the speech may be in. If it `is_strict`, no name is spelled out.
    The helpers here count in parts, which become units at the end.
    """
    parts, spans = cut.parts, zip(cut.words, pairwise(cut.first_part), strict=True)
    found = [Spelling(*span, (word,), 1.0, is_one_word=True) for word, span in spans]
    marks = {cut.first_part[at]: mark for at, mark in typed_marks(text, cut.words).items()}
    named = named_marks(parts, is_address=bool(marks))
    is_address, is_capitals = bool(marks or named), _CAPITALS.search(text) is not None
    for at, part in enumerate(parts):
        found.append(Spelling(at, at + 1, (part,), is_one_word=True))
        found += [Spelling(at, at + 1, words) for words in _parted(part) if words]
        # In a longer phrase, a name is as a rule the last word.
        may_be_name = (len(parts) <= 2 or at == len(parts) - 1) and len(part) > 2
        if is_address or at in cut.codes or (may_be_name and not is_strict):
            found += [Spelling(at, at + 1, words, is_dictated=True) for words in _spelled_out(part)]
        if part[0].isalpha() and "'" not in part and 2 <= len(part) <= _MAX_INITIALS:
            found.append(Spelling(at, at + 1, tuple(part), parted=() if is_capitals else (*part,)))
        found += [Spelling(at, at + 1, words, parted=words) for words in _compounded(part)]
    found += _respelt(parts, languages)
    found += _joins(parts)
    found += _in_words(parts, languages)
    found += _in_digits(parts, languages)
    found += _signs(parts, found)
    found += _marks(marks, named, found)
    if len(cut.units) > len(parts):
        unit = cut.first_unit
        found = [s._replace(first=unit[s.first], stop=unit[s.stop]) for s in found]
    return distinct(found)


def _parted(part: str) -> Iterator[Words]:
    """`l assurance` for `l'assurance`, `2,5` for `2.5`, and `10 dot 0 dot 1` for `10.0.1`."""
    if "'" in part or "." in part:
        yield tuple(filter(None, re.split("['.]", part)))
    if part.count(".") > 1:
        yield tuple(part.replace(".", " dot ").split())
    if part == "+":
        yield ("plus",)


def _spelled_out(part: str) -> Iterator[Words]:
    """`a n n a` and `a double n a` for `anna`."""
    letters = part.replace("'", "")
    if letters.isalpha() and letters != letters.upper() and len(letters) <= _MAX_SPLIT_LETTERS:
        yield tuple(letters)
        runs = [[*run] for _, run in groupby(letters)]
        yield tuple(w for run in runs for w in (["double", run[0]] if len(run) == 2 else run))


def _respelt(parts: Words, languages: Sequence[str]) -> Iterator[Spelling]:
    is_serbian = not respellings.SERBIAN.isdisjoint(languages)
    for at, part in enumerate(parts):
        for stop in range(at + 1, min(at + 2, len(parts)) + 1):
            for other in respellings.english_spellings(" ".join(parts[at:stop])):
                yield Spelling(at, stop, tuple(other.split()), is_one_word=" " not in other)
        if is_serbian or any(map(respellings.looks_serbian, parts)):
            for other in respellings.in_other_alphabet(part):
                yield Spelling(at, at + 1, (other,), VARIANT, respellings.SERBIAN, is_one_word=True)


def _marks(
    typed: Mapping[int, str], named: Sequence[int], others: Sequence[Spelling]
) -> list[Spelling]:
    """A mark that was `typed` before a part may be said, and a `named` one may be written."""
    said = [
        other._replace(
            words=name + other.words,
            weight=min(other.weight, VARIANT),
            is_one_word=False,
            is_dictated=True,
        )
        for other in others
        if other.first in typed and not other.parted
        for name in MARK_NAMES[typed[other.first]]
    ]
    return said + [
        other._replace(stop=other.stop + 1, weight=min(other.weight, VARIANT), is_one_word=False)
        for other in (*others, *said)
        if other.stop in named
    ]


def _compounded(part: str) -> Iterator[Words]:
    """`health care` for `healthcare`."""
    if part[0].isalpha() and "'" not in part and 3 <= len(part) <= _MAX_SPLIT_LETTERS:
        yield from _cuts(part, 2)
        # Korean spaces are uncertain anywhere. Elsewhere a compound of three has long parts.
        shortest = 1 if "가" <= part[0] <= "힣" else 3
        if 3 * shortest <= len(part) <= 5 * shortest + 1:
            yield from (words for words in _cuts(part, 3) if min(map(len, words)) >= shortest)


def _cuts(part: str, n_parts: int) -> Iterator[Words]:
    for places in combinations(range(1, len(part)), n_parts - 1):
        yield tuple(part[a:b] for a, b in pairwise([0, *places, len(part)]))


def _joins(parts: Sequence[str]) -> Iterator[Spelling]:
    """`email` for `e-mail`, but not `nowhere` for `now here`."""
    for first in range(len(parts)):
        for stop in range(first + 2, len(parts) + 1):
            run = tuple(parts[first:stop])
            joined, is_spelled = "".join(run), all(len(part) == 1 for part in run)
            if is_unspaced(run[0]) or is_unspaced(run[-1]) or run[0] in SIGNS or run[-1] in SIGNS:
                break
            if len(run) > _MAX_JOINED and not is_spelled:
                break
            if joined.isdigit():  # `digit_runs` has these
                continue
            # All the letters in a row are an acronym, or a name that is spelled out.
            beside = (*parts[max(first - 1, 0) : first], *parts[stop : stop + 1])
            is_name = is_spelled and (not beside or (len(run) > 2 and min(map(len, beside)) > 1))
            yield Spelling(first, stop, (joined,), parted=() if is_name else run)
            if len(run) == 2 and len(run[0]) <= 2 and joined.isalpha():  # `l' assurance`, `o brien`
                yield Spelling(first, stop, ("'".join(run),))


def _in_words(parts: Sequence[str], languages: Sequence[str]) -> Iterator[Spelling]:
    for at, part in enumerate(parts):
        for language in languages if part[0].isdigit() else ():
            only = frozenset([language])
            for figures in numbers.in_figures(fold(part), language)[1:]:
                yield Spelling(at, at + 1, figures, VARIANT, only)
            for words in numbers.readings(fold(part), language):
                joined = "".join(words)
                is_fragment = len(joined) == 1 and joined >= "\u3400"
                yield Spelling(at, at + 1, words, _PART_OF_WORD if is_fragment else VARIANT, only)
                if 1 < len(words) <= _MAX_JOINED and not is_unspaced(joined):
                    yield Spelling(at, at + 1, (joined,), VARIANT, only)


def _in_digits(parts: Sequence[str], languages: Sequence[str]) -> Iterator[Spelling]:
    """`25` for `twenty five`, and with a neighbour, `401k` for `four oh one k`."""
    for first, part in enumerate(parts):
        for language in numbers.languages_written_like(part, languages) if part.isalpha() else ():
            only = frozenset([language])
            for stop in range(first + 1, min(first + _MAX_NUMBER_WORDS, len(parts)) + 1):
                if not numbers.may_be_number(parts[stop - 1], language):
                    break
                for numeral in numbers.numerals(tuple(parts[first:stop]), language):
                    for figures in numbers.in_figures(numeral, language):
                        yield Spelling(first, stop, figures, VARIANT, only)
                    if first:
                        joined = parts[first - 1] + numeral
                        yield Spelling(first - 1, stop, (joined,), VARIANT, only)
                    if stop < len(parts):
                        joined = numeral + parts[stop]
                        yield Spelling(first, stop + 1, (joined,), VARIANT, only)


def _signs(parts: Sequence[str], others: Sequence[Spelling]) -> list[Spelling]:
    """A sign may be said in words or left out, and its name may be written as the sign."""
    found = []
    for at, part in enumerate(parts):
        for stop in (at + 1, at + 2):
            if sign := _NAMED_SIGNS.get(tuple(parts[at:stop])):
                found += [Spelling(at, stop, (sign,))] * (1 < len(parts) >= stop)
                if at and parts[at - 1].endswith("illion"):  # `$5 million`
                    found.append(Spelling(at - 1, at + 1, (sign, parts[at - 1])))
        if part in SIGNS:
            found += [Spelling(at, at + 1, name) for name, s in _NAMED_SIGNS.items() if s == part]
            found += [
                other._replace(
                    first=min(other.first, at),
                    stop=max(other.stop, at + 1),
                    weight=min(other.weight, _WITHOUT_SIGN),
                    is_one_word=False,
                )
                for other in others
                if other.stop == at or (at == 0 and other.first == 1)
            ]
    return found
