"""An audio file as channels to recognize, and the charge for their length."""

from collections.abc import Sequence

import numpy as np

from phonotact import work
from phonotact.audio.samples import Samples
from phonotact.errors import InputError
from phonotact.formats.detect import audio_id, is_common_audio, is_unknown_binary
from phonotact.formats.read import Output
from phonotact.formats.text import inflate
from phonotact.lattice import Origin
from phonotact.recognizers.protocol import AudioChannel
from phonotact.recognizers.registry import has_audio_extra

_BYTES_A_SECOND = 100_000
"""About the most memory that a second of speech takes while it is recognized and searched."""


class SpeechMeter:
    """Charges for one input's speech once, however many of its files and recognizers cover it."""

    def __init__(self) -> None:
        self._charged_s = 0.0

    def reach(self, total_s: float) -> None:
        """Before work on this much of the input in all, its channels added up."""
        more_s, self._charged_s = total_s - self._charged_s, max(total_s, self._charged_s)
        if more_s > 0:
            work.spend(work.SPEECH_S, more_s)
            work.reserve(_BYTES_A_SECOND * more_s)
        work.checkpoint()


def is_audio(data: bytes, file_name: str | None = None) -> bool:
    """Whether the file is audio, or video with sound. FFmpeg tells any but the common kinds."""
    if is_common_audio(data, file_name):
        return True
    if not (is_unknown_binary(data) and has_audio_extra()):
        return False
    from phonotact.audio import container  # noqa: PLC0415 - it needs the extra

    return container.holds_audio(data)


def stated_seconds(audio: Output) -> float:
    """The length that the file's header gives, its channels added up; or 0."""
    data = _content(audio)
    from phonotact.audio import decode  # noqa: PLC0415 - it needs the extra

    return decode.stated_seconds(data, audio.file_name)


def audio_channels(
    audio: Output, meter: SpeechMeter | None = None
) -> tuple[list[AudioChannel], tuple[str, ...]]:
    """The channels, and notes on what the file lacks."""
    data = _content(audio)
    from phonotact.audio import decode  # noqa: PLC0415 - it needs the extra

    channels, notes = decode.decode(data, audio.file_name, meter.reach if meter else None)
    name = audio.file_name and audio_id(data, audio.file_name)
    numbers = [str(k + 1) if len(channels) > 1 else None for k in range(len(channels))]
    origins = (Origin(name, number, language=audio.options.language) for number in numbers)
    offset_s = audio.options.offset
    return [AudioChannel(*pair, offset_s) for pair in zip(origins, channels, strict=True)], notes


def each_voice_once(channels: list[AudioChannel]) -> list[AudioChannel]:
    """To recognize: each channel is silent where its only speech is a copy of another's."""
    if len(channels) < 2:
        return channels
    from phonotact.audio.crosstalk import without_crosstalk  # noqa: PLC0415 - it needs the extra

    own = without_crosstalk([channel.samples for channel in channels])
    return [each._replace(samples=samples) for each, samples in zip(channels, own, strict=True)]


def compact_copy(
    audio: Output, kbps: int, meter: SpeechMeter | None = None, *, mono: bool = False
) -> bytes:
    """To listen to, echo and all. It has the hits' clock, and unless `mono` their channels."""
    channels, _ = audio_channels(audio, meter)
    if mono:
        channels = [channels[0]._replace(samples=_mixed([each.samples for each in channels]))]
    return as_opus(channels, kbps)


def _mixed(channels: Sequence[Samples]) -> Samples:
    """Their sum, made quieter only as far as it would clip."""
    total = np.zeros(max(map(len, channels)), np.float32)
    for samples in channels:
        total[: len(samples)] += samples
    loudest = np.iinfo(np.int16).max
    total *= loudest / max(total.max(initial=loudest), -total.min(initial=0))
    return total.astype(np.int16)


def as_opus(channels: Sequence[AudioChannel], kbps: int) -> bytes:
    from phonotact.audio import opus  # noqa: PLC0415 - it needs the extra

    return opus.encode([channel.samples for channel in channels], kbps, channels[0].offset_s)


def check_audio_extra() -> None:
    if not has_audio_extra():
        raise InputError("this is audio, which needs the extra: pip install 'phonotact[audio]'")


def _content(audio: Output) -> bytes:
    check_audio_extra()
    if isinstance(audio.data, str):
        raise InputError('send audio as a file, or as {"data": ..., "encoding": "base64"}')
    return inflate(audio.data)
