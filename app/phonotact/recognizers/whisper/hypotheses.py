"""From a beam search's hypotheses to timed words and their alternatives.

The CTC head has heard the same segment. It says how much text there can be, which exposes loops and
text over silence, and its alignment gives the words their times.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray
from phonotact.decoded.ctc import (
    BOUNDARY,
    LAG_S,
    LEAD_S,
    align,
    count_units,
    letter_units,
)
from phonotact.formats.confusion_network import from_tokens
from phonotact.formats.graph import Graph, intern
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S, Lattice, Origin
from phonotact.lattice.posteriors import best_arcs
from phonotact.recognizers.whisper.beam import LATTICE_BEAM, Hypothesis, Outcome
from phonotact.recognizers.whisper.spoken import (
    as_digits,
    is_same_number,
    spoken_units,
    ways_to_say,
)
from phonotact.text.words import word_keys

MIN_POSTERIOR = 0.03
"""A less likely alternative is left to the search by sound, which keeps an index small."""

_MAX_LENGTH_RATIO, _SPARE_UNITS = 1.6, 8
"""A text with more letters than this, against those heard, is a loop or is over silence."""

_SAME_END_LETTERS = 4.5
"""Ending in the same word outweighs a difference in length of this much."""
_SPARE_WORDS = 4
"""The best text may have this many more words than another for the same speech."""

_keys = lru_cache(maxsize=2**13)(word_keys)
"""A segment's hypotheses hold the same few words thousands of times."""

Spell = Callable[[Sequence[int]], list[tuple[str, int]]]
"""From tokens to words, each with the number of tokens up to its end."""


class Alternative(NamedTuple):
    """Other words in place of the best hypothesis's `words[first:stop]`."""

    first: int
    stop: int
    words: tuple[str, ...]
    log_odds: float


class SegmentWords(NamedTuple):
    words: list[str]
    start_s: FloatArray
    end_s: FloatArray
    alternatives: list[Alternative]
    confidence: FloatArray | None = None
    """Each word's probability, where there are no alternatives to give it."""

    def before(self, time_s: float) -> "SegmentWords":
        """The words whose middles come before this time, with their alternatives."""
        n = int(((self.start_s + self.end_s) / 2).searchsorted(time_s))
        return SegmentWords(
            self.words[:n],
            self.start_s[:n],
            self.end_s[:n].clip(max=time_s),
            [each for each in self.alternatives if each.stop <= n],
            None if self.confidence is None else self.confidence[:n],
        )


NO_WORDS = SegmentWords([], np.empty(0), np.empty(0), [])


def choose_words(
    outcome: Outcome, spell: Spell, language: str, letters: ByteArray, frame: IntArray
) -> SegmentWords:
    """`letters` holds the head's costs for the segment, and `frame` each row's time."""
    ranked = sorted(outcome.finished, key=lambda hypothesis: -hypothesis.score)
    max_units = _MAX_LENGTH_RATIO * count_units(letters) + _SPARE_UNITS
    for rank, best in enumerate(ranked, 1):
        if sum(len(letter_units(word)) + 1 for word in _words(spell, best)) > max_units:
            continue
        as_said = _with_digits_apart(spell, _words(spell, best), language, letters)
        words = _words(as_said, best)
        if times := _times(spoken_units(words, language), letters, frame):
            found = _alternatives(best, ranked[rank:], outcome.abandoned, as_said)
            others = [
                a for a in found if not is_same_number(words[a.first : a.stop], a.words, language)
            ]
            return SegmentWords(words, *times, others)
    return NO_WORDS


