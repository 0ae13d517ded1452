"""Audio in, recognizers' output out. Only the recognizers that are asked for run."""

import threading
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from app.errors import InputError
from app.formats.detect import audio_id
from app.formats.options import ReadOptions
from app.formats.read import Output, read
from app.formats.text import inflate
from app.gate.evidence import FLOOR
from app.lattice import Lattice, Origin
from app.lattice.edit import join, prune
from app.progress import Progress, silent
from app.services.inputs import WORDS, Part
from app.services.workers import Pool

if TYPE_CHECKING:
    from app.audio.decode import Samples
    from app.audio.sphinx import Units
    from app.audio.whisper import Whisper

WHISPER = "whisper"
PHONES = "en-us"
"""The names of the recognizers that listen to audio, beside `WORDS`."""

LONG_WINDOW_S = 7.0
SHORT_WINDOW_S = 2.2
"""Long windows name a language better. Short ones say where it changes."""

_MODULES = ("av", "huggingface_hub", "onnx", "onnxruntime", "pocketsphinx", "safetensors")
_SHOWN_S = 60


class Channel(NamedTuple):
    origin: Origin
    samples: "Samples"


def has_audio_extra() -> bool:
    return all(find_spec(name) for name in _MODULES)


class Ears:
    """PocketSphinx holds the interpreter's lock, so a server gives it a `pool` of processes."""

    def __init__(self, whisper_folder: Path | None, pool: Pool) -> None:
        self.whisper_folder, self._pool = whisper_folder, pool
        self._whisper: Whisper | None = None
        self._loading = threading.Lock()

    @property
    def whisper(self) -> "Whisper":
        from app.audio.whisper import Whisper  # noqa: PLC0415

        with self._loading:
            self._whisper = self._whisper or Whisper(self.whisper_folder)
        return self._whisper

    def decode(self, audio: Output) -> list[Channel]:
        if not has_audio_extra():
            raise InputError("this is audio, which needs the extra: pip install 'phonotact[audio]'")
        if isinstance(audio.data, str):
            raise InputError('send audio as a file, or as {"data": ..., "encoding": "base64"}')
        from app.audio.decode import decode  # noqa: PLC0415

        data = inflate(audio.data)
        channels = decode(data, audio.file_name).channels
        name = audio.file_name and audio_id(data, audio.file_name)
        return [
            Channel(Origin(name, str(k) if len(channels) > 1 else None), own)
            for k, own in enumerate(channels, 1)
        ]

    def hear(
        self, audio: Output, wanted: Collection[str], window_s: float, progress: Progress = silent
    ) -> list[Part]:
        """A part for each channel."""
        return [
            self.listen(own, wanted, window_s, audio.options.offset, progress)
            for own in self.decode(audio)
        ]

    def listen(
        self,
        channel: Channel,
        wanted: Collection[str],
        window_s: float,
        offset_s: float = 0.0,
        progress: Progress = silent,
    ) -> Part:
        """`wanted` may hold `WORDS`, `PHONES` and `WHISPER`."""
        from app.audio.decode import RATE  # noqa: PLC0415

        part = Part(channel.origin, {}, {})
        progress = progress if len(channel.samples) > _SHOWN_S * RATE else silent
        units: dict[str, Units] = {WORDS: "words", PHONES: "phones"}
        for name in filter(wanted.__contains__, units):
            part.lattices[name] = self._sphinx(channel, units[name], offset_s, progress)
        if WHISPER in wanted:
            own = self.whisper.windows(channel.samples, window_s, progress)
            part.vectors[WHISPER] = replace(
                own, start_s=own.start_s + offset_s, end_s=own.end_s + offset_s
            )
        return part

    def _sphinx(
        self, channel: Channel, units: "Units", offset_s: float, progress: Progress
    ) -> Lattice:
        from app.audio.sphinx import utterances  # noqa: PLC0415

        stretches = [
            (start_s + offset_s, samples) for start_s, samples in utterances(channel.samples)
        ]
        decoded: Iterator[Lattice] = self._pool.map(partial(_recognize, units), stretches)
        lattices = [next(decoded) for _ in progress(stretches, f"Recognizing {units}")]
        whole = join(lattices or read(Output("")))
        return replace(whole, origin=replace(channel.origin, recognizer="pocketsphinx"))


@cache
def ears_of(whisper_folder: Path | None) -> Ears:
    """For a process that is a worker already."""
    return Ears(whisper_folder, Pool(0))


def _recognize(units: "Units", stretch: tuple[float, Any]) -> Lattice:
    from app.audio.sphinx import recognize  # noqa: PLC0415

    (lattice,) = read(Output(recognize(units, stretch[1]), ReadOptions(offset=stretch[0])))
    return prune(lattice, FLOOR)
