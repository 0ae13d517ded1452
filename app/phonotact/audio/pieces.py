"""Files that hold more than their header says. FFmpeg would stop where the header does.

A recorder that is killed leaves the size that it last wrote, and `cat` leaves one header after
another.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from phonotact.errors import LimitError

UNKNOWN_BYTES = 0x7E000000
"""A recorder that writes to a pipe states a size of about 2 or 4 GiB, or more."""

_MAX_PIECES = 5000
_HEADERS = [
    re.compile(header, re.DOTALL)
    for header in (
        rb"RIFF....WAVE",
        rb"RIFX....WAVE",
        rb"RF64....WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"\.snd\0\0",
        rb"NIST_1A\n",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"#!AMR(-WB)?\n",
        rb"caff\0\x01\0\0",
        rb"RIFF....AVI LIST",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # ASF, which holds WMA
        rb"\0\0\0.ftyp",
        rb"FLV\x01.\0\0\0\x09",
        # WavPack's first block: its first sample is number 0, and a flag marks the first channel.
        rb"wvpk.{12}\0{4}.{5}[%b]" % re.escape(bytes(flags for flags in range(256) if flags & 8)),
        rb"TTA1\x01\0.\0[\x08\x10\x18]\0",
        rb"Creative Voice File\x1a",
        rb"\.RMF\0\0\0\x12",
    )
]
_CHUNK_ID = re.compile(rb"[A-Za-z_(][ -~]{3}")
_TAG = re.compile(rb"\0?(ID3[\x02-\x04]\0|APETAGEX|TAG.{125}\Z)", re.DOTALL)
_MAX_CHUNKS = 1000
_MIN_SURPLUS_BYTES = 400
"""Less than this after the stated end is a twentieth of a second at most."""


class _Chunking(NamedTuple):
    """A container made of chunks, each an id, a size and the content."""

    byte_order: Literal["little", "big"]
    audio_id: bytes
    first_chunk: int = 12
    id_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_counts_header: bool = False


_CHUNKINGS = {
    b"RIFF": _Chunking("little", b"data"),
    b"RIFX": _Chunking("big", b"data"),
    b"RF64": _Chunking("little", b"data"),
    b"FORM": _Chunking("big", b"SSND"),
    b"riff": _Chunking("little", b"data", 40, 16, 8, alignment=8, size_counts_header=True),
    b"caff": _Chunking("big", b"data", first_chunk=8, size_bytes=8, alignment=1),
}
_RF64_SIZE = slice(28, 36)
"""RF64 states its audio's size here, and not in the chunk."""


class _Chunk(NamedTuple):
    id: bytes
    size_field: slice
    end: int


def pieces(data: bytes) -> Iterator[bytes]:
    """The files that were joined to make this one, each stating at least the audio that it has."""
    header = next((header for header in _HEADERS if header.match(data)), None)
    if header is None:
        yield data
        return
    starts = [found.start() for found in islice(header.finditer(data), _MAX_PIECES + 1)]
    if len(starts) > _MAX_PIECES:
        raise LimitError(f"the audio is joined from over {_MAX_PIECES:,} files")
    for start, end in pairwise([*starts, len(data)]):
        yield _with_true_size(data[start:end])


def _with_true_size(data: bytes) -> bytes:
    if data.startswith(b".snd"):
        end = int.from_bytes(data[4:8]) + int.from_bytes(data[8:12])
        return _grown(data, slice(8, 12), "big", end) if _is_audio_after(data, end) else data
    if not (chunking := _CHUNKINGS.get(data[:4])):
        return data
    if not (audio := _audio_chunk(data, chunking)):
        return data
    # Writers differ over whether to pad a chunk of odd size.
    for start in (audio.end, audio.end + -audio.end % chunking.alignment):
        following = next(_chunks(data, chunking, start), None)
        if following and following.end <= len(data) + 1:
            return data
    if not _is_audio_after(data, audio.end):
        return data
    return _grown(data, audio.size_field, chunking.byte_order, audio.end)


def stated_over_present(data: bytes) -> float | None:
    """The size that a chunked file states for its audio, over the size that is there, if larger."""
    chunking = _CHUNKINGS.get(data[:4])
    if not (audio := chunking and _audio_chunk(data, chunking)):
        return None
    stated, present = audio.end - audio.size_field.stop, len(data) - audio.size_field.stop
    return max(stated / present, 1.0) if present > 0 and stated < UNKNOWN_BYTES else None


def _audio_chunk(data: bytes, chunking: _Chunking) -> _Chunk | None:
    chunks = _chunks(data, chunking, chunking.first_chunk)
    return next((chunk for chunk in chunks if chunk.id == chunking.audio_id), None)


def _chunks(data: bytes, chunking: _Chunking, start: int) -> Iterator[_Chunk]:
    """From `start`, for as long as the bytes look like chunks."""
    for _ in range(_MAX_CHUNKS):
        if start >= len(data) or not (id_ := _CHUNK_ID.match(data, start)):
            return
        content = start + chunking.id_bytes + chunking.size_bytes
        field = slice(content - chunking.size_bytes, content)
        if data.startswith(b"RF64") and id_[0] == chunking.audio_id:
            field = _RF64_SIZE
        size = int.from_bytes(data[field], chunking.byte_order)
        end = size + (start if chunking.size_counts_header else content)
        yield _Chunk(id_[0], field, end)
        start = end + -end % chunking.alignment


def _is_audio_after(data: bytes, end: int) -> bool:
    """Zeros there are room that a recorder set aside."""
    surplus = len(data) - end
    if surplus < _MIN_SURPLUS_BYTES or _TAG.match(data, end):
        return False
    return data.count(0, end) < surplus


def _grown(data: bytes, field: slice, byte_order: Literal["little", "big"], end: int) -> bytes:
    """With the size in `field`, by which the audio stops at `end`, made to reach the file's end."""
    width = field.stop - field.start
    size = min(int.from_bytes(data[field], byte_order) + len(data) - end, 256**width - 1)
    view = memoryview(data)
    return b"".join([view[: field.start], size.to_bytes(width, byte_order), view[field.stop :]])
