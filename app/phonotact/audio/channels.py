"""Telling channels that hold different speakers from copies of one channel.

A copy is its original times one gain, which is negative in opposite phase, plus a codec's noise.
No one gain fits two speakers, even with crosstalk: each is the louder in their own channel.
"""

import numpy as np
from numpy.typing import NDArray

from phonotact.arrays import FloatArray, kernel

_POOLED = 8
"""Samples are summed in eights. That keeps what is under 1 kHz, which codecs preserve best."""
_WINDOW = 3200
"""0.2 s at 16 kHz: about a syllable."""
_MAX_MISFIT = 0.03
"""The share of a window's energy that the gain may leave unexplained (-15 dB)."""
_AUDIBLE = 3e-4
"""Windows under this share of a channel's loudest (-35 dB) may hold only a codec's noise."""


def distinct(channels: list[NDArray[np.int16]]) -> list[NDArray[np.int16]]:
    """The channels without their copies. Silent ones stay, so that the others keep their place."""
    kept: list[NDArray[np.int16]] = []
    for channel in channels:
        if not any(_is_copy(channel, earlier) for earlier in kept):
            kept.append(channel)
    return kept if len(kept) == 1 or any(channel.any() for channel in kept) else kept[:1]


def _is_copy(channel: NDArray[np.int16], original: NDArray[np.int16]) -> bool:
    energy, original_energy, product = _window_products(channel, original)
    if not energy.any() or not original_energy.any():
        return False
    gain = np.copysign(np.sqrt(energy.sum() / original_energy.sum()), product.sum())
    both = energy + gain**2 * original_energy
    misfit = both - 2 * gain * product
    return not np.any((misfit > _MAX_MISFIT * both) & (misfit > _AUDIBLE * both.max()))


@kernel
def _window_products(a: NDArray[np.int16], b: NDArray[np.int16]) -> FloatArray:
    """The sums of a * a, b * b and a * b, shape (3, n_windows). The shorter ends in silence."""
    n_samples = max(len(a), len(b))
    sums = np.zeros((3, n_samples // _WINDOW + 1))
    for start in range(0, n_samples, _POOLED):
        x, y = float(a[start : start + _POOLED].sum()), float(b[start : start + _POOLED].sum())
        sums[0, start // _WINDOW] += x * x
        sums[1, start // _WINDOW] += y * y
        sums[2, start // _WINDOW] += x * y
    return sums
