"""How far a phrase may depart from its words and still have been said."""

from difflib import SequenceMatcher
from typing import NamedTuple

from phonotact.text.classes import is_function_word, is_negation
from phonotact.text.folding import VARIANT, fold
from phonotact.text.numbers import Words, numerals

LONGEST_PAUSE_S = 0.5
"""NIST's rule."""

HESITATION_S, LONGEST_BREAK_S = 2.5, 8.0

SCORER_WORDS = 3
"""Phrase scorers are trained on phrases of up to this many words."""

_MIN_WORDS_TO_MISHEAR = 5
"""With one word wrong, a match of 4 words is real 4 times in 10, and one of 5 words 9 times.

`recipes/transcript_scores.py` reports these shares.
"""

DOUBTED, SURE = 0.5, 0.8
"""The recognizer doubts a word whose posterior is under the first, and is sure from the second."""

DIFFERENT_WORD = 0.45
"""The weight of a match in which a content word differs: it is listed, and is never a yes."""

_CHANGED_MEANING = 0.1
_ALIKE = 0.5
"""Two spellings are alike if they share this much, by `SequenceMatcher.ratio`."""

_OPPOSING = ("", "un", "in", "im", "il", "ir", "non", "dis", "des", "de", "en", "ex", "mis", "не")
_SHORTEST_STEM = 3
_ENDINGS = "s", "es", "'s", "d", "ed", "ing"


class Tolerance(NamedTuple):
    """Each weight multiplies the score of a match that needs it. One of 0 allows no such match."""

    hesitation: float = 0.0
    """For a filler, or a pause of up to `HESITATION_S`."""
    long_break: float = 0.0
    """For a pause of up to `LONGEST_BREAK_S`."""
    misheard: float = 0.0
    """For one word that is added, missing or changed, in a way that recognizers often err."""

    @classmethod
    def of(cls, n_words: float) -> "Tolerance":
        """The longer the phrase, the less likely it is that a near match is a different one."""
        pauses = cls(hesitation=VARIANT, long_break=min(0.2 * (n_words - 1), 0.8))
        if n_words < _MIN_WORDS_TO_MISHEAR:
            return pauses
        return pauses._replace(misheard=min(0.4 + 0.05 * n_words, 0.85))

    def of_error(self, typed: str, written: Words, confidence: float, language: str) -> float:
        """The weight of a match that has `written` for `typed`. Either may be empty.

        A content word counts as misheard only if the recognizer doubted it, or was short of sure
        and spelt it alike. A negation, a number or an opposite never does.
        """
        if typed in written:  # the other word was added
            typed, written = "", tuple(word for word in written if word != typed)
        ours, theirs = fold(typed), "".join(map(fold, written))
        words = [word for word in (typed, *written) if word]
        if any(_changes_meaning(word, language) for word in words) or are_opposed(ours, theirs):
            return _CHANGED_MEANING
        is_inflection = any(ours + end == theirs or theirs + end == ours for end in _ENDINGS)
        if is_inflection or is_function_word(" ".join(words)) or all(map(is_function_word, words)):
            return self.misheard
        is_alike = SequenceMatcher(None, ours, theirs[: 4 * len(ours) + 1]).ratio() >= _ALIKE
        is_doubted = confidence < (SURE if is_alike else DOUBTED)
        return self.misheard if is_doubted else DIFFERENT_WORD


STRICT = Tolerance()
"""NIST's rules: the words themselves, with pauses of up to `LONGEST_PAUSE_S`."""


def are_opposed(one: str, other: str) -> bool:
    """Whether they differ only by prefixes such as those of `increase` and `decrease`."""
    stems = [{w[len(p) :] for p in _OPPOSING if w.startswith(p)} for w in (one, other)]
    return one != other and any(len(stem) >= _SHORTEST_STEM for stem in stems[0] & stems[1])


def _changes_meaning(word: str, language: str) -> bool:
    return is_negation(word) or any(map(str.isdigit, word)) or bool(numerals((word,), language))
