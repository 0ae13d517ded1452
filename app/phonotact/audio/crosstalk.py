"""Leave each voice in the one channel that it belongs to."""

from collections.abc import Sequence

import numpy as np

from phonotact.arrays import BoolArray
from phonotact.audio.echo import echo_frames
from phonotact.audio.mel import HOP
from phonotact.audio.panning import panned_frames
from phonotact.audio.samples import Samples

_FADE = np.linspace(0, 1, HOP, dtype=np.float32)


def without_crosstalk(channels: Sequence[Samples]) -> list[Samples]:
    """The channels, each silenced where its only speech is another's. The input is not changed."""
    channels = list(map(_silenced, channels, panned_frames(channels)))
    return list(map(_silenced, channels, echo_frames(channels)))


def _silenced(samples: Samples, is_muted: BoolArray) -> Samples:
    """The frame on each side of a muted run fades, so that there is no click."""
    is_muted = is_muted[: len(samples) // HOP]
    if not is_muted.any():
        return samples
    samples = samples.copy()
    frames = samples[: len(is_muted) * HOP].reshape(-1, HOP)
    frames[is_muted] = 0
    change = np.diff(is_muted.astype(np.int8))
    before, after = np.flatnonzero(change > 0), np.flatnonzero(change < 0) + 1
    frames[before] = frames[before] * _FADE[::-1]
    frames[after] = frames[after] * _FADE
    return samples
