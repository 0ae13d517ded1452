"""The six confidence measures of Motlicek and Valente, frame by frame."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel
from phonotact.gate.inputs import GateInput
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.spans import Spans, merge, spans_of
from phonotact.lattice.tracks import coverage


class Measures(NamedTuple):
    """One value a frame, shape (n,). A pause counts as a word; a frame with no arc is a pause."""

    c_max: FloatArray
    c_mean: FloatArray
    """The greatest and the mean posterior of the best word, over the frames in which it leads."""
    e_word: FloatArray
    e_phone: FloatArray | None
    """Entropies, in nats."""
    w_lat: FloatArray
    """The number of arcs."""
    n_act: FloatArray
    """The number of different words."""

    def features(self) -> FloatArray:
        """One column a measure, with the two counts as logarithms."""
        counts = [np.log(np.maximum(count, 1)) for count in (self.w_lat, self.n_act)]
        entropies = [self.e_word] if self.e_phone is None else [self.e_word, self.e_phone]
        return np.column_stack([self.c_max, self.c_mean, *entropies, *counts])


def measure(inputs: GateInput, subsampling: int = 1) -> Measures:
    """The measures at every `subsampling`-th 10 ms frame. Use 1, or 3 for 30 ms frames.

    A lattice's posteriors are scaled to sum to 1 in each frame. A transcript's are left as they
    are, since a word's confidence is all that it has to say.
    """
    n = inputs.n_frames if subsampling > 1 else round(inputs.duration_s * FINE_FRAMES_PER_S)
    words, phones = inputs.words, inputs.phones
    leader, lead, mass, entropy, n_act = _sweep(*_at(inputs.merged.spans, subsampling, n), n)
    if words.has_choices:
        lead /= np.maximum(mass, 1e-12)
    lead = np.where(mass > 0, np.minimum(lead, 1), 1.0)
    begins = np.flatnonzero(np.diff(leader, prepend=-1))
    lengths = np.diff(begins, append=n)
    e_phone = None
    if phones:
        spans = merge(spans_of(phones.lattice)._replace(label=phones.phone)).spans
        e_phone = _sweep(*_at(spans, subsampling, n), n)[3]
    first, stop = (np.minimum(-(-frame // subsampling), n) for frame in words.fine_frames)
    return Measures(
        c_max=np.repeat(np.maximum.reduceat(lead, begins), lengths) if n else lead,
        c_mean=np.repeat(np.add.reduceat(lead, begins) / lengths, lengths) if n else lead,
        e_word=entropy,
        e_phone=e_phone,
        w_lat=coverage(first, stop, None, n),
        n_act=n_act,
    )


def median_filtered(features: FloatArray, window_s: float) -> FloatArray:
    """Each column's median over a centred window. `features` has a row for each 10 ms frame."""
    if not len(features):
        return features
    reach = min(round(window_s * FINE_FRAMES_PER_S) // 2, len(features) - 1)
    mirrored = np.pad(features.T, [(0, 0), (reach, reach)], mode="symmetric")
    return np.column_stack([_medians(np.ascontiguousarray(c), 2 * reach + 1) for c in mirrored])


@kernel
def _medians(values: FloatArray, size: int) -> FloatArray:
    """The median of each run of `size` values, an odd number: shape (len(values) - size + 1,)."""
    window, medians = np.sort(values[:size]), np.empty(len(values) - size + 1, values.dtype)
    medians[0] = window[size // 2]
    for k in range(1, len(medians)):
        # The value that enters takes the place of the one that leaves, and slides into order.
        at, entering = np.searchsorted(window, values[k - 1]), values[k + size - 1]
        while at > 0 and window[at - 1] > entering:
            window[at], at = window[at - 1], at - 1
        while at < size - 1 and window[at + 1] < entering:
            window[at], at = window[at + 1], at + 1
        window[at] = entering
        medians[k] = window[size // 2]
    return medians


def _at(spans: Spans, subsampling: int, n: int) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    lasting = spans.take(spans.end_s > spans.start_s)
    first, stop = (np.minimum(-(-frame // subsampling), n) for frame in lasting.fine_frames)
    return lasting.label, first, stop, lasting.posterior


@kernel
def _sweep(
    label: IntArray, first: IntArray, stop: IntArray, posterior: FloatArray, n: int
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray, FloatArray]:
    """For each frame: the best label, its posterior, the total, the entropy, the label count."""
    leader, lead = np.zeros(n, np.int64), np.zeros(n)
    mass, entropy, n_active, summed = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    span = 0
    while span < len(label):
        # Sum one label's chain of overlapping spans, then fold the sum into the frames.
        word, begin, reach = label[span], first[span], stop[span]
        while span < len(label) and label[span] == word and first[span] <= reach:
            for frame in range(first[span], stop[span]):
                summed[frame] += posterior[span]
            reach = max(reach, stop[span])
            span += 1
        p, p_log_p = 0.0, 0.0
        for frame in range(begin, reach):
            if summed[frame] != p:
                p = summed[frame]
                p_log_p = p * np.log(p + 1e-300)
            summed[frame] = 0.0
            mass[frame] += p
            entropy[frame] -= p_log_p
            n_active[frame] += p > 0
            if p > lead[frame]:
                leader[frame], lead[frame] = word, p
    for frame in range(n):
        if mass[frame] > 0:
            entropy[frame] = max(entropy[frame] / mass[frame] + np.log(mass[frame]), 0.0)
    return leader, lead, mass, entropy, n_active
