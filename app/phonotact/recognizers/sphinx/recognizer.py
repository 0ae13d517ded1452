"""PocketSphinx as a `Recognizer` of words and of phones."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Literal

from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ModelError
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.gate.inputs import FLOOR
from phonotact.lattice import Lattice
from phonotact.lattice.edit import join, prune
from phonotact.progress import Progress
from phonotact.recognizers.protocol import AudioChannel, OutputId, Task
from phonotact.workers import Pool

WORDS = OutputId("words", "pocketsphinx")
PHONES = OutputId("phones", "en-us")
_NOTHING_SAID = ";; no words"

Units = Literal["words", "phones"]


class SphinxRecognizer:
    name = "pocketsphinx"
    outputs: tuple[OutputId, ...] = (WORDS, PHONES)

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    @property
    def fingerprint(self) -> str:
        """Its models come inside the package."""
        return version("pocketsphinx")

    def load(self) -> None:
        """Each process of the pool loads the models for itself."""
        if not self.is_installed():
            raise ModelError(
                "PocketSphinx is not installed: pip install 'phonotact[sphinx]'. To find terms "
                "with Whisper instead, set PHONOTACT_RECOGNIZER=whisper-base"
            )

    @staticmethod
    def is_installed() -> bool:
        return find_spec("pocketsphinx") is not None

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        self.load()
        words = self._decode("words", audio, task.progress) if WORDS in task.outputs else None
        if PHONES not in task.outputs:
            return DecodedChannel(audio.origin, words)
        phones = self._decode("phones", audio, task.progress)
        return DecodedChannel(audio.origin, words, {PHONES.name: phones})

    def _decode(self, units: Units, audio: AudioChannel, progress: Progress) -> Lattice:
        from phonotact.recognizers.sphinx.decoder import utterances  # noqa: PLC0415

        placed = [(start_s + audio.offset_s, cut) for start_s, cut in utterances(audio.samples)]
        decoded = self._pool.map(partial(_decode_utterance, units), placed)
        lattices = [next(decoded) for _ in progress(placed, f"Recognizing {units}")]
        whole = join(lattices or read(Output(_NOTHING_SAID)))
        return replace(whole, origin=replace(audio.origin, recognizer=WORDS.name))


def _decode_utterance(units: Units, utterance: tuple[float, Samples]) -> Lattice:
    from phonotact.recognizers.sphinx.decoder import recognize  # noqa: PLC0415

    start_s, samples = utterance
    text = recognize(units, samples) or _NOTHING_SAID
    (lattice,) = read(Output(text, ReadOptions(offset=start_s)))
    return prune(lattice, FLOOR)
