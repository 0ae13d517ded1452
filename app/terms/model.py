"""A trained terms model."""

from dataclasses import dataclass
from typing import Literal

from app.gate.evidence import Kind
from app.gate.model import Gate
from app.lattice.phones import PhoneSet
from app.network import Network
from app.terms.dictionary import Dictionary
from app.terms.sounds import SoundModel

GateMode = Literal["none", "hard", "soft"]


@dataclass(frozen=True, eq=False)
class Scorers:
    """Each classifier gives the probability that a hit in the target language is real."""

    acoustic_weight: float
    words: Network
    phrases: Network
    sound_model: SoundModel | None
    sounds: Network | None
    unknown_words: Network | None
    """From a short window of the gate's cues to the probability of an unknown word."""
    unknown_above: float


@dataclass(frozen=True, eq=False)
class Variant:
    """All that is trained for one kind of evidence."""

    gate: Gate
    scorers: Scorers | None
    """None if the training data had no reference transcript."""
    gate_mode: GateMode
    gate_threshold: float


@dataclass(frozen=True, eq=False)
class TermsModel:
    language: str
    recognizers: tuple[str, ...]
    """Names for the recognizer whose output it was trained on."""
    dictionary: Dictionary
    variants: dict[str, Variant]
    """By the name of their kind, best first."""

    @property
    def phone_set(self) -> PhoneSet | None:
        """None if it was trained without phone output."""
        takes_phones = Kind.named(next(iter(self.variants))).phones
        return self.dictionary.lexicon.phone_set if takes_phones else None

    @property
    def takes_logits(self) -> bool:
        return Kind.named(next(iter(self.variants))).logits

    def is_for(self, recognizer: str | None) -> bool:
        names = [name.casefold() for name in self.recognizers]
        return recognizer.casefold() in names if recognizer else not names

    def kind_for(self, given: Kind) -> Kind:
        """The best trained kind that `given` can be reduced to."""
        return next(kind for kind in map(Kind.named, self.variants) if given.covers(kind))
