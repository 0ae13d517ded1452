"""The one search, for posted speech, stored speech and training alike."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, IntArray
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import MIN_WORD_SCORE, NO_HITS, Hits
from phonotact.terms.options import Match
from phonotact.terms.phonetic_search import sought_pronunciations


class HitSource(Protocol):
    """Speech that can be searched: one channel in memory, or a collection through its index.

    Hits come before the gate. A source may leave out hits that overlap no hit of `near`.
    """

    def word(self, word: str, near: Hits | None = None) -> Hits: ...

    def phrase(self, words: tuple[str, ...], near: Hits | None = None) -> Hits: ...

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        """Labelled with the terms' positions."""


def find(source: HitSource, terms: Sequence[Term], gate: HitGate) -> Hits:
    """Every hit of every term, through the gate, and labelled with the term's position."""
    match, as_words = gate.options.match, NO_HITS
    if match != "sounds":
        found = (word_matches(source, term) for term in work.paced(terms))
        as_words = Hits.join([hits.labelled(number) for number, hits in enumerate(found)])
    if not any(sought_pronunciations(term, match) for term in terms):
        return gate.apply(as_words)
    phonetic = source.phonetic(terms, match)
    yields = gate.is_foreign(as_words) if gate.options.search_foreign else None
    word_rows, phonetic_rows = prefer_words(as_words, phonetic, yields)
    return gate.apply(Hits.join([as_words.take(word_rows), phonetic.take(phonetic_rows)]))


def word_matches(source: HitSource, term: Term, near: Hits | None = None) -> Hits:
    """The term's hits among the recognizer's words, in whichever spelling scores best."""
    found = [
        source.word(words[0], near) if len(words) == 1 else source.phrase(words, near)
        for words in term.spellings
    ]
    return found[0] if len(found) == 1 else Hits.join(found).labelled(0).without_overlaps()


def prefer_words(
    as_words: Hits, phonetic: Hits, yields: BoolArray | None = None
) -> tuple[IntArray, IntArray]:
    """The rows of each table that remain where a term's two kinds of match overlap.

    The match as words prevails, unless it `yields` or scores under `MIN_WORD_SCORE`.
    """
    if not as_words.n or not phonetic.n:
        return np.arange(as_words.n), np.arange(phonetic.n)
    prevails = as_words.score >= MIN_WORD_SCORE
    if yields is not None:
        prevails &= ~yields
    rank = np.concatenate([np.where(prevails, 3.0, 1.0), np.full(phonetic.n, 2.0)])
    rows = Hits.join([as_words, phonetic]).winners(rank)
    return rows[rows < as_words.n], rows[rows >= as_words.n] - as_words.n
