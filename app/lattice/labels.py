"""How the labels of different recognizers, and the terms that users type, are compared."""

import re
import unicodedata
from collections.abc import Collection, Container
from functools import lru_cache

UNKNOWN_WORD = "<unk>"

_MARKER = re.compile(
    r"!(null|enter|exit|sent_start|sent_end|sil)|<(/?s|eps|sil|blk|noise|spoken_noise|no-speech)>"
    r"|\*delete\*|\[(?!unk\])[^\[\]]*\]|\+\+?[a-z]+\+\+?|#\d+",
    re.IGNORECASE,
)
_PAUSES = frozenset({"sil", "sp", "spn", "nsn", "pau", "int", "spk", "h#", "epi", "oth", "<unk>"})
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_POSITION = re.compile(r"(?<=.)_[BIES]$")
_CONTEXT = re.compile(r"(?:[^-+]+-)?([^-+]+)(?:\+[^-+]+)?")
_APOSTROPHES = dict.fromkeys(map(ord, "\u2019\u2018\u02bc`\u00b4"), "'")

# Thai, Lao, Myanmar, kana and Han are written without spaces, so each character is a word.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff])")


def is_marker(symbol: str) -> bool:
    """Whether recognizers write this for something that is not speech, such as `!NULL`."""
    return _MARKER.fullmatch(symbol) is not None


def word_keys(text: str) -> tuple[str, ...]:
    """The words of `text`, in the form in which they are compared.

    Case, Unicode form, a pronunciation number as in `was(2)` and punctuation do not count.
    Punctuation parts words, except for apostrophes, full stops and a number's commas:
    `e-mail` is two words and `U.S.` is one. `3.5` keeps its point, and `C++` its signs.
    """
    return (text.lower(),) if text.isascii() and text.isalnum() else _normalised(text)


@lru_cache(maxsize=2**15)
def _normalised(text: str) -> tuple[str, ...]:
    if is_marker(text):
        return ()
    if text.lower() in (UNKNOWN_WORD, "[unk]"):
        return (UNKNOWN_WORD,)
    text = _VARIANT.sub("", text).translate(_APOSTROPHES)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|(?<!\d)\.|\.(?!\d)", "", text).replace("i\u0307", "i")
    words = _UNSPACED.sub(r" \1 ", "".join(map(_in_word, text))).split()
    return tuple(filter(None, (word.strip("'") for word in words)))


def _in_word(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return character if category[0] in "LMN" or character in "'.+#" else " "


def phone_key(symbol: str, *, positioned: bool = True) -> str:
    """A phone without its word position (`AH_B`) or context (`k-ah+t`); "" for a pause."""
    symbol = unicodedata.normalize("NFC", symbol)
    if positioned:
        symbol = _POSITION.sub("", symbol)
    if in_context := _CONTEXT.fullmatch(symbol):
        symbol = in_context[1]
    return "" if symbol.lower() in _PAUSES or is_marker(symbol) else symbol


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
