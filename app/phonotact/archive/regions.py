"""Where in a collection a phrase may be, judging by its postings alone.

The postings are linked into chains, and a chain bounds the score of the phrase there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.archive import posting_layout
from phonotact.archive.chain_reader import CHANNEL_S, ChainReader
from phonotact.archive.index import ANY_RANK, SHARDS_AT_ONCE, Index
from phonotact.archive.recordings import shard_of
from phonotact.archive.selection import shards_holding
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lazy import lazy
from phonotact.terms.backend import Backend
from phonotact.terms.chains import Chains, weakest_word
from phonotact.terms.phrases import Phrase

_APART_S = 0.003
_FIRST_SHARDS, _GROWTH = 4, 6


class Regions(NamedTuple):
    """A phrase's chains, and the regions in which they lie.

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


class Unread(NamedTuple):
    """The best that the unread regions can hold: a score of `bound`, from this `channel` on."""

    bound: float
    channel: int


@dataclass(frozen=True)
class Linker:
    """Links a phrase's postings into regions. For each channel it gives all of them, or none."""

    index: Index
    backend: Backend
    phrase: Phrase

    def among(self, channels: IntArray) -> Regions:
        return self.regions(self._link(shards_holding(channels), channels, ANY_RANK))

    def best(self, n: int | None, floor: float) -> tuple[Regions, Unread | None]:
        """At least the `n` best regions, or all, of those whose bound reaches `floor`.

        The oldest shards are read first. Once they have given `n` regions, the later ones are read
        only for postings that could give a better one.
        """
        linked, unread, shards = list[Chains](), None, self.index.shards
        n_read = n_chains = 0
        while n_read < len(shards):
            if n and n_chains >= n:
                found = self.regions(Chains.join(linked))
                order = np.argsort(-found.bound, kind="stable")
                if len(order) >= n and found.bound[last := order[n - 1]] >= floor:
                    unread = Unread(floor := float(found.bound[last]), int(found.channel[last]) + 1)
                if unread and floor >= self.phrase.best_weight:
                    break
            work.checkpoint()
            part = shards[n_read : n_read + _next_size(n_read, n_chains, n)]
            linked.append(self._link(part, None, self._worst_rank(floor)))
            n_read, n_chains = n_read + len(part), n_chains + linked[-1].n
        return self.regions(Chains.join(linked)), unread

    def _worst_rank(self, floor: float) -> int:
        """The worst rank of a posting that can be part of a chain that scores `floor`."""
        if self.phrase.tolerance.misheard:  # the word need not be there at all
            return ANY_RANK
        scorers = set(self.backend.phrase_scorers())
        return posting_layout.rank_of(min(weakest_word(self.phrase, s, floor) for s in scorers))

    def _link(self, shards: Sequence[int], among: IntArray | None, worst: int) -> Chains:
        """Chains from word pairs' postings in the shards that have those, and else from words'."""

        def read(reader: ChainReader, some: set[int]) -> Chains:
            channels = None if among is None else among[np.isin(shard_of(among), list(some))]
            return reader.chains(self.index, sorted(some), channels, worst)

        linked, rest = [], set(shards)
        if (paired := rest & self.index.paired_shards) and self._by_pairs:
            linked.append(read(self._by_pairs, paired))
            rest -= paired
        if rest:
            linked.append(read(self._by_words, rest))
        return Chains.join(linked)

    @lazy
    def _by_words(self) -> ChainReader:
        return ChainReader.by_words(self.phrase, self.backend.model.dictionary)

    @lazy
    def _by_pairs(self) -> ChainReader | None:
        return ChainReader.by_pairs(self.phrase, self.backend.model.dictionary)

    def regions(self, chains: Chains) -> Regions:
        probability, is_calibrated = np.zeros(chains.n), np.zeros(chains.n, np.bool_)
        for code in set(chains.input_code.tobytes()):
            rows, scorer = chains.input_code == code, self.backend.phrase_scorer(code)
            probability[rows] = chains.take(rows).probability(self.phrase.length, scorer)
            is_calibrated[rows] = scorer.short is not None
        earliest_s = np.minimum.accumulate(chains.start_s[::-1])[::-1]
        is_first = earliest_s > np.append(-np.inf, chains.end_s)[:-1] + _APART_S
        first = np.flatnonzero(is_first)
        end_s = np.maximum.reduceat(chains.end_s, first)
        return Regions(
            chains=chains,
            probability=probability,
            is_calibrated=is_calibrated,
            region=np.cumsum(is_first) - 1,
            channel=(end_s // CHANNEL_S).astype(np.int64),
            input_code=chains.input_code[first],
            start_s=earliest_s[first],
            end_s=end_s,
            bound=np.maximum.reduceat(probability * chains.weight, first),
        )


def _next_size(n_read: int, n_chains: int, n_wanted: int | None) -> int:
    """The shards to read next: enough to give the chains that are wanted, and then ever more."""
    if n_wanted and not n_read:
        return _FIRST_SHARDS
    if not n_wanted or not n_chains:
        return SHARDS_AT_ONCE
    return min(n_read * max(2 * n_wanted // n_chains, _GROWTH), SHARDS_AT_ONCE)
