"""Web and mail addresses, whose marks one side may write and the other say.

Stored words have no punctuation, so `help@example.com` is `help example com`.
"""

import re
from collections.abc import Sequence

from phonotact.text.numbers import Words
from phonotact.text.words import word_keys

_NAMES = {
    ".": "dot, point, punto, ponto, punkt, punt, kropka, nokta, tačka, точка",
    "@": "at, arroba, arobase, chiocciola, apenstaartje, małpa, собака",
    "_": "underscore, guion bajo, unterstrich, tiret bas",
    "-": "dash, hyphen, minus, guion, tiret, bindestrich",
    "/": "slash, forward slash, barra, schrägstrich",
}
MARK_NAMES = {mark: list(map(word_keys, names.split(", "))) for mark, names in _NAMES.items()}
_MARK_OF = {name[0]: mark for mark, names in MARK_NAMES.items() for name in names if not name[1:]}

_ADDRESS = re.compile(r"(?<!\S)\S*?\w(?:@\w|\.[^\W\d_]{2})\S*")
_MARK = re.compile(r"(?<=[^\W_])[.@_/-](?=[^\W_])")
_DOMAIN = re.compile("com|org|net|edu|gov|mil|int|info|biz|app|dev|io|ai|co|uk|eu|fr|nl|ru|br")


def typed_marks(text: str, words: Words) -> dict[int, str]:
    """The marks of the addresses in `text`, each by the position of the word after it."""
    found = {}
    for address in _ADDRESS.finditer(text):
        for mark in _MARK.finditer(text, *address.span()):
            before = word_keys(text[: mark.start()])
            if before == words[: len(before)] and len(before) < len(words):
                found[len(before)] = mark[0]
    return found


def named_marks(words: Sequence[str], *, is_address: bool) -> list[int]:
    """The positions of the words that name a mark, if the term is an address.

    It is one if it has a dot before a domain. Many domains of two letters are words too, as in
    `el punto es`, so those need an `at`, a `www` or the English `dot`, and must end the address.
    """
    inner = [at for at in range(1, len(words) - 1) if words[at] in _MARK_OF]
    for at in (at for at in inner if _MARK_OF[words[at]] == "."):
        stop = next((later for later in inner if later > at), len(words))
        rest = "".join(words[at + 1 : stop])  # it may be spelled out
        is_hinted = words[at] == "dot" or any(
            word == "www" or _MARK_OF.get(word) == "@" for word in words[:at]
        )
        is_domain = _DOMAIN.fullmatch(words[at + 1]) or _DOMAIN.fullmatch(rest)
        is_address |= bool(is_domain) or (is_hinted and len(rest) == 2 and rest.isalpha())
    return inner if is_address else []
