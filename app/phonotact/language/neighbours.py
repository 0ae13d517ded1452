"""The nearest-neighbour term of `labelled`: a query that is like a reference takes its label.

One reference moves its language's mean very little, so without this a correction would not hold.
"""

from collections.abc import Sequence

import numpy as np

from phonotact.arrays import ByteArray, FloatArray
from phonotact.language.corpus import Entry, ReferenceIndex
from phonotact.language.counts import MIDDLE
from phonotact.language.inputs import Windows
from phonotact.language.likelihoods import Likelihoods
from phonotact.language.model import Analysis
from phonotact.language.sketch import BITS, cosines, signatures

_N_CANDIDATES = 32
"""The references, nearest by their output vectors, whose signatures are compared."""

# Cosines of signatures on `lid/dev`. Under one in a thousand pairs of clips in different languages
# reach `_ALIKE`, and nine in ten clips stay near `_SAME` or over it through a telephone codec.
_ALIKE, _SAME = 0.22, 0.55
_ALIKE_IF_FLAGGED = 0.35
_LEAD_NATS = 5.0

SAME_CLIP = 0.6
"""The `likeness` from which a reference is taken for the query's own speech."""


def signature(analysis: Analysis, groups: Windows) -> ByteArray:
    """What sets each group of windows apart from other speech in its language: (n, BITS / 8).

    The middle layers are left out, so that references that lack them still match.
    """
    total = np.zeros((len(groups.first) - 1, BITS))
    for name in analysis.streams:
        if not name.endswith(MIDDLE):
            sketch = analysis.model.streams[name].sketch
            total += sketch(analysis.features(name), groups.first, analysis.is_path(name))
    return signatures(total)


def candidates(outputs: FloatArray, references: ReferenceIndex) -> tuple[np.ndarray, FloatArray]:
    """The `Entry` of the references nearest each output vector, and their cosines: both (n, m)."""
    rows, cosine = references.vector_index.nearest(outputs, _N_CANDIDATES)
    return references.entries[rows], cosine


def likeness(
    ours: ByteArray, nearest: np.ndarray, languages: Sequence[str], least_s: float = 0.0
) -> FloatArray:
    """How like each signature is to a reference in each language: 0 for not, 1 for the same clip.

    `nearest` is from `candidates`. References with under `least_s` of speech are passed over. The
    result has shape (n, n_languages).
    """
    entries: list[Entry] = nearest.ravel().tolist()
    theirs = np.frombuffer(b"".join(entry.signature for entry in entries), np.uint8)
    cosine = cosines(ours[:, None], theirs.reshape(*nearest.shape, -1))
    found = np.zeros((len(nearest), len(languages)))
    for row, rank in np.argwhere(cosine > _ALIKE).tolist():
        entry = nearest[row, rank]
        if entry.language in languages and entry.speech_s >= least_s:
            least = _ALIKE_IF_FLAGGED if entry.is_flagged else _ALIKE
            # It rises a little past the same clip, so that the closer of two such references wins.
            ramp = (cosine[row, rank] - least) / (_SAME - least)
            at = row, languages.index(entry.language)
            found[at] = max(found[at], min(ramp, 1 + max(cosine[row, rank] - _SAME, 0)))
    return found


def lifted(found: Likelihoods, likeness: FloatArray) -> Likelihoods:
    """Raise each language toward a clear lead over the best: all the way at a `likeness` of 1.

    `likeness` has shape (n or 1, n_known).
    """
    lead = np.maximum(found.known.max(axis=1), found.unknown)[:, None] + _LEAD_NATS
    gain = np.minimum(likeness, 1) * (lead - found.known)
    known = found.known + gain + np.maximum(likeness - 1, 0) * 2 * _LEAD_NATS
    return Likelihoods(known, found.unknown, found.fits_none & (likeness.max(axis=1) < SAME_CLIP))
