"""Matches as words. Postings are read best first, until none can improve the page."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import numpy as np

from app import limits
from app.arrays import FloatArray, IntArray
from app.formats.packed import unpack_blocks
from app.gate.evidence import Detail
from app.lattice import Lattice
from app.services.search.page import Found, Page
from app.services.search.scope import Scope, in_language
from app.store import layout
from app.store.index import Place
from app.terms.dictionary import Term
from app.terms.phrases import Chains, phrase_spans
from app.terms.search import Hits, chain_scores, link, phrase_scores

_CHANNEL_S = 2 * limits.RECORDING_S
"""Channels are laid end to end this far apart, so that one pass links the words of them all."""

_MARGIN_S = 1.5
"""How far a phrase's hypotheses may reach beyond the best hits of its words."""

_MOST_ROWS = 20_000
_CACHED_ARCS = 1_500_000


class WordSearch:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._index = scope, scope.index
        self._lattices: dict[tuple[int, int, int], tuple[Lattice, dict[int, bytes]]] = {}
        self._n_cached_arcs = 0
        self._head = lru_cache(maxsize=256)(layout.unpack_head)

    def fill(self, page: Page, term: Term) -> None:
        if len(term.spellings) > 1:
            page.add(self.everywhere(term, None))
        elif len(words := term.spellings[0]) > 1:
            for found in self._phrase(words, None, page):
                page.add(found)
        else:
            self._word(page, words[0])

    def everywhere(self, term: Term, among: Collection[int] | None) -> Found:
        """All of the term's hits in these channels, or in all."""
        parts: list[Found] = []
        for words in term.spellings:
            if len(words) > 1:
                parts += self._phrase(words, among, Page(None, 0.0, None))
            else:
                key = layout.word_key(words[0])
                parts += [
                    self._found(self._index.whole(key, k, among))
                    for k in range(self._index.n_parts)
                ]
        found = Found.join(parts)
        return found if len(term.spellings) == 1 else found.take(found.hits.winners(found.ungated))

    def _found(self, rows: Sequence[tuple[int, bytes]]) -> Found:
        *hits, confidence, kind = layout.read_hits(rows)
        return self._scope.gated(Hits(*hits), confidence, kind)  # type: ignore[arg-type]

    def _word(self, page: Page, word: str) -> None:
        key, worst, after = layout.word_key(word), layout.rank_of(page.min_score), (-1, 0)
        n_rows = _MOST_ROWS if page.limit is None else page.limit + page.limit // 4 + 2
        while rows := self._index.ranked(key, worst, after, n_rows):
            page.add(self._found([row[:2] for row in rows]))
            channel, _, rank = rows[-1]
            if len(rows) < n_rows or not page.has_room_for(layout.best_score(rank), channel + 1):
                break
            after, n_rows = (rank, channel), min(2 * n_rows, _MOST_ROWS)

    def _phrase(
        self, words: Sequence[str], among: Collection[int] | None, page: Page
    ) -> Iterator[Found]:
        """Chains of word hits give each block a bound. Lattices are opened best block first."""
        parts = [
            part for k in range(self._index.n_parts) if (part := self._chains(words, k, among))
        ]
        if not parts:
            return
        linked = Chains(*map(np.concatenate, zip(*(chains for chains, _ in parts), strict=True)))
        kind = np.concatenate([kind for _, kind in parts])
        bound = self._bounds(linked, kind, len(words))
        channel = (linked.end_s // _CHANNEL_S).astype(np.int64)
        edges_s = np.array([linked.start_s, linked.end_s]) - channel * _CHANNEL_S
        first, last = (edges_s // layout.BLOCK_S).astype(np.int64)

        waiting = np.flatnonzero(bound >= page.min_score)
        waiting = waiting[np.lexsort((channel[waiting], -bound[waiting]))]
        done: set[Place] = set()
        at, batch = 0, min(page.limit or 256, 256) + 1
        while at < len(waiting) and page.has_room_for(bound[waiting[at]], channel[waiting[at]]):
            rows, at, batch = waiting[at : at + batch], at + batch, 32 if page.limit else batch
            spans = zip(
                channel[rows].tolist(), first[rows].tolist(), last[rows].tolist(), strict=True
            )
            places = {(own, block) for own, a, b in spans for block in range(a, b + 1)} - done
            done |= places
            yield self._verify(words, places, linked, bound, kind)

    def _chains(
        self, words: Sequence[str], part: int, among: Collection[int] | None
    ) -> tuple[Chains, IntArray] | None:
        """Rarer words are read first, and narrow the channels in which the others are."""
        rows = {}
        rarity = self._scope.model.dictionary.log_frequencies(words)
        for word in sorted(set(words), key=lambda word: (rarity[words.index(word)], -len(word))):
            rows[word] = self._index.whole(layout.word_key(word), part, among)
            if not (among := {channel for channel, _ in rows[word]}):
                return None
        hits = {
            word: layout.read_hits([row for row in own if row[0] in (among or ())])
            for word, own in rows.items()
        }
        linked = link(
            [
                (h.channel * _CHANNEL_S + h.start_s, h.channel * _CHANNEL_S + h.end_s, h.score)
                for h in map(hits.__getitem__, words)
            ]
        )
        last = hits[words[-1]]
        return linked, last.kind[np.searchsorted(last.channel, linked.end_s // _CHANNEL_S)]

    def _bounds(self, linked: Chains, kind: IntArray, n_words: int) -> FloatArray:
        """A chain's score where hits are calibrated.

        Elsewhere, the most that a posterior can be.
        """
        bound = np.zeros(len(kind))
        for code in set(kind.tobytes()):
            if scorers := self._scope.calibrated_by(code):
                own = chain_scores(scorers.phrases, linked, n_words)
            else:
                has_choices = layout.kind_of(code)[0].words >= Detail.LATTICE
                own = np.minimum(
                    1.002 * np.exp(linked.total / (n_words if has_choices else 1)), 1.0
                )
            bound = np.where(kind == code, own, bound)
        return bound

    def _verify(
        self,
        words: Sequence[str],
        places: Collection[Place],
        linked: Chains,
        bound: FloatArray,
        kind: IntArray,
    ) -> Found:
        """The exact hits whose middles lie in these blocks."""
        jobs = []
        for channel, block in places:
            origin_s = channel * _CHANNEL_S
            low_s, high_s = (
                origin_s + block * layout.BLOCK_S,
                origin_s + (block + 1) * layout.BLOCK_S,
            )
            rows = np.arange(*linked.end_s.searchsorted([low_s, high_s + layout.BLOCK_S]))
            rows = rows[linked.start_s[rows] <= high_s]
            reach_s = linked.start_s[rows].min() - _MARGIN_S, linked.end_s[rows].max()
            first, last = (int(max(time_s - origin_s, 0) // layout.BLOCK_S) for time_s in reach_s)
            jobs.append(((channel, min(first, block), max(last, block)), block, rows))
        self._open({span for span, _, _ in jobs})

        parts, confidences, kinds = [], [], []
        for span, block, rows in jobs:
            (lattice, gates), channel, code = self._lattices[span], span[0], int(kind[rows[0]])
            spans = phrase_spans(lattice, [lattice.symbols.index(word) for word in words])
            spans = spans.take((spans.start_s + spans.end_s) // (2 * layout.BLOCK_S) == block)
            if not len(spans.label):
                continue
            score = spans.posterior
            if self._scope.calibrated_by(code):
                start_s, end_s = (time_s[rows] - channel * _CHANNEL_S for time_s in linked[:2])
                score = phrase_scores(
                    spans,
                    Chains(start_s, end_s, linked.total[rows], linked.weakest[rows]),
                    bound[rows],
                )
            parts.append(Hits(np.full(len(score), channel), *spans[1:], score))
            confidences.append(in_language(block, gates[block], spans.start_s, spans.end_s))
            kinds += [code] * len(score)
        return self._scope.gated(
            Hits.join(parts), np.concatenate([[], *confidences]), np.array(kinds, np.uint8)
        )

    def _open(self, spans: set[tuple[int, int, int]]) -> None:
        """Have the lattice of each (channel, first block, last block) at hand."""
        if self._n_cached_arcs > _CACHED_ARCS:
            self._lattices, self._n_cached_arcs = {}, 0
        if not (missing := spans - self._lattices.keys()):
            return
        places = {
            (channel, block) for channel, first, last in missing for block in range(first, last + 1)
        }
        stored: dict[int, dict[int, tuple[bytes, bytes]]] = defaultdict(dict)
        for channel, block, lattice, gate in self._index.blocks(places, "lattice", "gate"):
            stored[channel][block] = lattice, gate
        heads = self._index.channels(stored, "head")
        for channel, first, last in missing:
            own = {
                block: stored[channel][block]
                for block in range(first, last + 1)
                if block in stored[channel]
            }
            lattice = unpack_blocks(
                [packed for packed, _ in own.values()], *self._head(heads[channel][0])
            )
            self._lattices[channel, first, last] = (
                lattice,
                {block: gate for block, (_, gate) in own.items()},
            )
            self._n_cached_arcs += lattice.n_arcs
