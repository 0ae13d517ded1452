"""Relevance feedback: enrich a short query's output vector from its neighbours."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.lazy import lazy

Expansion = Literal["none", "utterances", "clusters", "reweight", "labelled"]
PUBLISHED_EXPANSIONS: tuple[Expansion, ...] = ("none", "utterances", "clusters", "reweight")

_PRODUCTS_AT_ONCE = 2**17


@dataclass(frozen=True)
class FeedbackSettings:
    """The constants of Tong et al. They give no `weight`, so training tunes it."""

    n_utterances: int = 40
    n_clusters: int = 2
    weight: float = 0.5
    n_relevant: int = 20
    n_irrelevant: int = 20
    beta: float = 0.75
    gamma: float = 0.25


@dataclass(frozen=True, eq=False)
class VectorIndex:
    """Output vectors to search: the windows of the references, or the centroids of clusters."""

    vectors: FloatArray
    """Shape (n_rows, width)."""

    @lazy
    def _inverse_length(self) -> FloatArray:
        return np.asarray(1 / (np.sqrt(np.einsum("nd,nd->n", self.vectors, self.vectors)) + 1e-12))

    def nearest(
        self, queries: FloatArray, n: int, allowed: BoolArray | None = None
    ) -> tuple[IntArray, FloatArray]:
        """For each query, the `n` allowed rows of greatest cosine, best first; and the cosines.

        `queries` has shape (n_queries, width) and `allowed` (n_rows,). Both results have shape
        (n_queries, n), or fewer columns if fewer rows are allowed.
        """
        scale = self._inverse_length
        if allowed is not None:
            scale, n = np.where(allowed, scale, np.float32("nan")), min(n, int(allowed.sum()))
        unit = queries / (np.sqrt((queries**2).sum(axis=1, keepdims=True)) + 1e-12)
        unit, shape = unit.astype(self.vectors.dtype), (len(queries), min(n, len(scale)))
        rows, cosines = np.zeros(shape, np.int64), np.full(shape, -np.inf, unit.dtype)
        step = max(_PRODUCTS_AT_ONCE // max(len(queries), 1), 256)
        for first in range(0, len(scale), step):
            products = unit @ self.vectors[first : first + step].T
            _keep_best(products, scale[first : first + step], first, rows, cosines)
        return rows, cosines


@kernel
def _keep_best(
    products: FloatArray, scale: FloatArray, first: int, rows: IntArray, cosines: FloatArray
) -> None:
    """Merge a block of rows, from row `first`, into the best so far, in place.

    `products` has shape (n_queries, n_block), `scale` (n_block,), and `rows` and `cosines`
    (n_queries, n). With `argpartition`, `nearest` takes 1.4 to 2.5 times as long on one query, and
    1.8 to 6 times on a batch of 200, for 3,000 to 100,000 rows.
    """
    for query in range(len(products)):
        product, best, where = products[query], cosines[query], rows[query]
        least = best[-1]
        for k in range(len(product)):
            cosine = product[k] * scale[k]
            if cosine > least:
                at = len(best) - 1
                while at > 0 and best[at - 1] < cosine:
                    best[at], where[at], at = best[at - 1], where[at - 1], at - 1
                best[at], where[at] = cosine, first + k
                least = best[-1]


class Expanded(NamedTuple):
    outputs: FloatArray
    nearest: IntArray
    """For each query, the rows of the index that were added to it, nearest first."""
    similarity: FloatArray


def expand(
    queries: FloatArray,
    index: VectorIndex,
    expansion: Expansion,
    settings: FeedbackSettings,
    allowed: BoolArray | None = None,
) -> Expanded:
    """Expand each row of `queries` from the `allowed` rows of `index`, of which there must be one.

    `reweight` is Rocchio's formula on the count vectors, divided by the sum of its weights. The
    scorers are affine in the counts, so it is applied to their outputs, with the same result.
    """
    if expansion == "reweight":
        nearest, similarity = index.nearest(queries, settings.n_relevant, allowed)
        outputs = queries + settings.beta * index.vectors[nearest].mean(axis=1)
        if gamma := settings.gamma if settings.n_irrelevant else 0.0:
            farthest, _ = index.nearest(-queries, settings.n_irrelevant, allowed)
            outputs -= gamma * index.vectors[farthest].mean(axis=1)
        return Expanded(outputs / (1 + settings.beta - gamma), nearest, similarity)
    n = settings.n_clusters if expansion == "clusters" else settings.n_utterances
    nearest, similarity = index.nearest(queries, n, allowed)
    feedback = index.vectors[nearest].mean(axis=1)
    return Expanded(queries + settings.weight * (feedback - queries), nearest, similarity)
