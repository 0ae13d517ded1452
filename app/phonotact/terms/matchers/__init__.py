"""Matching terms by sound."""

from typing import NamedTuple

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.terms.hits import Hits


class Candidates(NamedTuple):
    """Hits that are yet to be scored."""

    hits: Hits
    features: FloatArray
    """What their scorer sees, shape (n_hits, n_features)."""

    def take(self, rows: IntArray | BoolArray) -> "Candidates":
        return Candidates(self.hits.take(rows), self.features[rows])
