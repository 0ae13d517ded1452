"""Opening an audio file with FFmpeg, and what its container says of its clock and length."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from phonotact import limits
from phonotact.audio.pieces import UNKNOWN_BYTES, stated_over_present
from phonotact.errors import FormatError
from phonotact.formats.detect import headerless_encoding

Packet: TypeAlias = Any
"""`av.Packet`, which is generic in only some versions of PyAV."""

_NAMES_OTHER_FILES = re.compile(
    r"concat|hls|dash|imf|sdp|rtp|vobsub|mlv|avisynth|vapoursynth|webm_dash_manifest"
)
"""Demuxers of playlists and scripts. With no protocol they could open nothing, but none is run."""
_NOT_RECORDINGS = re.compile(r".*_pipe|image2.*|sbg|amrnb|amrwb")
"""Those of images, of synthesized tones, and of bare AMR frames, which any bytes may resemble."""
_WAV_OPTIONS = {
    # The bytes in a packet. At the default, a long file takes five times as long. PyAV warns if
    # another format is given this option.
    "max_size": "32768",
    # Or it would spend ten times as long looking for surround sound in PCM as decoding it.
    "max_probe_packets": "1",
}
_WAV_MAGIC = re.compile(rb"(?s)(RIFF|RIFX|RF64)....WAVE|riff")
# Tags are not used, but before version 19 PyAV fails on one that is not UTF-8.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_TIMELINES = ("mov", "matroska")
"""Containers whose clock starts at 0, whenever their first sound comes."""
_SIZED = ("wav", "aac", "amr", "aiff", "au")
"""Containers whose duration FFmpeg works out from the file's size, which hides a cut."""
_TIMED = ("flac", "ogg", "mov", "matroska", "flv", "wv", "tta")
"""Containers that state their duration. For any other, FFmpeg may only have guessed it."""
_OGG_LAST_PAGE = 4
_TRIED_PACKETS = 20


def open_audio(data: bytes, file_name: str | None) -> InputContainer:
    if not data:
        raise FormatError("the file is empty")
    try:
        if encoding := headerless_encoding(data, file_name):
            rate = {} if encoding.rate is None else {"sample_rate": str(encoding.rate)}
            file = _open(io.BytesIO(data), encoding.name, **rate)
        else:
            options = _WAV_OPTIONS if _WAV_MAGIC.match(data) else {}
            file = _open(io.BytesIO(data), None, **options)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise FormatError(
            f"this is not audio that FFmpeg reads, or its header is damaged "
            f"({getattr(error, 'strerror', error)}). A playlist is never opened, and SPHERE must "
            "not be shorten-compressed"
        ) from None
    if not file.streams.audio:
        file.close()
        raise FormatError("this file holds no audio")
    return file


def holds_audio(data: bytes) -> bool:
    """Whether FFmpeg finds sound, most of whose opening decodes: it takes some programs for MP3."""
    n_tried = n_decoded = 0
    with suppress(FormatError), open_audio(data, None) as file:
        sound = (each for each in packets(file) if each.size and each.stream.type == "audio")
        for packet in islice(sound, _TRIED_PACKETS):
            n_tried += 1
            with suppress(av.FFmpegError):
                if decoder := packet.stream.codec_context:
                    decoder.decode(packet)
                    n_decoded += 1
    return 2 * n_decoded > n_tried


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
    if _kind(file) == "avi":
        duration_s = float(file.streams[0].frames * (file.streams[0].time_base or 0))
        return duration_s if 0 < duration_s < limits.AUDIO_S else None
    if _kind(file) in ("w64", "caf"):
        ratio = stated_over_present(data)
        return file.duration / av.time_base * ratio if ratio and file.duration else None
    if _kind(file) in _SIZED:
        with suppress(av.FFmpegError, ValueError), _open(_Endless(data), _kind(file)) as header:
            duration_s = (header.duration or 0) / av.time_base
            n_bytes = duration_s * (codec.bit_rate or header.bit_rate) / 8
            return duration_s if duration_s and n_bytes < UNKNOWN_BYTES else None
        return None
    if not file.duration or _kind(file) not in _TIMED:
        return None
    is_from_zero = _kind(file) in ("matroska", "flv")  # the others count from their first packet
    return file.duration / av.time_base - (origin_s(file) if is_from_zero else 0)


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


@cache
def _demuxers() -> str:
    """All that read only the bytes that they are given. `no_file` marks devices and networks."""
    return ",".join(
        name
        for name in sorted(av.formats_available)
        if (found := av.ContainerFormat(name)).is_input
        and not found.no_file
        and not _NAMES_OTHER_FILES.fullmatch(name)
        and not _NOT_RECORDINGS.fullmatch(name)
    )


def _open(source: Any, kind: str | None = None, **options: str) -> InputContainer:
    """With every protocol off, so that FFmpeg can open no file and no socket."""
    options |= {"protocol_whitelist": "none", "format_whitelist": kind or _demuxers()}
    file: InputContainer = av.open(source, "r", format=kind, container_options=options, **_LENIENT)
    return file
