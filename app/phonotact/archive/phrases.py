"""Phrases in a collection.

The postings give regions in which a phrase may be. The lattice then says whether the phrase was a
path, and exactly when. It is opened for the best regions first, and only around them.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.archive import layout
from phonotact.archive.chain_reader import CHANNEL_S
from phonotact.archive.index import BlockId, Index
from phonotact.archive.page import Page
from phonotact.archive.regions import Linker, Regions, Unread
from phonotact.arrays import FloatArray, IntArray
from phonotact.formats.packed import Inflated, unpack_blocks
from phonotact.lattice import Origin
from phonotact.lattice.tracks import coverage
from phonotact.terms.backend import Backend
from phonotact.terms.chains import Chains, phrase_scores
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import is_transcript
from phonotact.terms.phrases import Phrase, Symbols, WordLattice, clustered, hypotheses

_MARGIN_S = 1.5
"""How far a phrase's hypotheses may reach beyond the best hits of its words."""

_WIDE_MARGIN_S = 4.0
"""The margin if a neighbouring word may be a misheard one, or more of a number or a name."""

_MAX_AT_ONCE = 128
_CACHED_BLOCKS, _INFLATED_BLOCKS = 1000, 128


class _Block(NamedTuple):
    number: int
    lattice: bytes
    gate: bytes
    head: bytes


