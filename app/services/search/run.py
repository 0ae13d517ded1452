"""A search from end to end: each term's page, then names and context for the hits on them."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from app import work
from app.evaluation.twv import Detection, term_specific
from app.formats.nist import Searched, channel_of
from app.models.folder import Models
from app.services.collections import explain_filter, require
from app.services.entries import model_id
from app.services.search import sounds
from app.services.search.page import Found, Page, decode_cursor, encode_cursor
from app.services.search.scope import Scope
from app.services.search.words import WordSearch
from app.services.terms import (
    DECISION,
    Asked,
    Hit,
    SearchOptions,
    check_hits,
    explain_missing,
    make_hit,
    make_terms,
)
from app.store import archive, layout
from app.store.archive import Filter
from app.store.database import Database
from app.store.index import Index
from app.terms.dictionary import Term
from app.terms.search import LINK_FLOOR, MOST_IF_KNOWN, sought
from app.terms.transcript import Quote

_STALE_COUNTED = 1000
_FEW_TERMS = 10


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
        asked: Iterable[Asked],
        options: SearchOptions,
        wanted: Filter,
        limit: int | None,
        cursor: str | None = None,
    ) -> SearchResult:
        """Up to `limit` hits of each term. With no limit, sounds are matched everywhere."""
        model = self.models.terms.model
        terms = make_terms(model, asked)
        after = {} if cursor is None else decode_cursor(cursor, [term.text for term in terms])
        terms = [term for term in terms if cursor is None or term.text in after]
        pages = [Page(limit, options.min_score, after.get(term.text)) for term in terms]
        is_slow = len(terms) > _FEW_TERMS or any(
            sounds.block_budget(term, options.match) > sounds.BLOCKS_IF_KNOWN for term in terms
        )
        with (
            work.inside(self._slow if is_slow else self._quick),
            self.database.read() as connection,
        ):
            collection = require(archive.find_collection(connection, name), name)
            scope = Scope(
                Index(connection, collection, wanted), model, self.models.terms.id, options
            )
            scope.notes += explain_filter(connection, collection, wanted)
            _fill(scope, terms, pages, exhaustive=limit is None)
            found = [page.found for page in pages]
            hits = _hits(
                scope.index, terms, [own.take(np.arange(len(own.channel))[:limit]) for own in found]
            )
            n_stale = len(
                archive.stale(connection, collection, model_id(self.models), _STALE_COUNTED)
            )
        if n_stale:
            many = f"{n_stale} or more" if n_stale == _STALE_COUNTED else n_stale
            scope.notes.append(
                f"{many} recordings were scored by another model. They keep its scores, and may "
                "lack matches by sound, until `phonotact rescore` is run."
            )
        missing = [
            (t, p.best[0], p.best[1])
            for t, p, own in zip(terms, pages, found, strict=True)
            if not len(own.channel)
        ]
        more = {
            t.text: own.position(limit - 1)
            for t, own in zip(terms, found, strict=True)
            if limit and len(own.channel) > limit
        }
        explained = explain_missing(
            model,
            missing,
            options,
            "the filtered recordings" if wanted else "the collection",
            stored=True,
        )
        return SearchResult(hits, encode_cursor(more), scope.notes + explained * (cursor is None))

    def keyword_results(
        self, name: str, asked: Sequence[Asked], options: SearchOptions, wanted: Filter
    ) -> tuple[dict[str, Searched], list[str]]:
        """Every hit of each term, with NIST's per-term thresholds in the scores; and notes."""
        began = time.perf_counter()
        result = self.page(name, asked, options, wanted, None)
        seconds = (time.perf_counter() - began) / len(asked)
        with self.database.read() as connection:
            speech_s = archive.speech_s(
                connection, require(archive.find_collection(connection, name), name), wanted
            )
        detections = decide(result.hits, speech_s)
        terms = make_terms(self.models.terms.model, asked)
        found = {
            t.text: Searched(detections.get(t.text, []), seconds, len(t.unknown_words))
            for t in terms
        }
        return found, result.notes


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


def _fill(scope: Scope, terms: Sequence[Term], pages: Sequence[Page], *, exhaustive: bool) -> None:
    """Best first: sure matches as words, then those by sound, then the phrases' doubtful ones."""
    words, match = WordSearch(scope), scope.options.match
    by_sound, n_hits = [], 0
    for term, page in work.paced(zip(terms, pages, strict=True)):
        is_sought = bool(sought(term, match))
        most = 1.0 if term.unknown_words or match == "sounds" else MOST_IF_KNOWN
        if match != "sounds":
            words.fill(page, term, above=MOST_IF_KNOWN if is_sought else 0.0)
            check_hits(n_hits := n_hits + len(page.found.channel) * (not exhaustive))
        if is_sought and page.has_room_for(most):
            by_sound.append((term, page))
    matches = sounds.matches(scope, [term for term, _ in by_sound], exhaustive=exhaustive)
    for (term, page), found in work.paced(zip(by_sound, matches, strict=True)):
        if match == "sounds":
            page.add(found)
        else:
            page.add(_apart_from(found, words.near(term, found)) if len(found.channel) else found)
            words.fill_rest(page, term, under=MOST_IF_KNOWN)


def _apart_from(as_sounds: Found, as_words: Found) -> Found:
    """Where the two overlap, the match as words prevails."""
    both = Found.join([as_sounds, as_words.take(as_words.ungated >= LINK_FLOOR)])
    rows = both.hits.winners(np.sign(both.posterior))
    return both.take(rows[rows < len(as_sounds.channel)])


def _hits(index: Index, terms: Sequence[Term], found: Sequence[Found]) -> list[Hit]:
    every = Found.join(found)
    term = np.repeat(np.arange(len(terms)), [len(own.channel) for own in found])
    order = np.lexsort((every.start_s, every.channel, -every.score))
    every, term = every.take(order), term[order]
    block = ((every.start_s + every.end_s) // (2 * layout.BLOCK_S)).astype(np.int64)
    places = list(zip(every.channel.tolist(), block.tolist(), strict=True))
    said = {
        (c, b): layout.read_transcript(data) for c, b, data in index.blocks(places, "transcript")
    }
    names = index.names(set(every.channel.tolist()))
    hits = []
    rows = zip(term.tolist(), places, *(column.tolist() for column in every[1:]), strict=True)
    for number, place, start_s, end_s, posterior, _, in_language, score in rows:
        own = terms[number]
        quote = said[place].quote(start_s, end_s) if place in said else Quote("", "")
        confidence = None if math.isnan(in_language) else in_language
        hits.append(
            make_hit(own, start_s, end_s, posterior, confidence, score, quote, *names[place[0]])
        )
    return hits
