"""Zstandard, in which lattices, postings and queued jobs are stored."""

import sys
import threading
from collections.abc import Sequence

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Compressor = zstd.ZstdCompressor


class _Compressors(threading.local):
    """Making one costs more than a small job does, and threads cannot share one."""

    def __init__(self) -> None:
        self.usual, self.fast = _Compressor(level=3), _Compressor(level=1)


_compressors = _Compressors()


def compress(data: bytes) -> bytes:
    return _compressors.usual.compress(data, _Compressor.FLUSH_FRAME)


def compress_apart(parts: Sequence[bytes]) -> bytes:
    """The parts joined, and compressed quickly. Each gets a code that suits its own bytes."""
    if _compressors.fast.last_mode != _Compressor.FLUSH_FRAME:  # the last call was interrupted
        _compressors.fast = _Compressor(level=1)
    stream = _compressors.fast
    stream.set_pledged_input_size(sum(map(len, parts)))
    blocks = [stream.compress(part, _Compressor.FLUSH_BLOCK) for part in parts[:-1]]
    return b"".join([*blocks, stream.compress(parts[-1]), stream.flush()])


def decompress(data: bytes) -> bytes:
    """Of one whole frame. On a short one this is quicker than `zstd.decompress`."""
    stream = zstd.ZstdDecompressor()
    content = stream.decompress(data)
    if not stream.eof:
        raise zstd.ZstdError("the data is cut short")
    return content
