"""Phrases in a collection.

The words' postings are linked into chains, and a chain bounds the score of the phrase there. The
lattice then says whether the phrase was a path, and exactly when. It is opened for the best chains
first, and only around them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from phonotact import limits, work
from phonotact.archive import layout
from phonotact.archive.index import BlockId, Index
from phonotact.archive.page import Page
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.formats.packed import unpack_blocks
from phonotact.lattice.tracks import coverage
from phonotact.terms.chains import Chains, phrase_scores
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import TermsModel, is_transcript
from phonotact.terms.phrases import Phrase, WordLattice, clustered, hypotheses

_CHANNEL_S = 2 * limits.RECORDING_S
"""Channels are laid end to end this far apart, so that one pass links the words of them all."""

_MARGIN_S = 1.5
"""How far a phrase's hypotheses may reach beyond the best hits of its words."""

_WIDE_MARGIN_S = 4.0
"""The same where a neighbour may be a misheard word of it, or more of its number."""

_APART_S = 0.003
_MAX_AT_ONCE = 128
_CACHED_BLOCKS = 1000
_CACHED_CHAINS = 500_000


class _Candidates(NamedTuple):
    """A phrase's chains in all channels, and the regions in which they lie.

    A region is a run of chains that overlap. Both are in order of channel and time.
    """

    chains: Chains
    probability: FloatArray
    is_calibrated: BoolArray
    region: IntArray
    """These three are for each chain, and the rest for each region."""
    channel: IntArray
    input_code: IntArray
    start_s: FloatArray
    end_s: FloatArray
    bound: FloatArray
    """The most that a hit in it can score."""


class _Block(NamedTuple):
    number: int
    lattice: bytes
    gate: bytes
    head: bytes


