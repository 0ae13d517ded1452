"""Most recognizers mix a call's channels down, and write one transcript for all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.audio.samples import RATE
from phonotact.decoded.channel import DecodedChannel
from phonotact.formats.nist import channel_of
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.posteriors import best_arcs
from phonotact.recognizers.protocol import AudioChannel

_FAINT = 0.1
"""A channel with under this share of the loudest one's energy holds only crosstalk or noise."""
_MAX_STRAY_WORDS = 0.05
"""The share of a channel's own words that may be faint there, as under the other's voice."""


def as_transcribed(
    audio: list[AudioChannel], written: Sequence[DecodedChannel]
) -> list[AudioChannel]:
    """The channels mixed into one, if the words that came with them are of such a mix."""
    words = written[0].words if len(written) == 1 else None
    if len(audio) < 2 or words is None or not _is_of_mix(words, audio):
        return audio
    mix = np.zeros(max(len(channel.samples) for channel in audio), np.int16)
    headroom_bits = (len(audio) - 1).bit_length()
    for channel in audio:
        mix[: len(channel.samples)] += channel.samples >> headroom_bits
    origin = replace(audio[0].origin, channel=words.origin.channel)
    return [AudioChannel(origin, mix, audio[0].offset_s)]


def _is_of_mix(words: Lattice, audio: Sequence[AudioChannel]) -> bool:
    """A CTM must name a channel, and names the first for a mix too. Then the sound decides."""
    if not words.origin.channel:
        return True
    if channel_of("", words.origin.channel) != channel_of("", "1"):
        return False
    arcs = best_arcs(words)
    arcs = arcs[words.label[arcs] != EMPTY]
    spans_s = np.column_stack([words.start_s[arcs], words.end_s[arcs]])
    energy = np.array([_energies(channel, spans_s) for channel in audio])
    n_stray = np.count_nonzero(energy[0] < _FAINT * energy.max(axis=0))
    return bool(n_stray > _MAX_STRAY_WORDS * len(arcs))


def _energies(channel: AudioChannel, spans_s: FloatArray) -> list[float]:
    """In the first second of each span, from their starts and ends, shape (n_spans, 2)."""
    spans = ((spans_s - channel.offset_s) * RATE).clip(0).astype(np.int64).tolist()
    parts = (channel.samples[first:stop][:RATE] for first, stop in spans)
    return [float(np.square(part, dtype=np.float32).sum()) for part in parts]
