"""Matching by sound in CTC posteriors."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact import work
from phonotact.arrays import FloatArray
from phonotact.decoded.ctc import LAG_S, LEAD_S
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network
from phonotact.terms.ctc.evidence import CtcEvidence, WrittenWord
from phonotact.terms.ctc.features import hit_features
from phonotact.terms.ctc.packing import Rows, read_evidence
from phonotact.terms.ctc.targets import Target, as_text
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import (
    NO_CANDIDATES,
    Candidates,
    Excerpt,
    Joined,
    Matcher,
    slots,
)
from phonotact.terms.matchers.sought import MAX_IF_KNOWN, best_phonetic_score, is_sought_by_sound
from phonotact.terms.matchers.spotting import spot
from phonotact.terms.options import Match
from phonotact.terms.tolerance import SURE, are_opposed
from phonotact.text.classes import is_function_word

FINE_FRAMES = round(FRAME_S * FINE_FRAMES_PER_S)
"""The 10 ms frames in one frame."""

_BASE_COST, _COST_PER_UNIT, _MAX_COST = 2, 2.6, 45
"""A match is a candidate if it costs at most this much, and this much more for each unit."""

_CALIBRATED_SCRIPTS = ("LATIN", "CYRILLIC")
"""Romanising others loses tones or vowels, so that different words come out the same."""


@dataclass(frozen=True)
class CtcMatcher(Matcher[CtcEvidence]):
    reads_part = True

    alone: Network
    """It stands in for `scorer` where no decoder wrote words."""

    def candidates(self, speech: CtcEvidence, terms: Sequence[Term], match: Match) -> Candidates:
        """In letters and in phones. The cost is that of a unit."""
        frame, targets = speech.posteriors.frame, [Target.of(term) for term in terms]
        has_phones = bool(speech.phones.is_covered.any())
        found, labels, lengths = [], [], []
        for label, (term, target) in enumerate(work.paced(zip(terms, targets, strict=True))):
            if not is_sought_by_sound(term, match):
                continue
            sequences = [(speech.letters, target.letters)] * bool(target.letters)
            sequences += [(speech.phones, phones) for phones in target.phones if has_phones]
            for alphabet, units in sequences:
                max_cost = min(int(_BASE_COST + _COST_PER_UNIT * len(units)), _MAX_COST)
                matches = spot(
                    alphabet.along_words, frame, np.frombuffer(units, np.uint8), max_cost
                )
                if len(matches):
                    found.append(matches)
                    labels += [label] * len(matches)
                    lengths += [len(units)] * len(matches)
        if not found:
            return NO_CANDIDATES
        first, last, cost = np.concatenate(found).T
        start_s = np.maximum(frame[first] / FINE_FRAMES_PER_S - LEAD_S, 0)
        end_s = frame[last] / FINE_FRAMES_PER_S + LAG_S
        spans = Spans(np.array(labels), start_s, end_s, np.zeros(len(cost)))
        hits = Hits.of(spans, -cost / np.array(lengths)).without_overlaps()
        spans = Spans(hits.label, hits.start_s, hits.end_s, hits.posterior)
        return Candidates(hits, hit_features(speech, spans, targets))

    def join(self, excerpts: Sequence[Excerpt]) -> Joined:
        begin_s, shift_s = slots(excerpts)
        rows = [
            Rows(data, FINE_FRAMES * frames.start, FINE_FRAMES * frames.stop, round(shift))
            for (data, frames), shift in zip(excerpts, FINE_FRAMES_PER_S * shift_s, strict=True)
        ]
        return Joined(read_evidence(rows), begin_s, shift_s)

    def best_score(self, term: Term, match: Match) -> float:
        names = (unicodedata.name(c, "") for c in term.text if c.isalpha())
        is_calibrated = all(name.startswith(_CALIBRATED_SCRIPTS) for name in names)
        return best_phonetic_score(term, match) if is_calibrated else MAX_IF_KNOWN

    def scores(self, found: Candidates, speech: CtcEvidence, terms: Sequence[Term]) -> FloatArray:
        hits, score = found.hits, self.scorer.probability(found.features)
        if (is_wordless := speech.is_wordless((hits.start_s + hits.end_s) / 2)).any():
            score[is_wordless] = self.alone.probability(found.features[is_wordless])
        for k in np.flatnonzero(score > MAX_IF_KNOWN).tolist():
            written = speech.words_in(hits.start_s[k], hits.end_s[k])
            if _is_contradicted(terms[hits.label[k]], written, sounds_the_same=hits.score[k] == 0):
                score[k] = MAX_IF_KNOWN
        return score


def _is_contradicted(term: Term, written: Sequence[WrittenWord], *, sounds_the_same: bool) -> bool:
    """Whether the decoder wrote the term's opposite, or was sure of words that differ from it."""
    ours = as_text(term.letters).split()
    whole, theirs = "".join(ours), "".join(word.text for word in written)
    if not whole or whole == theirs or (sounds_the_same and whole not in theirs):
        return False
    if not (others := [word for word in written if word.text not in ours]):  # a word is missing
        return bool(written) and all(word.posterior >= SURE for word in written)
    return any(
        any(are_opposed(word.text, typed) for typed in ours)
        or (word.posterior >= SURE and not word.is_coined and not is_function_word(word.text))
        for word in others
    )
