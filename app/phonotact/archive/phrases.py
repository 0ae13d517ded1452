"""Phrases in a collection.

The words' postings are linked into chains, and a chain bounds the score of the phrase there. The
lattice then says whether the phrase was a path, and exactly when. It is opened for the best chains
first, and only around them.
"""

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
from phonotact.gate.inputs import Detail
from phonotact.lattice import Origin
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import coverage
from phonotact.terms.chains import Chains, phrase_scores
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import TermsModel, input_type_of
from phonotact.terms.phrases import clustered, hypotheses

_CHANNEL_S = 2 * limits.RECORDING_S
"""Channels are laid end to end this far apart, so that one pass links the words of them all."""

_MARGIN_S = 1.5
"""How far a phrase's hypotheses may reach beyond the best hits of its words."""

_MAX_AT_ONCE = 128
_CACHED_BLOCKS = 1000
_CACHED_CHAINS = 500_000
_NO_ORIGIN = Origin()


class _Candidates(NamedTuple):
    """A phrase's chains in all channels, in order of channel and time."""

    chains: Chains
    channel: IntArray
    score: FloatArray
    """NaN where there is no scorer, so that the posterior will be the score."""
    bound: FloatArray
    """An upper bound on the score of the chain's hits."""
    excerpts: "_Excerpts"


class _Excerpts(NamedTuple):
    """Runs of chains that lie close together. The lattice of each is searched once for them all."""

    of_chain: IntArray
    start_s: FloatArray
    end_s: FloatArray

    @classmethod
    def of(cls, chains: Chains) -> "_Excerpts":
        earliest_s = np.minimum.accumulate(chains.start_s[::-1])[::-1]
        is_first = earliest_s > np.append(-np.inf, chains.end_s)[:-1] + _MARGIN_S
        end_s = chains.end_s[np.roll(is_first, -1)]
        return cls(np.cumsum(is_first) - 1, earliest_s[is_first], end_s)


class _Block(NamedTuple):
    number: int
    lattice: bytes
    gate: bytes
    head: bytes


