import numba.core.caching
import pytest

from phonotact.arrays import kernel, wrapping_product


@pytest.mark.parametrize(
    ("a", "b"), [(3, 5), (2**62 + 1, 0x61C8864680B583EB), (-(2**63), -1), (-7, 2**61)]
)
def test_a_product_wraps_around(a, b):
    assert wrapping_product(a, b) == (a * b + 2**63) % 2**64 - 2**63


def test_a_kernel_runs_with_no_writable_cache_folder(monkeypatch):
    def refuse(*_arguments, **_options):
        raise PermissionError

    def double(x):
        return 2 * x

    # Modes would not stop root, so this fails the write with which Numba tries each folder.
    monkeypatch.setattr(numba.core.caching.tempfile, "TemporaryFile", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(double, cache=True)
    assert kernel(double)(21) == 42
