"""One search of a collection, through each terms part that scored some of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import layout, recordings
from phonotact.archive.index import Index
from phonotact.archive.page import Page
from phonotact.archive.ranking import fill_pages
from phonotact.archive.selection import ScoredBy, Selection
from phonotact.archive.source import CollectionSource
from phonotact.lazy import lazy
from phonotact.models.folder import ModelPart, Models
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import Hits
from phonotact.terms.model import TermsModel
from phonotact.terms.options import Match, SearchOptions, TermQuery
from phonotact.terms.phonetic_search import best_phonetic_score, is_sought_by_sound
from phonotact.terms.results import Hit, Place, listed, make_term
from phonotact.terms.transcript import Transcript

_FEW_CHANNELS = 1000


@dataclass(frozen=True)
class CollectionSearch:
    """It lasts for one transaction."""

    models: Models
    connection: Connection
    selection: Selection

    @property
    def collection(self) -> int:
        return self.selection.collection

    @lazy
    def model_ids(self) -> list[str]:
        """Of the models that scored the recordings."""
        return recordings.models_in(self.connection, self.collection)

    @lazy
    def indexes(self) -> list[tuple[ModelPart[TermsModel], Index]]:
        """Each terms part with its own channels, the default first."""
        parts = self._terms_parts()
        return [
            (part, Index(self.connection, self._narrowed(its) if parts[1:] else self.selection))
            for part, its in parts
        ]

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]:
        """One for each, under the default part."""
        return _terms(self.models.terms, queries)

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        """For each, the most that a match by sound can score under any of the parts."""
        under_each = zip(*(_terms(part, queries) for part, _ in self.indexes), strict=True)
        return [
            max(best_phonetic_score(t, match) * is_sought_by_sound(t, match) for t in terms)
            for terms in under_each
        ]

    def fill(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        pages: Sequence[Page],
        options: SearchOptions,
    ) -> bool:
        """`terms` are the queries under the default part. Says whether any search was cut short.

        None is if the pages have no limit.
        """
        was_cut_short, is_exhaustive = False, pages[0].limit is None
        for part, index in self.indexes:
            source = CollectionSource(index, part, options.min_score, is_exhaustive=is_exhaustive)
            its_terms = terms if part is self.models.terms else _terms(part, queries)
            fill_pages(source, its_terms, pages, HitGate(part.model, options, index.timelines))
            was_cut_short |= source.phonetics.was_cut_short
        return was_cut_short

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

    def _terms_parts(self) -> list[tuple[ModelPart[TermsModel], ScoredBy]]:
        """The parts to search by, each with its channels. The default takes those of no other."""
        default, *others = *self.models.all_terms, *self.models.ctc_terms
        present = [(part, ScoredBy([part.id])) for part in others]
        present = [(part, its) for part, its in present if its.among(self.model_ids)]
        rest = ScoredBy([part.id for part, _ in present], is_negated=True)
        return [(default, rest), *present] if rest.among(self.model_ids) or not present else present

    def _narrowed(self, scored_by: ScoredBy) -> Selection:
        """A few channels are listed, so that they are not sought among all the others."""
        selection = self.selection._replace(scored_by=scored_by)
        if selection.among is not None:
            return selection
        models = scored_by.among(self.model_ids)
        ids = recordings.channels_scored_by(self.connection, self.collection, models, _FEW_CHANNELS)
        return selection._replace(among=ids) if len(ids) < _FEW_CHANNELS else selection


def _terms(part: ModelPart[TermsModel], queries: Sequence[TermQuery]) -> list[Term]:
    return [make_term(part.model, query) for query in work.paced(queries)]
