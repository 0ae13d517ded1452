"""From counts to feature vectors, and linear maps of them. Training and serving share this."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from app.arrays import FloatArray, IntArray, kernel, sum_by
from app.language.counts import BLOCK_SHIFT, Rows
from app.lazy import lazy

_MOST_DEVIATIONS = 6
_FIBONACCI = 0x61C8864680B583EB


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The codes that a stream keeps, ascending, and the weight of each."""

    codes: IntArray
    weight: FloatArray
    compress: bool
    """Take cube roots of counts, which lets a lattice's unlikely paths be heard."""
    mean: FloatArray | None = None
    """For vectors, which are standardised in place of all that is done to counts."""

    @lazy
    def _table(self) -> IntArray:
        return _hash_table(self.codes)

    def rows(self, counts: Rows, size: float = 1.0) -> Rows:
        """Feature vectors of length 1 / sqrt(size), in which each block has an equal share.

        A piece `size` times as long has about `size` times as many entries, so this keeps the
        expected vector the same for all lengths.
        """
        if self.mean is not None:
            standard = (counts.value - self.mean[counts.column]) * self.weight[counts.column]
            most = _MOST_DEVIATIONS / np.sqrt(len(self.mean), dtype=np.float32)
            return Rows(counts.offsets, counts.column.astype(np.int32), standard.clip(-most, most))
        scale = max(size, 0.01) ** -0.5
        return Rows(*_weigh(*counts, self.codes, self._table, self.weight, self.compress, scale))


@dataclass(frozen=True, eq=False)
class Linear:
    """x @ weights + bias, for sparse rows x."""

    weights: FloatArray
    bias: FloatArray

    def __call__(self, rows: Rows) -> FloatArray:
        return _product(*rows, self.weights, self.bias)


def totals(counts: Iterable[Rows]) -> tuple[IntArray, FloatArray]:
    """Each code that occurs, ascending, and its total count. Memory follows the codes."""
    codes: list[IntArray] = [np.empty(0, np.int64)]
    sums: list[FloatArray] = [np.empty(0)]

    def merge() -> None:
        distinct, which = np.unique(np.concatenate(codes), return_inverse=True)
        codes[:], sums[:] = [distinct], [sum_by(which, np.concatenate(sums), len(distinct))]

    for rows in counts:
        codes.append(rows.column)
        sums.append(rows.value)
        if len(codes) > 200:
            merge()
    merge()
    return codes[0], sums[0]


@kernel
def _hash_table(codes: IntArray) -> IntArray:
    size = 4
    while size < 3 * len(codes):
        size *= 2
    table = np.full(size, -1, np.int32)
    for column in range(len(codes)):
        slot = (codes[column] * _FIBONACCI >> 36) & (size - 1)
        while table[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        table[slot] = column
    return table


@kernel
def _weigh(
    offsets: IntArray,
    code: IntArray,
    count: FloatArray,
    codes: IntArray,
    table: IntArray,
    weight: FloatArray,
    compress: bool,
    scale: float,
) -> tuple[IntArray, IntArray, FloatArray]:
    kept = np.zeros_like(offsets)
    column, value = np.empty(len(code), np.int32), np.empty(len(code), np.float32)
    n_blocks = (codes[-1] >> BLOCK_SHIFT) + 1 if len(codes) else 1
    n = 0
    for row in range(len(offsets) - 1):
        k = offsets[row]
        while k < offsets[row + 1]:
            block, first, energy = code[k] >> BLOCK_SHIFT, n, 1e-30
            while k < offsets[row + 1] and code[k] >> BLOCK_SHIFT == block:
                slot = (code[k] * _FIBONACCI >> 36) & (len(table) - 1)
                while table[slot] >= 0 and codes[table[slot]] != code[k]:
                    slot = (slot + 1) & (len(table) - 1)
                if table[slot] >= 0:
                    root = np.cbrt(count[k]) if compress and count[k] != 1 else count[k]
                    column[n], value[n] = table[slot], root * weight[table[slot]]
                    energy += value[n] ** 2
                    n += 1
                k += 1
            gain = scale / np.sqrt(energy * n_blocks)
            for entry in range(first, n):
                value[entry] *= gain
        kept[row + 1] = n
    return kept, column[:n], value[:n]


@kernel
def _product(
    offsets: IntArray, column: IntArray, value: FloatArray, weights: FloatArray, bias: FloatArray
) -> FloatArray:
    out = np.empty((len(offsets) - 1, len(bias)))
    for row in range(len(offsets) - 1):
        for j in range(len(bias)):
            out[row, j] = bias[j]
        for k in range(offsets[row], offsets[row + 1]):
            for j in range(len(bias)):
                out[row, j] += value[k] * weights[column[k], j]
    return out
