"""Scoring a phrase by its words' hits.

A chain is a run of hits, one of each word and all one speaker's, that follow one another closely.
Its score needs no lattice, so an archive can rank a phrase's chains from its postings alone. The
lattice then says whether the words were a path, and exactly when.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.lattice.spans import Spans
from phonotact.network import Network
from phonotact.terms.hits import MIN_WORD_SCORE, NO_HITS, Hits
from phonotact.terms.model import TranscriptModel
from phonotact.terms.phrases import Matches, Phrase
from phonotact.terms.tolerance import (
    HESITATION_S,
    LONGEST_BREAK_S,
    SCORER_WORDS,
)
from phonotact.text.graph import Edge

MAX_SLACK_S = 1.02
"""The longest gap between the hits of two words of a phrase.

It is twice the longest pause, since a hit has the times of only the best of its hypotheses. A hit
whose `slack_s` is this large has no word soon after it, so a hesitation may follow it.
"""

_ERROR_S = 5.0
"""The most time that a misheard word takes, with the pauses around it."""

_CERTAIN = 0.9999
"""A likelier phrase scores 1, so that a search of an archive can stop at a page of such hits."""

_MAX_NEARBY, _MAX_NEIGHBOURS = 200, 4
"""Limits on the mean number of hits just before a hit, and of those that it can follow."""

_HALF_MS = 0.0005
_INSTANT_S = 0.03
_ROUNDING = 1e-6
_LOG_SCORES = -np.geomspace(-np.log(MIN_WORD_SCORE), 1e-4, 200)


class PhraseScorer(NamedTuple):
    short: Network | None
    """For up to `SCORER_WORDS` words, if one was trained for the recognizer."""
    any_length: TranscriptModel


class Chains(NamedTuple):
    """For each hit of a phrase's last word, the best chain that ends there. Sorted by end."""

    start_s: FloatArray
    end_s: FloatArray
    total: FloatArray
    """The sum of the words' log scores."""
    weakest: FloatArray
    """The lowest of the words' log scores."""
    n_words: IntArray
    weight: FloatArray
    """An upper bound on the weight of a lattice path that matches this chain."""
    input_code: IntArray
    last_start_s: FloatArray
    slack_s: FloatArray
    """The last word's start, and how long after its end the next word may start."""
    speaker: IntArray

    @classmethod
    def of(cls, phrase: Phrase, hits_of: Callable[[str], Hits]) -> "Chains":
        """From each word's hits, in order of time. O(n_hits) for each edge of the graph."""
        graph, tolerance = phrase.graph, phrase.tolerance
        leaving: dict[int, dict[int, list[Edge]]] = defaultdict(lambda: defaultdict(list))
        for edge in graph.edges:
            leaving[edge.source][edge.target].append(edge)
        following = dict(pairwise(graph.boundaries)) if tolerance.misheard else {}
        # By state, and by whether the one error has been made.
        reached: dict[tuple[int, bool], list[Chains]] = defaultdict(list)
        for state in range(graph.end):
            clean = cls.join(reached.pop((state, False), []))
            if state in following and clean.n:
                for onward in (state, following[state]):
                    reached[onward, True].append(clean._with_error(tolerance.misheard))
            erred = cls.join(reached.pop((state, True), []))
            for target, edges in leaving[state].items():
                if state and not (clean.n or erred.n or state == following.get(0)):
                    continue
                words = cls._of_words(edges, hits_of, may_hesitate=tolerance.hesitation > 0)
                if state == following.get(0):  # the first word was misheard
                    weight = np.minimum(words.weight, tolerance.misheard)
                    reached[target, True].append(words._replace(weight=weight))
                reached[target, False].append(
                    clean._then(words, tolerance.long_break) if state else words
                )
                reached[target, True].append(erred._then(words, tolerance.long_break))
        return cls.join(reached[graph.end, False] + reached[graph.end, True])

    @classmethod
    def join(cls, tables: Sequence["Chains"]) -> "Chains":
        tables = [table for table in tables if table.n]
        if not tables:
            return NO_CHAINS
        whole = cls(*map(np.concatenate, zip(*tables, strict=True))) if tables[1:] else tables[0]
        is_sorted = (whole.end_s[1:] >= whole.end_s[:-1]).all()
        return whole if is_sorted else whole.take(np.argsort(whole.end_s, kind="stable"))

    @property
    def n(self) -> int:
        return len(self.total)

    def take(self, rows: IntArray | BoolArray) -> "Chains":
        return Chains(*(column[rows] for column in self))  # type: ignore[arg-type]

    def features(self) -> FloatArray:
        """What the phrase scorer sees, shape (n_chains, 3)."""
        return np.column_stack([self.total, self.weakest, np.minimum(self.n_words, SCORER_WORDS)])

    def probability(self, length: float, scorer: PhraseScorer) -> FloatArray:
        """The probability that each chain's words were said, shape (n_chains,).

        `length` is the phrase's, in spoken words.
        """
        typical = np.exp(self.total / self.n_words)
        found = scorer.any_length.phrase_probability(typical, np.minimum(self.n_words, length))
        is_short = (self.n_words > 1) & (self.n_words <= SCORER_WORDS)
        if scorer.short and is_short.any():
            found[is_short] = scorer.short.probability(self.features()[is_short])
        return np.where(found < _CERTAIN, found, 1.0)

    def covering(
        self, spans: Spans, merit: FloatArray, speaker: IntArray | None = None
    ) -> IntArray:
        """For each span, the chain of most `merit` that covers its middle, or -1.

        If each span's `speaker` is given, the chain is theirs.
        """
        middle_s = (spans.start_s + spans.end_s) / 2
        speaker = np.zeros(len(middle_s), np.int64) if speaker is None else speaker
        return _covering(self.start_s, self.end_s, self.speaker, merit, middle_s, speaker)

    @classmethod
    def _of_words(
        cls, edges: Sequence[Edge], hits_of: Callable[[str], Hits], *, may_hesitate: bool
    ) -> "Chains":
        """A chain for each hit of the edges' words."""
        tables = []
        for edge in edges:
            hits = hits_of(edge.word)
            rows = np.flatnonzero(hits.score >= MIN_WORD_SCORE)
            start_s, total = hits.start_s[rows], np.log(hits.score[rows])
            slack_s = _with_breaks(hits.slack_s[rows]) if may_hesitate else hits.slack_s[rows]
            chains = cls(
                start_s=start_s,
                end_s=hits.end_s[rows],
                total=total,
                weakest=total,
                n_words=np.ones(len(rows), np.int64),
                weight=np.full(len(rows), edge.choice.weight),
                input_code=hits.input_code[rows],
                last_start_s=start_s,
                slack_s=slack_s,
                speaker=hits.speaker[rows],
            )
            tables.append(chains)
        return cls.join(tables)

    def _with_error(self, weight: float) -> "Chains":
        return self._replace(
            weight=np.minimum(self.weight, weight), slack_s=np.maximum(self.slack_s, _ERROR_S)
        )

    def _then(self, words: "Chains", long_break: float) -> "Chains":
        """Longer chains: each of the `words` extends the best chain that it can follow."""
        if not self.n or not words.n:
            return NO_CHAINS
        before = _best_before(
            self.last_start_s,
            self.end_s,
            self.total + np.log(self.weight),
            self.slack_s,
            self.speaker,
            (words.start_s, words.end_s, words.speaker),
        )
        words, before = words.take(np.flatnonzero(before >= 0)), before[before >= 0]
        weight = np.minimum(self.weight[before], words.weight)
        is_broken = words.start_s - self.end_s[before] > _ERROR_S
        return words._replace(
            start_s=np.minimum(self.start_s[before], words.start_s),
            total=self.total[before] + words.total,
            weakest=np.minimum(self.weakest[before], words.total),
            n_words=self.n_words[before] + 1,
            weight=np.where(is_broken, np.minimum(weight, max(long_break, MIN_WORD_SCORE)), weight),
        )


