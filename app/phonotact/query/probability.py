"""The probability that a query holds, for many recordings at once.

A term's probability is its best hit's score. More hits add nothing, since a recognizer repeats its
errors. Different events are taken to be independent.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.query.tree import And, Event, Node, Not, Or, events, signed_events
from phonotact.terms.hits import Hits

_ROUNDING_S = 0.0005


class Evidence(NamedTuple):
    """An event's probability in each recording, and the hits that it comes from."""

    probability: FloatArray
    rows: IntArray
    """Rows of the table of hits, shape (n_recordings, 1), or 2 for a NEAR. -1 means no hit."""


def best_hits(hits: Hits, rows: IntArray, recording: IntArray, n_recordings: int) -> Evidence:
    """Each recording's best hit among these `rows`. `recording` gives each hit's recording."""
    return _best(hits.gated[rows], rows[:, None], recording, n_recordings)


def best_pairs(
    hits: Hits,
    left: IntArray,
    right: IntArray,
    gap_s: float,
    recording: IntArray,
    n_recordings: int,
) -> Evidence:
    """Each recording's best pair of a `left` and a `right` row within `gap_s` on a channel.

    A pair scores the product of its two. One occurrence cannot be both, so they may overlap only
    if their speakers differ.
    """
    left, right = (
        rows[np.lexsort((hits.start_s[rows], hits.channel[rows]))] for rows in (left, right)
    )
    longest_s = float((hits.end_s - hits.start_s)[right].max(initial=0))
    partner = _partners(
        left,
        right,
        hits.channel,
        hits.start_s,
        hits.end_s,
        hits.gated,
        hits.speaker,
        gap_s + _ROUNDING_S,
        longest_s,
    )
    pairs = np.column_stack([left, partner])[partner >= 0]
    return _best(hits.gated[pairs].prod(axis=1), pairs, recording, n_recordings)


def probability(
    node: Node, of_event: Mapping[Event, FloatArray], unwritten: Mapping[Event, FloatArray]
) -> FloatArray:
    """Lower and upper bounds on the query's probability, from such bounds on its events'.

    All bounds have shape (2, n_recordings). An event that occurs twice is not independent of
    itself, so the sum runs over its two outcomes.

    `unwritten` is the probability that an event happened in speech that has no words, shape
    (n_recordings,). It counts against the event's absence, and never for its presence.
    """
    affirmed = {event for event, is_negated in signed_events(node) if not is_negated}
    # An event that is only ever negated takes its doubt once, however often it occurs.
    of_event = {
        event: bounds if event in affirmed else _either(bounds, unwritten.get(event, 0.0))
        for event, bounds in of_event.items()
    }
    unwritten = {event: unwritten[event] for event in affirmed & unwritten.keys()}
    repeated = [event for event, n in Counter(events(node)).items() if n > 1]
    total = np.zeros_like(next(iter(of_event.values())))
    for outcomes in product((0.0, 1.0), repeat=len(repeated)):
        given, weight = dict(of_event), np.ones_like(total)
        for event, outcome in zip(repeated, outcomes, strict=True):
            given[event] = np.full((2, 1), outcome)
            weight *= of_event[event] if outcome else _negated(of_event[event])
        doubted = given | {event: _either(given[event], p) for event, p in unwritten.items()}
        total += weight * _independent(node, given, doubted)
    return total.clip(0, 1)


def _independent(
    node: Node, given: Mapping[Event, FloatArray], under_not: Mapping[Event, FloatArray]
) -> FloatArray:
    """The bounds if no event were repeated. A NOT swaps the two tables of events' bounds."""
    if isinstance(node, Not):
        return _negated(_independent(node.part, under_not, given))
    if not isinstance(node, And | Or):
        return given[node]
    joint = np.ones((2, 1))
    for part in node.parts:
        holds = _independent(part, given, under_not)
        joint = joint * (holds if isinstance(node, And) else _negated(holds))
    return joint if isinstance(node, And) else _negated(joint)


def _either(bounds: FloatArray, other: FloatArray | float) -> FloatArray:
    return bounds + (1 - bounds) * other


def _negated(bounds: FloatArray) -> FloatArray:
    return 1 - bounds[::-1]


def _best(score: FloatArray, rows: IntArray, recording: IntArray, n_recordings: int) -> Evidence:
    order = np.argsort(-score, kind="stable")
    found, first = np.unique(recording[rows[order, 0]], return_index=True)
    best = Evidence(np.zeros(n_recordings), np.full((n_recordings, rows.shape[1]), -1))
    best.probability[found], best.rows[found] = score[order[first]], rows[order[first]]
    return best


@kernel
def _partners(
    left: IntArray,
    right: IntArray,
    channel: IntArray,
    start_s: FloatArray,
    end_s: FloatArray,
    score: FloatArray,
    speaker: IntArray,
    gap_s: float,
    longest_s: float,
) -> IntArray:
    """For each left row, the best right row near it, or -1. Both are sorted by channel and time."""
    partner, low = np.full(len(left), -1), 0
    for k, a in enumerate(left):
        earliest = channel[a], start_s[a] - gap_s - longest_s
        while low < len(right) and (channel[right[low]], start_s[right[low]]) < earliest:
            low += 1
        for b in right[low:]:
            if channel[b] != channel[a] or start_s[b] > end_s[a] + gap_s:
                break
            between_s = max(start_s[b] - end_s[a], start_s[a] - end_s[b])
            # Recognizers let neighbouring words overlap a little, but never by half.
            shorter_s = min(end_s[a] - start_s[a], end_s[b] - start_s[b])
            are_two = between_s >= -shorter_s / 2 or 0 != speaker[a] != speaker[b] != 0
            is_near = a != b and are_two and between_s <= gap_s
            if is_near and (partner[k] < 0 or score[b] > score[partner[k]]):
                partner[k] = b
    return partner
