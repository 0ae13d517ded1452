"""Where were terms said in a collection?"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from phonotact import work
from phonotact.archive import recordings
from phonotact.archive.catalogue import Catalogue
from phonotact.archive.cursors import encode_cursor
from phonotact.archive.filters import Filter
from phonotact.archive.page import Page, best_first, position_of, positions_in
from phonotact.archive.search import CollectionSearch
from phonotact.archive.selection import Selection
from phonotact.evaluation.twv import Detection, decide_by_term
from phonotact.formats.nist import Searched, channel_of
from phonotact.models.folder import Models
from phonotact.services.lookups import explain_absent, explain_filter, find_collection
from phonotact.store.database import Database
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.sought import is_only_phonetic
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.results import Hit, explain_missing, make_terms

_STALE_COUNTED = 1000
_FEW_TERMS = 10
_HIT_BYTES = 1000
_CUT_SHORT = (
    "The collection is large, so sounds were matched only where the index shows part of the term. "
    "`phonotact search --all` matches them everywhere."
)


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    """Best first."""
    next_cursor: str | None
    """Send it as `cursor`, with the same terms and options, for more hits."""
    notes: list[str]


@dataclass(frozen=True)
class Search:
    models: Models
    database: Database
    # A search holds a connection, so these leave some for other requests.
    quick_lane: work.Lane = field(default_factory=lambda: work.Lane(12))
    slow_lane: work.Lane = field(default_factory=lambda: work.Lane(8))

    def page(
        self,
        name: str,
        queries: Sequence[TermQuery],
        options: SearchOptions,
        wanted: Filter,
        limit: int | None,
        cursor: str | None = None,
        among: Sequence[str] | None = None,
    ) -> SearchResult:
        """Up to `limit` hits of each term. With no limit, sounds are matched everywhere.

        `among` has the ids of the recordings to look in.
        """
        work.reserve(len(queries) * (limit or 0) * _HIT_BYTES)
        after = {} if cursor is None else positions_in(cursor, [query.text for query in queries])
        queries = [query for query in queries if cursor is None or query.text in after]
        terms = make_terms(self.models.terms.model, queries)
        by_text = {query.text: query for query in reversed(queries)}
        queries = [by_text[term.text] for term in terms]
        pages = [Page(limit, options.min_score, after.get(term.text)) for term in terms]
        is_slow = len(terms) > _FEW_TERMS or any(is_only_phonetic(t, options.match) for t in terms)
        lane = self.slow_lane if is_slow else self.quick_lane
        with work.inside(lane), self.database.read() as connection:
            collection = find_collection(connection, name)
            notes = explain_filter(connection, collection, wanted)
            notes += explain_absent(connection, collection, among)
            selection = Selection(collection, wanted)
            if among is not None:
                named = Catalogue.of(connection, collection, {}, among)
                selection = selection._replace(among=named.channel_id.tolist())
            search = CollectionSearch(self.models, connection, selection)
            notes += [_CUT_SHORT] * search.fill(queries, terms, pages, options)
            found = [page.hits for page in pages]
            shown = Hits.join(
                [table.take(slice(limit)).labelled(k) for k, table in enumerate(found)]
            )
            hits = search.listed(terms, shown.take(best_first(shown)))
            is_trained_for = search.indexes[-1][0].has_closed_vocabulary
            notes += self.explain_stale(search)
        more = {
            term.text: position_of(table, limit - 1)
            for term, table in zip(terms, found, strict=True)
            if limit and table.n > limit
        }
        if cursor is None:
            missing = [
                (t, page.best) for t, page in zip(terms, pages, strict=True) if not page.hits.n
            ]
            where = "the filtered recordings" if wanted or among else "the collection"
            absent = f"it is not in {where}, or scores under `min_score`"
            model = self.models.terms.model
            notes += explain_missing(model, missing, options, absent, is_trained_for=is_trained_for)
        return SearchResult(hits, encode_cursor(more) if more else None, notes)

    def keyword_results(
        self, name: str, queries: Sequence[TermQuery], options: SearchOptions, wanted: Filter
    ) -> tuple[dict[str, Searched], list[str]]:
        """Every hit of each term, with NIST's per-term thresholds in the scores; and notes."""
        began = time.perf_counter()
        queries = [query._replace(is_strict=True) for query in queries]
        result = self.page(name, queries, options, wanted, None)
        seconds = (time.perf_counter() - began) / len(queries)
        with self.database.read() as connection:
            speech_s = recordings.speech_s(connection, find_collection(connection, name), wanted)
        hits = [
            (
                h.term,
                Detection(
                    channel_of(h.recording or "", h.channel), h.start, h.end, h.score, h.decision
                ),
            )
            for h in result.hits
        ]
        detections = decide_by_term(hits, speech_s)
        found = {
            term.text: Searched(detections.get(term.text, []), seconds, len(term.unknown_words))
            for term in make_terms(self.models.terms.model, queries)
        }
        return found, result.notes

    def explain_stale(self, search: CollectionSearch) -> list[str]:
        old = (
            set(recordings.models_in(search.connection, search.collection)) - self.models.model_ids
        )
        stale = recordings.scored_by(search.connection, search.collection, old, _STALE_COUNTED)
        if not (n_stale := len(stale)):
            return []
        many = f"{n_stale} or more" if n_stale == _STALE_COUNTED else n_stale
        return [
            f"{many} recordings were scored by another model. They keep its scores, and may lack "
            "matches by sound, until `phonotact rescore` is run."
        ]
