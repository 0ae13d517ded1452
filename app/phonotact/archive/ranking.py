"""The best hits of each term in a collection, from as little of the index as will settle them.

The pages come out as they would from `terms.search.find`, which reads everything.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from phonotact import work
from phonotact.archive.page import Page
from phonotact.archive.source import CollectionSource
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.phonetic_search import MAX_IF_KNOWN, best_phonetic_score, sought_pronunciations
from phonotact.terms.results import check_hits
from phonotact.terms.search import find, prefer_words, word_matches


def fill_pages(
    source: CollectionSource, terms: Sequence[Term], pages: Sequence[Page], gate: HitGate
) -> None:
    """Best first: sure matches as words, then phonetic ones, then the phrases' doubtful ones."""

    def add(page: Page, tables: Iterable[Hits]) -> None:
        for hits in work.paced(tables):
            page.add(gate.apply(hits))

    match, undecided, n_hits = gate.options.match, list[tuple[Term, Page]](), 0
    for term, page in work.paced(zip(terms, pages, strict=True)):
        is_sought = bool(sought_pronunciations(term, match))
        if is_sought and gate.options.search_foreign:
            # Any match as words may have to yield its place, so none is sure before the others.
            page.add(find(source, [term], gate))
            is_sought = False
        elif match != "sounds":
            add(page, _best_as_words(source, term, page, MAX_IF_KNOWN if is_sought else 0.0))
        if page.limit is not None:
            check_hits(n_hits := n_hits + page.hits.n)
        if is_sought and page.has_room_for(best_phonetic_score(term, match)):
            undecided.append((term, page))

    every = source.phonetic([term for term, _ in undecided], match) if undecided else NO_HITS
    every = every.take(np.argsort(every.label, kind="stable"))
    first = every.label.searchsorted(np.arange(len(undecided) + 1))
    for number, (term, page) in enumerate(undecided):
        phonetic = every.take(slice(*first[number : number + 2])).labelled(0)
        if phonetic.n and match != "sounds":
            as_words = word_matches(source, term, near=phonetic).labelled(0)
            phonetic = phonetic.take(prefer_words(as_words, phonetic)[1])
        add(page, [phonetic])
        if match != "sounds" and (words := _sole_phrase(term)):
            add(page, source.phrases.best(words, page, 0.0, MAX_IF_KNOWN))


def _best_as_words(source: CollectionSource, term: Term, page: Page, low: float) -> Iterable[Hits]:
    """The term's word matches, best first. A phrase's that score under `low` are left out."""
    if words := _sole_phrase(term):
        return source.phrases.best(words, page, low, np.inf)
    if len(term.spellings) == 1:
        return source.best_of_word(term.spellings[0][0], page)
    return [word_matches(source, term)]


def _sole_phrase(term: Term) -> tuple[str, ...] | None:
    words, *others = term.spellings
    return words if len(words) > 1 and not others else None
