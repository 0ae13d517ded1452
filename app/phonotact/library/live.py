"""What Python may give as a live call's audio."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from phonotact.audio.samples import Samples
from phonotact.errors import InputError
from phonotact.formats.read import Output
from phonotact.ingest.raw import from_file
from phonotact.library.arguments import as_request

LiveAudio = PathLike[str] | Iterable[bytes | Samples]
"""An audio file; or bare blocks as they come: bytes, or int16 of shape (n,) or (n, n_channels)."""


def as_stream(audio: LiveAudio) -> tuple[dict[str, Any], Iterator[bytes]]:
    """The options that the audio itself states, and its bytes."""
    if isinstance(audio, PathLike):
        file = as_request(audio)
        raw, blocks = from_file(Output(file.data, file_name=file.name))
        return raw._asdict(), blocks
    if isinstance(audio, str | bytes | np.ndarray):
        raise InputError("give a file as pathlib.Path, or an iterable of blocks", "audio")
    return {}, map(_as_bytes, audio)


def _as_bytes(block: bytes | Samples) -> bytes:
    if isinstance(block, np.ndarray) and block.dtype == np.int16:
        return block.astype("<i2").tobytes()
    if not isinstance(block, bytes | bytearray | memoryview):
        raise InputError("a block is bytes, or an array of int16", "audio")
    return bytes(block)
