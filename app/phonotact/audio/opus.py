"""A compact copy to listen to: Opus in Ogg, which browsers play and seek in."""

import io
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import IO

import av
import numpy as np
from av.container import OutputContainer

from phonotact import work
from phonotact.audio.samples import RATE, Samples

_BLOCK = 10 * RATE
_LONGEST_PACKET = 120 * RATE // 1000
"""In samples. Opus allows 120 ms."""

_LEAST_KBPS = 8
_LAYOUTS = {1: "mono", 2: "stereo"}


def encode(channels: Sequence[Samples], kbps: int, start_s: float = 0.0) -> bytes:
    """The channels at `kbps` each, after `start_s` of silence. Shorter ones end in silence."""
    with av.open(file := io.BytesIO(), "w", "ogg", {"fflags": "+bitexact"}) as container:
        stream = _add_stream(container, len(channels), kbps)
        lead, end = round(start_s * RATE), max(map(len, channels))
        n_silent, rest = divmod(lead, _LONGEST_PACKET)
        for packet in _silence(stream, n_silent) if n_silent else ():
            container.mux(packet)
        for first in work.paced([-rest] * bool(rest) + [*range(0, end, _BLOCK)]):
            length = min(_BLOCK, -first if first < 0 else end - first)
            block = np.zeros((length, len(channels)), np.int16)
            for k, channel in enumerate(channels if first >= 0 else ()):
                block[: max(len(channel) - first, 0), k] = channel[first : first + length]
            container.mux(stream.encode(_frame(block, stream, lead + first)))
        container.mux(stream.encode(None))
    return file.getvalue()


class Encoder:
    """Writes to `file` as the samples arrive."""

    def __init__(self, file: IO[bytes], n_channels: int, kbps: int) -> None:
        self._container = av.open(file, "w", "ogg", {"fflags": "+bitexact"})
        self._stream, self._n_samples = _add_stream(self._container, n_channels, kbps), 0

    def accept(self, channels: Sequence[Samples]) -> None:
        """The next samples of each channel, equally many."""
        frame = _frame(np.column_stack(channels), self._stream, self._n_samples)
        self._container.mux(self._stream.encode(frame))
        self._n_samples += frame.samples

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))
        self.close()

    def close(self) -> None:
        self._container.close()


def _add_stream(
    container: OutputContainer, n_channels: int, kbps: int, packet_ms: int = 20
) -> av.AudioStream:
    layout = _LAYOUTS.get(n_channels, f"{n_channels} channels")
    # Family 255 codes each channel by itself. A surround layout would take one for the bass.
    family = "0" if n_channels in _LAYOUTS else "255"
    options = {"application": "voip", "compression_level": "3", "mapping_family": family}
    options["frame_duration"] = str(packet_ms)
    stream = container.add_stream("libopus", RATE, options, layout=layout, format="s16")
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = 1000 * kbps * n_channels
    return stream


def _frame(block: Samples, stream: av.AudioStream, first: int) -> av.AudioFrame:
    """`block` has shape (n_samples, n_channels), and begins at sample `first`."""
    frame = av.AudioFrame.from_ndarray(
        block.reshape(1, -1), "s16", stream.codec_context.layout.name
    )
    frame.rate, frame.pts = RATE, first
    return frame


def _silence(stream: av.AudioStream, n_packets: int) -> Iterator["av.Packet[av.stream.Stream]"]:
    """One silent packet, repeated. To encode hours of silence would take a minute."""
    n_channels = stream.codec_context.layout.nb_channels
    with av.open(io.BytesIO(), "w", "ogg") as scratch:
        encoder = _add_stream(scratch, n_channels, _LEAST_KBPS, 1000 * _LONGEST_PACKET // RATE)
        (silent,) = encoder.encode(
            _frame(np.zeros((_LONGEST_PACKET, n_channels), np.int16), encoder, 0)
        )
        data, first = bytes(silent), silent.pts or 0  # it is early by the encoder's delay
    for number in work.paced(range(n_packets)):
        packet = av.Packet(data)
        packet.stream, packet.time_base = stream, Fraction(1, RATE)
        packet.pts = packet.dts = first + number * _LONGEST_PACKET
        packet.duration = _LONGEST_PACKET
        yield packet
