"""A trained terms model: gates and hit scorers for one recognizer and language."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from phonotact.gate.inputs import Detail, InputType
from phonotact.gate.model import Gate
from phonotact.lattice import Lattice
from phonotact.lattice.phones import PhoneSet
from phonotact.lazy import lazy
from phonotact.network import Network
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.phonetic import PhoneticModel
from phonotact.text.languages import language_code

GateMode = Literal["none", "hard", "soft"]

_OWN_LANGUAGE_SHARE = 0.8
_TRAINED_FOR = 128
"""Set in an input code if the model was trained for that input. Archives store the codes."""
_GATED_BY_AUDIO = 4
"""Set if the audio gave the probability of the words' stated language."""


@dataclass(frozen=True, eq=False)
class HitScorers:
    """Each network gives the probability that a hit in the target language is real."""

    acoustic_weight: float
    """The weight of the acoustic scores when the lattice is rescored."""
    words: Network
    phrases: Network
    phonetic_model: PhoneticModel | None
    phonetic: Network | None
    unknown_words: Network | None
    """From a short window of the gate's features to the probability of an unknown word."""
    unknown_above: float


@dataclass(frozen=True, eq=False)
class TermsBackend:
    """All that is trained for one type of input."""

    gate: Gate
    scorers: HitScorers | None
    """None if the training data had no reference transcript."""
    gate_mode: GateMode
    gate_threshold: float


class Treatment(NamedTuple):
    """How a model treats some input."""

    trained_type: InputType
    """The richest type that it was trained on and that the input can be reduced to."""
    backend: TermsBackend
    is_trained_for: bool
    """Whether the input is from the recognizer, and in the language, that it was trained on."""

    @property
    def word_scorers(self) -> HitScorers | None:
        """None where a word's or a phrase's score is simply its posterior."""
        return self.backend.scorers if self.is_trained_for else None


def input_code(
    input_type: InputType, *, is_trained_for: bool, is_gated_by_audio: bool = False
) -> int:
    """One byte that decides a channel's `Treatment`."""
    return input_type.code | _TRAINED_FOR * is_trained_for | _GATED_BY_AUDIO * is_gated_by_audio


def is_gated_by_audio(code: int) -> bool:
    return bool(code & _GATED_BY_AUDIO)


@cache
def input_type_of(code: int) -> InputType:
    return InputType.coded(code & ~(_TRAINED_FOR | _GATED_BY_AUDIO))


def is_transcript(code: int) -> bool:
    """Whether the words of this type of input are a single path."""
    return input_type_of(code).words < Detail.LATTICE


@dataclass(frozen=True, eq=False)
class TermsModel:
    language: str
    recognizers: tuple[str, ...]
    """Names for the recognizer whose output it was trained on."""
    dictionary: Dictionary
    backends: dict[str, TermsBackend]
    """By the name of their type of input, richest first."""
    ctc: Literal["with_decoder", "alone"] | None = None
    """If it scores hits by CTC posteriors: whether they come with their decoder's words."""

    @property
    def phone_set(self) -> PhoneSet | None:
        """None if it was trained without phone output."""
        return self.dictionary.lexicon.phone_set if self._types[0].phones else None

    @property
    def takes_logits(self) -> bool:
        return self._types[0].logits

    def is_in(self, language: str | None) -> bool:
        """Words in no stated language are taken to be in the model's."""
        return language is None or language.casefold() == self.language.casefold()

    def language_of(self, words: Lattice) -> str | None:
        """The stated one; or the model's, if its lexicon has most of the words; or else None."""
        if words.origin.language:
            return language_code(words.origin.language) or words.origin.language
        spoken = [word for word in words.symbols if word[:1].isalpha()]
        n_known = np.count_nonzero(np.diff(self.dictionary.lexicon.main(spoken).offsets))
        return self.language if n_known >= _OWN_LANGUAGE_SHARE * len(spoken) else None

    def is_for(self, recognizer: str | None, language: str | None = None) -> bool:
        names = [name.casefold() for name in self.recognizers]
        is_named = recognizer.casefold() in names if recognizer else not names
        return is_named and self.is_in(language)

    def treatment(self, code: int) -> Treatment:
        if code not in self._treatments:
            trained = next(filter(input_type_of(code).covers, self._types))
            backend = self.backends[trained.name]
            self._treatments[code] = Treatment(trained, backend, code >= _TRAINED_FOR)
        return self._treatments[code]

    @lazy
    def _types(self) -> list[InputType]:
        return list(map(InputType.named, self.backends))

    @lazy
    def _treatments(self) -> dict[int, Treatment]:
        return {}
