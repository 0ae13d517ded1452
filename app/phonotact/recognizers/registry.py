"""The recognizers that this installation can run."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ModelError, quoted
from phonotact.lattice import Origin
from phonotact.recognizers.protocol import AudioChannel, OutputId, Recognizer, Task
from phonotact.recognizers.sphinx.recognizer import SphinxRecognizer
from phonotact.recognizers.stream import Stream
from phonotact.recognizers.whisper import recognizer as whisper
from phonotact.settings import Settings
from phonotact.workers import Pool, cores

if TYPE_CHECKING:
    from phonotact.recognizers.live import LiveStream

_AUDIO_EXTRA = ("av", "huggingface_hub", "onnx", "onnxruntime", "safetensors")
_MAX_THREADS = 8
"""About a tenth of the work holds the GIL, so more would gain little."""

_DEFAULT, _NO_DECODER = "whisper-base", "whisper-ctc"
_WHISPER_SIZE = re.compile(r"whisper-(tiny|small|medium|large(-v\d(-turbo)?)?)")

_shared_whisper = lru_cache(maxsize=2)(whisper.WhisperRecognizer)
"""The networks take hundreds of megabytes, so a process's services share them."""


@cache
def has_audio_extra() -> bool:
    return all(find_spec(name) for name in _AUDIO_EXTRA)


@dataclass(frozen=True)
class RecognizerSettings:
    whisper: Path | None = None
    recognizer: str | None = None
    n_threads: int = 1

    @classmethod
    def of(cls, settings: Settings) -> "RecognizerSettings":
        n_threads = settings.threads or min(cores(), _MAX_THREADS)
        return cls(settings.whisper, settings.recognizer, n_threads)

    @property
    def other_whisper(self) -> str | Path | None:
        """The name or the folder of the Whisper that writes the words, unless it is the base."""
        name = self.recognizer
        if name is None or name in (_DEFAULT, _NO_DECODER, SphinxRecognizer.name):
            return None
        if _WHISPER_SIZE.fullmatch(name):
            return name
        if not Path(name).is_dir():
            choices = f"whisper-SIZE, {_NO_DECODER}, {SphinxRecognizer.name} or a folder"
            raise ModelError(f"{quoted(name, 200)} is not {choices}", "PHONOTACT_RECOGNIZER")
        return Path(name)


class TermsOutputs(NamedTuple):
    """What to recognize in audio in order to search it."""

    alone: tuple[OutputId, ...]
    beside_words: tuple[OutputId, ...]
    """For the gate, when the audio comes with any recognizer's words."""
    lattices: tuple[OutputId, ...]
    """What the gates of lattices and the published methods are trained on."""


class Registry:
    """The recognizers, by their outputs. Those that hold the GIL run in the `pool` of processes."""

    def __init__(self, settings: RecognizerSettings, pool: Pool) -> None:
        self._settings = settings
        self.whisper = _shared_whisper(settings.whisper, settings.other_whisper)
        self.recognizers: tuple[Recognizer, ...] = self.whisper, SphinxRecognizer(pool)
        self.outputs = (whisper.EMBEDDINGS, *SphinxRecognizer.outputs)
        """Those that a model can be trained on, in order of preference."""

    @property
    def installed(self) -> list[Recognizer]:
        has_all = SphinxRecognizer.is_installed()
        return list(self.recognizers[: None if has_all else 1]) if has_audio_extra() else []

    def name_for(self, trained_for: Collection[str]) -> str:
        """The setting chooses the recognizer; or else a user's model that was `trained_for` one."""
        if isinstance(folder := self._settings.other_whisper, Path):
            return f"whisper-{folder.name}"
        usual = SphinxRecognizer.name if SphinxRecognizer.name in trained_for else _DEFAULT
        return self._settings.recognizer or usual

    def for_terms(self, trained_for: Collection[str]) -> TermsOutputs:
        name = self.name_for(trained_for)
        # Words that PocketSphinx wrote elsewhere can do without its phones.
        by_sphinx = SphinxRecognizer.outputs[: None if SphinxRecognizer.is_installed() else 1]
        lattices = (*by_sphinx, whisper.EMBEDDINGS)
        alone = {SphinxRecognizer.name: lattices, _NO_DECODER: (whisper.POSTERIORS,)}
        return TermsOutputs(alone.get(name, (whisper.WORDS,)), (whisper.TIMELINE,), lattices)

    def __reduce__(self) -> tuple[object, tuple[RecognizerSettings]]:
        """Sent to a worker process, it becomes that process's own, and keeps to one core."""
        return in_this_process, (replace(self._settings, n_threads=1),)

    def check_settings(self) -> None:
        """Weights that the operator named must be usable, so that a mistake stops the start."""
        settings = self._settings
        if has_audio_extra() and (settings.whisper or settings.other_whisper):
            self.giving(whisper.EMBEDDINGS).load()
        if settings.recognizer == SphinxRecognizer.name:
            self.giving(SphinxRecognizer.outputs[0]).load()

    def giving(self, output: OutputId) -> Recognizer:
        return next(each for each in self.recognizers if output in each.outputs)

    def maker_of(self, output: OutputId) -> str:
        """It differs between outputs, and between the Whispers that may write the words."""
        other = self._settings.other_whisper if output == whisper.WORDS else None
        if isinstance(other, Path):
            weights = (file.stat() for file in sorted(other.glob("*.safetensors")))
            other = str([(file.st_size, file.st_mtime_ns) for file in weights])
        return f"{output.kind} of {other or output.name}"

    def open(self, origin: Origin, task: Task, offset_s: float = 0.0) -> Stream:
        """Only the recognizers whose outputs the task asks for run."""
        needed = dict.fromkeys(map(self.giving, task.outputs))
        return Stream(needed, origin, task, offset_s, self._settings.n_threads)

    def open_live(self, origin: Origin, task: Task) -> "LiveStream":
        """Whisper recognizes it, even where recordings go to another recognizer."""
        from phonotact.recognizers.live import LiveStream  # noqa: PLC0415 - it needs the extra
        from phonotact.recognizers.whisper.incremental import IncrementalWhisper  # noqa: PLC0415

        if whisper.POSTERIORS not in task.outputs:
            task = replace(task, outputs=(whisper.WORDS,))
        return LiveStream(IncrementalWhisper(self.whisper, origin, task))

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        return self.open(audio.origin, task, audio.offset_s).finish(audio.samples)


@cache
def in_this_process(settings: RecognizerSettings) -> Registry:
    """A registry that starts no processes, as suits one that is a worker already."""
    return Registry(settings, Pool(0))
