"""A phrase's chains in part of a collection, from as few postings as hold them.

A posting is of an n-gram: one word, or a pair of words. Pairs are far rarer than their words, so
they are read where they exist.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress, groupby
from operator import itemgetter

import numpy as np

from phonotact import limits, work
from phonotact.archive import posting_layout
from phonotact.archive.index import ANY_RANK, Index, Rows
from phonotact.arrays import IntArray
from phonotact.terms.chains import Chains
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.phrases import Phrase
from phonotact.text.graph import Run

CHANNEL_S = 2 * limits.RECORDING_S
"""Channels are laid end to end this far apart, so that one pass links the words of them all."""

_MAX_PAIRS = 300
"""A phrase with more word pairs than this, as a prefix gives, is read from words' postings."""

_LAST_RANK = posting_layout.rank_of(MIN_WORD_SCORE) - 1

Ngram = tuple[str, ...]


@dataclass(frozen=True)
class ChainReader:
    phrase: Phrase
    keys: dict[Ngram, bytes]
    """The n-grams whose postings hold every hit of every chain."""
    units: list[set[bytes]]
    """For each unit of the phrase, the keys of which a chain must have one. The rarest is first."""

    @classmethod
    def by_words(cls, phrase: Phrase, dictionary: Dictionary) -> "ChainReader":
        return cls._of(phrase, phrase.graph.words(), dictionary)

    @classmethod
    def by_pairs(cls, phrase: Phrase, dictionary: Dictionary) -> "ChainReader | None":
        """None if a word may be misheard, since its neighbour may then have no pair posting."""
        runs = None if phrase.tolerance.misheard else phrase.graph.pairs(_MAX_PAIRS)
        return cls._of(phrase, runs, dictionary) if runs else None

    @classmethod
    def _of(cls, phrase: Phrase, runs: Sequence[Run], dictionary: Dictionary) -> "ChainReader":
        def commonness(ngrams: set[Ngram]) -> tuple[float, int]:
            return max(
                ((sum(frequency[w] for w in n), -len("".join(n))) for n in ngrams),
                default=(-np.inf, 0),
            )

        words = list({edge.word for edge in phrase.graph.edges})
        frequency = dict(zip(words, dictionary.log_frequencies(words).tolist(), strict=True))
        keys = {run.words: posting_layout.key_of(run.words) for run in runs}
        cuts = list(phrase.graph.boundaries[1:])
        if not phrase.tolerance.misheard:  # a unit that is spelt as several words has a first too
            cuts = sorted({*cuts, *(state + 1 for state in phrase.graph.boundaries[:-1])})
        units = ({run.words for run in runs if run.source < cut <= run.target} for cut in cuts)
        return cls(
            phrase, keys, [{keys[n] for n in unit} for unit in sorted(units, key=commonness)]
        )

    def chains(
        self, index: Index, shards: Sequence[int], among: IntArray | None, worst: int
    ) -> Chains:
        """The chains in `shards`, or `among` some channels, whose postings rank up to `worst`.

        The rarer units are read first, and narrow the channels in which the others are.
        """
        n_spare = int(self.phrase.tolerance.misheard > 0)
        rows_of, found, cut = dict[bytes, Rows](), list[IntArray](), set[bytes]()
        for n_read, unit in enumerate(work.paced(self.units), 1):
            new = unit - rows_of.keys()
            if among is None:
                rows_of |= _by_key(new, index.postings(new, shards, worst))
                # If one spelling of a unit ranks well, a chain may still use another that does not.
                cut |= new if len(unit) > 1 and worst < _LAST_RANK else set()
            else:
                its_worst = worst if len(unit) == 1 else ANY_RANK
                rows_of |= _by_key(new, index.postings_among(new, among, its_worst))
            found.append(_channels((rows_of[key] for key in unit), worst))
            if n_read > n_spare:
                channels, n_units = np.unique(np.concatenate(found), return_counts=True)
                if not len(among := channels[n_units >= n_read - n_spare]):
                    return Chains.join([])
        assert among is not None
        unread = set(self.keys.values()) - (rows_of.keys() - cut)
        rows_of |= _by_key(unread, index.postings_among(unread, among))
        return self._linked(rows_of, among)

    def _linked(self, rows_of: dict[bytes, Rows], channels: IntArray) -> Chains:
        tables = defaultdict(list)
        for words, key in self.keys.items():
            is_kept = np.isin(_column(rows_of[key], 0), channels)
            rows = list(compress(rows_of[key], is_kept.tolist()))
            hits = end_to_end(posting_layout.read_hits(rows))
            for place, word in enumerate(words):
                tables[word].append(hits.take(slice(place, None, len(words))))

        @cache
        def hits_of(word: str) -> Hits:
            """The word's hits, each once, though several pairs may hold it."""
            hits = Hits.join(tables[word])
            place: np.ndarray = hits.start_s + hits.end_s
            if hits.speaker.any():
                place = np.unique(place, return_inverse=True)[1] << 32 | hits.speaker
            return hits.take(np.unique(place, return_index=True)[1])

        return Chains.of(self.phrase, hits_of)


def end_to_end(hits: Hits) -> Hits:
    """With times that count from the first channel's start. See `CHANNEL_S`."""
    origin_s = hits.channel * CHANNEL_S
    return hits._replace(start_s=origin_s + hits.start_s, end_s=origin_s + hits.end_s)


def _by_key(keys: set[bytes], rows: Rows) -> dict[bytes, Rows]:
    found = {key: Rows() for key in keys}
    for key, run in groupby(rows, itemgetter(3)):
        found[key] += run
    return found


def _channels(tables: Iterable[Rows], worst: int) -> IntArray:
    """The channels that have a posting with a rank up to `worst`."""
    rows = list(chain.from_iterable(tables))
    return np.unique(_column(rows, 0)[_column(rows, 2) <= worst])


def _column(rows: Rows, number: int) -> IntArray:
    return np.fromiter(map(itemgetter(number), rows), np.int64, len(rows))