class PhraseSearch:
    def __init__(self, index: Index, model: TermsModel) -> None:
        self._index, self._model = index, model
        self._blocks: dict[BlockId, _Block | None] = {}
        self._known: dict[tuple[str, ...], _Candidates | None] = {}
        self._n_chains = 0

    def best(self, words: tuple[str, ...], page: Page, low: float, high: float) -> Iterator[Hits]:
        """The hits whose chains score from `low` to under `high`, while the page has room."""
        if (found := self._candidates(words)) is None:
            return
        bound = found.bound
        is_wanted = (bound >= max(low, page.min_score)) & (bound < high)
        waiting, is_done = np.flatnonzero(is_wanted), np.zeros(len(bound), np.bool_)
        waiting = waiting[np.argsort(-bound[waiting], kind="stable")]
        n = min((page.limit or _MAX_AT_ONCE) + 1, _MAX_AT_ONCE)
        while len(waiting) and page.has_room_for(bound[waiting[0]], found.channel[waiting[0]]):
            excerpts = np.unique(found.excerpts.of_chain[waiting[:n]])
            if len(excerpts := excerpts[~is_done[excerpts]]):
                is_done[excerpts] = True
                yield self._verify(words, found, excerpts, is_wanted)
            waiting, n = waiting[n:], _MAX_AT_ONCE // 2 if page.limit else n

    def near(self, words: tuple[str, ...], others: Hits | None) -> Hits:
        """The phrase's hits that may overlap the `others`, or all of them."""
        if (found := self._candidates(words)) is None:
            return NO_HITS
        is_wanted = np.ones(len(found.bound), np.bool_)
        excerpts = np.arange(len(found.excerpts.end_s))
        if others is not None:
            origin_s = others.channel * _CHANNEL_S
            first = found.excerpts.end_s.searchsorted(origin_s + others.start_s - _MARGIN_S)
            stop = found.excerpts.start_s.searchsorted(origin_s + others.end_s + _MARGIN_S)
            excerpts = np.flatnonzero(coverage(first, stop.clip(first), None, len(excerpts)))
        batches = (excerpts[k : k + _MAX_AT_ONCE] for k in range(0, len(excerpts), _MAX_AT_ONCE))
        return Hits.join([self._verify(words, found, batch, is_wanted) for batch in batches])

    def _candidates(self, words: tuple[str, ...]) -> _Candidates | None:
        if words not in self._known:
            if self._n_chains > _CACHED_CHAINS:
                self._known, self._n_chains = {}, 0
            found = self._known[words] = self._find_candidates(words)
            self._n_chains += len(found.bound) if found else 0
        return self._known[words]

    def _find_candidates(self, words: tuple[str, ...]) -> _Candidates | None:
        linked = (self._link(words, part) for part in work.paced(self._index.parts))
        if not (parts := [chains for chains in linked if chains]):
            return None
        chains = Chains(*map(np.concatenate, zip(*parts, strict=True)))
        score, bound = np.full(len(chains.total), np.nan), np.zeros(len(chains.total))
        for code in set(chains.input_code.tobytes()):
            rows = chains.input_code == code
            if scorers := self._model.treatment(code).word_scorers:
                score[rows] = bound[rows] = chains.scores(scorers.phrases, len(words))[rows]
            else:
                # A path's posterior is its words' product in a transcript, and at most their
                # geometric mean in a lattice. The factor covers the rounding of stored scores.
                n_roots = len(words) if input_type_of(code).words >= Detail.LATTICE else 1
                bound[rows] = np.minimum(1.002 * np.exp(chains.total[rows] / n_roots), 1.0)
        channel = (chains.end_s // _CHANNEL_S).astype(np.int64)
        return _Candidates(chains, channel, score, bound, _Excerpts.of(chains))

    def _link(self, words: Sequence[str], part: Any) -> Chains | None:
        """The chains in one part of the index.

        Rarer words are read first, and narrow the channels in which the others are.
        """
        frequency = dict(zip(words, self._model.dictionary.log_frequencies(words), strict=True))
        hits: dict[str, Hits] = {}
        among = None
        for word in sorted(frequency, key=lambda word: (frequency[word], -len(word))):
            if not (rows := self._index.whole(layout.word_key(word), part, among)):
                return None
            hits[word] = _end_to_end(layout.read_hits(rows))
            among = [row[0] for row in rows]
        return Chains.of([hits[word] for word in words])

    def _verify(
        self, words: Sequence[str], found: _Candidates, excerpts: IntArray, is_wanted: BoolArray
    ) -> Hits:
        """The exact hits that the wanted chains of these excerpts stand for."""
        channel = (found.excerpts.end_s[excerpts] // _CHANNEL_S).astype(np.int64)
        origin_s = channel * _CHANNEL_S
        start_s = np.maximum(found.excerpts.start_s[excerpts] - origin_s - _MARGIN_S, 0).tolist()
        end_s = (found.excerpts.end_s[excerpts] - origin_s + _MARGIN_S).tolist()
        near = self._open(list(map(_places, channel.tolist(), start_s, end_s)))
        spans = clustered(list(map(partial(_hypotheses, words), work.paced(near), start_s, end_s)))

        # Its margins may hold other excerpts' occurrences too, or parts of them.
        origin_s = origin_s[spans.label]
        placed = spans._replace(start_s=spans.start_s + origin_s, end_s=spans.end_s + origin_s)
        row = _owner(placed, found)
        is_kept = (
            (row >= 0) & is_wanted[row] & (found.excerpts.of_chain[row] == excerpts[spans.label])
        )
        spans, row = spans.take(is_kept), row[is_kept]

        middle = ((spans.start_s + spans.end_s) // (2 * layout.BLOCK_S)).tolist()
        blocks = map(_nearest, map(near.__getitem__, spans.label.tolist()), middle)
        gates = [(block.number, block.gate) for block in blocks]
        return Hits.of(
            spans._replace(label=np.zeros(len(row), np.int64)),
            phrase_scores(spans.posterior, np.arange(len(row)), found.score[row]),
            channel=found.channel[row],
            in_language=layout.in_language(gates, np.arange(len(row)), spans.start_s, spans.end_s),
            input_code=found.chains.input_code[row],
        )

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


def _hypotheses(
    words: Sequence[str], blocks: Sequence[_Block], start_s: float, end_s: float
) -> FloatArray:
    lattice = unpack_blocks([block.lattice for block in blocks], (), _NO_ORIGIN, (start_s, end_s))
    return hypotheses(lattice, layout.labels_of(blocks[0].head, words))


def _nearest(blocks: Sequence[_Block], number: float) -> _Block:
    return min(blocks, key=lambda block: abs(block.number - number))


def _end_to_end(hits: Hits) -> Hits:
    origin_s = hits.channel * _CHANNEL_S
    return hits._replace(start_s=origin_s + hits.start_s, end_s=origin_s + hits.end_s)


def _owner(spans: Spans, found: _Candidates) -> IntArray:
    """The one chain that reports each span, or -1.

    A calibrated span that no chain covers scores too little to keep. Any other still has its
    posterior, and goes to the chain that ends nearest.
    """
    covering, end_s = found.chains.covering(spans), found.chains.end_s
    after = np.searchsorted(end_s, spans.end_s).clip(max=len(end_s) - 1)
    before = (after - 1).clip(0)
    nearest = np.where(spans.end_s - end_s[before] < end_s[after] - spans.end_s, before, after)
    return np.where((covering >= 0) | ~np.isnan(found.score[nearest]), covering, nearest)
