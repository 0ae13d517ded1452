"""One search of a collection, through each backend that scored some of it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import layout, recordings
from phonotact.archive.index import Index
from phonotact.archive.page import Page
from phonotact.archive.ranking import fill_pages
from phonotact.archive.selection import Selection
from phonotact.archive.source import CollectionSource
from phonotact.arrays import IntArray
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lazy import lazy
from phonotact.models.folder import Models
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.sought import best_phonetic_score, is_sought_by_sound
from phonotact.terms.model import TermsModel
from phonotact.terms.options import DECISION, Match, SearchOptions, TermQuery
from phonotact.terms.results import Hit, Place, listed, make_term
from phonotact.terms.transcript import Transcript

_FEW_CHANNELS = 1000
_HIT_BYTES = 300


@dataclass(frozen=True)
class CollectionSearch:
    """It lasts for one transaction."""

    models: Models
    connection: Connection
    selection: Selection
    is_thorough: bool = True
    """If not, `find` lets the index choose the places in which to match a term by sound, as a
    search for a page does, provided that such a match can never be a yes."""

    @property
    def collection(self) -> int:
        return self.selection.collection

    @lazy
    def indexes(self) -> list[tuple[Backend, Index]]:
        """Each backend, with its own channels. There is at least one."""
        groups = defaultdict(list)
        for scored_by in recordings.scorers_in(self.connection, self.collection):
            groups[self.models.backend(scored_by.backend, scored_by.part)].append(scored_by)
        if len(groups) < 2:
            return [
                (
                    next(iter(groups), None) or self.models.backend(),
                    Index(self.connection, self.selection),
                )
            ]
        return [(b, Index(self.connection, self._narrowed(its))) for b, its in groups.items()]

    @property
    def backends(self) -> list[Backend]:
        return [backend for backend, _ in self.indexes]

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]:
        """One for each, under the default part."""
        return _terms(self.models.terms.model, queries)

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        """For each, the most that a match by sound can score under any of the backends."""
        under_each = zip(*(b.spelt(_terms(b.model, queries)) for b, _ in self.indexes), strict=True)
        bounds = [
            max(best_phonetic_score(t, match) * is_sought_by_sound(t, match) for t in terms)
            for terms in under_each
        ]
        return [bound if self.is_thorough or bound >= DECISION else 0.0 for bound in bounds]

    def fill(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        pages: Sequence[Page],
        options: SearchOptions,
    ) -> bool:
        """`terms` are the queries under the default part. Says whether any search was cut short.

        None is if the pages have no limit, and the search `is_thorough`.
        """
        was_cut_short, is_exhaustive = False, pages[0].limit is None and self.is_thorough
        for backend, index in self.indexes:
            source = CollectionSource(
                index, backend, options.min_score, is_exhaustive=is_exhaustive
            )
            is_default = backend.model is self.models.terms.model
            its_terms = backend.spelt(terms if is_default else _terms(backend.model, queries))
            fill_pages(source, its_terms, pages, HitGate(backend, options, index.timelines))
            was_cut_short |= source.phonetics.was_cut_short
        return was_cut_short

    def find(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        options: SearchOptions,
        among: IntArray | None = None,
    ) -> Hits:
        """Every hit. `among` replaces the selection by these channels, searched thoroughly."""
        search = self
        if among is not None:
            selection = Selection(self.collection, among=among.tolist())
            search = replace(self, selection=selection, is_thorough=True)
        pages = [Page(None, options.min_score, None) for _ in queries]
        search.fill(queries, terms, pages, options)
        hits = Hits.join([page.hits.labelled(label) for label, page in enumerate(pages)])
        work.reserve(_HIT_BYTES * hits.n)
        return hits

    def timelines(self, ids: Collection[int]) -> dict[int, LanguageTimeline | None]:
        return self.indexes[0][1].timelines(ids)

    def listed(self, terms: Sequence[Term], hits: Hits) -> list[Hit]:
        """With the names and the words that the index holds for them. Labels count the `terms`."""
        index = self.indexes[0][1]
        block = ((hits.start_s + hits.end_s) // (2 * layout.BLOCK_S)).astype(np.int64)
        blocks = list(zip(hits.channel.tolist(), block.tolist(), strict=True))
        names = index.names(set(hits.channel.tolist()))
        timelines = index.timelines(names.keys())
        places = {
            (channel, number): Place(
                *names[channel], layout.read_transcript(data), timelines[channel]
            )
            for channel, number, data in index.blocks(blocks, "transcript")
        }
        each = (
            places.get(id_) or Place(*names[id_[0]], Transcript.empty(), timelines[id_[0]])
            for id_ in blocks
        )
        return list(listed(hits, terms, each))

    def _narrowed(self, scored_by: Sequence[recordings.ScoredBy]) -> Selection:
        """A few channels are listed, so that they are not sought among all the others."""
        selection = self.selection._replace(scored_by=scored_by)
        if selection.among is not None:
            return selection
        ids = recordings.channels_scored_by(
            self.connection, self.collection, scored_by, _FEW_CHANNELS
        )
        return selection._replace(among=ids) if len(ids) < _FEW_CHANNELS else selection


def _terms(model: TermsModel, queries: Sequence[TermQuery]) -> list[Term]:
    return [make_term(model, query) for query in work.paced(queries)]
