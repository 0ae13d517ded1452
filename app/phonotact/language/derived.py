"""A reference's output vectors, flag and signature under one model, as the database caches them."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.language import neighbours
from phonotact.language.corpus import Reference
from phonotact.language.model import PIPELINES, Analysis
from phonotact.language.screening import Flag, screen

VERSION = 1
"""Raise it when `Derived.of` or the sums of `Adaptation` change, so that kept ones are not used."""


class Derived(NamedTuple):
    speech_s: float
    outputs: FloatArray
    """A row for each window: the discriminant's output vector, then any of the published pipeline.

    It has no rows if the model cannot use the reference.
    """
    flag: Flag | None = None
    signature: bytes = b""
    seems: str | None = None
    """These three are set only for a user's reference. `screening.Finding` has the flags."""

    @classmethod
    def of(cls, analysis: Analysis | None, reference: Reference) -> "Derived":
        if analysis is None:
            return cls(0.0, np.empty((0, 0), np.float32))
        pipelines = [name for name in PIPELINES if name in analysis.backend.calibrations]
        outputs = np.hstack(list(map(analysis.outputs, pipelines)), dtype=np.float32)
        if reference.is_bundled:
            return cls(analysis.speech.speech_s, outputs)
        signature = neighbours.signature(analysis, analysis.windows).tobytes()
        scores = outputs[:, : len(analysis.model.languages)]
        found = screen(analysis, scores, reference.language, is_confirmed=reference.is_confirmed)
        return cls(analysis.speech.speech_s, outputs, found.flag, signature, found.seems)
