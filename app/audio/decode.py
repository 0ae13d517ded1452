"""From an audio file to 16 kHz samples."""

import io
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from app import limits
from app.errors import FormatError, LimitError

RATE = 16_000

_LOWEST_RATE = 2000

Samples = NDArray[np.int16]

_OPTIONS = {
    # FFmpeg also reads playlists and scripts, which name other files and hosts. These do not.
    "format_whitelist": "wav,w64,flac,mp3,ogg,mov,matroska,nistsphere,aiff,au,aac,amr",
    "protocol_whitelist": "none",
    # Or it would spend ten times as long looking for surround sound in PCM as decoding it.
    "max_probe_packets": "1",
}


def decode(data: bytes) -> list[Samples]:
    """Each channel. Channels that are copies of one another count as one."""
    blocks, n_samples = [], 0
    try:
        with av.open(
            io.BytesIO(data), "r", container_options=dict(_OPTIONS), metadata_errors="replace"
        ) as file:
            if not file.streams.audio:
                raise FormatError("this file holds no audio")
            resampler = av.AudioResampler("s16", rate=RATE)
            for frame in _frames(file):
                for block in resampler.resample(frame):
                    blocks.append(block.to_ndarray().reshape(-1, block.layout.nb_channels))
                    n_samples += blocks[-1].size
                    if n_samples > limits.AUDIO_S * RATE:
                        hours = limits.AUDIO_S / 3600
                        raise LimitError(f"the audio's channels last over {hours:g} hours in all")
    except (av.FFmpegError, ValueError) as error:
        raise FormatError(
            f"this is not whole WAV, FLAC, MP3, Ogg, M4A, WebM or SPHERE audio "
            f"({getattr(error, 'strerror', error)}). SPHERE must not be shorten-compressed"
        ) from None
    if not blocks:
        return [np.empty(0, np.int16)]
    channels = [np.ascontiguousarray(channel) for channel in np.concatenate(blocks).T]
    return (
        channels[:1] if all(np.array_equal(channels[0], own) for own in channels[1:]) else channels
    )


def _frames(file: av.container.InputContainer) -> Iterator[av.AudioFrame | None]:
    for frame in file.decode(audio=0):
        if frame.rate < _LOWEST_RATE:
            raise FormatError(f"a sample rate of {frame.rate} Hz is too low to hold speech")
        yield frame
    yield None  # flushes the resampler
