"""Where in a collection a phrase may be, judging by its words' postings alone.

The postings are linked into chains, and a chain bounds the score of the phrase there.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from phonotact import limits, work
from phonotact.archive import layout
from phonotact.archive.index import ANY_RANK, SHARDS_AT_ONCE, Index, Rows
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lazy import lazy
from phonotact.terms.chains import Chains, weakest_word
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.model import TermsModel
from phonotact.terms.phrases import Phrase

CHANNEL_S = 2 * limits.RECORDING_S
"""Channels are laid end to end this far apart, so that one pass links the words of them all."""

_APART_S = 0.003
_FIRST_SHARDS, _GROWTH = 4, 4
_LAST_RANK = layout.rank_of(MIN_WORD_SCORE) - 1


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
    """No region that was passed over has a higher `bound`, or the same in an earlier `channel`."""

    bound: float
    channel: int


@dataclass(frozen=True)
class Linker:
    """Each of its methods gives all of a channel's regions, or none of them."""

    index: Index
    model: TermsModel
    phrase: Phrase

    def among(self, channels: Collection[int]) -> Regions:
        return self._regions(self._link([], channels, ANY_RANK))

    def best(self, n: int | None, floor: float) -> tuple[Regions, Unread | None]:
        """At least the `n` best regions, or all, of those whose bound reaches `floor`.

        The oldest shards are read first. Once they have given `n` regions, the later ones are read
        only for postings that could give a better one.
        """
        linked, unread = list[Chains](), None
        for shards in work.paced(_growing(self.index.shards)):
            if n and sum(chains.n for chains in linked) >= n:
                found = self._regions(Chains.join(linked))
                order = np.argsort(-found.bound, kind="stable")
                if len(order) >= n and found.bound[last := order[n - 1]] >= floor:
                    unread = Unread(floor := float(found.bound[last]), int(found.channel[last]) + 1)
                if unread and floor >= self.phrase.best_weight:
                    break
            linked.append(self._link(shards, None, self._worst_rank(floor)))
        return self._regions(Chains.join(linked)), unread

    def _worst_rank(self, floor: float) -> int:
        """That of a posting whose word can be part of a chain that scores `floor`."""
        if self.phrase.tolerance.misheard:  # the word need not be there at all
            return ANY_RANK
        backends = self.model.backends.values()
        scorers = [backend.scorers.phrases for backend in backends if backend.scorers]
        uncalibrated = [] if self.model.ctc else [None]
        return layout.rank_of(
            min(weakest_word(self.phrase, scorer, floor) for scorer in [*scorers, *uncalibrated])
        )

    @lazy
    def _units(self) -> list[set[str]]:
        """The words that may end each unit of the phrase, the rarest unit first."""

        def commonness(words: set[str]) -> tuple[float, int]:
            frequency = self.model.dictionary.log_frequencies(list(words))
            return float(frequency.max(initial=-np.inf)), -min(map(len, words), default=0)

        graph = self.phrase.graph
        return sorted(map(graph.words_ending, range(len(graph.boundaries) - 1)), key=commonness)

    def _link(self, shards: Sequence[int], among: Collection[int] | None, worst: int) -> Chains:
        """The chains in `shards`, or `among` channels, where each unit has a rank up to `worst`.

        The rarer units' words are read first, and narrow the channels in which the others are.
        """
        n_spare, rows_of = int(self.phrase.tolerance.misheard > 0), dict[str, Rows]()
        n_units_found = Counter[int]()
        for n_read, words in enumerate(work.paced(self._units), 1):
            for word in words - rows_of.keys():
                key = layout.word_key(word)
                rows_of[word] = (
                    self.index.postings(key, shards, worst)
                    if among is None
                    else self.index.postings_among(key, among, worst)
                )
            n_units_found.update({row[0] for word in words for row in rows_of[word]})
            if n_read > n_spare:
                among = {channel for channel, n in n_units_found.items() if n >= n_read - n_spare}
                if not among:
                    return Chains.join([])
        kept = among or set()
        # A word that has a rival may be in a kept channel with a worse rank.
        whole = set(
            chain.from_iterable(w for w in self._units if len(w) == 1 or worst >= _LAST_RANK)
        )

        @cache
        def hits_of(word: str) -> Hits:
            if word in whole:
                return _end_to_end([row for row in rows_of[word] if row[0] in kept])
            return _end_to_end(self.index.postings_among(layout.word_key(word), kept))

        return Chains.of(self.phrase, hits_of)

    def _regions(self, chains: Chains) -> Regions:
        probability, is_calibrated = np.zeros(chains.n), np.zeros(chains.n, np.bool_)
        for code in set(chains.input_code.tobytes()):
            rows, scorers = chains.input_code == code, self.model.treatment(code).word_scorers
            scorer = scorers.phrases if scorers else None
            probability[rows] = chains.take(rows).probability(self.phrase, scorer)
            is_calibrated[rows] = scorers is not None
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


def _growing(shards: list[int]) -> Iterator[list[int]]:
    n = _FIRST_SHARDS
    while shards:
        yield shards[:n]
        shards, n = shards[n:], min(n * _GROWTH, SHARDS_AT_ONCE)


def _end_to_end(rows: Rows) -> Hits:
    hits = layout.read_hits(rows)
    origin_s = hits.channel * CHANNEL_S
    return hits._replace(start_s=origin_s + hits.start_s, end_s=origin_s + hits.end_s)
