"""The one search, for posted speech, stored speech and training alike."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, IntArray
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import MIN_WORD_SCORE, NO_HITS, Hits
from phonotact.terms.matchers.sought import is_sought_by_sound
from phonotact.terms.options import Match
from phonotact.terms.phrases import Phrase
from phonotact.text.vocabulary import Vocabulary


class Variants(NamedTuple):
    """The ways to write a term with the words that some speech holds."""

    words: dict[str, float]
    """Single words, each with the weight of its hits, greatest first."""
    phrase: Phrase | None
    """Its other spellings, such as those of several words."""


class HitSource(Protocol):
    """Speech that can be searched: one channel in memory, or a collection through its index.

    Its hits are not yet gated. Given `near`, it may leave out hits that overlap none of those.
    """

    def variants(self, term: Term) -> Variants: ...

    def word(self, word: str, near: Hits | None = None) -> Hits: ...

    def phrase(self, phrase: Phrase, near: Hits | None = None) -> Hits: ...

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        """Matches by sound, labelled with positions in `terms`."""


def find(source: HitSource, terms: Sequence[Term], gate: HitGate) -> Hits:
    """Every hit of every term, through the gate, and labelled with the term's position."""
    as_words = NO_HITS
    if gate.options.match != "sounds":
        found = (word_matches(source, term) for term in work.paced(terms))
        as_words = Hits.join([hits.labelled(number) for number, hits in enumerate(found)])
    return with_sounds(as_words, source, terms, gate)


def with_sounds(as_words: Hits, source: HitSource, terms: Sequence[Term], gate: HitGate) -> Hits:
    """The rest of `find`, once the terms' matches as words are known."""
    match = gate.options.match
    if not any(is_sought_by_sound(term, match) for term in terms):
        return gate.apply_each(as_words, terms)
    phonetic = source.phonetic(terms, match)
    yields = gate.is_foreign(as_words) if gate.options.search_foreign else None
    word_rows, phonetic_rows = prefer_words(as_words, phonetic, yields)
    return gate.apply_each(
        Hits.join([as_words.take(word_rows), phonetic.take(phonetic_rows)]), terms
    )


def variants_of(term: Term, vocabulary: Vocabulary, languages: tuple[str, ...]) -> Variants:
    # A recognizer that writes letters, as Whisper does, has single ones only where they were said.
    n_skips, has_stray_letters = int(term.tolerance.misheard > 0), not term.letters
    graph = term.pattern.graph(vocabulary, languages, n_skips, has_stray_letters=has_stray_letters)
    if not graph.edges:
        return Variants({}, None)
    words, others = dict[str, float](), []
    for edge in graph.edges:
        if (edge.source, edge.target, edge.choice.languages) == (0, graph.end, None):
            words[edge.word] = max(words.get(edge.word, 0.0), edge.choice.weight)
        else:
            others.append(edge)
    graph = graph._replace(edges=tuple(others))
    return Variants(
        dict(sorted(words.items(), key=lambda item: -item[1])),
        Phrase(graph, term.pattern.most_words, term.tolerance, term.pattern) if others else None,
    )


def word_matches(source: HitSource, term: Term, near: Hits | None = None) -> Hits:
    """The term's hits among the recognizer's words, in whichever spelling scores best."""
    words, phrase = source.variants(term)
    if not words and not phrase:
        return NO_HITS
    found = [source.word(word, near).weighed(weight) for word, weight in work.paced(words.items())]
    found += [source.phrase(phrase, near)] if phrase else []
    found = [hits.labelled(0) for hits in found if hits.n]
    return Hits.join(found) if len(found) < 2 else Hits.join(found).without_overlaps()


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
