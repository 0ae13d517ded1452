"""How many digits are said by words that dictate a number, in any language with number words."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby

from phonotact.arrays import batched
from phonotact.text.classes import is_function_word
from phonotact.text.digits import digit_names, repeats
from phonotact.text.folding import fold
from phonotact.text.languages import NAMED_CODES
from phonotact.text.numbers import cardinals, languages_written_like, quantities, values_in

_WORDS_AT_ONCE, _LONGEST_WORD = 12, 200
"""No one quantity that matters here is longer, and reading takes time with the square."""
_TELLING_DIGITS = 3


@cache
def number_languages() -> tuple[str, ...]:
    return tuple(language for language in NAMED_CODES if cardinals(3, language))


def digits_said(words: Sequence[str], language: str) -> list[float]:
    """Each word's share of the digits. `forty five` has 2, and `two thousand and one` has 4."""
    shares = [0.0] * len(words)
    for is_number, run in groupby(range(len(words)), lambda k: language in _languages_of(words[k])):
        # A link, such as `and`, is part of a number only between two of its words.
        if valued := [k for k in run if is_number and _count((words[k],), language)]:
            for some in batched(range(valued[0], valued[-1] + 1), _WORDS_AT_ONCE):
                n_digits = _count(tuple(words[k] for k in some), language)
                shares[some[0] : some[-1] + 1] = [n_digits / len(some)] * len(some)
    return shares


def languages_dictated(words: Sequence[str]) -> set[str]:
    """Those in which some neighbouring words make several digits. `on on` is not Turkish."""
    found, runs = set[str](), dict[str, list[str]]()
    for word in (*words, ""):
        languages = _languages_of(word)
        for language in [ended for ended in runs if ended not in languages]:
            run = runs.pop(language)
            n_digits = _count(tuple(run[:_WORDS_AT_ONCE]), language)
            if n_digits >= _TELLING_DIGITS and not all(map(_is_common, run)):
                found.add(language)
        for language in languages:
            runs.setdefault(language, []).append(word)
    return found


def _is_common(word: str) -> bool:
    return is_function_word(word) or word == "on"


@lru_cache(maxsize=2**16)
def _languages_of(word: str) -> frozenset[str]:
    """Those in which the word may be part of a number, as `and` may be."""
    if not 0 < len(word) <= _LONGEST_WORD:
        return frozenset()
    return frozenset(
        language
        for language in languages_written_like(word, number_languages())
        if values_in([word], language) is not None or _as_named(word, language)
    )


def _as_named(word: str, language: str) -> int:
    """The digits of a word that only dictation uses, such as `zwo`, or `triple` before a digit."""
    return int(fold(word) in digit_names(language)) or repeats(word, language)


@lru_cache(maxsize=2**12)
def _count(words: tuple[str, ...], language: str) -> int:
    n_digits = 0
    for is_named, run in groupby(words, lambda word: values_in([word], language) is None):
        if is_named:
            n_digits += sum(_as_named(word, language) for word in run)
        else:
            values = values_in([*run], language) or ()
            n_digits += sum(len(str(quantity)) for quantity in quantities(values))
    return n_digits
