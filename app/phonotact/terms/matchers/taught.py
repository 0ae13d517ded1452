"""Matching by sound in a taught language, in its own letters."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonotact.arrays import FloatArray
from phonotact.decoded.taught import TaughtRows
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.ctc import FINE_FRAMES
from phonotact.terms.matchers.matcher import (
    NO_CANDIDATES,
    Candidates,
    Excerpt,
    Joined,
    Matcher,
    slots,
)
from phonotact.terms.matchers.sought import is_sought_by_sound
from phonotact.terms.options import Match
from phonotact.terms.taught.features import near_matches
from phonotact.terms.taught.model import Speller
from phonotact.terms.taught.packing import read_taught

Taught = Sequence[TaughtRows]


@dataclass(frozen=True)
class TaughtMatcher(Matcher[Taught]):
    reads = "taught"
    reads_part = True

    speller: Speller

    def candidates(self, speech: Taught, terms: Sequence[Term], match: Match) -> Candidates:
        if not len((rows := self._own(speech)).frame):
            return NO_CANDIDATES
        spellings = [rows.alphabet.spell(t.words) * is_sought_by_sound(t, match) for t in terms]
        if not len((matches := near_matches(rows, spellings)).label):
            return NO_CANDIDATES
        features = self.speller.features(rows, matches, spellings)
        return Candidates(Hits.of(matches.spans(rows), -features[:, 0]), features)

    def scores(self, found: Candidates, speech: Taught, terms: Sequence[Term]) -> FloatArray:
        labels = found.hits.label.tolist()
        spelt = {k: self.speller.alphabet.spell(terms[k].words) for k in set(labels)}
        probability = self.scorer.probability(found.features)
        return self.speller.cautious(probability, [spelt[k] for k in labels])

    def join(self, excerpts: Sequence[Excerpt]) -> Joined:
        begin_s, shift_s = slots(excerpts)
        parts = [
            rows.between(FINE_FRAMES * frames.start, FINE_FRAMES * frames.stop).shifted(round(by))
            for (data, frames), by in zip(excerpts, FINE_FRAMES_PER_S * shift_s, strict=True)
            for rows in read_taught(data)
        ]
        return Joined(parts, begin_s, shift_s)

    def _own(self, speech: Taught) -> TaughtRows:
        alphabet = self.speller.alphabet
        parts = [rows for rows in speech if rows.alphabet.language == alphabet.language]
        return TaughtRows.join(alphabet, parts)
