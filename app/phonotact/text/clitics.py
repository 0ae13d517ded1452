"""Articles, possessives and particles that are written as part of their word."""

import re
from functools import lru_cache

from phonotact.text.folding import OTHER_WORD, VARIANT

_DOUBTFUL = 0.4

# French, Italian and Catalan drop the vowel of these before another vowel.
_ELISION = re.compile(
    r"(?:[cdjlmnst]|qu|(?:jus|lors|puis|quoi|quel)qu|(?:a|da|de|ne|su|co|que|be)ll"
    r"|un|quest|nessun|tutt|sant|senz|anch|com|dov|cos)'(?=.)"
)
# What follows an apostrophe is a possessive or a Turkish suffix, unless it is one of these.
_CONTRACTED = frozenset({"t", "ll", "ve", "re", "d", "m", "am", "er", "em", "n", "all", "hui"})

_ARABIC_ARTICLE = re.compile("[وف]?(?:[بك]?ال|لل)(?=..)")
_ONE_LETTER_PARTICLES = re.compile("[وفبل]|ו?[שכבלמ]?ה?")

# Korean particles, by whether the syllable before them ends in a consonant.
_AFTER_CONSONANT = "이|은|을|과|으로|이나|이랑|이라고|이라는|이에요|이었다|이다"
_AFTER_VOWEL = "가|는|를|와|로|나|랑|라고|라는|예요|였다"
_AFTER_EITHER = (
    "의|에|에서|에게|에게서|한테|한테서|께|께서|도|만|부터|까지|보다|처럼|마다|하고|입니다"
)
_HANGUL = re.compile("[가-힣]")
_FINALS, _RIEUL = 28, 8
"""A Hangul syllable's number, modulo `_FINALS`, is that of its last consonant, or 0."""


def hosts(word: str) -> dict[str, float]:
    """The words that this one holds beside a clitic, each with how far it stands for that word.

    `l'assurance` stands for `assurance`, and `acme's` for `acme`. `can't` does not for `can`.
    """
    return {} if word.isascii() and "'" not in word else _hosts(word)


@lru_cache(maxsize=2**15)
def _hosts(word: str) -> dict[str, float]:
    if "'" in word:
        return _around_apostrophes(word)
    if _HANGUL.match(word[-1]):
        return _before_korean_particles(word)
    found = {}
    # One letter may as well be the word's own, above all where little would be left of it.
    if (particles := _ONE_LETTER_PARTICLES.match(word)) is not None:
        for length in range(1, min(particles.end(), len(word) - 3) + 1):
            found[word[length:]] = VARIANT if len(word) - length > 3 else _DOUBTFUL
    if article := _ARABIC_ARTICLE.match(word):
        host = word[article.end() :]
        found |= {host: VARIANT, f"ال{host}": VARIANT}
    return {host: weight for host, weight in found.items() if host != word}


def _around_apostrophes(word: str) -> dict[str, float]:
    parts = word.split("'")
    found = {part: OTHER_WORD for k, part in enumerate(parts) if len(part) > (2 if k else 1)}
    elision = _ELISION.match(word)
    if elision and word[elision.end() :] != "s":
        word = word[elision.end() :]
        found[word] = VARIANT
    host, _, suffix = word.rpartition("'")
    if suffix not in _CONTRACTED and (len(host) > 1 or host.isdigit() or suffix == "s"):
        found[host] = VARIANT
    elif suffix in ("ll", "ve", "re", "d", "m"):
        found[host] = _DOUBTFUL
    return {host: weight for host, weight in found.items() if host}


def _before_korean_particles(word: str) -> dict[str, float]:
    """Particles stack, as in 서울에서는, so two are taken off."""
    found = _without_particle(word)
    found += [inner for host in found for inner in _without_particle(host) if len(inner) > 1]
    return dict.fromkeys(found, VARIANT)


def _without_particle(word: str) -> list[str]:
    found = []
    for at in range(max(len(word) - 3, 1), len(word)):
        host, particle = word[:at], word[at:]
        allowed = [_AFTER_EITHER, _AFTER_CONSONANT, _AFTER_VOWEL]
        if _HANGUL.match(host[-1]):
            final = (ord(host[-1]) - ord("가")) % _FINALS
            allowed = [_AFTER_EITHER, _AFTER_CONSONANT if final else _AFTER_VOWEL]
            allowed += ["로"] * (final == _RIEUL)
        if any(particle in particles.split("|") for particles in allowed):
            found.append(host)
    return found
