"""From counts to feature vectors, and linear maps of them. Training and serving share this."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel, sum_by, wrapping_product
from phonotact.language.counts import BLOCK_SHIFT, Rows
from phonotact.lazy import lazy

_MAX_DEVIATIONS = 6
_COLUMN_BITS = 24
_FIBONACCI = 0x61C8864680B583EB


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The codes that a stream keeps, ascending, and the weight of each: both (n_features,)."""

    codes: IntArray
    weight: FloatArray
    compress: bool
    """Take cube roots of counts, which lets a lattice's unlikely paths count."""
    mean: FloatArray | None = None
    """Set only for embeddings, which are centred on it and scaled by `weight`, and no more."""

    @lazy
    def _table(self) -> IntArray:
        return _hash_table(self.codes)

    @lazy
    def _n_blocks(self) -> int:
        return int(self.codes.max(initial=0) >> BLOCK_SHIFT) + 1

    def standardised(self, vectors: FloatArray) -> FloatArray:
        """The feature vectors of embeddings. Both have shape (n, width)."""
        assert self.mean is not None
        most = _MAX_DEVIATIONS / np.sqrt(len(self.mean), dtype=np.float32)
        return np.asarray(((vectors - self.mean) * self.weight).clip(-most, most))

    def rows(self, counts: Rows, size: FloatArray | None = None) -> Rows:
        """Feature vectors of length 1 / sqrt(size), in which each block has an equal share.

        A window `size` times as long has about `size` times as many entries, so this keeps the
        expected vector the same for all lengths. `size` has shape (n_windows,), in `WINDOW_S`.
        """
        if self.mean is not None:
            standard = self.standardised(counts.value.reshape(-1, len(self.mean)))
            return Rows(counts.offsets, counts.column.astype(np.int32), standard.ravel())
        offsets, column, value, block = _tally(*counts, self._table)
        if self.compress:
            np.cbrt(value, out=value)
        size = np.ones(len(offsets) - 1) if size is None else size
        _weigh(offsets, column, value, block, self.weight, self._n_blocks, size)
        return Rows(offsets, column, value)


@dataclass(frozen=True, eq=False)
class Linear:
    """x @ weights + bias, from sparse rows x to shape (n_rows, n_outputs)."""

    weights: FloatArray
    """Shape (n_features, n_outputs)."""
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
        if sum(map(len, codes[1:])) > max(len(codes[0]), 2**20):
            merge()
    merge()
    return codes[0], sums[0]


@kernel
def _table_size(n_entries: int) -> int:
    size = 4
    while size < 3 * n_entries:
        size *= 2
    return size


@kernel
def _hash_table(codes: IntArray) -> IntArray:
    """Open addressing. A slot holds `code << _COLUMN_BITS | column`, or -1 if it is empty."""
    table = np.full(_table_size(len(codes)), -1, np.int64)
    for column in range(len(codes)):
        table[_slot(table, codes[column])] = codes[column] << _COLUMN_BITS | column
    return table


@kernel
def _hash(key: int, table: IntArray) -> int:
    return (wrapping_product(key, _FIBONACCI) >> 36) & (len(table) - 1)


@kernel
def _slot(table: IntArray, code: int) -> int:
    slot = _hash(code, table)
    while (table[slot] >= 0) & (table[slot] >> _COLUMN_BITS != code):
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _tally(
    offsets: IntArray, code: IntArray, count: FloatArray, table: IntArray
) -> tuple[IntArray, IntArray, FloatArray, IntArray]:
    """Map each row's codes to columns, add up repeats, and drop the codes that are unknown.

    Takes and gives the arrays of `Rows`, and then gives each entry's block. This hash table is
    about 20 times as fast as a dict with SciPy's `sum_duplicates`, and 9 to 17 times as fast as
    `searchsorted` with it.
    """
    found, longest = np.empty(len(code), np.int64), 0
    for k in range(len(code)):  # in a loop of their own, the cache misses overlap
        found[k] = table[_hash(code[k], table)]
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    kept, block = np.zeros_like(offsets), np.empty(len(code), np.int32)
    column, total = np.empty(len(code), np.int32), np.empty(len(code), np.float32)
    entry_of, n = np.full(_table_size(longest), -1, np.int32), 0
    for row in range(len(offsets) - 1):
        for k in range(offsets[row], offsets[row + 1]):
            if found[k] >> _COLUMN_BITS != code[k]:
                found[k] = table[_slot(table, code[k])]
                if found[k] < 0:
                    continue
            wanted = found[k] & (1 << _COLUMN_BITS) - 1
            slot = _hash(wanted, entry_of)
            while entry_of[slot] >= kept[row] and column[entry_of[slot]] != wanted:
                slot = (slot + 1) & (len(entry_of) - 1)
            if entry_of[slot] >= kept[row]:
                total[entry_of[slot]] += count[k]
            else:
                entry_of[slot], column[n], total[n] = n, wanted, count[k]
                block[n] = code[k] >> BLOCK_SHIFT
                n += 1
        kept[row + 1] = n
    return kept, column[:n], total[:n], block[:n]


@kernel
def _weigh(
    offsets: IntArray,
    column: IntArray,
    value: FloatArray,
    block: IntArray,
    weight: FloatArray,
    n_blocks: int,
    size: FloatArray,
) -> None:
    """In place: weight each value, then scale each block of each row to its share of the length."""
    energy = np.empty(n_blocks)
    for row in range(len(offsets) - 1):
        energy[:] = 1e-30
        for k in range(offsets[row], offsets[row + 1]):
            value[k] *= weight[column[k]]
            energy[block[k]] += value[k] ** 2
        gain = 1 / np.sqrt(energy * n_blocks * max(size[row], 0.01))
        for k in range(offsets[row], offsets[row + 1]):
            value[k] *= gain[block[k]]


@kernel
def _product(
    offsets: IntArray, column: IntArray, value: FloatArray, weights: FloatArray, bias: FloatArray
) -> FloatArray:
    """`Linear`'s product. SciPy's CSR takes 15 times as long on one query, and 1.3 on a batch."""
    out, total = np.empty((len(offsets) - 1, len(bias))), np.empty(len(bias), weights.dtype)
    for row in range(len(offsets) - 1):
        total[:] = 0
        last = offsets[row + 1] - 1
        for k in range(offsets[row], last + 1, 2):  # two at a time halves the passes over `total`
            other = min(k + 1, last)
            a, b = value[k], value[other] * (other > k)
            first, second = weights[column[k]], weights[column[other]]
            for j in range(len(total)):
                total[j] += a * first[j] + b * second[j]
        for j in range(len(total)):
            out[row, j] = bias[j] + total[j]
    return out
