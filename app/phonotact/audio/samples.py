"""The form that all audio takes once it is decoded."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Samples = NDArray[np.int16]
"""One channel, shape (n_samples,), at `RATE` samples a second."""
