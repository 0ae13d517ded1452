"""The decoder's attention: to a hypothesis's own tokens, and to its segment's frames.

A step has few queries, so its time goes to reading keys and values. A matrix product over all the
segments would read and score every pair, and then mask most of them.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, vector_kernel
from phonotact.recognizers.whisper.softmax import to_weights

HEAD_SIZE = 64
SCALE = np.float32(HEAD_SIZE**-0.5)

_LANES = 32
"""Frames are padded to a multiple of this, so that no loop over them ends one frame at a time."""
_UNSEEN = -1e4


class Memory(NamedTuple):
    """One layer's keys and values of a segment's frames. In 16 bits they are read twice as fast."""

    levels: IntArray
    """Shape (2, n_heads, HEAD_SIZE, n_frames), so that sums run along the frames."""
    step: float
    """What one level stands for."""
    log_counts: FloatArray
    """Each frame weighs as `exp(log_counts)` of its like."""

    @classmethod
    def of(cls, entries: FloatArray, log_counts: FloatArray) -> "Memory":
        """`entries` holds each frame's key and then its value, shape (n_frames, 2 * width)."""
        padded = np.append(log_counts, np.full(-len(entries) % _LANES, _UNSEEN, np.float32))
        step = float(max(entries.max(), -entries.min(), 1e-6)) / (2**15 - 1)
        levels = _transposed(entries, np.float32(1 / step), len(padded))
        return cls(levels.reshape(2, -1, HEAD_SIZE, len(padded)), step, padded)


@vector_kernel
def _transposed(entries: FloatArray, gain: np.float32, n_frames: int) -> IntArray:
    levels = np.zeros((entries.shape[1], n_frames), np.int16)
    block = np.zeros((_LANES, entries.shape[1]), np.int16)
    for first in range(0, n_frames, _LANES):
        for k in range(min(_LANES, len(entries) - first)):
            for i in range(entries.shape[1]):
                block[k, i] = np.rint(entries[first + k, i] * gain)
        for i in range(entries.shape[1]):
            row = levels[i, first:]
            for k in range(_LANES):
                row[k] = block[k, i]
    return levels


@vector_kernel
def attend_to_frames(
    queries: FloatArray, levels: IntArray, step: float, log_counts: FloatArray
) -> FloatArray:
    """Each query's weighted mean of a `Memory`'s values. Both have shape (n, n_heads, HEAD_SIZE).

    Four dimensions at a time stay in the nearest cache while all the queries use them.
    """
    n_queries, n_heads, _ = queries.shape
    means = np.empty(queries.shape, np.float32)
    weights = np.empty((n_queries, len(log_counts)), np.float32)
    scaled, totals = queries * np.float32(SCALE * step), np.empty(n_queries, np.float32)
    for head in range(n_heads):
        keys, values = levels[0, head], levels[1, head]
        for i in range(0, HEAD_SIZE, 4):
            for row in range(n_queries):
                q, scores = scaled[row, head], weights[row]
                a, b, c, d = q[i], q[i + 1], q[i + 2], q[i + 3]
                if i == 0:
                    for j in range(len(scores)):
                        scores[j] = log_counts[j]
                for j in range(len(scores)):
                    half = a * keys[i, j] + b * keys[i + 1, j]
                    scores[j] += half + c * keys[i + 2, j] + d * keys[i + 3, j]
        for row in range(n_queries):
            totals[row] = to_weights(weights[row]) / step
        for i in range(0, HEAD_SIZE, 4):
            for row in range(n_queries):
                a = b = c = d = np.float32(0)
                for j in range(len(log_counts)):
                    weight = weights[row, j]
                    a, b = a + weight * values[i, j], b + weight * values[i + 1, j]
                    c, d = c + weight * values[i + 2, j], d + weight * values[i + 3, j]
                for k, total in enumerate((a, b, c, d)):
                    means[row, head, i + k] = total / totals[row]
    return means


@vector_kernel
def attend_to_tokens(queries: FloatArray, is_seen: BoolArray, entries: FloatArray) -> FloatArray:
    """As `attend_to_frames`, where each query sees the entries marked in its row of `is_seen`.

    `entries` holds keys and values, shape (m, 2, n_heads, HEAD_SIZE).
    """
    n_heads = queries.shape[1]
    means = np.zeros(queries.shape, np.float32)
    for row in range(len(queries)):
        seen = np.flatnonzero(is_seen[row])
        weights = np.empty((n_heads, len(seen)), np.float32)
        for k, entry in enumerate(seen):
            for head in range(n_heads):
                dot = np.float32(0)
                for i in range(HEAD_SIZE):
                    dot += queries[row, head, i] * entries[entry, 0, head, i]
                weights[head, k] = SCALE * dot
        for head in range(n_heads):
            total = to_weights(weights[head])
            for k, entry in enumerate(seen):
                share = weights[head, k] / total
                for i in range(HEAD_SIZE):
                    means[row, head, i] += share * entries[entry, 1, head, i]
    return means
