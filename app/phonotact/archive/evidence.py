"""For each part of a query, the hits that bear on it in each recording."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from phonotact import work
from phonotact.archive.catalogue import Catalogue
from phonotact.archive.page import Page
from phonotact.archive.search import CollectionSearch
from phonotact.arrays import BoolArray, IntArray
from phonotact.errors import quoted
from phonotact.formats.nist import channel_of
from phonotact.query.probability import Evidence, best_hits, best_pairs
from phonotact.query.tree import Event, Said
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.results import make_terms

_HIT_BYTES = 300


@dataclass
class QueryHits:
    """Every hit of a query's terms in the catalogue's recordings. No search is cut short."""

    search: CollectionSearch
    catalogue: Catalogue
    terms: list[Term]
    labels: dict[tuple[str, str | None], int]
    """The place in `terms` of each text and language."""
    hits: Hits
    channel: IntArray
    """Each hit's place among the catalogue's channels."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        search: CollectionSearch,
        catalogue: Catalogue,
        sought: list[Said],
        options: SearchOptions,
        *,
        forms: bool,
    ) -> "QueryHits":
        by_language: dict[str | None, dict[str, TermQuery]] = defaultdict(dict)
        for said in sought:
            language = said.scope.language
            by_language[language][said.text] = TermQuery(said.text, forms=forms, language=language)
        terms, labels, tables = list[Term](), dict[tuple[str, str | None], int](), list[Hits]()
        for language, by_text in by_language.items():
            queries = list(by_text.values())
            made = make_terms(search.models.terms.model, queries)
            pages = [Page(None, options.min_score, None) for _ in made]
            if catalogue.ids:
                search.fill(queries, made, pages, options)
            for query, page in zip(queries, pages, strict=True):
                labels[query.text, language] = len(tables)
                tables.append(page.hits.labelled(len(tables)))
                work.reserve(_HIT_BYTES * tables[-1].n)
            terms += made
        hits = Hits.join(tables)
        hits = hits.take(np.isin(hits.channel, catalogue.channel_id))
        channel = catalogue.channel_id.searchsorted(hits.channel)
        return cls(search, catalogue, terms, labels, hits, channel)

    def evidence(self, event: Event) -> Evidence:
        recording, n = self.catalogue.recording[self.channel], len(self.catalogue.ids)
        if isinstance(event, Said):
            return best_hits(self.hits, self._rows(event), recording, n)
        left, right = (
            np.concatenate(list(map(self._rows, side))) for side in (event.left, event.right)
        )
        return best_pairs(self.hits, left, right, event.gap_s, recording, n)

    def _rows(self, said: Said) -> IntArray:
        """The term's hits that lie within its scope."""
        hits, scope, catalogue = self.hits, said.scope, self.catalogue
        rows = np.flatnonzero(hits.label == self.labels[said.text, scope.language])
        if catalogue.ids and not len(rows):
            self.notes.append(f"{quoted(said.text)} has no hit in any of these recordings.")
        duration_s = catalogue.duration_s[catalogue.recording[self.channel[rows]]]
        is_early = hits.start_s[rows] < scope.first_s
        rows = rows[is_early & (hits.end_s[rows] > duration_s - scope.last_s)]
        if scope.channel is not None:
            wanted = _channel_key(scope.channel)
            is_named = np.array(
                [_channel_key(name) == wanted for name in catalogue.channel_name], bool
            )
            if catalogue.ids and not is_named.any():
                self.notes.append(
                    f"None of these recordings has a channel {quoted(scope.channel)}."
                )
            rows = rows[is_named[self.channel[rows]]]
        return rows if scope.speaker is None or not len(rows) else self._by(scope.speaker, rows)

    def _by(self, speaker: str, rows: IntArray) -> IntArray:
        speakers = [
            hit.speaker or "" for hit in self.search.listed(self.terms, self.hits.take(rows))
        ]
        is_theirs: BoolArray = np.array(
            [name.casefold() == speaker.casefold() for name in speakers]
        )
        if not is_theirs.any():
            named = ", ".join(map(quoted, sorted(set(speakers) - {""})[:5])) or "no named speaker"
            text = quoted(self.terms[self.hits.label[rows[0]]].text)
            self.notes.append(f"{text} is never said by {quoted(speaker)}, but by {named}.")
        return rows[is_theirs]


def _channel_key(name: str | None) -> str:
    """Channel A is channel 1, as is the only channel of a recording."""
    return channel_of("", name)[1].casefold()
