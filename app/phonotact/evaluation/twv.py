"""Term-weighted value, by the rules of NIST's KWSEval.

For one term, value = correct / true - BETA * false alarms / (T - true), where T is the speech in
seconds. TWV is the mean over the terms that occur.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.evaluation.detection import Curve, equal_error_rate

BETA = 999.9
TOLERANCE_S = 0.5
"""A hit's midpoint may lie this far outside the reference, and a phrase's words this far apart."""

_ROUNDING_S = 1e-6

Channel = tuple[str, str]
"""A recording and one of its channels."""


class Excerpt(NamedTuple):
    channel: Channel
    start_s: float
    end_s: float
    counts_half: bool = False
    """True for one side of a telephone call that was split into two files."""


class Word(NamedTuple):
    channel: Channel
    speaker: str
    start_s: float
    end_s: float
    text: str
    can_begin: bool = True
    """False for a fragment or a filled pause."""


class Occurrence(NamedTuple):
    channel: Channel
    start_s: float
    end_s: float


class Detection(NamedTuple):
    channel: Channel
    start_s: float
    end_s: float
    score: float
    decision: bool


class ReferenceTranscript:
    """What was really said."""

    def __init__(self, words: Iterable[Word]) -> None:
        self._words = sorted(words, key=lambda word: (word.channel, word.speaker, word.start_s))
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self._words):
            if word.can_begin:
                self._places[word.text].append(place)

    def occurrences(self, term: Sequence[str]) -> list[Occurrence]:
        """Where one speaker says these words in a row, with no gap over `TOLERANCE_S`."""
        found = []
        for place in self._places.get(term[0], ()) if term else ():
            words = self._words[place : place + len(term)]
            if [word.text for word in words] == list(term) and all(
                (a.channel, a.speaker) == (b.channel, b.speaker)
                and b.start_s - a.end_s <= TOLERANCE_S + _ROUNDING_S
                for a, b in pairwise(words)
            ):
                found.append(Occurrence(words[0].channel, words[0].start_s, words[-1].end_s))
        return found


def duration_s(excerpts: Iterable[Excerpt]) -> float:
    """Overlapping excerpts of one recording count once, even on different channels."""
    total, reach = 0.0, defaultdict[str, float](float)
    for (recording, _), start_s, end_s, counts_half in sorted(excerpts, key=lambda e: e.start_s):
        total += max(end_s - max(start_s, reach[recording]), 0) / (2 if counts_half else 1)
        reach[recording] = max(reach[recording], end_s)
    return total


def match(hits: FloatArray, occurrences: FloatArray) -> BoolArray:
    """True for each hit that is paired with an occurrence, shape (n_hits,).

    Rows of `hits` are (start_s, end_s, score), and rows of `occurrences` (start_s, end_s). The
    pairing is one to one and as large as it can be. Score, then overlap, breaks ties.
    """
    from scipy.optimize import linear_sum_assignment  # noqa: PLC0415 - slow to import

    paired = np.zeros(len(hits), np.bool_)
    if not len(hits) or not len(occurrences):
        return paired
    occurrences = occurrences[occurrences[:, 0].argsort()]
    margin = TOLERANCE_S + _ROUNDING_S
    low, high = occurrences[:, 0] - margin, occurrences[:, 1] + margin
    middle = hits[:, :2].mean(axis=1)
    by_time, rank = middle.argsort(), np.unique(hits[:, 2], return_inverse=True)[1]
    # Occurrences that no hit can link are matched apart, which keeps each problem small.
    breaks = np.flatnonzero(low[1:] > np.maximum.accumulate(high)[:-1]) + 1
    for group in np.split(np.arange(len(low)), breaks):
        first, stop = np.searchsorted(middle, [low[group[0]], high[group].max()], sorter=by_time)
        near = by_time[first:stop]
        allowed = (middle[near, None] >= low[group]) & (middle[near, None] <= high[group])
        overlap = np.minimum(hits[near, 1:2], high[group]) - np.maximum(hits[near, :1], low[group])
        tie_break = (rank[near, None] + 0.4 * np.tanh(overlap)) / len(hits) / (len(group) + 1)
        rows, columns = linear_sum_assignment(allowed * (1 + tie_break), maximize=True)
        paired[near[rows[allowed[rows, columns]]]] = True
    return paired


@dataclass(frozen=True)
class Scores:
    atwv: float
    """At the system's own decisions."""
    mtwv: float
    """At the best single threshold, which is `mtwv_threshold`."""
    mtwv_threshold: float
    otwv: float
    """At the best threshold for each term."""
    stwv: float
    """Recall over all hits, whatever their decision."""
    eer: float
    """Among the listed hits: the share of real ones missed that equals that of false ones kept."""
    terms: int
    targets: int
    correct: int
    false_alarms: int
    misses: int


