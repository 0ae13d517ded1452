"""The best hits of each term in a collection, from as little of the index as will settle them.

The pages come out as they would from `terms.search.find`, which reads everything.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from phonotact import work
from phonotact.archive.at_once import find_at_once
from phonotact.archive.page import Page
from phonotact.archive.source import CollectionSource
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.matchers.sought import MAX_IF_KNOWN, best_phonetic_score, is_sought_by_sound
from phonotact.terms.results import check_hits
from phonotact.terms.search import Variants, find, prefer_words, word_matches

_MANY_TERMS = 8
"""In a small collection, it is quicker to read all the hits of so many terms at once."""

_MAX_RANKED_WORDS = 24
"""A term that stands for more words than this has all their postings read."""


def fill_pages(
    source: CollectionSource, terms: Sequence[Term], pages: Sequence[Page], gate: HitGate
) -> None:
    """A page for each term. All have the same limit."""
    if gate.options.match != "sounds":
        source.look_up(terms)
    if pages[0].limit is not None and (len(terms) < _MANY_TERMS or not source.is_small):
        _fill_best_first(source, terms, pages, gate)
        return
    n_hits = 0
    for page, hits in zip(
        pages, find_at_once(source, terms, gate).by_label(len(terms)), strict=True
    ):
        page.add(hits)
        if page.limit is not None:
            check_hits(n_hits := n_hits + min(hits.n, page.limit + 1))


def _fill_best_first(
    source: CollectionSource, terms: Sequence[Term], pages: Sequence[Page], gate: HitGate
) -> None:
    """Sure matches as words, then phonetic ones, then the phrases' doubtful ones."""

    def add(term: Term, page: Page, tables: Iterable[Hits]) -> None:
        for hits in work.paced(tables):
            page.add(gate.for_term(term).apply(hits))

    match, undecided, n_hits = gate.options.match, list[tuple[Term, Page]](), 0
    for term, page in work.paced(zip(terms, pages, strict=True)):
        is_sought = is_sought_by_sound(term, match)
        if is_sought and gate.options.search_foreign:
            # A match by sound may replace any match as words, so both kinds are read whole.
            page.add(find(source, [term], gate))
            is_sought = False
        elif match != "sounds":
            add(term, page, _best_as_words(source, term, page, MAX_IF_KNOWN if is_sought else 0.0))
        check_hits(n_hits := n_hits + page.hits.n)
        if is_sought and page.has_room_for(best_phonetic_score(term, match)):
            undecided.append((term, page))

    every = source.phonetic([term for term, _ in undecided], match) if undecided else NO_HITS
    for (term, page), found in zip(undecided, every.by_label(len(undecided)), strict=True):
        phonetic = found.labelled(0)
        if phonetic.n and match != "sounds":
            as_words = word_matches(source, term, near=phonetic).labelled(0)
            phonetic = phonetic.take(prefer_words(as_words, phonetic)[1])
        add(term, page, [phonetic])
        if match != "sounds":
            add(term, page, _best_of_phrase(source, term, page, 0.0, MAX_IF_KNOWN))


def _best_as_words(source: CollectionSource, term: Term, page: Page, low: float) -> Iterator[Hits]:
    """The term's hits as words, best first, without a phrase's that score under `low`."""
    words, phrase = source.variants(term)
    if len(words) > _MAX_RANKED_WORDS:
        yield from _best_of_many(source, term, page)
        return
    batches = {word: source.best_of_word(word, weight, page) for word, weight in words.items()}

    def of_words(n_batches: int | None) -> Iterator[Hits]:
        for word in words:
            rivals = Variants({other: w for other, w in words.items() if other != word}, phrase)
            earlier = set(takewhile(word.__ne__, words))
            for hits in islice(batches[word], n_batches):
                yield from _unbeaten(source, hits, rivals, earlier, page)

    # Every variant has its turn before any is read further, since another may fill the page.
    yield from of_words(1)
    yield from _best_of_phrase(source, term, page, low, np.inf)
    yield from of_words(None)


def _best_of_many(source: CollectionSource, term: Term, page: Page) -> Iterator[Hits]:
    """For a term of many spellings. All are read unless the best one's top hits fill the page."""
    words, phrase = source.variants(term)
    (word, weight), (_, bound), *_ = words.items()
    bound = max(bound, phrase.best_weight if phrase else 0.0)
    if weight > bound:
        for hits in source.best_of_word(word, weight, page, low=bound):
            yield hits.take(hits.score > bound)
    if page.has_room_for(bound):
        hits = word_matches(source, term)
        yield hits.take(hits.score <= bound)


def _best_of_phrase(
    source: CollectionSource, term: Term, page: Page, low: float, high: float
) -> Iterator[Hits]:
    words, phrase = source.variants(term)
    if phrase and len(words) <= _MAX_RANKED_WORDS:
        for hits in source.phrases.best(phrase, page, low, high):
            yield from _unbeaten(source, hits, Variants(words, None), words.keys(), page)


def _unbeaten(
    source: CollectionSource, hits: Hits, rivals: Variants, earlier: Container[str], page: Page
) -> Iterator[Hits]:
    """Those of one variant's hits that no better hit of its `rivals` overlaps.

    The `earlier` words win a tie. A hit that no rival could beat needs no look at them.
    """
    words, phrase = rivals
    bound = max([*words.values(), phrase.best_weight if phrase else 0.0])
    if not bound:
        yield hits
        return
    yield hits.take(hits.score > bound)
    hits = hits.take(hits.score <= bound)
    if not hits.n or not page.has_room_for(hits.score.max()):
        return
    found = {word: source.word(word, hits).weighed(weight) for word, weight in words.items()}
    before = Hits.join([table for word, table in found.items() if word in earlier])
    after = [table for word, table in found.items() if word not in earlier]
    every = Hits.join([before, hits, *after, source.phrase(phrase, hits) if phrase else NO_HITS])
    rows = every.labelled(0).winners(every.score) - before.n
    yield hits.take(rows[(rows >= 0) & (rows < hits.n)])
