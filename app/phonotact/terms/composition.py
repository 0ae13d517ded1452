"""The composition of a lattice with a term's acceptor, tolerating hesitations and one error."""

import heapq
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.lattice import EMPTY
from phonotact.terms.tolerance import HESITATION_S, LONGEST_BREAK_S, LONGEST_PAUSE_S

WORD, PAUSE, FILLER = 0, 1, 2
"""The roles of labels."""

WEIGHT = 4
"""The row of the weights in what `compose` gives."""

_NEGLIGIBLE = 1e-7
"""A partial match with less of a share than this is dropped."""

_BEAM = 16
"""How many partial matches of one kind survive at a node. They inherit the others' posterior.

Without this, a word that is repeated, with optional pauses, has a match for every start and end.
"""

_PAUSE_IN_WORD_S = 1.0
"""Between spelled letters, or the parts of a compound or a number."""

_ROUNDING_S = 1e-6

# A partial match has had no error; or has just taken a wrong word, and may take a second as part of
# the same error; or is past its error.
_CLEAN, _ERRING, _ERRED = 0, 1, 2


class Arcs(NamedTuple):
    """A `Lattice` as plain arrays, which a kernel can take."""

    first_arc: IntArray
    target: IntArray
    label: IntArray
    role: IntArray
    """Of each label."""
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    node_posterior: FloatArray
    listed_posterior: FloatArray
    """Of each node: the sum over the arcs that leave it."""
    speaker: IntArray
    is_transcript: bool


class Acceptor(NamedTuple):
    """A `TermGraph` over a lattice's labels. State s has the edges `first_edge[s : s + 2]`."""

    first_edge: IntArray
    label: IntArray
    target: IntArray
    weight: FloatArray
    unit_after: IntArray
    boundaries: IntArray
    hesitation: float
    long_break: float
    may_mishear: bool


Error = tuple[int, int, int]
Rival = tuple[float, float, float, float, Error]
"""A partial match's share, posterior, start, last word's end, and error."""


@kernel
def compose(arcs: Arcs, term: Acceptor, max_steps: int) -> tuple[FloatArray, IntArray, int]:
    """The matches' start, end, posterior, share, weight, number of words and speaker: (7, n).

    All of a match's words are one speaker's. Other speakers' words count as pauses.

    It also gives each match's error, shape (n, 3), and the number of steps taken; it gives up after
    `max_steps`. An error is (unit, arc, arc): the term's misheard unit, from 1, and the arcs
    written in its place, or -1. Unit 0 means no error, and unit -k that the arcs precede unit k.
    """
    # The heap yields partial matches in topological order, with those of one kind side by side. A
    # kind is (node, state, phase, words matched, weight, speaker).
    heap = [
        (
            (node, 0, _CLEAN, 0, 1.0, np.int64(0)),
            (0.0, 0.0, (0, -1, -1)),
            1.0 if arcs.is_transcript else arcs.node_posterior[node],
            arcs.node_posterior[node],
        )
        for node in np.flatnonzero(_may_open(arcs, term))
    ]
    found, errors = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)], [(0, -1, -1)]
    rivals, n_steps = [(0.0, 0.0, 0.0, 0.0, (0, -1, -1))], 0
    while heap and n_steps <= max_steps:
        node, state, phase, n_words, weight, speaker = kind = heap[0][0]
        rivals.clear()
        while heap and heap[0][0] == kind:
            _, (begin, last, error), share, mass = heapq.heappop(heap)
            if rivals and rivals[-1][2:] == (begin, last, error):
                share, mass = share + rivals[-1][0], mass + rivals.pop()[1]
            rivals.append((share, mass, begin, last, error))
        if state == term.boundaries[-1]:
            for share, mass, begin, last, error in rivals:
                end = max(last, begin)
                found.append((begin, end, mass, share, weight, float(n_words), float(speaker)))
                errors.append(error)
            continue
        gain, unit = _narrow(rivals), term.unit_after[state]
        following = term.boundaries[unit + 1]
        may_err = term.may_mishear and unit >= 0 and phase != _ERRED
        is_edge = state == 0 or following == term.boundaries[-1]
        if may_err and phase == _CLEAN and not is_edge:  # the unit is missing
            for share, mass, begin, last, _ in rivals:
                ahead = (node, following, _ERRED, n_words, weight, speaker)
                heapq.heappush(heap, (ahead, (begin, last, (unit + 1, -1, -1)), share, mass))

        edges = term.label[term.first_edge[state] : term.first_edge[state + 1]]
        for arc in range(arcs.first_arc[node], arcs.first_arc[node + 1]):
            label, target = arcs.label[arc], np.int64(arcs.target[arc])
            voice = speaker if state else np.int64(arcs.speaker[arc])
            is_others = arcs.speaker[arc] != voice
            label = np.int32(EMPTY) if is_others else label
            role, low = arcs.role[label], np.searchsorted(edges, label)
            high = low
            while high < len(edges) and edges[high] == label:
                high += 1
            if low == high and role == WORD and not may_err:
                continue
            listed = gain * arcs.posterior[arc] / arcs.listed_posterior[node]
            whole = gain * arcs.posterior[arc] / arcs.node_posterior[node]
            for share, mass, begin, last, error in rivals:
                n_steps += 1
                share, gap_s = share * listed, arcs.start_s[arc] - last if state else 0.0
                begin, reach = begin if state else arcs.start_s[arc], arcs.end_s[arc]
                reach = arcs.start_s[arc] if is_others else reach
                onward = min(weight, _pause_weight(gap_s, unit >= 0, term))
                if share <= _NEGLIGIBLE or not onward:
                    continue
                if is_others and unit > 0 and error == (unit, -1, -1):
                    continue  # the unit is taken as missing after this arc, so as to count once
                for edge in range(term.first_edge[state] + low, term.first_edge[state] + high):
                    done = _CLEAN if phase == _CLEAN else _ERRED
                    weakest = min(onward, term.weight[edge])
                    ahead = (target, term.target[edge], done, n_words + 1, weakest, voice)
                    heapq.heappush(heap, (ahead, (begin, reach, error), share, mass * whole))
                if role == WORD:
                    if not may_err or low < high or gap_s > HESITATION_S:
                        continue
                    if phase == _ERRING:
                        ahead = (target, state, _ERRED, n_words, onward, voice)
                        rest = (begin, reach, (error[0], error[1], arc))
                        heapq.heappush(heap, (ahead, rest, share, mass * listed))
                        continue
                    if state:  # the word was added
                        ahead = (target, state, _ERRING, n_words, onward, voice)
                        rest = (begin, reach, (-unit - 1, arc, -1))
                        heapq.heappush(heap, (ahead, rest, share, mass * listed))
                    if not is_edge or gap_s <= LONGEST_PAUSE_S:  # it stands for the unit
                        erred = _ERRING if state else _ERRED
                        ahead = (target, following, erred, n_words, onward, voice)
                        rest = (begin, reach, (unit + 1, arc, -1))
                        heapq.heappush(heap, (ahead, rest, share, mass * listed))
                elif state and (role == PAUSE or (unit >= 0 and term.hesitation)):
                    paused = weight if role == PAUSE else min(weight, term.hesitation)
                    if _pause_weight(reach - last, unit >= 0, term) or arcs.is_transcript:
                        # A sign belongs to its word, so the pause after it counts from its end.
                        since = reach if role == PAUSE and label else last
                        kept = mass * (listed if arcs.is_transcript or is_others else whole)
                        ahead = (target, state, phase, n_words, paused, voice)
                        heapq.heappush(heap, (ahead, (begin, since, error), share, kept))
    return np.array(found)[1:].T.copy(), np.array(errors)[1:], n_steps


