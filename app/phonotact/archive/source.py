"""A collection, through its index, as a `HitSource`."""

from collections.abc import Iterator, Sequence

from phonotact import work
from phonotact.archive import layout
from phonotact.archive.index import Index
from phonotact.archive.page import Page
from phonotact.archive.phonetic import PhoneticSearch
from phonotact.archive.phrases import PhraseSearch
from phonotact.models.folder import ModelPart
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.model import TermsModel
from phonotact.terms.options import Match

_MAX_ROWS = 20_000


class CollectionSource:
    def __init__(
        self, index: Index, part: ModelPart[TermsModel], min_score: float, *, is_exhaustive: bool
    ) -> None:
        self._index = index
        self.phrases = PhraseSearch(index, part.model)
        self.phonetics = PhoneticSearch(index, part, min_score, is_exhaustive=is_exhaustive)

    def word(self, word: str, near: Hits | None = None) -> Hits:
        key, among = layout.word_key(word), None if near is None else set(near.channel.tolist())
        rows = (self._index.whole(key, part, among) for part in work.paced(self._index.parts))
        return Hits.join(list(map(layout.read_hits, rows)))

    def phrase(self, words: tuple[str, ...], near: Hits | None = None) -> Hits:
        return self.phrases.near(words, near)

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        return self.phonetics.matches(terms, match)

    def best_of_word(self, word: str, page: Page) -> Iterator[Hits]:
        """The word's hits, best postings first, for as long as they could improve the page."""
        key, worst, after = layout.word_key(word), layout.rank_of(page.min_score), (-1, 0)
        n_rows = _MAX_ROWS if page.limit is None else page.limit + page.limit // 4 + 2
        while rows := self._index.ranked(key, worst, after, n_rows):
            yield layout.read_hits(rows)
            channel, _, rank = rows[-1]
            if len(rows) < n_rows or not page.has_room_for(layout.best_score(rank), channel + 1):
                break
            after, n_rows = (rank, channel), min(2 * n_rows, _MAX_ROWS)
