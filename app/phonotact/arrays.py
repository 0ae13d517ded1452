"""Array types, and the decorator that compiles hot loops."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    return _compiled(function, error_model="numpy")


def checked_kernel(function: F) -> F:
    """A `kernel` with bounds checks, for loops that walk over untrusted bytes."""
    return _compiled(function, boundscheck=True)


def vector_kernel(function: F) -> F:
    """A `kernel` whose sums may be taken in any order, so that dot products use vector units."""
    return _compiled(function, error_model="numpy", fastmath={"reassoc", "contract"})


def _compiled(function: F, **options: object) -> F:
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, **options))
    except RuntimeError:  # no folder for the cache is writable, so each process compiles
        return cast(F, numba.njit(function, nogil=True, **options))


@kernel
def wrapping_product(a: int, b: int) -> int:
    """a * b modulo 2**64, as an int64, for hashes. A signed product that overflows is undefined."""
    return np.int64(np.uint64(a) * np.uint64(b))  # type: ignore[return-value]


def batched(items: Iterable[T], n: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, n)), [])


def as_rows(chosen: BoolArray | IntArray) -> IntArray:
    """Numbers index several arrays much faster than a mask does."""
    return np.flatnonzero(chosen) if chosen.dtype == np.bool_ else cast(IntArray, chosen)


def group_offsets(group: IntArray, n_groups: int) -> IntArray:
    """Offsets such that, sorted by `group`, group g is the slice `offsets[g]:offsets[g + 1]`."""
    offsets = np.zeros(n_groups + 1, np.int64)
    np.cumsum(np.bincount(group, minlength=n_groups), out=offsets[1:])
    return offsets


def ranges(first: IntArray, stop: IntArray) -> tuple[IntArray, IntArray]:
    """The numbers of each `range(first[k], stop[k])`, end to end; and the k of each number."""
    lengths = stop - first
    owner = np.arange(len(first)).repeat(lengths)
    return np.arange(len(owner)) + (stop - lengths.cumsum())[owner], owner


def sum_by(group: IntArray, values: FloatArray | BoolArray, n_groups: int) -> FloatArray:
    """The total of each group's values."""
    return np.bincount(group, values, n_groups).astype(np.float64, copy=False)


def sigmoid(x: FloatArray) -> FloatArray:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def log_sum_exp(x: FloatArray) -> FloatArray:
    """log(sum(exp(x))) over the last axis, at a fraction of SciPy's cost on short rows."""
    peak = x.max(axis=-1)
    return np.asarray(peak + np.log(np.exp(x - peak[..., None]).sum(axis=-1)))


def softmax(x: FloatArray) -> FloatArray:
    odds = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
