"""From text to words, in the form in which they are stored and compared."""

import re
import unicodedata
from functools import lru_cache

UNKNOWN_WORD = "<unk>"

SIGNS = "%$€£&"
"""Signs that are spoken. Each is a word of its own."""

TONE_LETTERS = "".join(map(chr, [*range(0x2E5, 0x2EC), *range(0xA700, 0xA717)]))
"""Such as `˥`. Unicode calls them symbols, but they belong to the syllable before them."""

# Thai, Lao, Myanmar, kana and Han are written without spaces, so each character is a word.
UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff])")
PRONUNCIATION_NUMBER = re.compile(r"(?<=.)\(\d+\)$")

_APOSTROPHES = dict.fromkeys(map(ord, "\u2019\u2018\u02bc`\u00b4"), "'")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_INITIALS = re.compile(r"(?<![^\W_])[^\W\d_](?:\.[^\W\d_](?![^\W_]))+")
_FULL_STOP = re.compile(r"(?<!\d)\.|\.(?!\d)")
_PRICE = re.compile(r"([$€£]) ?(\d[\d.]*+)")
_SIGN = re.compile(f"[{SIGNS}]")


def is_unspaced(character: str) -> bool:
    return UNSPACED.match(character) is not None


def word_keys(text: str) -> tuple[str, ...]:
    """The words of `text`, in the form in which they are compared.

    Case, Unicode form, a pronunciation number as in `was(2)` and punctuation do not count.
    Punctuation parts words, except for apostrophes, the stops of initials and a number's commas:
    `e-mail` is two words and `U.S.` is one. `3.5` keeps its point, and `C++` its signs. A currency
    sign follows its amount, as it does in speech.
    """
    return (text.lower(),) if text.isascii() and text.isalnum() else _normalised(text)


@lru_cache(maxsize=2**15)
def _normalised(text: str) -> tuple[str, ...]:
    if text.lower() in (UNKNOWN_WORD, "[unk]"):
        return (UNKNOWN_WORD,)
    text = PRONUNCIATION_NUMBER.sub("", text).translate(_APOSTROPHES)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = _THOUSANDS_COMMA.sub("", text.replace("i\u0307", "i"))
    text = _FULL_STOP.sub(" ", _INITIALS.sub(lambda run: run[0].replace(".", ""), text))
    text = _SIGN.sub(r" \g<0> ", _PRICE.sub(r" \2\1", text))
    words = UNSPACED.sub(r" \1 ", "".join(map(_in_word, text))).split()
    return tuple(filter(None, (word.lstrip(TONE_LETTERS).strip("'") for word in words)))


def _in_word(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return character if category[0] in "LMN" or character in "'.+#" + SIGNS + TONE_LETTERS else " "
