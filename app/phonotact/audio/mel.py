"""Whisper's log-mel features."""

from functools import cache

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.audio.samples import RATE, Samples

HOP = 160
_SIZE = 400
_BATCH = 6000


def log_mel(samples: Samples, n_mels: int) -> FloatArray:
    """log10 of the power in each band of each 10 ms frame: shape (n_frames, n_mels)."""
    n_frames = len(samples) // HOP
    out = np.empty((n_frames, n_mels), np.float32)
    if n_frames:
        padded = np.pad(samples, _SIZE // 2, "reflect" if n_frames > 1 else "edge")
        frames = np.lib.stride_tricks.sliding_window_view(padded, _SIZE)[::HOP][:n_frames]
        taper = (np.hanning(_SIZE + 1)[:-1] * _SIZE / 32768).astype(np.float32)
        for first in range(0, n_frames, _BATCH):
            # NumPy's unscaled transform works in float64, and takes eight times as long.
            power = np.abs(np.fft.rfft(frames[first : first + _BATCH] * taper, norm="forward")) ** 2
            out[first : first + _BATCH] = np.log10(np.maximum(power @ _filters(n_mels), 1e-10))
    return out


@cache
def _filters(n_mels: int) -> FloatArray:
    """Slaney's triangles of equal area. His scale is linear to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mel = np.linspace(0, 15 + np.log(RATE / 2000) / step, n_mels + 2)
    edges = np.where(mel < 15, mel * 200 / 3, 1000 * np.exp(step * (mel - 15)))
    hertz = np.fft.rfftfreq(_SIZE, 1 / RATE)[:, None]
    rising = (hertz - edges[:-2]) / np.diff(edges)[:-1]
    falling = (edges[2:] - hertz) / np.diff(edges)[1:]
    return np.asarray(
        np.minimum(rising, falling).clip(0) * 2 / (edges[2:] - edges[:-2]), np.float32
    )