def _with_digits_apart(spell: Spell, words: list[str], language: str, letters: ByteArray) -> Spell:
    """A `Spell` that gives each digit a word of its own where the head heard them one by one.

    Whisper writes a card number as one word, which would have one time and hide its digits.
    """

    def cost(whole: set[str]) -> float:
        said = [part for word in words for part in ([word] if word in whole else as_digits(word))]
        total = align(letters, spoken_units(said, language))[1]
        return total if total >= 0 else math.inf

    runs = {word for word in words if as_digits(word)[1:] and ways_to_say(word, language)[0]}
    if not runs or (quantities := {run for run in runs if cost({run}) <= cost(set())}) == runs:
        return spell
    return lambda tokens: [
        (part, n_tokens)
        for word, n_tokens in spell(tokens)
        for part in ([word] if word in quantities else as_digits(word))
    ]


def _alternatives(
    best: Hypothesis, rivals: Sequence[Hypothesis], abandoned: Sequence[Hypothesis], spell: Spell
) -> list[Alternative]:
    spelt = spell(best.tokens)
    words, found = [word for word, _ in spelt], list[Alternative]()
    for rival in takewhile(lambda rival: rival.score > best.score - LATTICE_BEAM, rivals):
        found += _differences(words, _words(spell, rival), rival.score - best.score)
    ends = [0, *(n_tokens for _, n_tokens in spelt)]
    for other in abandoned:
        # Only the ends differ, so both are read from a word that begins before the two part.
        n_shared = sum(takewhile(bool, map(eq, best.tokens, other.tokens)))
        first = max(bisect_left(ends, n_shared) - 2, 0)
        while first and ends[first] in (ends[first - 1], ends[first + 1]):  # inside a token
            first -= 1
        ending = [word for word, _ in spell(other.tokens[ends[first] :])]
        in_reach = spelt[first : first + len(ending) + _SPARE_WORDS]
        found += [
            each._replace(first=first + each.first, stop=first + each.stop)
            for each in _branch(in_reach, best.scores, ending, other.score)
        ]
    # Several hypotheses can hold one alternative. The likeliest stands for them.
    found.sort(key=lambda alternative: alternative.log_odds)
    return list({(a.first, a.stop, _keys(" ".join(a.words))): a for a in found}.values())


def _words(spell: Spell, hypothesis: Hypothesis) -> list[str]:
    return [word for word, _ in spell(hypothesis.tokens)]


def _branch(
    best: Sequence[tuple[str, int]], totals: Sequence[float], words: list[str], total: float
) -> list[Alternative]:
    """Where an unfinished hypothesis's `words` differ from as much of the `best` as they cover.

    `totals` are the best one's scores after each token, and `total` is the other's.
    """
    if not best or not words:
        return []
    length, last_key = sum(map(len, words)), _keys(words[-1])
    misfit = [
        abs(until - length) - _SAME_END_LETTERS * (_keys(word) == last_key)
        for (word, _), until in zip(best, accumulate(len(word) for word, _ in best), strict=True)
    ]
    n_words = misfit.index(min(misfit)) + 1
    covered, n_tokens = [word for word, _ in best[:n_words]], best[n_words - 1][1]
    if "".join(_keys(covered[-1])).startswith("".join(last_key)):
        words[-1] = covered[-1]  # it was cut off inside this word
    return list(_differences(covered, words, total - totals[n_tokens]))


def _differences(best: list[str], other: list[str], log_odds: float) -> Iterator[Alternative]:
    ours, theirs = (list(map(_keys, words)) for words in (best, other))
    if ours == theirs:
        return
    # Hypotheses share all but their last few words, and matching those would be most of the work.
    n_same = sum(1 for _ in takewhile(bool, map(eq, ours, theirs)))
    for kind, *ends in _edits(ours[n_same:], theirs[n_same:]):
        first, stop, low, high = (n_same + end for end in ends)
        if kind == "insert" and best:  # an alternative needs a word to take its time from
            first, low = (first - 1, low - 1) if first else (first, low)
            stop, high = (stop, high) if stop else (stop + 1, high + 1)
        if kind != "equal" and first < stop:
            yield Alternative(first, stop, tuple(other[low:high]), min(log_odds, 0.0))


