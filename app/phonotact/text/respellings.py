"""One word in two standards of writing: British and American, and Serbian's two alphabets."""

import re
from functools import cache
from itertools import islice, product

# Each rule is the letters before, the British ones, the American ones, and the letters after.
_RULES = (
    (
        r"\w*(?:arb|ard|arm|behavi|cand|clam|col|demean|endeav|fav|ferv|flav|glam|hon|hum|lab"
        r"|neighb|od|parl|ranc|rig|rum|sav|savi|splend|tum|val|vap|vig)",
        *("our", "or", "s?|ed|ings?|ers?|y|ies|abl[ey]|ites?|ful|less|hoods?|al|ly"),
    ),
    (r"\w{2,}[^aeiouwv]", "is", "iz", "e[drs]?|ers|ing|able|ations?|ational"),
    (r"\w{3,}l", "ys", "yz", "e[drs]?|ers|ing"),
    (r"\w*(?:cent|met|lit|theat|fib|calib|somb|spect|meag|sab|lust)", "re", "er", "s?"),
    (r"\w*cent", "r", "er", "ed|ing"),
    (
        r"\w*(?:cance|trave|labe|mode|fue|signa|leve|marve|counse|dia|tota|channe|equa|jewe|tunne"
        r"|quarre|pane|funne|riva|due|peda|initia|shove|spira|swive|unrave|woo)",
        *("ll", "l", "ed|ing|[eo]rs?|ous|ations?|en"),
    ),
    ("enro|fulfi|insti|disti|insta|appa", "l", "ll", "s?|ments?"),
    ("ski|wi", "l", "ll", "ful|fully"),
    ("(?:un)?(?:defen|offen|licen|preten)", "c", "s", "e[ds]?|ing|eless"),
    ("practi", "s", "c", "e[ds]?|ing"),
    ("catal|dial|anal|monol", "ogue", "og", "s?"),
    ("catal", "ogu", "og", "ed|ing"),
    ("p|orthop|encyclop", "ae", "e", r"d(?:ia|ic|oph)\w*"),
    ("h|an|leuk|isch|septic", "ae", "e", r"m(?:ia|ic|o\w{4}|at)\w*|sth\w+"),
    ("gyn|arch|c|f", "ae", "e", r"(?:col|olog|sarean)\w*|ces|cal"),
    ("f?", "oe", "e", r"strogen|sophag\w+|dema|tus|tal"),
    ("diarrh", "oe", "e", "a"),
    ("judg|acknowledg", "e", "", "ments?"),
    ("ag", "e", "", "ing"),
    ("program|(?:kilo|milli)?gram", "me", "", "s?"),
    ("(?:pay)?che", "que", "ck", "s?|books?"),
    ("man", "oeuvre", "euver", "s?"),
    ("man", "oeuvr", "euver", "ed|ing"),
    ("jewel", "lery", "ry", ""),
    ("alumin", "ium", "um", ""),
    ("", "aero", "air", "planes?"),
    ("special", "it", "t", "y|ies"),
    ("gr", "e", "a", "y(?:s|ed|ish)?"),
    ("m|sm", "ou", "o", "ld(?:s|y|ed|ing|er|ering)?"),
    ("m", "ou", "u", "staches?"),
    ("m", "u", "o", "ms?"),
    ("pl", "ough", "ow", "s?|ed|ing"),
    ("s", "c", "k", r"eptic\w*"),
    ("sul", "ph", "f", "ur|[ai]tes?|ides?"),
    ("co", "s", "z", "y|ier"),
    ("t", "y", "i", "res?"),
    ("p", "y", "a", "jamas"),
    ("", "ke", "cu", "rbs?"),
    ("", "e", "i", "nquir(?:e[ds]?|ing|y|ies)"),
    ("art", "e", "i", "facts?"),
)
_SAME = [("ok", "okay"), ("alright", "all right"), ("mr", "mister")]

SERBIAN = frozenset({"sr", "bs", "hr", "sh", "cnr"})
"""Recognizers confuse these, so Serbian in either alphabet may come under any of their codes."""

_CYRILLIC = "абвгдђежзијклљмнњопрстћуфхцчџш"
_LATIN = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š"
_TO_LATIN = dict(zip(_CYRILLIC, _LATIN.split(), strict=True))
_TO_CYRILLIC = {latin: [cyrillic] for cyrillic, latin in _TO_LATIN.items()}
# Two letters are nearly always one, but not in `injekcija`.
_TO_CYRILLIC |= {"nj": ["њ", "нј"], "dž": ["џ", "дж"], "dj": ["ђ", "дј"]}
_UNACCENTED = {"c": ["ц", "ч", "ћ"], "s": ["с", "ш"], "z": ["з", "ж"], "dz": ["џ", "дз"]}
_LATIN_LETTER = re.compile("[lnd]j|dž|.")
_UNACCENTED_LETTER = re.compile("[lnd]j|dz|.")
_SERBIAN_LETTER = re.compile("[ђјљњћџčćđšž]")
_MAX_GUESSES = 54


def english_spellings(written: str) -> list[str]:
    """`canceled` for `cancelled`, `okay` for `ok`, and the reverse. Some may be no word at all."""
    found = [other for pair in _SAME if written in pair for other in pair if other != written]
    word, apostrophe, ending = written.partition("'")
    for letters, other, rule in _rules():
        if letters in word and (parts := rule.fullmatch(word)):
            found.append(parts[1] + other + parts[2] + apostrophe + ending)
    return found


@cache
def _rules() -> list[tuple[str, str, re.Pattern[str]]]:
    """The letters to replace, those to put there, and the words in which; in both directions."""
    return [
        (pair[side], pair[1 - side], re.compile(f"({before}){pair[side]}({after})"))
        for before, *pair, after in _RULES
        for side in (0, 1)
    ]


def looks_serbian(word: str) -> bool:
    """Whether it has a letter that neither English nor Russian has."""
    return _SERBIAN_LETTER.search(word) is not None


def in_other_alphabet(word: str) -> list[str]:
    """`ugovor` for `уговор`, and the reverse. One typed without accents has several readings."""
    if all(map(_TO_LATIN.__contains__, word)):
        return ["".join(map(_TO_LATIN.__getitem__, word))]
    table = _TO_CYRILLIC | _UNACCENTED if word.isascii() else _TO_CYRILLIC
    letters = (_UNACCENTED_LETTER if word.isascii() else _LATIN_LETTER).findall(word)
    readings = product(*(table.get(letter, ()) for letter in letters))
    return list(map("".join, islice(readings, _MAX_GUESSES)))
