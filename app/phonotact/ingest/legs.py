"""A telephone switch records a call's two *legs* apart, as `X-in.wav` and `X-out.wav`."""

import io
import logging
import re
import wave
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

import numpy as np

from phonotact.audio.samples import RATE
from phonotact.errors import InputError, PhonotactError, blame, quoted
from phonotact.formats.detect import audio_id
from phonotact.formats.read import Output
from phonotact.ingest.audio import audio_channels, is_audio
from phonotact.ingest.pairing import File

_log = logging.getLogger(__name__)

_LEG = re.compile(r"(.+)[-_](in|out)", re.IGNORECASE)


def with_legs_joined(
    files: Iterable[tuple[str, bytes]], on_error: Callable[[PhonotactError], None]
) -> Iterator[File]:
    """Each pair becomes one stereo file, `X.wav`, with `in` first. The files must be sorted."""
    waiting: dict[str, dict[str, File]] = {}
    for file in map(File._make, files):
        for passed in [call for call in waiting if not str(PurePath(file.name)).startswith(call)]:
            yield from _alone(waiting.pop(passed))
        leg = _LEG.fullmatch(audio_id(file.data, file.name))
        if not (leg and is_audio(file.data, file.name)):
            yield file
            continue
        call, side = str(PurePath(file.name).parent / leg[1]), leg[2].lower()
        legs = waiting.setdefault(call, {})
        if legs.setdefault(side, file) is not file:
            on_error(InputError(f"this leg is in {quoted(legs[side].name, 200)} too", file.name))
        elif len(legs) == 2:
            del waiting[call]
            try:
                yield File(f"{call}.wav", _as_stereo(legs["in"], legs["out"]))
            except PhonotactError as error:
                on_error(error)
    for legs in waiting.values():
        yield from _alone(legs)


def _alone(legs: dict[str, File]) -> Iterator[File]:
    for file in legs.values():
        _log.warning("%s has no other leg, so it is a recording by itself.", quoted(file.name, 200))
        yield file


def _as_stereo(*legs: File) -> bytes:
    channels = []
    for leg in legs:
        with blame(leg.name):
            (channel, *others), notes = audio_channels(Output(leg.data, file_name=leg.name))
            if others:
                raise InputError("it has several channels, so it is not one leg of a call")
        for note in notes:
            _log.warning("%s: %s", quoted(leg.name, 200), note)
        channels.append(channel.samples)
    frames = np.zeros((max(map(len, channels)), len(channels)), np.int16)
    for k, samples in enumerate(channels):
        frames[: len(samples), k] = samples
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((len(channels), 2, RATE, 0, "NONE", ""))
        writer.writeframes(frames.tobytes())
    return file.getvalue()
