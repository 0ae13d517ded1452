"""A compact copy to listen to: Opus in Ogg, which browsers play and seek in."""

import io
from collections.abc import Sequence

import av
import numpy as np

from phonotact import work
from phonotact.audio.samples import RATE, Samples

_BLOCK = 10 * RATE
_LAYOUTS = {1: "mono", 2: "stereo"}


def encode(channels: Sequence[Samples], kbps: int, start_s: float = 0.0) -> bytes:
    """The channels at `kbps` each, after `start_s` of silence. Shorter ones end in silence."""
    layout = _LAYOUTS.get(len(channels), f"{len(channels)} channels")
    # Family 255 codes each channel by itself. A surround layout would take one for the bass.
    family = "0" if len(channels) in _LAYOUTS else "255"
    options = {"application": "voip", "compression_level": "3", "mapping_family": family}
    with av.open(file := io.BytesIO(), "w", "ogg", {"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", RATE, options, layout=layout, format="s16")
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = 1000 * kbps * len(channels)
        lead, end = round(start_s * RATE), max(map(len, channels))
        for first in work.paced([*range(-lead, 0, _BLOCK), *range(0, end, _BLOCK)]):
            length = min(_BLOCK, -first if first < 0 else end - first)
            block = np.zeros((length, len(channels)), np.int16)
            for k, channel in enumerate(channels if first >= 0 else ()):
                block[: max(len(channel) - first, 0), k] = channel[first : first + length]
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "s16", layout)
            frame.rate, frame.pts = RATE, lead + first
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
