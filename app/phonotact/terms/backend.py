"""What a search needs of any recognizer's output. No other module asks which backend it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from phonotact.decoded.channel import DecodedChannel
from phonotact.gate.analysis import GateOptions
from phonotact.terms.chains import PhraseScorer
from phonotact.terms.dictionary import Term
from phonotact.terms.matchers.matcher import Matcher
from phonotact.terms.model import Gating, TermsModel, TranscriptModel
from phonotact.terms.options import Match

if TYPE_CHECKING:
    from phonotact.terms.channel import ScoredChannel

DEFAULT_GATE = GateOptions()


@dataclass(frozen=True, eq=False)
class Backend(ABC):
    """One kind of output, with the fitted models that score it. A `code` is an `input_code`."""

    name: ClassVar[str]
    has_closed_vocabulary: ClassVar[bool] = False
    """Whether the recognizer writes only `model`'s words, whatever the language that is spoken."""

    part: str
    """The id of the model part that has its scorers. A stored channel keeps it, with the `name`."""
    model: TermsModel
    """It has the dictionary, and the language of words that state none."""
    transcripts: TranscriptModel

    @abstractmethod
    def score(
        self, decoded: DecodedChannel, gate: GateOptions = DEFAULT_GATE
    ) -> "ScoredChannel": ...

    @abstractmethod
    def matchers(self, code: int, terms: Sequence[Term], match: Match) -> list[Matcher[Any]]:
        """Those that can find any of the terms by sound."""

    @abstractmethod
    def phrase_scorer(self, code: int) -> PhraseScorer: ...

    def phrase_scorers(self) -> list[PhraseScorer]:
        """Those of all types of input."""
        return [self.phrase_scorer(0)]

    @abstractmethod
    def gating(self, code: int) -> Gating:
        """The mode and the threshold of its own gate."""

    def spelt(self, terms: Sequence[Term]) -> list[Term]:
        """Terms that `model` made, with whatever else the matchers need to know of them."""
        return list(terms)

    def unpacked(self, decoded: DecodedChannel, sounds: Sequence[bytes]) -> DecodedChannel:
        """A stored channel, with any output that only its blocks' packed `sounds` hold."""
        return decoded
