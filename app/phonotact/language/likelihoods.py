"""From one input's scores to the log likelihood of every language that it can be in."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.language.calibration import Calibration
from phonotact.language.inputs import Windows
from phonotact.language.model import Analysis, StreamScorers
from phonotact.language.open_set import Evidence, OpenSet

_UNSCORED_NATS = 20.0
"""A language with too few references to be scored gets the best log likelihood less this."""


class Likelihoods(NamedTuple):
    """In nats, with a row for each run of windows."""

    known: FloatArray
    """Shape (n, n_languages)."""
    unknown: FloatArray
    """Of a language that is none of those, shape (n,). It is -inf if the input cannot tell."""
    fits_none: BoolArray
    """Whether every score is too low for a known language. Phones use this, and not `unknown`."""


class Languages:
    """The languages that an input can be in: the model's, the enrolled, an acoustic model's own.

    A language that was enrolled by audio alone is left out for phones, and the reverse.
    """

    def __init__(self, analysis: Analysis, scorers: StreamScorers) -> None:
        self.scorers = scorers
        self._open_set = OpenSet.of(analysis, scorers)
        coverage = scorers.coverage(analysis.streams)
        self._is_ready, every, absent = coverage.is_ready, scorers.languages, coverage.absent
        if self._open_set:
            every, absent = self._open_set.languages, absent - self._open_set.logit_column.keys()
        self._columns = [k for k, language in enumerate(every) if language not in absent]
        self.names = [every[k] for k in self._columns]

    def likelihoods(
        self, analysis: Analysis, runs: Windows, scores: FloatArray, calibration: Calibration
    ) -> Likelihoods:
        """The likelihoods of each run of windows, which `runs.first` delimits.

        `scores` (n_runs, len(scorers.languages)) are the pipeline's, before `calibration`.
        """
        size = np.add.reduceat(runs.size, runs.first[:-1])
        calibrated = calibration(scores, size)
        if self._open_set:
            found = Evidence._make(map(runs.means, self._open_set.evidence(analysis)))
            trained = calibrated[:, : self._open_set.n_trained]
            known, unknown = self._open_set.log_likelihood(found, size, trained)
            fits_none = np.zeros(len(size), np.bool_)
        else:
            known = np.where(self._is_ready, calibrated, -np.inf)
            unknown = np.full(len(size), -np.inf)
            best = calibration.per_window(scores).max(axis=1, where=self._is_ready, initial=-np.inf)
            fits_none = best < calibration.unknown_below
        known = known.take(self._columns, axis=1)
        floor = known.max(axis=1, keepdims=True) - _UNSCORED_NATS
        return Likelihoods(np.where(known == -np.inf, floor, known), unknown, fits_none)
