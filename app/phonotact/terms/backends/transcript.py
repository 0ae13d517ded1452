"""The words of a recognizer that no terms part was trained for. A word's score is its posterior.

The nearest terms part lends its gate, which applies on request, and its costs of phones.
"""

from collections.abc import Sequence
from typing import Any

from phonotact.decoded.channel import DecodedChannel
from phonotact.gate.analysis import GateOptions
from phonotact.lattice import Lattice
from phonotact.lazy import lazy
from phonotact.terms.backend import DEFAULT_GATE
from phonotact.terms.backends.lattice import LatticeBackend, LatticeChannel
from phonotact.terms.chains import PhraseScorer
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.dictionary import Term
from phonotact.terms.matchers.matcher import Matcher
from phonotact.terms.matchers.sound_alikes import SoundAlikeMatcher
from phonotact.terms.model import input_type_of, is_gated_by_audio, is_transcript
from phonotact.terms.options import Match

_GATED_BY_AUDIO = (
    "The words were gated by the audio. Their scores are not calibrated: a word's is its posterior."
)
_NO_LANGUAGE = (
    "There is no gate, since the words state no language that the audio could be in. Give "
    "`language`, and list it among any `candidates`."
)


class TranscriptBackend(LatticeBackend):
    name = "transcript"
    has_closed_vocabulary = False

    def score(self, decoded: DecodedChannel, gate: GateOptions = DEFAULT_GATE) -> ScoredChannel:
        return TranscriptChannel(self, decoded, self._inputs(decoded), gate)

    def matchers(self, code: int, terms: Sequence[Term], match: Match) -> list[Matcher[Any]]:
        """Phones are matched frame by frame only on request, or if there is more than one path."""
        alike = SoundAlikeMatcher(self.transcripts.sound_alikes, self.model.dictionary)
        if match != "sounds" and is_transcript(code) and not input_type_of(code).phones:
            return [alike]
        return [*super().matchers(code, terms, match), alike]

    def phrase_scorer(self, code: int) -> PhraseScorer:
        return PhraseScorer(None, self.transcripts)


class TranscriptChannel(LatticeChannel):
    _word_scorers = None

    @lazy
    def lattice(self) -> Lattice:
        return self.inputs.words

    def language_shares(self, shares: dict[str, float]) -> dict[str, float]:
        return shares

    def _caveats(self, *, is_gated: bool) -> list[str]:
        model, heard = self.backend.model, self.decoded.timeline
        if is_gated_by_audio(self.input_code):
            return [_GATED_BY_AUDIO]
        if heard and heard.likeliest and not is_gated:
            return [_NO_LANGUAGE]
        name = f"`{model.recognizers[0]}`" if model.recognizers else "an unnamed recognizer"
        gate = (
            "The gate was applied as asked, but may be wrong."
            if is_gated
            else "There is no gate against foreign speech: to get one, send the `audio` too, or "
            "run `phonotact train terms`."
        )
        return [
            f"The model was trained on output of {name} in `{model.language}`. These words are "
            "taken to be another recognizer's, unless `recognizer` says otherwise, so their scores "
            f"are its own confidences, and are not calibrated. {gate}"
        ]