def _edits(
    ours: Sequence[Hashable], theirs: Sequence[Hashable]
) -> Sequence[tuple[str, int, int, int, int]]:
    if ours and set(ours).isdisjoint(theirs):  # as most are
        return [("replace", 0, len(ours), 0, len(theirs))]
    return SequenceMatcher(None, ours, theirs, False).get_opcodes()


def _times(
    units: ByteArray, letters: ByteArray, frame: IntArray
) -> tuple[FloatArray, FloatArray] | None:
    """The start and end of each word between the boundaries; or None if there are too few rows."""
    index, cost = align(letters, units)
    if cost < 0:
        return None
    rows = np.flatnonzero((index >= 0) & (units[index] != BOUNDARY))
    word = np.cumsum(units == BOUNDARY)[index[rows]] - 1
    numbers, time_s = (
        np.arange(np.count_nonzero(units == BOUNDARY) - 1),
        frame[rows] / FINE_FRAMES_PER_S,
    )
    first_s, last_s = (
        time_s[word.searchsorted(numbers)],
        time_s[word.searchsorted(numbers, "right") - 1],
    )
    start_s = np.maximum(first_s - LEAD_S, np.r_[frame[:1] / FINE_FRAMES_PER_S, last_s[:-1]])
    return start_s, np.minimum(last_s + LAG_S, np.r_[start_s[1:], frame[-1:] / FINE_FRAMES_PER_S])


def to_lattice(segments: Sequence[SegmentWords], origin: Origin) -> Lattice:
    """The segments' best words in a row, with each alternative as a detour at its odds."""
    last_node = sum(len(segment.words) for segment in segments)
    arcs, first_node, n_nodes = [], 0, last_node + 1
    shares: list[float] = []
    for words, start_s, end_s, alternatives, confidence in segments:
        best = [Alternative(k, k + 1, (word,), 0.0) for k, word in enumerate(words)]
        for first, stop, detour, log_odds in best + alternatives:
            detour = detour or ("",)
            nodes = [first_node + first, *range(n_nodes, n_nodes + len(detour) - 1)]
            nodes.append(first_node + stop)
            n_nodes += len(detour) - 1
            ends = [0, *accumulate(len(word) + 1 for word in detour)]
            edges_s = [
                start_s[first] + (end_s[stop - 1] - start_s[first]) * e / ends[-1] for e in ends
            ]
            arcs += [
                (nodes[k], nodes[k + 1], word, edges_s[k], edges_s[k + 1], log_odds * (k == 0))
                for k, word in enumerate(detour)
            ]
        first_node += len(words)
        shares += [1.0] * (len(arcs) - len(shares)) if confidence is None else confidence.tolist()
    if not arcs:
        return from_tokens([], origin)
    source, target, spellings, *columns = zip(*arcs, strict=True)
    start_s, end_s, log_weight = np.array(columns)
    sources, targets = np.array([source, target], np.int32)
    graph = Graph(sources, targets, n_nodes, *intern(spellings), np.zeros(len(arcs), np.int32))
    posterior = graph.posteriors(log_weight, 0, last_node)
    mass = np.maximum(*(np.bincount(end, posterior, n_nodes) for end in (sources, targets)))
    posterior = posterior * np.maximum(shares, MIN_POSTERIOR)
    return pruned(graph.lattice((start_s, end_s), posterior, origin, mass))


def pruned(lattice: Lattice) -> Lattice:
    """Without the unlikely alternatives and their words, which are most of a lattice."""
    is_kept = lattice.posterior >= MIN_POSTERIOR
    is_kept[best_arcs(lattice)] = True
    lattice = lattice.select(is_kept)
    used, label = np.unique(np.append(lattice.label, EMPTY), return_inverse=True)
    symbols = tuple(lattice.symbols[k] for k in used.tolist())
    return replace(lattice, label=label[:-1].astype(np.int32), symbols=symbols)
