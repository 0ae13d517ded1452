"""A collection, through its index, as a `HitSource`."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from phonotact import work
from phonotact.archive import posting_layout
from phonotact.archive.index import SHARDS_AT_ONCE, Index
from phonotact.archive.page import Page
from phonotact.archive.phonetic import PhoneticSearch
from phonotact.archive.phrases import PhraseSearch
from phonotact.arrays import batched
from phonotact.lazy import lazy
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.options import Match
from phonotact.terms.phrases import Phrase
from phonotact.terms.search import Variants, variants_of
from phonotact.text.pattern import Pattern

_MAX_ROWS = 20_000
_FEW_BLOCKS = 600


class CollectionSource:
    def __init__(
        self, index: Index, backend: Backend, min_score: float, *, is_exhaustive: bool
    ) -> None:
        self._index = index
        self._variants: dict[Pattern, Variants] = {}
        self.phrases = PhraseSearch(index, backend)
        self.phonetics = PhoneticSearch(index, backend, min_score, is_exhaustive=is_exhaustive)

    @lazy
    def is_small(self) -> bool:
        return len(self._index.places(_FEW_BLOCKS + 1)) <= _FEW_BLOCKS

    def look_up(self, terms: Sequence[Term]) -> None:
        """Ask the vocabulary about many terms at once, which is quicker than one at a time."""
        vocabulary = self._index.vocabulary
        keys = (term.pattern.keys(vocabulary.languages) for term in work.paced(terms))
        vocabulary.words_under(set(chain.from_iterable(keys)))

    def variants(self, term: Term) -> Variants:
        if term.pattern not in self._variants:
            vocabulary = self._index.vocabulary
            self._variants[term.pattern] = variants_of(term, vocabulary, vocabulary.languages)
        return self._variants[term.pattern]

    def word(self, word: str, near: Hits | None = None) -> Hits:
        key, index = posting_layout.word_key(word), self._index
        if near is not None:
            return posting_layout.read_hits(index.postings_among([key], np.unique(near.channel)))
        parts = work.paced(batched(index.shards, SHARDS_AT_ONCE))
        return Hits.join(
            [posting_layout.read_hits(index.postings([key], shards)) for shards in parts]
        )

    def words(self, words: Sequence[str]) -> Hits:
        """All their hits, labelled with positions in `words`. Sorted by label, channel and time."""
        label = {posting_layout.word_key(word): k for k, word in enumerate(words)}
        rows = self._index.postings(label, self._index.shards)
        postings = sorted((label[key], channel, data) for channel, data, _, key in rows)
        hits = posting_layout.read_hits([(k, data) for k, (_, _, data) in enumerate(postings)])
        places = np.array([posting[:2] for posting in postings], np.int64).reshape(-1, 2)
        return hits._replace(label=places[hits.channel, 0], channel=places[hits.channel, 1])

    def phrase(self, phrase: Phrase, near: Hits | None = None) -> Hits:
        return self.phrases.near(phrase, near)

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        return self.phonetics.matches(terms, match)

    def best_of_word(
        self, word: str, weight: float, page: Page, low: float = 0.0
    ) -> Iterator[Hits]:
        """The word's hits, best postings first, while they reach `low` and may improve the page."""
        key, after = posting_layout.word_key(word), (-1, 0)
        worst = posting_layout.rank_of(max(page.min_score, low) / weight)
        if not page.has_room_for(weight):
            return
        assert page.limit is not None
        n_rows = page.limit + page.limit // 4 + 2
        while rows := self._index.ranked(key, worst, after, n_rows):
            yield posting_layout.read_hits(rows).weighed(weight)
            channel, _, rank = rows[-1]
            bound = weight * posting_layout.best_score(rank)
            if len(rows) < n_rows or not page.has_room_for(bound, channel + 1):
                break
            after, n_rows = (rank, channel), min(2 * n_rows, _MAX_ROWS)
