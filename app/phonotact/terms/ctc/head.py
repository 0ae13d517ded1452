"""A CTC head on Whisper's frozen encoder: romanised letters in any language, and English phones."""

from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray

PHONE_LANGUAGE = "en"
"""The language for which it gives phones."""


@dataclass(frozen=True, eq=False)
class Block:
    """A residual block: a convolution over time in each channel, then two layers across them."""

    taps: FloatArray
    """Shape (n_taps, width)."""
    hidden_weight: FloatArray
    hidden_bias: FloatArray
    output_weight: FloatArray
    output_bias: FloatArray


@dataclass(frozen=True, eq=False)
class CtcHead:
    input_weight: FloatArray
    input_bias: FloatArray
    blocks: list[Block]
    output_weight: FloatArray
    output_bias: FloatArray

    def logits(self, encoded: FloatArray) -> FloatArray:
        """From (n_frames, encoder width) to (n_frames, n_units): the letters', then the phones'."""
        x = encoded @ self.input_weight + self.input_bias
        for block in self.blocks:
            reach = len(block.taps) // 2
            padded = np.pad(normalised(x), [(reach, reach), (0, 0)])
            mixed = sum(tap * padded[k : k + len(x)] for k, tap in enumerate(block.taps))
            hidden = np.maximum(mixed @ block.hidden_weight + block.hidden_bias, 0)
            x += hidden @ block.output_weight + block.output_bias
        return np.asarray(normalised(x) @ self.output_weight + self.output_bias)


def normalised(x: FloatArray) -> FloatArray:
    """Each row, to a mean of 0 and a variance of 1."""
    centred = x - x.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-5))
