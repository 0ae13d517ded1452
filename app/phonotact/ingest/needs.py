"""What each kind of question needs of its input, under a given model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from phonotact.decoded.channel import UNNAMED
from phonotact.errors import InputError, quoted
from phonotact.gate.model import Detector
from phonotact.ingest.speech_models import FolderModels
from phonotact.language.corpus import LatestCorpus
from phonotact.language.recognizers import RecognizerSet
from phonotact.lattice import Origin
from phonotact.models.folder import Models
from phonotact.recognizers.protocol import OutputId, OutputKind
from phonotact.recognizers.registry import Registry, TermsOutputs
from phonotact.recognizers.whisper.recognizer import EMBEDDINGS, TIMELINE

LONG_WINDOW_S = 7.0
SHORT_WINDOW_S = 2.2
"""The speech in one embedding: for naming one language, and for the gate of a lattice."""


@dataclass(frozen=True)
class Needs:
    from_audio: tuple[OutputId, ...]
    """What to recognize in audio, unless other output came with it."""
    window_s: float
    has_words: bool = False
    """Whether a channel is of use only if it has words."""
    known: Mapping[str, Collection[str]] | None = None
    """The recognizers that `phones` and `vectors` may be from. None takes any."""
    terms: TermsOutputs | None = None
    """It is set only for speech that is to be searched."""
    models: FolderModels | None = None

    @classmethod
    def for_language(cls, model: RecognizerSet, offered: Sequence[OutputId]) -> "Needs":
        """Embeddings alone if the model has them: phones add little, at several times the cost."""
        trained = [OutputId("embeddings", name) for name in model.vectors]
        trained += [OutputId("phones", name) for name in model.phones]
        return cls(
            tuple(output for output in trained if output in offered)[:1],
            LONG_WINDOW_S,
            known={"phones": list(model.phones), "vectors": list(model.vectors)},
        )

    @classmethod
    def for_terms(
        cls,
        models: Models,
        registry: Registry,
        candidates: Sequence[str] | None = None,
        detector: Detector = "fused",
        references: LatestCorpus | None = None,
    ) -> "Needs":
        offered = registry.for_terms(models.users_recognizers)
        (words,) = (output for output in offered.lattices if output.kind == "words")
        parts = [part.model for part in models.all_terms]
        is_taken = {
            "words": True,
            "phones": any(model.phone_set and model.is_for(words.name) for model in parts),
            "embeddings": any(model.takes_logits for model in parts),
        }
        lattices = tuple(output for output in offered.lattices if is_taken[output.kind])
        needs_lattices = detector == "published" or offered.alone == offered.lattices
        return cls(
            lattices if needs_lattices else offered.alone,
            SHORT_WINDOW_S,
            has_words=True,
            terms=offered._replace(lattices=lattices),
            models=FolderModels(models, candidates, references),
        )

    def with_timeline(self, models: FolderModels) -> "Needs":
        """For languages over time, from the same embeddings as speech that is to be searched."""
        outputs = tuple(TIMELINE if each == EMBEDDINGS else each for each in self.from_audio)
        return replace(self, from_audio=outputs, models=models)

    def without_words(self) -> "Needs":
        """For the gate alone, which takes its languages from the audio if it needs no lattice."""
        if self.terms is None or self.from_audio == self.terms.lattices:
            return self
        return replace(self, from_audio=self.terms.beside_words, has_words=False)

    def outputs(self, given: Collection[OutputKind], words: Origin | None) -> list[OutputId]:
        """What to recognize in audio that came with output of these kinds, such as these words."""
        wanted = self.from_audio
        if self.terms and self.models and "words" in given:
            is_trained_for = words is not None and self.models.models.is_trained_for(words)
            wanted = self.terms.lattices if is_trained_for else self.terms.beside_words
        return [output for output in wanted if output.kind not in given]

    def recognizer_name(self, given: str, field: str) -> str:
        """The model's name for the recognizer whose output came as `field`.`given`."""
        if self.known is None or given in (known := self.known[field]):
            return given
        if given == UNNAMED and len(known) == 1:
            return next(iter(known))
        listed = f"For {field}, the model has: {', '.join(known) or 'none'}"
        if given == UNNAMED:
            how = f"as {field}.NAME, or NAME=PATH on the command line"
            raise InputError(f"say which recognizer this is from, {how}. {listed}", field)
        for name in known:
            if name.casefold() == given.casefold():
                return name
        raise InputError(f"the recognizer {quoted(given)} is unknown. {listed}", f"{field}.{given}")
