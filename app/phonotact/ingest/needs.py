"""What each kind of question needs of its input, under a given model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from phonotact.decoded.channel import UNNAMED
from phonotact.errors import InputError, quoted
from phonotact.language.recognizers import RecognizerSet
from phonotact.recognizers.protocol import OutputId
from phonotact.terms.model import TermsModel

LONG_WINDOW_S = 7.0
SHORT_WINDOW_S = 2.2
"""The speech in one embedding. Long windows name a language better; short ones time a change."""


@dataclass(frozen=True)
class Needs:
    from_audio: tuple[OutputId, ...]
    """What to recognize in audio, unless output of that kind came with it."""
    window_s: float
    has_words: bool = False
    """Whether a channel is of use only if it has words."""
    known: Mapping[str, Collection[str]] | None = None
    """The recognizers that `phones` and `vectors` may be from. None takes any."""

    @classmethod
    def for_language(
        cls, model: RecognizerSet, offered: Sequence[OutputId], *, timeline: bool = False
    ) -> "Needs":
        """Embeddings alone if the model has them: phones add little, at several times the cost."""
        trained = [OutputId("embeddings", name) for name in model.vectors]
        trained += [OutputId("phones", name) for name in model.phones]
        return cls(
            tuple(output for output in trained if output in offered)[:1],
            SHORT_WINDOW_S if timeline else LONG_WINDOW_S,
            known={"phones": list(model.phones), "vectors": list(model.vectors)},
        )

    @classmethod
    def for_terms(cls, models: Sequence[TermsModel], offered: Sequence[OutputId]) -> "Needs":
        words, phones, embeddings = (
            next(output for output in offered if output.kind == kind)
            for kind in ("words", "phones", "embeddings")
        )
        takes_phones = any(model.phone_set and model.is_for(words.name) for model in models)
        wanted = (
            [words] + [phones] * takes_phones + [embeddings] * any(m.takes_logits for m in models)
        )
        return cls(tuple(wanted), SHORT_WINDOW_S, has_words=True)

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
