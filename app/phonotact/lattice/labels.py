"""How the labels of different recognizers are compared and quoted."""

import re
import unicodedata
from collections.abc import Collection, Container, Iterable
from itertools import pairwise

from phonotact.text.words import PRONUNCIATION_NUMBER, SIGNS, UNSPACED, word_keys

_MARKER = re.compile(
    r"!(null|enter|exit|sent_start|sent_end|sil)|<(/?s|eps|sil|blk|noise|spoken_noise|no-speech)>"
    r"|\*delete\*|\[(?!unk\])[^\[\]]*\]|\+\+?[a-z]+\+\+?",
    re.IGNORECASE,
)
REDACTED = "[redacted]"
"""The marker that stands where words were erased. Like any marker, it cannot be searched for."""
DISAMBIGUATION = re.compile(r"#\d+")
"""Kaldi's `#0`, `#1` and so on. In a transcript these are words: "we're #1"."""

_PAUSES = frozenset({"sil", "sp", "spn", "nsn", "pau", "int", "spk", "h#", "epi", "oth", "<unk>"})
_POSITION = re.compile(r"(?<=.)_[BIES]$")
_CONTEXT = re.compile(r"(?:[^-+]+-)?([^-+]+)(?:\+[^-+]+)?")
_CJK = "[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff0f\uff1a-\uff20]"
"""Han, kana and their punctuation, which take no space even beside a figure or a Latin word."""
_ALONE = f"(?:{UNSPACED.pattern}|{_CJK})"
_PIECE = re.compile(rf"{_ALONE}|(?:(?!{_ALONE})\S)+")
_NEEDLESS_SPACE = re.compile(f"(?<={_ALONE}) (?={_ALONE})")
_SPACE_BESIDE_CJK = re.compile(f"(?<={_CJK}) | (?={_CJK})")
_LONGEST_QUOTED = 200


def is_marker(symbol: str) -> bool:
    """Whether recognizers write this for something that is not speech, such as `!NULL`."""
    return _MARKER.fullmatch(symbol) is not None


def label_keys(symbol: str) -> tuple[str, ...]:
    """The `word_keys` of what a recognizer wrote. A marker, such as `[noise]`, has none."""
    return () if not symbol[:1].isalnum() and is_marker(symbol) else word_keys(symbol)


def as_written(symbol: str) -> list[str]:
    """The words of a recognizer's symbol, for quoting. They keep their case and punctuation.

    Where each character is a word, it keeps its vowel signs, its tone marks and any stop after it.
    """
    if symbol.isascii() and symbol.isalnum() and len(symbol) <= _LONGEST_QUOTED:
        return [symbol]
    text = " ".join(PRONUNCIATION_NUMBER.sub("", symbol).split())
    starts, has_word = [0], False
    for piece in _PIECE.finditer(text):
        is_spoken, opens = is_word(piece[0]), unicodedata.category(piece[0][0]) in ("Ps", "Pi")
        if has_word and (is_spoken or opens):
            starts.append(piece.start())
        has_word = is_spoken or (has_word and not opens)
    spans = pairwise([*starts, len(text)] if text else [])
    return [text[start:stop].rstrip()[:_LONGEST_QUOTED] for start, stop in spans]


def is_word(text: str) -> bool:
    """False for punctuation by itself."""
    return any(map(str.isalnum, text)) or text.rstrip(".,?!") in (*SIGNS,)


def join_words(words: Iterable[str]) -> str:
    """With spaces, except in the scripts that are written without."""
    text = " ".join(words)
    return text if text.isascii() else _NEEDLESS_SPACE.sub("", text)


def is_spaced(before: str, after: str) -> bool:
    """Whether running text has a space between two words. A quote keeps more, to show its words."""
    text = join_words([before, after])
    return " " in text and not _SPACE_BESIDE_CJK.search(text)


def phone_key(symbol: str, *, positioned: bool = True) -> str:
    """A phone without its word position (`AH_B`) or context (`k-ah+t`); "" for a pause."""
    symbol = unicodedata.normalize("NFC", symbol)
    if positioned:
        symbol = _POSITION.sub("", symbol)
    if in_context := _CONTEXT.fullmatch(symbol):
        symbol = in_context[1]
    is_pause = symbol.lower() in _PAUSES or is_marker(symbol) or DISAMBIGUATION.fullmatch(symbol)
    return "" if is_pause else symbol


def phone_keys(symbols: Collection[str]) -> set[str]:
    """The phones that a recognizer's symbols stand for.

    Either most symbols have a word position or none has: in SAMPA, `t_S` is a phone of its own.
    """
    positioned = 2 * sum(_POSITION.search(symbol) is not None for symbol in symbols) >= len(symbols)
    return {phone_key(symbol, positioned=positioned) for symbol in symbols} - {""}


def match_phone(symbol: str, phones: Container[str], *, caseless: bool) -> str | None:
    """The member of `phones` that `symbol` means, "" for a pause, or None.

    An exact match wins. Then a stress digit goes, and case too in a `caseless` phone set.
    """
    if (key := phone_key(symbol, positioned=False)) not in phones:
        key = phone_key(symbol)
    if not key or key in phones:
        return key
    spellings = [key, key[:-1]] if key[-1] in "012" else [key]
    if caseless:
        bare = _POSITION.sub("", key.upper())
        if not phone_key(bare):
            return ""
        spellings += [
            case(s) for s in (bare, bare.rstrip("012")) for case in (str.upper, str.lower)
        ]
    return next((spelling for spelling in spellings if spelling in phones), None)
