"""What language identification takes from whisper-base: means of some layers over one window.

Models and stored references depend on these numbers, so they must not change.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray

VECTOR_WIDTH, MIDDLE_WIDTH = 3 * 512, 2048 + 512


class Activations(NamedTuple):
    """The encoder's have a row for each 20 ms of the window's speech, and none for padding."""

    layer_2: FloatArray
    """The output of the second encoder layer, shape (n_frames, 512)."""
    hidden_3: FloatArray
    """The third layer's feed-forward units, after their GELU: shape (n_frames, 2048)."""
    layer_4: FloatArray
    layer_5: FloatArray
    encoded: FloatArray
    """The fourth and the fifth layer's outputs, and the encoder's: shape (n_frames, 512)."""
    state: FloatArray
    """The decoder's output for its first token, shape (512,)."""


def vector(found: Activations) -> FloatArray:
    """The last layers, which hold what Whisper itself makes of the language: (VECTOR_WIDTH,)."""
    return np.concatenate([_mean_direction(found.layer_5), found.encoded.mean(0), found.state])


def middle(found: Activations) -> FloatArray:
    """The layers that respond to sounds rather than words: (MIDDLE_WIDTH,).

    Of all layers' means and deviations, these added most to Whisper's logits on `lid/dev`. A
    unit's mean is like a count of a sound, and as with counts, its root varies more evenly.
    """
    activity = np.sqrt(np.maximum(found.hidden_3, 0).mean(0))
    return np.concatenate([activity, _mean_direction(found.layer_2)])


def _mean_direction(frames: FloatArray) -> FloatArray:
    """An attention sink among the frames has 30 times their norm, and would swamp a plain mean."""
    return np.asarray((frames / np.linalg.norm(frames, axis=1, keepdims=True)).mean(0) * 16)
