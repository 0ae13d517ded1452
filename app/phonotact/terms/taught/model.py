"""All that is fitted for a taught language, and its reading of a segment of speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.decoded.alphabet import Alphabet
from phonotact.decoded.ctc import BOUNDARY, MAX_COST, CtcPosteriors, letter_units, to_costs
from phonotact.decoded.taught import TaughtRows
from phonotact.lazy import lazy
from phonotact.network import Network
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.dictionary import Term
from phonotact.terms.taught.beam import best_path
from phonotact.terms.taught.features import Matches, match_features, spelling_cost
from phonotact.terms.taught.letter_model import LetterModel
from phonotact.text.folding import fold

_WORDS_A_FALSE_HIT = 2500
"""NIST charges as much for a false hit in 1,000 s, about this many words, as for missing a term."""
_MAX_CAUTION = 3.0


class Written(NamedTuple):
    """The words of some rows' text. Their matches are labelled with positions in `spellings`."""

    spellings: list[bytes]
    matches: Matches

    @classmethod
    def of(cls, rows: TaughtRows) -> "Written":
        units = rows.path[rows.spikes]
        is_letter, is_alone = units != BOUNDARY, np.isin(units, list(rows.alphabet.unspaced))
        is_joined = is_letter[:-1] & is_letter[1:] & ~is_alone[:-1] & ~is_alone[1:]
        first = np.flatnonzero(is_letter & ~np.r_[False, is_joined])
        last = np.flatnonzero(is_letter & ~np.r_[is_joined, False])
        spellings = [units[a : b + 1].tobytes() for a, b in zip(first, last, strict=True)]
        return cls(spellings, Matches(np.arange(len(first)), rows.spikes[first], rows.spikes[last]))


@dataclass(frozen=True, eq=False)
class Speller:
    """A language's own recognizer, on Whisper's encoder."""

    alphabet: Alphabet
    head: CtcHead
    letter_model: LetterModel
    scorer: Network
    """From `match_features` to the probability that the term was said there."""
    odd_words: dict[str, str]
    """The known words that their units do not spell out, by what those do spell."""
    words: list[str]
    """Those of the text that it learned from."""

    def hear(self, encoded: FloatArray, frame: IntArray) -> TaughtRows:
        """From the head's input for one segment, and the time of each of its rows."""
        no_phones = np.full((len(frame), 2), MAX_COST, np.uint8)
        heard = CtcPosteriors.compact(frame, to_costs(self.head.logits(encoded)), no_phones)
        path = best_path(heard.letters, self.letter_model)
        path[[0, -1]] = np.where(path[[0, -1]], path[[0, -1]], BOUNDARY)
        return TaughtRows(self.alphabet, heard.frame, heard.letters, path)

    def word(self, units: bytes) -> str:
        return self.odd_words.get(text := self.alphabet.text(units), text)

    def informed(self, term: Term) -> Term:
        """The term, with what this language's spelling adds to it."""
        if not term.letters and self.alphabet.spell(term.words):  # it has tone digits, say
            roman = b"".join(map(letter_units, "".join(term.words)))
            term = replace(term, letters=roman)
        known = filter(self._knows, term.words)
        others = {(a, b) for a in known for b in self._by_fold[fold(a)] if a != b}
        return replace(term, pattern=term.pattern.telling_apart(others, self._knows))

    def _knows(self, word: str) -> bool:
        return word in self._by_fold.get(fold(word), ())

    @lazy
    def _by_fold(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for word in self.words:
            groups.setdefault(fold(word), []).append(word)
        return groups

    def features(
        self, rows: TaughtRows, matches: Matches, spellings: Sequence[bytes]
    ) -> FloatArray:
        return match_features(rows, self.letter_model, matches, spellings)

    def cautious(self, probability: FloatArray, spellings: Sequence[bytes]) -> FloatArray:
        """The scores of hits, each with its spelling.

        A common term has many chances to be misheard, and one hit more or less tells little. So
        its odds are divided by the times that it is expected, as by NIST's rule for decisions.
        """
        cost = {units: spelling_cost(self.letter_model, units) for units in set(spellings)}
        expected = _WORDS_A_FALSE_HIT * np.exp([-cost[units] for units in spellings])
        against = (1 - probability) * np.minimum(1 + expected, _MAX_CAUTION)
        return np.asarray(probability / (probability + against))


class Calibration(NamedTuple):
    """Of the scores of one Whisper's words, to a user's own speech."""

    recognizer: str
    network: Network
    """It takes their log odds."""

    @staticmethod
    def features(score: FloatArray) -> FloatArray:
        return np.asarray(np.log((score + 1e-4) / (1 + 1e-4 - score))[:, None])

    def applied(self, score: FloatArray, where: BoolArray) -> FloatArray:
        return np.where(where, self.network.probability(self.features(score)), score)


@dataclass(frozen=True, eq=False)
class TaughtLanguage:
    """It has a `speller` if that writes the language better than Whisper does."""

    language: str
    speller: Speller | None = None
    calibration: Calibration | None = None
