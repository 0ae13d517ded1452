"""What the parts of one search share: the index, the model and the gate."""

from dataclasses import dataclass, field

import numpy as np

from app.arrays import FloatArray, IntArray
from app.services.search.page import Found
from app.services.terms import SearchOptions
from app.store import layout
from app.store.index import Index
from app.terms.model import Scorers, TermsModel, Variant
from app.terms.search import Hits


@dataclass
class Scope:
    index: Index
    model: TermsModel
    model_id: str
    options: SearchOptions
    notes: list[str] = field(default_factory=list)
    _variants: dict[int, tuple[Variant, bool]] = field(default_factory=dict)

    def variant(self, kind: int) -> tuple[Variant, bool]:
        """The variant for a stored kind, and whether it was trained for that recognizer."""
        if kind not in self._variants:
            given, is_trained_for = layout.kind_of(kind)
            self._variants[kind] = (
                self.model.variants[self.model.kind_for(given).name],
                is_trained_for,
            )
        return self._variants[kind]

    def calibrated_by(self, kind: int) -> Scorers | None:
        variant, is_trained_for = self.variant(kind)
        return variant.scorers if is_trained_for else None

    def gated(self, hits: Hits, in_language: FloatArray, kind: IntArray) -> Found:
        """`hits.term` holds channels."""
        score, confidence = hits.score, in_language
        for code in set(kind.tobytes()):
            variant, is_trained_for = self.variant(code)
            if gating := self.options.gating(variant, is_trained_for=is_trained_for):
                score = np.where(kind == code, gating.apply(hits, in_language), score)
            else:
                confidence = np.where(kind == code, np.nan, confidence)
        return Found(*hits, confidence, score)