@dataclass(frozen=True)
class Alignment:
    """Hits marked real or false. Arrays have an entry a hit, but `n_true` one a term."""

    term: IntArray
    is_real: BoolArray
    n_true: IntArray
    duration_s: float

    @property
    def _gain(self) -> FloatArray:
        """What accepting each hit adds to TWV. Terms that never occur are left out."""
        n_true = self.n_true[self.term]
        trials = np.maximum(round(self.duration_s) - n_true, 1)
        gain = np.where(self.is_real, 1 / np.maximum(n_true, 1), -BETA / trials) * (n_true > 0)
        return np.asarray(gain / max(np.count_nonzero(self.n_true), 1))

    def value(self, decision: BoolArray) -> float:
        return float(self._gain[decision].sum())

    def curve(self, score: FloatArray) -> Curve:
        """Term-weighted miss and false-alarm probabilities."""
        order = np.argsort(-score, kind="stable")
        last_of_tie = np.diff(score[order], append=-np.inf) != 0
        found, cost = (
            np.cumsum((sign * self._gain[order]).clip(0))[last_of_tie] for sign in (1, -1)
        )
        return Curve(
            np.r_[np.inf, score[order][last_of_tie]], 1 - np.r_[0, found], np.r_[0, cost] / BETA
        )

    def scores(self, score: FloatArray, decision: BoolArray) -> Scores:
        curve, counted = self.curve(score), self.n_true[self.term] > 0
        values = 1 - curve.miss - BETA * curve.false_alarm
        best = 1 + int(values[1:].argmax()) if len(values) > 1 else 0
        order = np.lexsort((-score, self.term))
        gains, ranked = self._gain[order], score[order]
        otwv = 0.0
        for hits in np.split(np.arange(len(order)), np.flatnonzero(np.diff(self.term[order])) + 1):
            last_of_tie = np.diff(ranked[hits], append=-np.inf) != 0
            otwv += np.cumsum(gains[hits])[last_of_tie].max(initial=0)
        correct = int((decision & self.is_real).sum())
        return Scores(
            atwv=self.value(decision),
            mtwv=float(values[best]),
            mtwv_threshold=float(curve.threshold[best]) if best else 1.0,
            otwv=float(otwv),
            stwv=self.value(self.is_real),
            eer=equal_error_rate(score[counted], self.is_real[counted]),
            terms=int(np.count_nonzero(self.n_true)),
            targets=int(self.n_true.sum()),
            correct=correct,
            false_alarms=int((decision & counted).sum()) - correct,
            misses=int(self.n_true.sum()) - correct,
        )


def score_detections(
    excerpts: Sequence[Excerpt],
    occurrences: Mapping[str, Sequence[Occurrence]],
    detections: Mapping[str, Sequence[Detection]],
) -> tuple[Alignment, FloatArray, BoolArray]:
    """The alignment, scores and decisions of the detections that lie wholly inside an excerpt."""
    spans = defaultdict(list)
    for excerpt in excerpts:
        spans[excerpt.channel].append((excerpt.start_s - _ROUNDING_S, excerpt.end_s + _ROUNDING_S))

    def inside(item: Occurrence | Detection) -> bool:
        return any(a <= item.start_s and item.end_s <= b for a, b in spans.get(item.channel, ()))

    term, is_real, n_true, kept = [], [], [], []
    for number, (name, said) in enumerate(occurrences.items()):
        hits, truth = defaultdict(list), defaultdict(list)
        for detection in filter(inside, detections.get(name, ())):
            hits[detection.channel].append(detection)
        for occurrence in filter(inside, said):
            truth[occurrence.channel].append((occurrence.start_s, occurrence.end_s))
        n_true.append(sum(map(len, truth.values())))
        for channel, found in hits.items():
            rows = np.array([(hit.start_s, hit.end_s, hit.score) for hit in found])
            is_real += match(rows, np.array(truth[channel])).tolist()
            term += [number] * len(found)
            kept += found
    columns = np.array(term, np.int64), np.array(is_real, np.bool_), np.array(n_true, np.int64)
    score = np.array([d.score for d in kept])
    decision = np.array([d.decision for d in kept], np.bool_)
    return Alignment(*columns, duration_s(excerpts)), score, decision


def term_specific(score: FloatArray, term: IntArray, speech_s: float) -> FloatArray:
    """Rescale hits' probabilities so that a threshold of 0.5 is the best for every term.

    `score` and `term` have shape (n_hits,). With N the sum of a term's probabilities and T =
    `speech_s`, accepting a hit pays above BETA * N / (T + (BETA - 1) * N). The odds are scaled to
    move that point to 0.5.
    """
    expected = np.bincount(term, score)[term]
    threshold = np.clip(BETA * expected / (speech_s + (BETA - 1) * expected + 1e-9), 1e-9, 0.999)
    accept = (1 - threshold) * score
    return np.asarray(accept / (accept + (1 - score) * threshold))


def decide_by_term(
    found: Sequence[tuple[str, Detection]], speech_s: float
) -> dict[str, list[Detection]]:
    """Each term's detections, with their scores and decisions set by `term_specific`."""
    term = np.unique([name for name, _ in found], return_inverse=True)[1]
    scores = term_specific(np.array([each.score for _, each in found]), term, speech_s).round(8)
    decided: dict[str, list[Detection]] = {}
    for (name, each), score in zip(found, scores.tolist(), strict=True):
        decided.setdefault(name, []).append(each._replace(score=score, decision=score >= 0.5))
    return decided
