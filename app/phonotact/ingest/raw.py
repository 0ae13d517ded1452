"""A file or a pipe as the bytes of a live call."""

import wave
from collections.abc import Iterator
from functools import partial
from io import BufferedReader

import numpy as np

from phonotact.audio.samples import RATE, RawFormat
from phonotact.errors import FormatError
from phonotact.formats.read import Output
from phonotact.ingest.audio import audio_channels

_BLOCK_BYTES = 2**16


def from_file(audio: Output) -> tuple[RawFormat, Iterator[bytes]]:
    """Any audio file, with the channels that it would have if it were posted."""
    channels = [channel.samples for channel in audio_channels(audio)[0]]

    def blocks() -> Iterator[bytes]:
        for first in range(0, n_samples := max(map(len, channels)), RATE):
            block = np.zeros((min(RATE, n_samples - first), len(channels)), "<i2")
            for k, samples in enumerate(channels):
                block[: max(len(samples) - first, 0), k] = samples[first : first + RATE]
            yield block.tobytes()

    return RawFormat(RATE, "pcm16", len(channels)), blocks()


def read_wav_header(pipe: BufferedReader) -> RawFormat:
    """The pipe is left at its first sample. The length is ignored: a recorder cannot know it."""
    try:
        with wave.open(pipe) as header:
            if header.getsampwidth() == 2:
                return RawFormat(header.getframerate(), "pcm16", header.getnchannels())
    except (wave.Error, EOFError):
        pass
    raise FormatError("this is not 16-bit WAV. For bare samples, give their sample rate")


def from_pipe(pipe: BufferedReader) -> Iterator[bytes]:
    """Each block is given as soon as it has come."""
    return iter(partial(pipe.read1, _BLOCK_BYTES), b"")
