"""What the scorers see of a hit in CTC posteriors: how well its letters and its phones fit."""

from collections.abc import Sequence

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.decoded.ctc import BOUNDARY, COST_NATS
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.lexicon import flatten
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import mean_over
from phonotact.terms.ctc.evidence import COMMONNESS, CONFIDENCE, LEVELS, CtcEvidence, UnitCosts
from phonotact.terms.ctc.targets import Target
from phonotact.terms.matchers.spotting import window_costs

_MARGIN_FRAMES = 14
"""A hit's units, and the boundaries around them, may lie this far outside it."""
_TYPICAL_UNIT_S = 0.07


def hit_features(evidence: CtcEvidence, hits: Spans, targets: Sequence[Target]) -> FloatArray:
    """A row for each hit, whose label indexes `targets`."""
    frame = evidence.posteriors.frame
    edges = np.rint(np.column_stack([hits.start_s, hits.end_s]) * FINE_FRAMES_PER_S)
    # The boundary beside a hit may be anywhere in a pause, so a window takes one more row.
    windows = frame.searchsorted(edges + np.array([-_MARGIN_FRAMES, _MARGIN_FRAMES]))
    windows = (windows + np.array([-1, 1])).clip(0, len(frame))
    first = frame.searchsorted(edges[:, 0]).clip(max=len(frame) - 1)
    stop = np.maximum(frame.searchsorted(edges[:, 1]), first + 1)

    used, label = np.unique(hits.label, return_inverse=True)
    targets = [targets[k] for k in used.tolist()]
    spelt = [target.letters or b"".join(target.phones[:1]) for target in targets]
    n_units = np.array([max(len(units), 1) for units in spelt])[label]
    commonness = np.array([target.commonness for target in targets])[label]
    spellings = [(target.letters,) * bool(target.letters) for target in targets]
    # The dictionary's frequencies are those of the language that has phones.
    has_phones = evidence.phones.is_covered[first]
    confidence, written_commonness = (
        mean_over(evidence.written[:, column], first, stop) / LEVELS
        for column in (CONFIDENCE, COMMONNESS)
    )
    return np.column_stack(
        [
            _fit(evidence.letters, spellings, label, windows, first),
            _fit(evidence.phones, [target.phones for target in targets], label, windows, first),
            np.log(n_units),
            np.array([BOUNDARY in units for units in spelt])[label],
            np.log((hits.end_s - hits.start_s + 0.02) / _TYPICAL_UNIT_S / n_units).clip(-1.5, 1.5),
            has_phones * commonness,
            has_phones * (commonness > 0),
            has_phones * written_commonness,
            confidence,
            -np.log(1.03 - confidence),
        ]
    )


def _fit(
    alphabet: UnitCosts,
    variants: Sequence[Sequence[bytes]],
    label: IntArray,
    windows: IntArray,
    first: IntArray,
) -> FloatArray:
    """How well the best of each hit's variants fits its window. A row is 0 if it has none.

    After a 1 come four columns for the acoustic costs and four for those along the words: the
    cost of a unit, and the roots of the cost of all, of the boundary before, and of the one after.
    """
    counts = np.array([len(sequences) for sequences in variants], np.int64)
    flat = flatten([units for sequences in variants for units in sequences])
    n_variants = counts[label] * alphabet.is_covered[first]
    hit, begins = np.arange(len(label)).repeat(n_variants), np.cumsum(n_variants) - n_variants
    which = (np.cumsum(counts) - counts)[label[hit]] + np.arange(len(hit)) - begins[hit]
    columns, misfit = [np.ones(len(hit))], np.zeros(len(hit))
    for costs in (alphabet.acoustic, alphabet.along_words):
        nats = COST_NATS * window_costs(costs, *flat, which, windows[hit])
        per_unit = nats[:, -1] / np.diff(flat.offsets)[which]
        columns += [per_unit, *np.sqrt(np.diff(nats, prepend=0).clip(0)).T]
        misfit += per_unit
    table, has_any = np.zeros((len(label), len(columns))), n_variants > 0
    table[has_any] = np.column_stack(columns)[np.lexsort((misfit, hit))[begins[has_any]]]
    return table
