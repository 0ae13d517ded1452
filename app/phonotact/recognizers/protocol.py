"""What a recognizer must offer in order to be plugged in."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Origin
from phonotact.progress import Progress, silent
from phonotact.terms.ctc.head import CtcHead

OutputKind = Literal["words", "phones", "embeddings", "timeline", "posteriors"]


class OutputId(NamedTuple):
    """One of a recognizer's outputs, under the name by which models know it."""

    kind: OutputKind
    name: str


class AudioChannel(NamedTuple):
    origin: Origin
    samples: Samples
    offset_s: float = 0.0
    """The time of the first sample in its recording."""


class SpeechModels(Protocol):
    """Phonotact's own models, which a recognizer may run on its encoder's output."""

    @property
    def ctc_head(self) -> CtcHead: ...

    def timeline(
        self, recognizer: str, chunks: Embeddings, expected: str | None
    ) -> LanguageTimeline:
        """The language of each chunk. `expected` is one that the user stated."""


@dataclass(frozen=True)
class Task:
    """What is asked of the recognizers."""

    outputs: Collection[OutputId]
    window_s: float
    """The speech that one embedding should cover."""
    progress: Progress = silent
    models: SpeechModels | None = None


class Recognizer(Protocol):
    """Making one is cheap. Its libraries and weights are loaded when they are first needed."""

    @property
    def name(self) -> str: ...

    @property
    def outputs(self) -> tuple[OutputId, ...]: ...

    @property
    def fingerprint(self) -> str:
        """It changes whenever the weights do."""

    def load(self) -> None:
        """Load now what `recognize` needs, or raise `ModelError`."""

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        """Those of its own outputs that the task asks for, with times on the recording's clock."""
