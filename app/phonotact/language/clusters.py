"""k-means on a language's references, for the `clusters` expansion.

It takes the steps of scikit-learn's `KMeans`, whose import alone costs every start a second.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray

WINDOWS_A_CLUSTER = 12
MAX_CLUSTERS = 16
"""The paper gives no k. These give the benchmark's baseline its 4 clusters for 45 windows."""

_MAX_STEPS = 20
_SETTLED = 1e-4
"""The centroids' squared movement in a step, over the mean variance, at which they stop."""


class Clusters(NamedTuple):
    centroids: FloatArray
    sizes: IntArray


def cluster(outputs: FloatArray) -> Clusters:
    """k-means on one language's outputs, shape (n_windows, width). Their order does not matter."""
    # Sorting makes the result independent of the order in which references arrived.
    outputs = outputs[np.argsort(outputs[:, 0], kind="stable")]
    n_distinct = np.count_nonzero(np.diff(outputs[:, 0])) + 1
    k = min(max(round(len(outputs) / WINDOWS_A_CLUSTER), 1), MAX_CLUSTERS, int(n_distinct))
    points = outputs - (mean := outputs.mean(axis=0))
    centroids, settled = _seeds(points, k), _SETTLED * np.mean(points**2)
    for _ in range(_MAX_STEPS):
        members = np.eye(k, dtype=points.dtype)[_distances(centroids, points).argmin(axis=1)].T
        sizes = members.sum(axis=1, keepdims=True)
        step = (members @ points - sizes * centroids) / np.maximum(sizes, 1)
        centroids += step
        if (step**2).sum() <= settled:
            break
    sizes = np.bincount(_distances(centroids, points).argmin(axis=1), minlength=k)
    return Clusters((centroids + mean)[sizes > 0], sizes[sizes > 0])


def _seeds(points: FloatArray, k: int) -> FloatArray:
    """Greedy k-means++: each seed is the best of a few, drawn by their squared distance."""
    random, lengths = np.random.RandomState(0), (points**2).sum(axis=1, keepdims=True)
    chosen, nearest = [], np.full((len(points), 1), np.inf)
    drawn = np.array([int(random.uniform() * len(points))])
    for _ in range(k):
        after = np.minimum(nearest, (_distances(points[drawn], points) + lengths).clip(0))
        chosen.append(drawn[best := after.sum(axis=0).argmin()])
        total = np.cumsum(nearest := after[:, [best]])
        drawn = total.searchsorted(random.uniform(size=2 + int(np.log(k))) * total[-1])
    return points[chosen]


def _distances(centroids: FloatArray, points: FloatArray) -> FloatArray:
    """Squared distances, less each point's own squared length: shape (n_points, n_centroids)."""
    return np.asarray(points @ (-2 * centroids.T) + (centroids**2).sum(axis=1))
