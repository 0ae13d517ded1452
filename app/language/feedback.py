"""Relevance feedback: enrich a short query's output vector from its neighbours."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.lazy import lazy

Expansion = Literal["none", "utterances", "clusters", "reweight", "labelled"]
PUBLISHED_EXPANSIONS: tuple[Expansion, ...] = ("none", "utterances", "clusters", "reweight")

PIECES_A_CLUSTER = 12
MOST_CLUSTERS = 16
"""The paper gives no k. These give the benchmark's baseline its 4 clusters for 45 pieces."""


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
class Bank:
    """Output vectors to search: the pieces of the references, or the centroids of clusters."""

    vectors: FloatArray

    @lazy
    def _inverse_length(self) -> FloatArray:
        return np.asarray(1 / (np.sqrt(np.einsum("nd,nd->n", self.vectors, self.vectors)) + 1e-12))

    def cosines(self, queries: FloatArray) -> FloatArray:
        """Shape (n_queries, n_vectors)."""
        unit = queries / (np.sqrt((queries**2).sum(axis=1, keepdims=True)) + 1e-12)
        return np.asarray(unit.astype(self.vectors.dtype) @ self.vectors.T * self._inverse_length)


class Expanded(NamedTuple):
    outputs: FloatArray
    nearest: IntArray
    """For each query, the rows of the bank that were added to it, nearest first."""
    similarity: FloatArray


def expand(
    queries: FloatArray,
    bank: Bank,
    expansion: Expansion,
    settings: FeedbackSettings,
    allowed: BoolArray | None = None,
) -> Expanded:
    """Expand each row of `queries` from the `allowed` rows of `bank`, of which there must be one.

    `reweight` is Rocchio's formula on the count vectors, divided by the sum of its weights. The
    scorers are affine in the counts, so it is applied to their outputs, with the same result.
    """
    cosines = bank.cosines(queries)
    rows = None if allowed is None else np.flatnonzero(allowed)
    if rows is not None:
        cosines = cosines[:, rows]

    def pick(n: int, sign: int) -> tuple[IntArray, FloatArray]:
        best = top(sign * cosines, n)
        return best if rows is None else rows[best], np.take_along_axis(cosines, best, axis=1)

    if expansion == "reweight":
        nearest, similarity = pick(settings.n_relevant, 1)
        outputs = queries + settings.beta * bank.vectors[nearest].mean(axis=1)
        gamma = settings.gamma if settings.n_irrelevant else 0.0
        if gamma:
            outputs -= gamma * bank.vectors[pick(settings.n_irrelevant, -1)[0]].mean(axis=1)
        return Expanded(outputs / (1 + settings.beta - gamma), nearest, similarity)
    nearest, similarity = pick(
        settings.n_clusters if expansion == "clusters" else settings.n_utterances, 1
    )
    feedback = bank.vectors[nearest].mean(axis=1)
    return Expanded(queries + settings.weight * (feedback - queries), nearest, similarity)


def top(values: FloatArray, n: int) -> IntArray:
    """The columns of each row's `n` greatest values, greatest first, in O(columns + n log n)."""
    n = min(n, values.shape[1])
    best = np.argpartition(values, -n, axis=1)[:, -n:]
    order = np.argsort(-np.take_along_axis(values, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)


class Clusters(NamedTuple):
    centroids: FloatArray
    sizes: IntArray


def cluster(outputs: FloatArray) -> Clusters:
    """k-means on one language's output vectors. The same vectors give the same clusters."""
    from sklearn.cluster import KMeans  # noqa: PLC0415 - takes a second to import

    # Sorting makes the result independent of the order in which references arrived.
    outputs = outputs[np.argsort(outputs[:, 0], kind="stable")]
    n_distinct = np.count_nonzero(np.diff(outputs[:, 0])) + 1
    k = min(max(round(len(outputs) / PIECES_A_CLUSTER), 1), MOST_CLUSTERS, int(n_distinct))
    fit = KMeans(k, n_init=1, max_iter=20, random_state=0).fit(outputs)
    return Clusters(fit.cluster_centers_, np.bincount(fit.labels_, minlength=k))
