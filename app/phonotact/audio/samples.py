"""The form that all audio takes once it is decoded, and those in which a live call's comes."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Samples = NDArray[np.int16]
"""One channel, shape (n_samples,), at `RATE` samples a second."""

Encoding = Literal["pcm16", "mulaw", "alaw"]
"""Little-endian 16-bit samples, or the two laws of G.711."""


class RawFormat(NamedTuple):
    """Of audio with no header. Its channels are interleaved."""

    sample_rate: int
    encoding: Encoding = "pcm16"
    channels: int = 1

    @property
    def block_bytes(self) -> int:
        """The size of one sample of each channel."""
        return self.channels * (2 if self.encoding == "pcm16" else 1)

    @property
    def bytes_a_second(self) -> int:
        return self.sample_rate * self.block_bytes