class PhraseSearch:
    def __init__(self, index: Index, backend: Backend) -> None:
        self._index, self._backend = index, backend
        self._blocks: dict[BlockId, _Block | None] = {}
        self._last_whole: tuple[Phrase, float, Regions] | None = None
        # The phrases of one search come back to the same blocks.
        self._inflate = lru_cache(_INFLATED_BLOCKS)(Inflated.of)
        self._head = lru_cache(_INFLATED_BLOCKS)(_read_head)

    def best(self, phrase: Phrase, page: Page, low: float, high: float) -> Iterator[Hits]:
        """The hits whose chains score from `low` to under `high`, while the page has room.

        Twice as many regions as fit the page are read first, and the rest if those leave room.
        """
        n_regions = 2 * page.limit + 2 if page.limit and page.is_first and high > 1 else None
        unread: Unread | None = Unread(min(phrase.best_weight, high), 0)
        seen_s: FloatArray = np.empty(0)
        while unread and page.has_room_for(*unread):
            found, unread = self._regions(phrase, n_regions, page.floor)
            is_due = (found.bound >= max(low, page.min_score)) & (found.bound < high)
            waiting = np.flatnonzero(is_due & ~np.isin(found.start_s, seen_s))
            yield from self._best_first(phrase, found, waiting, page)
            n_regions, seen_s = None, found.start_s
            if unread and unread.bound < low:
                break

    def near(self, phrase: Phrase, others: Hits | None) -> Hits:
        """The phrase's hits that may overlap the `others`, or all of them."""
        if others is None:
            return self.every(phrase, 0.0)
        found = Linker(self._index, self._backend, phrase).among(np.unique(others.channel))
        origin_s = others.channel * CHANNEL_S
        first = found.end_s.searchsorted(origin_s + others.start_s - _MARGIN_S)
        stop = found.start_s.searchsorted(origin_s + others.end_s + _MARGIN_S).clip(first)
        rows = np.flatnonzero(coverage(first, stop, None, len(found.bound)))
        return self._verify_all(phrase, found, rows)

    def every(self, phrase: Phrase, floor: float, chains: Chains | None = None) -> Hits:
        """At least the hits that reach `floor`. The caller may know all of the `chains`."""
        if chains is None:
            found, _ = self._regions(phrase, None, floor)
        elif chains.n:
            found = Linker(self._index, self._backend, phrase).regions(chains)
        else:
            return NO_HITS
        return self._verify_all(phrase, found, np.flatnonzero(found.bound >= floor))

    def _verify_all(self, phrase: Phrase, found: Regions, rows: IntArray) -> Hits:
        batches = (rows[k : k + _MAX_AT_ONCE] for k in range(0, len(rows), _MAX_AT_ONCE))
        return Hits.join([self._verify(phrase, found, batch) for batch in batches])

    def _regions(
        self, phrase: Phrase, n: int | None, floor: float
    ) -> tuple[Regions, Unread | None]:
        """The last complete result is cached, since `best` is called for each range of scores."""
        if self._last_whole and self._last_whole[0] is phrase and self._last_whole[1] <= floor:
            return self._last_whole[2], None
        found, unread = Linker(self._index, self._backend, phrase).best(n, floor)
        if unread is None:
            self._last_whole = phrase, floor, found
        return found, unread

    def _best_first(
        self, phrase: Phrase, found: Regions, waiting: IntArray, page: Page
    ) -> Iterator[Hits]:
        waiting = waiting[np.argsort(-found.bound[waiting], kind="stable")]
        n = min((page.limit or _MAX_AT_ONCE) + 1, _MAX_AT_ONCE)
        while len(waiting) and page.has_room_for(
            found.bound[waiting[0]], found.channel[waiting[0]]
        ):
            yield self._verify(phrase, found, waiting[:n])
            waiting, n = waiting[n:], _MAX_AT_ONCE // 2

    def _verify(self, phrase: Phrase, found: Regions, regions: IntArray) -> Hits:
        """The exact hits in these regions."""
        is_wide = phrase.may_run_on or phrase.tolerance.misheard
        margin_s = _WIDE_MARGIN_S if is_wide else _MARGIN_S
        channel, codes = found.channel[regions], found.input_code[regions]
        origin_s = channel * CHANNEL_S
        start_s = np.maximum(found.start_s[regions] - origin_s - margin_s, 0).tolist()
        end_s = (found.end_s[regions] - origin_s + margin_s).tolist()
        near = self._open(list(map(_places, channel.tolist(), start_s, end_s)))
        excerpts = map(self._excerpt, work.paced(near), codes.tolist(), start_s, end_s)
        matches = clustered([hypotheses(excerpt, phrase) for excerpt in excerpts])

        # An excerpt may hold other regions' occurrences too, or parts of them.
        spans, origin_s = matches.spans, origin_s[matches.spans.label]
        placed = spans._replace(start_s=spans.start_s + origin_s, end_s=spans.end_s + origin_s)
        merit = found.probability * found.chains.weight
        chain = found.chains.covering(placed, merit, matches.speaker)
        score = phrase_scores(
            matches,
            found.probability[chain],
            found.chains.weight[chain],
            found.is_calibrated[chain],
        )
        is_own = (chain >= 0) & (found.region[chain] == regions[spans.label])
        spans, score = spans.take(is_own), score[is_own]

        middle = ((spans.start_s + spans.end_s) // (2 * layout.BLOCK_S)).tolist()
        blocks = map(_nearest, map(near.__getitem__, spans.label.tolist()), middle)
        gates = [(block.number, block.gate) for block in blocks]
        return Hits.of(
            spans._replace(label=np.zeros(len(score), np.int64)),
            score,
            channel=channel[spans.label],
            in_language=layout.in_language(
                gates, np.arange(len(score)), spans.start_s, spans.end_s
            ),
            input_code=codes[spans.label],
            speaker=matches.speaker[is_own],
        ).without_overlaps()

    def _excerpt(
        self, blocks: Sequence[_Block], code: int, start_s: float, end_s: float
    ) -> WordLattice:
        packed, (head, symbols) = [block.lattice for block in blocks], self._head(blocks[0].head)
        lattice = unpack_blocks(packed, *head, (start_s, end_s), self._inflate)
        find_language = partial(self._backend.model.language_of, lattice)
        return WordLattice(lattice, symbols, is_transcript(code), find_language)

    def _open(self, runs: Sequence[Sequence[BlockId]]) -> list[list[_Block]]:
        """For each run of block ids, the blocks that are stored."""
        places = {place for run in runs for place in run}
        if len(self._blocks) > _CACHED_BLOCKS:
            self._blocks = {place: self._blocks[place] for place in places & self._blocks.keys()}
        if missing := places - self._blocks.keys():
            self._blocks |= dict.fromkeys(missing)
            for channel, *columns in self._index.blocks(missing, "lattice", "gate", "head"):
                self._blocks[channel, columns[0]] = _Block(*columns)
        return [[block for place in run if (block := self._blocks[place])] for run in runs]


def _read_head(head: bytes) -> tuple[tuple[tuple[str, ...], Origin], Symbols]:
    symbols, origin = layout.unpack_head(head)
    return (symbols, origin), Symbols.of(symbols, origin.language)


def _places(channel: int, start_s: float, end_s: float) -> list[BlockId]:
    first, last = int(start_s // layout.BLOCK_S), int(end_s // layout.BLOCK_S)
    return [(channel, number) for number in range(first, last + 1)]


def _nearest(blocks: Sequence[_Block], number: float) -> _Block:
    return min(blocks, key=lambda block: abs(block.number - number))