NO_CHAINS = Chains._make(np.empty((len(Chains._fields), 0)))._replace(
    n_words=NO_HITS.label, input_code=NO_HITS.input_code, speaker=NO_HITS.speaker
)


def neighbours(hits: Hits) -> IntArray | None:
    """The rows of each two hits that a chain could join, shape (n_pairs, 2), in O(n_hits).

    None if the hits are far more crowded than the words of speech are.
    """
    order = hits.end_s.argsort(kind="stable")
    start_s, end_s, slack_s = hits.start_s[order], hits.end_s[order], hits.slack_s[order]
    first = end_s.searchsorted(start_s - LONGEST_BREAK_S - _HALF_MS)
    stop = end_s.searchsorted(end_s + MAX_SLACK_S, "right")
    if (stop - first).sum() > _MAX_NEARBY * hits.n:
        return None
    limit = _MAX_NEIGHBOURS * (hits.n + _MAX_NEARBY)
    found = _neighbours(
        start_s, end_s, _with_breaks(slack_s), hits.speaker[order], (first, stop), limit
    )
    return order[found] if len(found) < limit else None


def _with_breaks(slack_s: FloatArray) -> FloatArray:
    return np.where(slack_s > MAX_SLACK_S - _HALF_MS, LONGEST_BREAK_S, slack_s)


def weakest_word(phrase: Phrase, scorer: PhraseScorer, floor: float) -> float:
    """A lower bound on each word's score in any chain of the phrase that reaches `floor`."""
    bounds = _bounds(frozenset(phrase.graph.path_lengths()), phrase.length, scorer)
    n_too_weak = bounds.searchsorted(floor - _ROUNDING)
    return float(np.exp(_LOG_SCORES[n_too_weak - 1])) if n_too_weak else 0.0


