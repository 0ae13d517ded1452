"""Where a spelling fits a taught language's rows, and what the scorer sees of each such place.

A term competes with the text that was read there. It gains if it fits the sounds nearly as well,
and if that text is unlike the language, as misheard words are.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import ByteArray, FloatArray, IntArray
from phonotact.decoded.ctc import BLANK, BOUNDARY, COST_NATS, LAG_S, LEAD_S, MAX_COST
from phonotact.decoded.taught import TaughtRows
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.lexicon import flatten
from phonotact.lattice.spans import Spans
from phonotact.terms.ctc.evidence import costs_along
from phonotact.terms.matchers.spotting import spot, window_costs
from phonotact.terms.taught.letter_model import LetterModel, substitution_costs, unit_costs

_BASE_COST, _COST_PER_UNIT, _MAX_COST = 2, 3.2, 90
"""A match is a candidate if it costs at most this much, and this much more for each unit."""

_MARGIN_FRAMES = 20
"""The boundaries around a match may lie this far outside it."""

_RARE_NATS, _EASE, _MAX_EASE_NATS = 0.3, 2.0, 6.0
"""A letter is rare if it is this much more surprising than the average one. Each further nat takes
this much off its cost, up to the last."""


class Matches(NamedTuple):
    """Each array has shape (n_matches,)."""

    label: IntArray
    first: IntArray
    last: IntArray
    """The rows of its first and its last unit."""

    def spans(self, rows: TaughtRows) -> Spans:
        start_s = np.maximum(rows.frame[self.first] / FINE_FRAMES_PER_S - LEAD_S, 0)
        end_s = rows.frame[self.last] / FINE_FRAMES_PER_S + LAG_S
        return Spans(self.label, start_s, end_s, np.zeros(len(start_s)))


def near_matches(rows: TaughtRows, spellings: Sequence[bytes]) -> Matches:
    """Labelled with positions in `spellings`, of which some may be empty."""
    along, found = costs_along(rows.costs, rows.path), [np.empty((0, 3), np.int64)]
    for label, units in enumerate(work.paced(spellings)):
        if units:
            max_cost = min(int(_BASE_COST + _COST_PER_UNIT * len(units)), _MAX_COST)
            ends = spot(along, rows.frame, np.frombuffer(units, np.uint8), max_cost)[:, :2]
            found.append(np.column_stack([np.full(len(ends), label), ends]))
    return Matches(*np.concatenate(found).T)


def spelling_cost(model: LetterModel, units: bytes) -> float:
    """In nats, of saying this next, as whole words."""
    between = np.frombuffer(bytearray([BOUNDARY, *units, BOUNDARY]), np.uint8)
    return float(unit_costs(model, between)[1:].sum())


def match_features(
    rows: TaughtRows, model: LetterModel, matches: Matches, spellings: Sequence[bytes]
) -> FloatArray:
    """A row for each match, whose label indexes `spellings`."""
    rows = replace(rows, costs=_with_rare_letters_eased(rows.costs, model))
    used, label = np.unique(matches.label, return_inverse=True)
    spellings, frame = [spellings[k] for k in used.tolist()], rows.frame
    reach = [frame[matches.first] - _MARGIN_FRAMES, frame[matches.last] + _MARGIN_FRAMES]
    # The boundary beside a match may be anywhere in a pause, so a window takes one more row.
    windows = (frame.searchsorted(np.column_stack(reach)) + np.array([-1, 1])).clip(0, len(frame))
    is_unspaced = np.array([units[0] in rows.alphabet.unspaced for units in spellings], np.bool_)

    def misfit(costs: ByteArray) -> tuple[FloatArray, FloatArray]:
        """As whole words, where the script parts them; and what their boundaries add to that."""
        alone, _, whole = COST_NATS * window_costs(costs, *flatten(spellings), label, windows).T
        boundaries = (whole - alone).clip(0) * ~is_unspaced[label]
        return alone + boundaries, boundaries

    def over_match(by_row: FloatArray) -> FloatArray:
        total = np.r_[0, np.cumsum(by_row)]
        return np.asarray(total[matches.last + 1] - total[matches.first]).clip(0)

    acoustic, _ = misfit(rows.costs)
    departure, at_boundaries = misfit(costs_along(rows.costs, rows.path))
    spikes, text_cost = rows.spikes, np.zeros(len(frame))
    text_cost[spikes] = unit_costs(model, text := rows.path[spikes])
    text_acoustic = over_match(COST_NATS * rows.costs[np.arange(len(frame)), rows.path])
    doubt = np.log(np.exp(-COST_NATS * np.arange(MAX_COST + 1))[rows.costs].sum(axis=1))

    edges = (b"" if unspaced else bytes([BOUNDARY]) for unspaced in is_unspaced)
    whole = flatten([edge + units + edge for edge, units in zip(edges, spellings, strict=True)])
    replaced = spikes.searchsorted(matches.first), spikes.searchsorted(matches.last, "right")
    roots = acoustic, departure, at_boundaries, text_acoustic, *map(over_match, (text_cost, doubt))
    return np.column_stack(
        [
            *np.sqrt(roots),
            acoustic - text_acoustic,
            substitution_costs(model, text, np.column_stack([*replaced, label]), *whole),
            np.log1p(list(map(len, spellings)))[label],
            np.log1p([spelling_cost(model, units) for units in spellings])[label],
        ]
    )


def _with_rare_letters_eased(costs: ByteArray, model: LetterModel) -> ByteArray:
    """A head seldom writes letters that it has seldom met, such as those of loans and names."""
    surprise = -np.log(model.unit_shares)
    excess = surprise - model.unit_shares @ surprise - _RARE_NATS
    ease = np.rint((_EASE * excess).clip(0, _MAX_EASE_NATS) / COST_NATS).astype(np.uint8)
    ease[[BLANK, BOUNDARY]] = 0
    is_possible = (costs[:, [BLANK]] > 0) | (costs < MAX_COST)
    return np.asarray(costs - np.minimum(costs, ease) * is_possible, np.uint8)
