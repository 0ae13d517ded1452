"""The decoder's attention, for many hypotheses of many segments at once.

Each hypothesis sees only its own tokens and segment. A matrix product would score every pair
and then mask most of them, which took a fifth of all the time of recognition.
"""

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, vector_kernel

HEAD_SIZE = 64
SCALE = np.float32(HEAD_SIZE**-0.5)

_NEGLIGIBLE = np.float32(12)
"""A score this many nats under the best has six millionths of its weight, and is left out."""


@vector_kernel
def attend(
    queries: FloatArray,
    offsets: IntArray,
    is_seen: BoolArray,
    entries: FloatArray,
    log_counts: FloatArray,
) -> FloatArray:
    """Each query's weighted mean of the values that it sees, shape (n, n_heads, HEAD_SIZE).

    `queries` has that shape too. Those in `offsets[g]:offsets[g + 1]` see the entries that are
    marked in `is_seen[g]`, shape (m,), and share one reading of them. `entries` holds keys and
    values, shape (m, 2, n_heads, HEAD_SIZE), and each weighs as `exp(log_counts)` of its like.
    """
    n_heads = queries.shape[1]
    means = np.zeros(queries.shape, np.float32)
    for group in range(len(is_seen)):
        first, n_rows = offsets[group], offsets[group + 1] - offsets[group]
        seen = np.flatnonzero(is_seen[group])
        scores = np.empty((len(seen), n_rows, n_heads), np.float32)
        best = np.full((n_rows, n_heads), -np.inf, np.float32)
        for k, entry in enumerate(seen):
            for row in range(n_rows):
                for head in range(n_heads):
                    dot = np.float32(0)
                    for i in range(HEAD_SIZE):
                        dot += queries[first + row, head, i] * entries[entry, 0, head, i]
                    scores[k, row, head] = score = SCALE * dot + log_counts[entry]
                    best[row, head] = max(best[row, head], score)
        total = np.zeros((n_rows, n_heads), np.float32)
        for k, entry in enumerate(seen):
            for row in range(n_rows):
                for head in range(n_heads):
                    behind = best[row, head] - scores[k, row, head]
                    if behind < _NEGLIGIBLE:
                        weight = np.exp(-behind)
                        total[row, head] += weight
                        for i in range(HEAD_SIZE):
                            means[first + row, head, i] += weight * entries[entry, 1, head, i]
        for row in range(n_rows):
            for head in range(n_heads):
                for i in range(HEAD_SIZE):
                    means[first + row, head, i] /= total[row, head]
    return means
