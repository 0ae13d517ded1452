"""Where were terms said in a collection?"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import layout, recordings
from phonotact.archive.entries import current_model_ids
from phonotact.archive.index import Index, ScoredBy
from phonotact.archive.page import Page, best_first, decode_cursor, encode_cursor, position_of
from phonotact.archive.ranking import fill_pages
from phonotact.archive.recordings import Filter
from phonotact.archive.source import CollectionSource
from phonotact.evaluation.twv import Detection, term_specific
from phonotact.formats.nist import Searched, channel_of
from phonotact.models.folder import ModelPart, Models
from phonotact.services.collections import explain_filter, find_collection
from phonotact.store.database import Database
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import Hits
from phonotact.terms.model import TermsModel
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.terms.phonetic_search import is_only_phonetic
from phonotact.terms.results import Hit, Place, explain_missing, listed, make_terms
from phonotact.terms.transcript import Transcript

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
    _quick: work.Lane = field(default_factory=lambda: work.Lane(12))
    _slow: work.Lane = field(default_factory=lambda: work.Lane(8))

    def page(
        self,
        name: str,
        queries: Sequence[TermQuery],
        options: SearchOptions,
        wanted: Filter,
        limit: int | None,
        cursor: str | None = None,
    ) -> SearchResult:
        """Up to `limit` hits of each term. With no limit, sounds are matched everywhere."""
        work.reserve(len(queries) * (limit or 0) * _HIT_BYTES)
        after = {} if cursor is None else decode_cursor(cursor, [query.text for query in queries])
        queries = [query for query in queries if cursor is None or query.text in after]
        terms = make_terms(self.models.terms.model, queries)
        pages = [Page(limit, options.min_score, after.get(term.text)) for term in terms]
        is_slow = len(terms) > _FEW_TERMS or any(is_only_phonetic(t, options.match) for t in terms)
        lane = self._slow if is_slow else self._quick
        with work.inside(lane), self.database.read() as connection:
            collection = find_collection(connection, name)
            notes = explain_filter(connection, collection, wanted)
            present = recordings.models_in(connection, collection)
            for part, scored_by in self._terms_parts(present):
                index = Index(connection, collection, wanted, scored_by)
                source = CollectionSource(index, part, options.min_score, is_exhaustive=not limit)
                its_terms = terms if part is self.models.terms else make_terms(part.model, queries)
                fill_pages(source, its_terms, pages, HitGate(part.model, options, index.timelines))
                notes += [_CUT_SHORT] * (source.phonetics.was_cut_short and _CUT_SHORT not in notes)
            found = [page.hits for page in pages]
            hits = _listed(index, terms, [table.take(slice(limit)) for table in found])
            code = 0 if all(table.n for table in found) else index.input_code()
            notes += self._explain_stale(connection, collection, present)
        more = {
            term.text: position_of(table, limit - 1)
            for term, table in zip(terms, found, strict=True)
            if limit and table.n > limit
        }
        if cursor is None:
            missing = [
                (t, page.best) for t, page in zip(terms, pages, strict=True) if not page.hits.n
            ]
            where = "the filtered recordings" if wanted else "the collection"
            absent = f"it is not in {where}, or scores under `min_score`"
            model = self.models.terms.model
            is_trained_for = bool(code) and model.treatment(code).is_trained_for
            is_trained_for &= part.model.ctc is None
            notes += explain_missing(model, missing, options, absent, is_trained_for=is_trained_for)
        return SearchResult(hits, encode_cursor(more), notes)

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
        detections = decide(result.hits, speech_s)
        found = {
            term.text: Searched(detections.get(term.text, []), seconds, len(term.unknown_words))
            for term in make_terms(self.models.terms.model, queries)
        }
        return found, result.notes

    def _terms_parts(
        self, present: Sequence[str]
    ) -> Iterator[tuple[ModelPart[TermsModel], ScoredBy | None]]:
        """The parts to search by, each with its channels. The default takes those of no other."""
        default, *others = *self.models.all_terms, *self.models.ctc_terms
        others = [part for part in others if any(id_.startswith(part.id) for id_ in present)]
        yield default, ScoredBy([part.id for part in others], is_negated=True) if others else None
        yield from ((part, ScoredBy([part.id])) for part in others)

    def _explain_stale(
        self, connection: Connection, collection: int, present: Sequence[str]
    ) -> list[str]:
        old = set(present) - current_model_ids(self.models)
        if not (n_stale := len(recordings.scored_by(connection, collection, old, _STALE_COUNTED))):
            return []
        many = f"{n_stale} or more" if n_stale == _STALE_COUNTED else n_stale
        return [
            f"{many} recordings were scored by another model. They keep its scores, and may lack "
            "matches by sound, until `phonotact rescore` is run."
        ]


def decide(hits: Sequence[Hit], speech_s: float) -> dict[str, list[Detection]]:
    """Each term's hits, with its own threshold moved to `DECISION`."""
    term = np.unique([hit.term for hit in hits], return_inverse=True)[1]
    scores = term_specific(np.array([hit.score for hit in hits]), term, speech_s).round(8)
    detections: dict[str, list[Detection]] = {}
    for hit, score in zip(hits, scores.tolist(), strict=True):
        channel = channel_of(hit.recording or "", hit.channel)
        detections.setdefault(hit.term, []).append(
            Detection(channel, hit.start, hit.end, score, score >= DECISION)
        )
    return detections


def _listed(index: Index, terms: Sequence[Term], by_term: Sequence[Hits]) -> list[Hit]:
    """Best first, with the names and the words that the index holds for them."""
    hits = Hits.join([table.labelled(number) for number, table in enumerate(by_term)])
    hits = hits.take(best_first(hits))
    block = ((hits.start_s + hits.end_s) // (2 * layout.BLOCK_S)).astype(np.int64)
    blocks = list(zip(hits.channel.tolist(), block.tolist(), strict=True))
    names = index.names(set(hits.channel.tolist()))
    timelines = index.timelines(names.keys())
    places = {
        (channel, number): Place(*names[channel], layout.read_transcript(data), timelines[channel])
        for channel, number, data in index.blocks(blocks, "transcript")
    }
    each = (
        places.get(id_) or Place(*names[id_[0]], Transcript.empty(), timelines[id_[0]])
        for id_ in blocks
    )
    return list(listed(hits, terms, each))