@lru_cache(maxsize=1024)
def _bounds(path_lengths: frozenset[int], length: float, scorer: PhraseScorer) -> FloatArray:
    """For each of `_LOG_SCORES`, the top probability of a chain whose weakest word has that score.

    The scorer is linear, so such a chain does best if its other words are certain, or as weak.
    """
    lengths = np.array(sorted(path_lengths), np.int64)
    weakest = np.tile(_LOG_SCORES, 2 * len(lengths))
    n_words = lengths.repeat(2 * len(_LOG_SCORES))
    total = weakest * np.column_stack([np.ones_like(lengths), lengths]).repeat(len(_LOG_SCORES))
    chains = NO_CHAINS._replace(total=total, weakest=weakest, n_words=n_words)
    best = chains.probability(length, scorer).reshape(-1, len(_LOG_SCORES)).max(axis=0, initial=0)
    return np.maximum.accumulate(best)


def phrase_scores(
    matches: Matches, probability: FloatArray, weight: FloatArray, is_calibrated: BoolArray
) -> FloatArray:
    """The score of each match, from the `probability` and the `weight` of the chain that covers it.

    It is at most their product. Where no scorer was trained, it is also at most the match's share
    among the lattice's alternatives, a bound that is relaxed for a long phrase.
    """
    unrivalled = matches.share ** np.minimum(SCORER_WORDS / matches.n_words, 1.0)
    probability = np.where(is_calibrated, probability, np.minimum(probability, unrivalled))
    return np.asarray(probability * np.minimum(weight, matches.weight))


@kernel
def _best_before(
    start_a: FloatArray,
    end_a: FloatArray,
    merit: FloatArray,
    slack_a: FloatArray,
    speaker_a: IntArray,
    hits_b: tuple[FloatArray, FloatArray, IntArray],
) -> IntArray:
    """For each hit b, the best hit a that it can follow, or -1. Both are sorted by their ends."""
    start_b, end_b, speaker_b = hits_b
    best = np.full(len(start_b), -1)
    longest_s, high = slack_a.max() + _HALF_MS, 0
    for b in range(len(start_b)):
        while high < len(end_a) and end_a[high] <= end_b[b] + MAX_SLACK_S:
            high += 1
        best_merit = -np.inf
        for a in range(high - 1, -1, -1):
            gap_s = start_b[b] - end_a[a]
            if gap_s > longest_s:
                break
            if speaker_a[a] != speaker_b[b]:
                continue
            its_merit = merit[a] - (gap_s > HESITATION_S)
            if its_merit > best_merit and _may_follow(
                start_a[a], end_a[a], slack_a[a], start_b[b], end_b[b]
            ):
                best[b], best_merit = a, its_merit
    return best


@kernel
def _neighbours(
    start_s: FloatArray,
    end_s: FloatArray,
    slack_s: FloatArray,
    speaker: IntArray,
    nearby: tuple[IntArray, IntArray],
    limit: int,
) -> IntArray:
    """Up to `limit` pairs (a, b) in which hit b can follow a, one of the rows `nearby` it."""
    first, stop = nearby
    found, n = np.empty((limit, 2), np.int64), 0
    for b in range(len(start_s)):
        for a in range(first[b], stop[b]):
            if speaker[a] == speaker[b] and _may_follow(
                start_s[a], end_s[a], slack_s[a], start_s[b], end_s[b]
            ):
                found[n, 0], found[n, 1], n = a, b, n + 1
                if n == limit:
                    return found
    return found[:n]


@kernel
def _may_follow(start_a: float, end_a: float, slack_a: float, start_b: float, end_b: float) -> bool:
    """Whether hit b can be the next word after hit a. All are in seconds."""
    # Recognizers give some words no length, and those may share a moment.
    is_instant = min(end_a - start_a, end_b - start_b) < _INSTANT_S - _HALF_MS
    lead_s = (start_b + end_b - start_a - end_a) / 2
    is_after = lead_s > (-_INSTANT_S if is_instant else 0.0) + _HALF_MS / 2
    gap_s = start_b - end_a
    return is_after and -min(slack_a, MAX_SLACK_S) - _HALF_MS <= gap_s <= slack_a + _HALF_MS


@kernel
def _covering(
    start_s: FloatArray,
    end_s: FloatArray,
    speaker: IntArray,
    merit: FloatArray,
    moments_s: FloatArray,
    wanted: IntArray,
) -> IntArray:
    best = np.full(len(moments_s), -1)
    for k, moment_s in enumerate(moments_s):
        # Only the few chains that end next can cover a moment.
        first = np.searchsorted(end_s, moment_s - 2 * _HALF_MS)
        for chain in range(first, min(first + 16, len(end_s))):
            covers = start_s[chain] <= moment_s + 2 * _HALF_MS and wanted[k] in (0, speaker[chain])
            if covers and (best[k] < 0 or merit[chain] > merit[best[k]]):
                best[k] = chain
    return best
