"""Matches as words. Postings are read best first, until none can improve the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app import work
from app.services.search.page import Found, Page
from app.services.search.phrases import PhraseSearch
from app.services.search.scope import Scope
from app.store import layout
from app.terms.dictionary import Term
from app.terms.search import Hits

_MOST_ROWS = 20_000


class WordSearch:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._index, self._phrases = scope, scope.index, PhraseSearch(scope)

    def fill(self, page: Page, term: Term, above: float) -> None:
        """Add the term's hits. Those of a phrase that score under `above` are left for later."""
        if len(term.spellings) > 1:
            page.add(self.near(term, None))
        elif len(words := term.spellings[0]) > 1:
            self._phrases.fill(page, words, above, np.inf)
        else:
            self._fill_word(page, words[0])

    def fill_rest(self, page: Page, term: Term, under: float) -> None:
        if len(term.spellings) == 1 and len(words := term.spellings[0]) > 1:
            self._phrases.fill(page, words, 0.0, under)

    def near(self, term: Term, others: Found | None) -> Found:
        """At least those of the term's hits that overlap the `others`; or all of them."""
        among, parts = None if others is None else set(others.channel.tolist()), []
        for words in term.spellings:
            if len(words) > 1:
                parts.append(self._phrases.near(words, others))
            else:
                key, index = layout.word_key(words[0]), self._index
                parts += [self._found(index.whole(key, part, among)) for part in index.parts]
        found = Found.join(parts)
        return found if len(term.spellings) == 1 else found.take(found.hits.winners(found.ungated))

    def _fill_word(self, page: Page, word: str) -> None:
        key, worst, after = layout.word_key(word), layout.rank_of(page.min_score), (-1, 0)
        n_rows = _MOST_ROWS if page.limit is None else page.limit + page.limit // 4 + 2
        while rows := self._index.ranked(key, worst, after, n_rows):
            work.checkpoint()
            page.add(self._found(rows))
            channel, _, rank = rows[-1]
            if len(rows) < n_rows or not page.has_room_for(layout.best_score(rank), channel + 1):
                break
            after, n_rows = (rank, channel), min(2 * n_rows, _MOST_ROWS)

    def _found(self, rows: Sequence[Any]) -> Found:
        stored = layout.read_hits(rows)
        return self._scope.gated(Hits(*stored[:5]), stored.in_language, stored.kind)
