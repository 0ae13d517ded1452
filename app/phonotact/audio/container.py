"""Opening an audio file with FFmpeg, and what its container says of its clock and length."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from phonotact import limits
from phonotact.errors import FormatError
from phonotact.formats.detect import headerless_encoding

Packet: TypeAlias = Any
"""`av.Packet`, which is generic in only some versions of PyAV."""

# FFmpeg also reads playlists and scripts, which name other files and hosts. These do not.
_FORMATS = "wav,w64,flac,mp3,ogg,mov,matroska,nistsphere,aiff,au,aac,amr"
_OPTIONS = {
    "protocol_whitelist": "none",
    # Or it would spend ten times as long looking for surround sound in PCM as decoding it.
    "max_probe_packets": "1",
}
# The bytes in a packet of WAV. At the default, a long file takes five times as long. PyAV warns if
# another format is given this option.
_WAV_OPTIONS = {"max_size": "32768"}
_WAV_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff")
# Tags are not used, but before version 19 PyAV fails on one that is not UTF-8.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_TIMELINES = ("mov", "matroska")
"""Containers whose clock starts at 0, whenever their first sound comes."""
_SIZED = ("wav", "aac", "amr", "aiff", "au")
"""Containers whose duration FFmpeg works out from the file's size, which hides a cut."""
_UNKNOWN_BYTES = 0x7E000000
"""A recorder that writes to a pipe states a size of about 2 or 4 GiB."""
_OGG_LAST_PAGE = 4


def open_audio(data: bytes, file_name: str | None) -> InputContainer:
    if not data:
        raise FormatError("the file is empty")
    try:
        if encoding := headerless_encoding(data, file_name):
            rate = {} if encoding.rate is None else {"sample_rate": str(encoding.rate)}
            file = _open(io.BytesIO(data), encoding.name, **rate)
        else:
            options = _WAV_OPTIONS if data.startswith(_WAV_MAGIC) else {}
            file = _open(io.BytesIO(data), None, **options)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise FormatError(
            f"this is not WAV, FLAC, MP3, Ogg, M4A, WebM, AMR or SPHERE audio, or its header is "
            f"damaged ({getattr(error, 'strerror', error)}). SPHERE must not be shorten-compressed"
        ) from None
    if not file.streams.audio:
        file.close()
        raise FormatError("this file holds no audio")
    return file


def packets(file: InputContainer) -> Iterator[Packet]:
    """Those of every stream, up to where the file can no longer be read."""
    # PyAV raises IndexError for a stream that the header did not announce.
    with suppress(av.FFmpegError, IndexError):
        yield from file.demux()


def end_s(packet: Packet) -> float:
    return float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0))


def origin_s(file: InputContainer) -> float:
    """The timestamp that a player shows as 0:00. A start hours away is a time of day."""
    start_s = (file.start_time or 0) / av.time_base
    return 0.0 if _kind(file) in _TIMELINES and start_s < limits.AUDIO_S else start_s


def stated_duration_s(file: InputContainer, data: bytes) -> float | None:
    """How long the header says that the file is, whether or not all of it is there."""
    codec = file.streams.audio[0].codec_context
    if not codec or not codec.sample_rate:
        return None
    if _kind(file) == "nistsphere":
        count = re.search(rb"sample_count -i (\d{1,12})", data[:1024])
        return int(count[1]) / codec.sample_rate if count else None
    if _kind(file) == "mp3":
        return _mp3_duration_s(data, codec.sample_rate)
    if _kind(file) == "w64":
        stated_bytes = int.from_bytes(data[16:24], "little")
        duration_s = (file.duration or 0) / av.time_base * stated_bytes / len(data)
        return duration_s if stated_bytes < _UNKNOWN_BYTES else None
    if _kind(file) in _SIZED:
        with suppress(av.FFmpegError, ValueError), _open(_Endless(data), _kind(file)) as header:
            duration_s = (header.duration or 0) / av.time_base
            n_bytes = duration_s * (codec.bit_rate or header.bit_rate) / 8
            return duration_s if duration_s and n_bytes < _UNKNOWN_BYTES else None
        return None
    if not file.duration or _kind(file) not in _FORMATS.split(","):
        return None
    # Matroska counts its duration from timestamp 0, and the others from their first packet.
    return file.duration / av.time_base - (origin_s(file) if _kind(file) == "matroska" else 0)


def expected_channel_s(file: InputContainer, stated_s: float | None) -> float:
    """The seconds that decoding should give, summed over all channels. 0 if that is unknown."""
    if stated_s is None:
        return 0.0
    duration_s = min(stated_s, (file.duration or 0) / av.time_base)
    total_s = 0.0
    for stream in file.streams.audio:
        track_s = float((stream.duration or 0) * (stream.time_base or 0)) or duration_s
        if stream.codec_context:
            total_s += stream.codec_context.layout.nb_channels * min(track_s, duration_s)
    return total_s


def is_unfinished(file: InputContainer, data: bytes) -> bool:
    """Ogg states no length, but marks its last page."""
    if _kind(file) != "ogg":
        return False
    flags_at = data.rfind(b"OggS\0") + 5
    return flags_at >= len(data) or not data[flags_at] & _OGG_LAST_PAGE


def _mp3_duration_s(data: bytes, rate: int) -> float | None:
    """From the count of frames that most encoders put in the first frame, after any ID3 tag."""
    has_tag = data.startswith(b"ID3")
    start = sum(byte << 7 * k for k, byte in enumerate(data[9:5:-1])) if has_tag else 0
    if count := re.search(
        rb"(?s)(?:Xing|Info)\0{3}[\x01\x03\x07\x0f](.{4})", data[start : start + 80]
    ):
        return int.from_bytes(count[1]) * (1152 if rate >= 32_000 else 576) / rate
    return None


class _Endless(io.BytesIO):
    """A file that claims 64 GiB, so that only its header can give it a plausible duration."""

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            return super().seek(2**36 + offset)
        return super().seek(offset, whence)


def _kind(file: InputContainer) -> str:
    return file.format.name.split(",")[0]


def _open(source: Any, kind: str | None = None, **options: str) -> InputContainer:
    options |= _OPTIONS | {"format_whitelist": kind or _FORMATS}
    file: InputContainer = av.open(source, "r", format=kind, container_options=options, **_LENIENT)
    return file
