"""The recognizers that this installation can run."""

from dataclasses import dataclass, replace
from functools import cache, reduce
from importlib.util import find_spec
from pathlib import Path

from phonotact.audio.samples import RATE
from phonotact.decoded.channel import DecodedChannel
from phonotact.progress import silent
from phonotact.recognizers.protocol import AudioChannel, OutputId, Recognizer, Task
from phonotact.recognizers.sphinx.recognizer import SphinxRecognizer
from phonotact.recognizers.whisper.recognizer import WhisperRecognizer
from phonotact.settings import Settings
from phonotact.workers import Pool

_AUDIO_EXTRA = ("av", "huggingface_hub", "onnx", "onnxruntime", "pocketsphinx", "safetensors")
_PROGRESS_FROM_S = 60


@cache
def has_audio_extra() -> bool:
    return all(find_spec(name) for name in _AUDIO_EXTRA)


@dataclass(frozen=True)
class RecognizerSettings:
    whisper: Path | None = None

    @classmethod
    def of(cls, settings: Settings) -> "RecognizerSettings":
        return cls(settings.whisper)


class Registry:
    """The recognizers, by their outputs. Those that hold the GIL run in the `pool` of processes."""

    def __init__(self, settings: RecognizerSettings, pool: Pool) -> None:
        self._settings = settings
        self.recognizers: tuple[Recognizer, ...] = (
            WhisperRecognizer(settings.whisper),
            SphinxRecognizer(pool),
        )
        self.outputs = tuple(output for each in self.recognizers for output in each.outputs)
        """In order of preference."""

    def __reduce__(self) -> tuple[object, tuple[RecognizerSettings]]:
        """Sent to a worker process, it becomes that process's own."""
        return in_this_process, (self._settings,)

    def check_settings(self) -> None:
        """Weights that the operator named must be usable, so that a mistake stops the start."""
        if self._settings.whisper and has_audio_extra():
            self.giving(WhisperRecognizer.outputs[0]).load()

    def giving(self, output: OutputId) -> Recognizer:
        return next(each for each in self.recognizers if output in each.outputs)

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        """Only the recognizers whose outputs the task asks for run."""
        if len(audio.samples) <= _PROGRESS_FROM_S * RATE:
            task = replace(task, progress=silent)
        needed = dict.fromkeys(map(self.giving, task.outputs))
        decoded = (recognizer.recognize(audio, task) for recognizer in needed)
        return reduce(DecodedChannel.joined, decoded, DecodedChannel(audio.origin))


@cache
def in_this_process(settings: RecognizerSettings) -> Registry:
    """A registry that starts no processes, as suits one that is a worker already."""
    return Registry(settings, Pool(0))
