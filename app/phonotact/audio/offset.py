"""Removing a DC offset, which a faulty sound card adds, and under which quiet speech is lost."""

import numpy as np

from phonotact.arrays import kernel
from phonotact.audio.samples import RATE, Samples

_WINDOW = RATE // 4
_MIN_OFFSET = 32
"""In steps of a 16-bit sample. A-law has no zero, so even its silence is 8 steps off."""
_FOLLOWING = 2 * np.pi * 10 / RATE
"""The rate of a one-pole high-pass filter at 10 Hz, which is far below any voice."""


def remove_offset(samples: Samples) -> None:
    """In place, and only in a channel where an offset somewhere outweighs the sound."""
    if _has_offset(samples):
        _high_pass(samples)


@kernel
def _has_offset(samples: Samples) -> bool:
    for start in range(0, len(samples) - _WINDOW + 1, _WINDOW):
        total = squares = np.int64(0)
        for sample in samples[start : start + _WINDOW]:
            total += np.int64(sample)
            squares += np.int64(sample) * np.int64(sample)
        mean = total / _WINDOW
        if mean**2 > max(squares / _WINDOW - mean**2, _MIN_OFFSET**2):
            return True
    return False


@kernel
def _high_pass(samples: Samples) -> None:
    offset = samples[:_WINDOW].mean()
    for n in range(len(samples)):
        rest = samples[n] - offset
        offset += _FOLLOWING * rest
        samples[n] = min(max(round(rest), -32768), 32767)
