"""Differences of spelling that users do not type: accents, variant letters, and scripts."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from phonotact.text.words import TONE_LETTERS

VARIANT = 0.9
"""The weight of another spelling of the same speech. Under 1, so the exact one ranks first."""

OTHER_WORD = 0.02
"""The weight of a word that only looks like the term. It is listed, and is never a yes."""

# The accents of Latin, Greek and Cyrillic; Hebrew's and Arabic's vowel marks, and the tatweel; and
# the nukta of each Indian script. Other marks, such as Indic vowels and kana's voicing, stay.
_MARKS = re.compile(
    "(?<![иу])\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\u06d6-\u06ed\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc]"
)
_LETTERS = str.maketrans(
    dict(zip("ıøłđħðґ", "ioldhdг", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict(zip("ٱىیےکةۀہھ", "ايييكهههه", strict=True))  # Arabic, Persian and Urdu
    | {"\u0901": "\u0902"}  # Hindi's two signs for a nasal vowel
    | dict.fromkeys(TONE_LETTERS, "")
)
_HINDI_NASAL = re.compile("[ङञणनम]\u094d(?=[क-घच-झट-ढत-धप-भ])")
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN = re.compile("[a-z]")


def fold(word: str) -> str:
    """One of `word_keys`, without what a user may leave out or write otherwise."""
    return word if word.isascii() else _folded(word)


def folds(word: str) -> set[str]:
    """`fold`, and the spelling of a keyboard without umlauts: `müller` is `muller` or `mueller`."""
    return {word} if word.isascii() else {_folded(word), fold(word.translate(_DIGRAPHS))}


@lru_cache(maxsize=2**15)
def _folded(word: str) -> str:
    bare = _MARKS.sub("", unicodedata.normalize("NFD", word)).translate(_LETTERS)
    bare = unicodedata.normalize("NFC", _HINDI_NASAL.sub("\u0902", bare))
    bare = "".join(str(unicodedata.decimal(letter, letter)) for letter in bare)
    return (_simplifier()(bare) if _HAN.search(bare) else bare) or word


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC  # noqa: PLC0415 - only Chinese needs its tables

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def likeness(typed: str, written: str) -> float:
    """How far `written` stands for `typed`: 1, `VARIANT`, `OTHER_WORD`, or 0 if it is unrelated.

    Either may have no accents at all. Different accents make a different word: `côte` is
    not `côté`, nor `má` `mà`.
    """
    if typed == written:
        return 1.0
    if folds(typed).isdisjoint(folds(written)):
        return 0.0
    if not _LATIN.search(fold(typed)) or fold(typed) != fold(written):
        return VARIANT
    ours, theirs = _accents(typed), _accents(written)
    return VARIANT if ours == theirs or not ours or not theirs else OTHER_WORD


def _accents(word: str) -> list[tuple[int, str]]:
    """Each accent or tone, with the number of letters before it. Romanian has two that are one."""
    found, n_letters = [], 0
    for character in unicodedata.normalize("NFD", word).replace("\u0326", "\u0327"):
        if unicodedata.combining(character) or character in TONE_LETTERS:
            found.append((n_letters, character))
        else:
            n_letters += 1
    return found
