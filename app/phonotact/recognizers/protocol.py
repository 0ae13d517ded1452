"""What a recognizer must offer in order to be plugged in."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeVar

from phonotact.arrays import FloatArray
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Origin
from phonotact.progress import Progress, silent
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.taught.model import Speller
from phonotact.workers import ONE_THREAD, Threads

T = TypeVar("T")
R = TypeVar("R")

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


@dataclass(frozen=True)
class Passage:
    """As much of a channel as a recognizer hears together. Its times count from its own start."""

    origin: Origin
    samples: Samples
    activity: VoiceActivity
    threads: Threads = ONE_THREAD
    advance: Callable[[float], None] = lambda share: None
    """Told each share of the work on the passage as it is done."""

    def map(self, function: Callable[[T], R], tasks: Sequence[T], share: float) -> Iterator[R]:
        """On the stream's threads, in order. Together the tasks are this `share` of the work."""
        for result in self.threads.map(function, tasks):
            self.advance(share / len(tasks))
            yield result


class SpeechModels(Protocol):
    """Phonotact's own models, which a recognizer may run on its encoder's output."""

    @property
    def ctc_head(self) -> CtcHead: ...

    @property
    def spellers(self) -> Mapping[str, Speller]:
        """Those of the taught languages that Whisper's decoder does not write."""

    def timeline(
        self, recognizer: str, windows: Embeddings, expected: str | None
    ) -> LanguageTimeline:
        """The language of each window. `expected` is one that the user stated."""

    def likelihoods(self, recognizer: str, windows: Embeddings) -> FloatArray:
        """Each window's by itself, in nats, for each language that the audio may hold."""


class Prompt(NamedTuple):
    """Text that a decoder takes to have come before the speech, and whose spelling it follows."""

    text: str = ""
    keywords: tuple[str, ...] = ()


NO_PROMPT = Prompt()


@dataclass(frozen=True)
class Task:
    """What is asked of the recognizers."""

    outputs: Collection[OutputId]
    window_s: float
    """The speech that one embedding should cover."""
    progress: Progress = silent
    models: SpeechModels | None = None
    passage_s: float = 240.0
    """Passages are 0.5 to 2 times this long. Longer ones know more of the recording's languages,
    and shorter ones are done sooner."""
    prompt: Prompt = NO_PROMPT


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

    def recognize(self, passage: Passage, task: Task) -> DecodedChannel:
        """Those of its own outputs that the task asks for. `Stream` calls this."""
