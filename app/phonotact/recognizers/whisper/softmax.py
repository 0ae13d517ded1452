"""The decoder's softmax, over what it attends to and over its vocabulary."""

import numpy as np

from phonotact.arrays import FloatArray, IntArray, vector_kernel

_BLOCK = 256
_NEGLIGIBLE = np.float32(-30)
_ONE, _HALF, _SIXTH, _A_24TH = np.array([1, 1 / 2, 1 / 6, 1 / 24], np.float32)


@vector_kernel
def to_weights(scores: FloatArray) -> np.float32:
    """Replace each score with exp(score - the best), and give their sum.

    The library's exp takes one number at a time. This is a series for exp(x / 64), to the 64th.
    """
    best, total = _greatest(scores), np.float32(0)
    for j in range(len(scores)):
        x = max(scores[j] - best, _NEGLIGIBLE) * np.float32(1 / 64)
        weight = _ONE + x * (_ONE + x * (_HALF + x * (_SIXTH + x * _A_24TH)))
        for _ in range(6):
            weight *= weight
        scores[j] = weight
        total += weight
    return total


@vector_kernel
def best_tokens(logits: FloatArray, n: int) -> tuple[FloatArray, IntArray]:
    """Each row's `n` best log probabilities in falling order, and their ids. It spoils `logits`."""
    values = np.full((len(logits), n), -np.inf, np.float32)
    tokens = np.zeros((len(logits), n), np.int64)
    for row in range(len(logits)):
        own, best, ids = logits[row], values[row], tokens[row]
        for first in range(0, len(own), _BLOCK):
            block = own[first : first + _BLOCK]
            if _greatest(block) <= best[-1]:
                continue
            for j in range(len(block)):
                for k in range(n - 1, -1, -1):
                    if best[k] >= block[j]:
                        break
                    if k + 1 < n:
                        best[k + 1], ids[k + 1] = best[k], ids[k]
                    best[k], ids[k] = block[j], first + j
        log_total = best[0] + np.log(to_weights(own))
        for k in range(n):
            best[k] -= log_total
    return values, tokens


@vector_kernel
def _greatest(scores: FloatArray) -> np.float32:
    """Floats are compared one at a time, so this compares integers that are in the same order."""
    bits, best = scores.view(np.int32), np.int32(-(2**31))
    for j in range(len(bits)):
        best = max(best, _in_order(bits[j]))
    return np.int32(_in_order(best)).view(np.float32)


@vector_kernel
def _in_order(bits: np.int32) -> np.int32:
    """A float's bits, with those of a negative one reversed in order. It is its own inverse."""
    return np.int32(bits ^ (bits >> 31) & 0x7FFFFFFF)