@kernel
def _may_open(arcs: Arcs, term: Acceptor) -> BoolArray:
    """The nodes at which a match may begin: with its first word, or with one misheard for that."""
    opens = np.zeros(len(arcs.role), np.bool_)
    opens[term.label[: term.first_edge[1]]] = True
    is_second = np.zeros(len(arcs.role), np.bool_)
    if term.may_mishear:
        second = term.boundaries[1]
        is_second[term.label[term.first_edge[second] : term.first_edge[second + 1]]] = True
    second_s = np.sort(arcs.start_s[is_second[arcs.label]]) if term.may_mishear else np.empty(0)
    found = np.zeros(len(arcs.node_posterior), np.bool_)
    for node in range(len(found)):
        for arc in range(arcs.first_arc[node], arcs.first_arc[node + 1]):
            found[node] |= opens[arcs.label[arc]]
            if len(second_s):
                at = np.searchsorted(second_s, arcs.end_s[arc] - LONGEST_PAUSE_S)
                found[node] |= (
                    at < len(second_s) and second_s[at] <= arcs.end_s[arc] + LONGEST_PAUSE_S
                )
    return found


@kernel
def _pause_weight(gap_s: float, is_between_units: bool, term: Acceptor) -> float:
    if gap_s <= LONGEST_PAUSE_S + _ROUNDING_S:
        return 1.0
    if gap_s <= (HESITATION_S if is_between_units else _PAUSE_IN_WORD_S) + _ROUNDING_S:
        return term.hesitation
    return term.long_break if is_between_units and gap_s <= LONGEST_BREAK_S else 0.0


@kernel
def _narrow(rivals: list[Rival]) -> float:
    """Keep the `_BEAM` of greatest share. Gives the factor that makes up for the others."""
    total = kept = 0.0
    for rival in rivals:
        total += rival[0]
    if len(rivals) <= _BEAM or not total:
        return 1.0
    heapq.heapify(rivals)
    while len(rivals) > _BEAM:
        heapq.heappop(rivals)
    for rival in rivals:
        kept += rival[0]
    return total / kept
