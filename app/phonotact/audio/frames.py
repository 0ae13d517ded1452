"""Running sums and blocks over the 10 ms frames of a channel."""

from itertools import pairwise

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.audio.activity import around

_BLOCK_FRAMES = 1500


def blocks(n_frames: int) -> list[slice]:
    """Equal parts of about 15 s: enough to compare two channels, and too short to change much."""
    edges = np.linspace(0, n_frames, max(round(n_frames / _BLOCK_FRAMES), 1) + 1).astype(int)
    return [slice(*ends) for ends in pairwise(edges.tolist()) if n_frames]


def moving_mean(values: FloatArray | BoolArray, n_frames: int) -> FloatArray:
    """Over an odd number of frames around each, along the first axis. Beyond the ends are zeros."""
    windows = around(values.T, n_frames // 2, n_frames // 2)
    return np.asarray(windows.mean(axis=-1, dtype=np.float32).T)


def widened(is_marked: BoolArray, n_frames: int) -> BoolArray:
    """With so many more frames marked on each side."""
    return moving_mean(is_marked, 2 * n_frames + 1) > 0
