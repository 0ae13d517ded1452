"""Which terms are sought by sound, in which pronunciations, and the most that they can score."""

from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Pronunciation
from phonotact.terms.dictionary import Term
from phonotact.terms.options import Match

MIN_PHONES = 3
MIN_PHONES_IF_KNOWN = 6
"""A term inside the vocabulary is matched phonetically only if it has this many phones."""

MAX_IF_KNOWN = 0.49
"""Such a term's top phonetic score: under `DECISION`, as the recognizer chose other words."""

_RARE = -10.0
"""A log frequency under which lie all but the commonest names."""


def is_only_phonetic(term: Term, match: Match) -> bool:
    """Whether the term is out of vocabulary, or `match` allows only phonetic search."""
    return bool(term.unknown_words) or match == "sounds"


def sought_pronunciations(term: Term, match: Match) -> list[Pronunciation]:
    """Those that are long enough to be matched in phone costs."""
    return [] if match == "words" else _long_enough(term, is_only_phonetic(term, match))


def sound_alike_pronunciations(term: Term) -> list[Pronunciation]:
    """In a transcript, a rare word may have been written as another, however short it is."""
    return _long_enough(term, bool(term.unknown_words) or term.log_frequency < _RARE)


def _long_enough(term: Term, may_be_short: bool) -> list[Pronunciation]:
    min_phones = MIN_PHONES if may_be_short else MIN_PHONES_IF_KNOWN
    return [said for said in term.pronunciations if len(said) - said.count(EMPTY) >= min_phones]


def is_sought_by_sound(term: Term, match: Match) -> bool:
    if match == "words":
        return False
    if len(term.letters) >= (MIN_PHONES if is_only_phonetic(term, match) else MIN_PHONES_IF_KNOWN):
        return True
    return bool(sought_pronunciations(term, match) or sound_alike_pronunciations(term))


def best_phonetic_score(term: Term, match: Match) -> float:
    return 1.0 if is_only_phonetic(term, match) else MAX_IF_KNOWN
