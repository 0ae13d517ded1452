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
from phonotact.recognizers.protocol import OutputId, Passage, Task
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

    def recognize(self, passage: Passage, task: Task) -> DecodedChannel:
        self.load()
        share = 1 / len({WORDS, PHONES} & set(task.outputs))
        words = self._decode("words", passage, share) if WORDS in task.outputs else None
        if PHONES not in task.outputs:
            return DecodedChannel(passage.origin, words)
        phones = self._decode("phones", passage, share)
        return DecodedChannel(passage.origin, words, {PHONES.name: phones})

    def _decode(self, units: Units, passage: Passage, share: float) -> Lattice:
        from phonotact.recognizers.sphinx.decoder import utterances  # noqa: PLC0415

        placed, lattices = utterances(passage.samples, passage.activity), []
        for lattice in self._pool.map(partial(_decode_utterance, units), placed):
            lattices.append(lattice)
            passage.advance(share / len(placed))
        whole = join(lattices or read(Output(_NOTHING_SAID)))
        return replace(whole, origin=replace(passage.origin, recognizer=WORDS.name))


def _decode_utterance(units: Units, utterance: tuple[float, Samples]) -> Lattice:
    from phonotact.recognizers.sphinx.decoder import recognize  # noqa: PLC0415

    start_s, samples = utterance
    text = recognize(units, samples) or _NOTHING_SAID
    (lattice,) = read(Output(text, ReadOptions(offset=start_s)))
    return prune(lattice, FLOOR)
