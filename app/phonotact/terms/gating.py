"""Lowering the scores of hits that lie in foreign speech."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.terms.hits import Hits
from phonotact.terms.model import GateMode, TermsModel
from phonotact.terms.options import SearchOptions


class Gating(NamedTuple):
    mode: GateMode
    threshold: float
    """Speech is foreign where the probability of the language is under this."""

    def factor(self, in_language: FloatArray) -> FloatArray:
        """What multiplies the score of a hit with this probability of the language."""
        if self.mode == "soft":
            return in_language
        return np.asarray((in_language >= self.threshold) | (self.mode == "none"), np.float64)


@dataclass(frozen=True)
class HitGate:
    """The gating that a caller's options and a model's defaults give each type of input."""

    model: TermsModel
    options: SearchOptions

    def gating(self, input_code: int) -> Gating | None:
        """None for output that the gate was not trained for, unless the caller asks for it."""
        _, backend, is_trained_for = self.model.treatment(input_code)
        mode, threshold = self.options.gate, self.options.gate_threshold
        if not is_trained_for and mode in (None, "none"):
            return None
        return Gating(
            mode or backend.gate_mode, backend.gate_threshold if threshold is None else threshold
        )

    def apply(self, hits: Hits) -> Hits:
        """With `gated` set, and NaN as `in_language` where no gate applies."""
        factor, in_language = np.ones(hits.n), hits.in_language
        for rows, gating in self._by_input(hits):
            if gating:
                factor = np.where(rows, gating.factor(hits.in_language), factor)
            else:
                in_language = np.where(rows, np.nan, in_language)
        if self.options.search_foreign:
            factor[hits.is_phonetic] = 1.0
        return hits._replace(in_language=in_language, gated=hits.score * factor)

    def is_foreign(self, hits: Hits) -> BoolArray:
        found = np.zeros(hits.n, np.bool_)
        for rows, gating in self._by_input(hits):
            if gating and gating.mode != "none":
                found |= rows & (hits.in_language < gating.threshold)
        return found

    def _by_input(self, hits: Hits) -> Iterator[tuple[BoolArray, Gating | None]]:
        for code in set(hits.input_code.tobytes()):
            yield hits.input_code == code, self.gating(code)