class PhraseSearch:
    def __init__(self, index: Index, model: TermsModel) -> None:
        self._index, self._model = index, model
        self._blocks: dict[BlockId, _Block | None] = {}
        self._known: dict[Phrase, _Candidates | None] = {}
        self._n_chains = 0

    def best(self, phrase: Phrase, page: Page, low: float, high: float) -> Iterator[Hits]:
        """The hits whose chains score from `low` to under `high`, while the page has room."""
        if not page.has_room_for(min(phrase.best_weight, high)):
            return
        if (found := self._candidates(phrase)) is None:
            return
        bound = found.bound
        waiting = np.flatnonzero((bound >= max(low, page.min_score)) & (bound < high))
        waiting = waiting[np.argsort(-bound[waiting], kind="stable")]
        n = min((page.limit or _MAX_AT_ONCE) + 1, _MAX_AT_ONCE)
        while len(waiting) and page.has_room_for(bound[waiting[0]], found.channel[waiting[0]]):
            yield self._verify(phrase, found, waiting[:n])
            waiting, n = waiting[n:], _MAX_AT_ONCE // 2 if page.limit else n

    def near(self, phrase: Phrase, others: Hits | None) -> Hits:
        """The phrase's hits that may overlap the `others`, or all of them."""
        if (found := self._candidates(phrase)) is None:
            return NO_HITS
        rows = np.arange(len(found.bound))
        if others is not None:
            origin_s = others.channel * _CHANNEL_S
            first = found.end_s.searchsorted(origin_s + others.start_s - _MARGIN_S)
            stop = found.start_s.searchsorted(origin_s + others.end_s + _MARGIN_S).clip(first)
            rows = np.flatnonzero(coverage(first, stop, None, len(rows)))
        batches = (rows[k : k + _MAX_AT_ONCE] for k in range(0, len(rows), _MAX_AT_ONCE))
        return Hits.join([self._verify(phrase, found, batch) for batch in batches])

    def _candidates(self, phrase: Phrase) -> _Candidates | None:
        if phrase not in self._known:
            if self._n_chains > _CACHED_CHAINS:
                self._known, self._n_chains = {}, 0
            found = self._known[phrase] = self._find_candidates(phrase)
            self._n_chains += found.chains.n if found else 0
        return self._known[phrase]

    def _find_candidates(self, phrase: Phrase) -> _Candidates | None:
        chains = Chains.join([self._link(phrase, part) for part in work.paced(self._index.parts)])
        if not chains.n:
            return None
        probability, is_calibrated = np.zeros(chains.n), np.zeros(chains.n, np.bool_)
        for code in set(chains.input_code.tobytes()):
            rows, scorers = chains.input_code == code, self._model.treatment(code).word_scorers
            scorer = scorers.phrases if scorers else None
            probability[rows] = chains.take(rows).probability(phrase, scorer)
            is_calibrated[rows] = scorers is not None
        earliest_s = np.minimum.accumulate(chains.start_s[::-1])[::-1]
        is_first = np.append(True, earliest_s[1:] > chains.end_s[:-1] + _APART_S)
        first = np.flatnonzero(is_first)
        end_s = np.maximum.reduceat(chains.end_s, first)
        return _Candidates(
            chains=chains,
            probability=probability,
            is_calibrated=is_calibrated,
            region=np.cumsum(is_first) - 1,
            channel=(end_s // _CHANNEL_S).astype(np.int64),
            input_code=chains.input_code[first],
            start_s=earliest_s[first],
            end_s=end_s,
            bound=np.maximum.reduceat(probability * chains.weight, first),
        )

    def _link(self, phrase: Phrase, part: Any) -> Chains:
        """The chains in one part of the index.

        The rarer units' words are read first, and narrow the channels in which the others are.
        """
        graph, n_spare = phrase.graph, int(phrase.tolerance.misheard > 0)
        rows_of: dict[str, Sequence[Any]] = {}
        among: set[int] | None = None

        def read(word: str) -> Sequence[Any]:
            if word not in rows_of:
                rows_of[word] = self._index.whole(layout.word_key(word), part, among)
            return rows_of[word]

        n_units_found = Counter[int]()
        units = sorted(
            map(graph.words_ending, range(len(graph.boundaries) - 1)), key=self._commonness
        )
        for n_read, words in enumerate(work.paced(units), 1):
            n_units_found.update({row[0] for word in words for row in read(word)})
            if n_read > n_spare:
                among = {channel for channel, n in n_units_found.items() if n >= n_read - n_spare}
                if not among:
                    return Chains.join([])
        kept = among or set()
        return Chains.of(
            phrase, lambda word: _end_to_end([row for row in read(word) if row[0] in kept])
        )

    def _commonness(self, words: set[str]) -> tuple[float, int]:
        frequency = self._model.dictionary.log_frequencies(list(words))
        return float(frequency.max(initial=-np.inf)), -min(map(len, words), default=0)

    def _verify(self, phrase: Phrase, found: _Candidates, regions: IntArray) -> Hits:
        """The exact hits in these regions."""
        is_wide = phrase.is_conditional or phrase.tolerance.misheard
        margin_s = _WIDE_MARGIN_S if is_wide else _MARGIN_S
        channel, codes = found.channel[regions], found.input_code[regions]
        origin_s = channel * _CHANNEL_S
        start_s = np.maximum(found.start_s[regions] - origin_s - margin_s, 0).tolist()
        end_s = (found.end_s[regions] - origin_s + margin_s).tolist()
        near = self._open(list(map(_places, channel.tolist(), start_s, end_s)))
        excerpts = map(self._excerpt, work.paced(near), codes.tolist(), start_s, end_s)
        matches = clustered([hypotheses(excerpt, phrase) for excerpt in excerpts])

        # An excerpt may hold other regions' occurrences too, or parts of them.
        spans, origin_s = matches.spans, origin_s[matches.spans.label]
        placed = spans._replace(start_s=spans.start_s + origin_s, end_s=spans.end_s + origin_s)
        chain = found.chains.covering(placed, found.probability * found.chains.weight)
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
        ).without_overlaps()

    def _excerpt(
        self, blocks: Sequence[_Block], code: int, start_s: float, end_s: float
    ) -> WordLattice:
        packed, head = [block.lattice for block in blocks], layout.unpack_head(blocks[0].head)
        lattice = unpack_blocks(packed, *head, (start_s, end_s))
        return WordLattice(lattice, is_transcript(code), partial(self._model.language_of, lattice))

    def _open(self, runs: Sequence[Sequence[BlockId]]) -> list[list[_Block]]:
        """Of each run of places, the blocks that exist."""
        places = {place for run in runs for place in run}
        if len(self._blocks) > _CACHED_BLOCKS:
            self._blocks = {place: self._blocks[place] for place in places & self._blocks.keys()}
        if missing := places - self._blocks.keys():
            self._blocks |= dict.fromkeys(missing)
            for channel, *columns in self._index.blocks(missing, "lattice", "gate", "head"):
                self._blocks[channel, columns[0]] = _Block(*columns)
        return [[block for place in run if (block := self._blocks[place])] for run in runs]


def _places(channel: int, start_s: float, end_s: float) -> list[BlockId]:
    first, last = int(start_s // layout.BLOCK_S), int(end_s // layout.BLOCK_S)
    return [(channel, number) for number in range(first, last + 1)]


def _nearest(blocks: Sequence[_Block], number: float) -> _Block:
    return min(blocks, key=lambda block: abs(block.number - number))


def _end_to_end(rows: Sequence[Any]) -> Hits:
    hits = layout.read_hits(rows)
    origin_s = hits.channel * _CHANNEL_S
    return hits._replace(start_s=origin_s + hits.start_s, end_s=origin_s + hits.end_s)
