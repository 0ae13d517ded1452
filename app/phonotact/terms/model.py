"""All that is fitted for terms: the terms part, the CTC part and the transcripts part."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.gate.inputs import Detail, InputType
from phonotact.gate.model import Gate
from phonotact.lattice import Lattice
from phonotact.lattice.phones import PhoneSet
from phonotact.lazy import lazy
from phonotact.network import Network
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.matchers.phonetic import PhoneticModel
from phonotact.text.languages import language_code

GateMode = Literal["none", "hard", "soft"]

_OWN_LANGUAGE_SHARE = 0.8
_GATED_BY_AUDIO, _RETIRED = 4, 128
"""Bits of an input code, beside those of its `InputType`. Earlier releases set the second."""


class Gating(NamedTuple):
    mode: GateMode
    threshold: float
    """Speech is foreign where the probability of the language is under this."""

    def factor(self, in_language: FloatArray) -> FloatArray:
        """What multiplies the score of a hit with this probability of the language."""
        if self.mode == "soft":
            return in_language
        return np.asarray((in_language >= self.threshold) | (self.mode == "none"), np.float64)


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
class InputModel:
    """All that is trained for one type of input."""

    gate: Gate
    scorers: HitScorers | None
    """None if the training data had no reference transcript."""
    gate_mode: GateMode
    gate_threshold: float


def input_code(input_type: InputType, *, is_gated_by_audio: bool) -> int:
    """One byte for what a channel came with. Each hit carries it, in memory and in an archive."""
    return input_type.code | _GATED_BY_AUDIO * is_gated_by_audio


def is_gated_by_audio(code: int) -> bool:
    """Whether the audio gave the probability of the words' stated language."""
    return bool(code & _GATED_BY_AUDIO)


@cache
def input_type_of(code: int) -> InputType:
    return InputType.coded(code & ~(_RETIRED | _GATED_BY_AUDIO))


def is_transcript(code: int) -> bool:
    """Whether the words of this type of input are a single path."""
    return input_type_of(code).words < Detail.LATTICE


@dataclass(frozen=True, eq=False)
class TermsModel:
    """Gates and hit scorers for one recognizer's lattices in one language."""

    language: str
    recognizers: tuple[str, ...]
    """Names for the recognizer whose output it was trained on."""
    dictionary: Dictionary
    by_input: dict[str, InputModel]
    """By the name of their type of input, richest first."""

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

    def trained_type(self, code: int) -> InputType:
        """The richest type that it was trained on and that this input can be reduced to."""
        return next(filter(input_type_of(code).covers, self._types))

    def for_input(self, code: int) -> InputModel:
        return self.by_input[self.trained_type(code).name]

    @lazy
    def _types(self) -> list[InputType]:
        return list(map(InputType.named, self.by_input))


@dataclass(frozen=True, eq=False)
class CtcModel:
    """The CTC head, and the classifiers that turn hits in its posteriors into probabilities."""

    head: CtcHead
    words: Network
    phrases: Network
    phonetic: Network
    """These three score hits beside a decoder's words."""
    alone: Network
    """This scores a word or a match from the posteriors alone."""
    words_by_recognizer: dict[str, Network] = field(default_factory=dict)
    """In place of `words` for other sizes of Whisper, which are right more often."""


@dataclass(frozen=True, eq=False)
class TranscriptModel:
    """What scores hits where no scorer was trained for the recognizer, or for so long a phrase."""

    sound_alikes: Network
    witness_growth: float
    max_witnesses: float

    def phrase_probability(self, typical: FloatArray, n_words: FloatArray) -> FloatArray:
        """The probability that a phrase was said, from the geometric mean of its words' scores.

        Their product would be the chance that a recognizer gets every word right. But its errors
        seldom make the very phrase that someone asks for, so each word is a witness for the others,
        and the phrase is false only if all witnesses are. Their number grows as n (n + 1).
        """
        n_witnesses = np.clip(self.witness_growth * n_words * (n_words + 1), 1, self.max_witnesses)
        return np.asarray(1 - (1 - np.minimum(typical, 1.0)) ** n_witnesses)
