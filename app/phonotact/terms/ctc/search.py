"""Finding and scoring terms by sound in CTC posteriors."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from phonotact import work
from phonotact.arrays import FloatArray
from phonotact.decoded.ctc import LAG_S, LEAD_S
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.spans import Spans
from phonotact.network import Network
from phonotact.terms.ctc.evidence import CtcEvidence, WrittenWord
from phonotact.terms.ctc.features import hit_features
from phonotact.terms.ctc.spotting import spot
from phonotact.terms.ctc.targets import Target, as_text
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.options import Match
from phonotact.terms.phonetic_search import MAX_IF_KNOWN, best_phonetic_score, is_sought_by_sound
from phonotact.terms.tolerance import SURE, are_opposed
from phonotact.text.classes import is_function_word

_BASE_COST, _COST_PER_UNIT, _MAX_COST = 2, 2.6, 45
"""A match is a candidate if it costs at most this much, and this much more for each unit."""

_CALIBRATED_SCRIPTS = ("LATIN", "CYRILLIC")
"""Romanising others loses tones or vowels, so that different words come out the same."""


def ctc_matches(
    scorer: Network, evidence: CtcEvidence, terms: Sequence[Term], match: Match
) -> Hits:
    """Scored matches, labelled with positions in `terms`. A term's matches do not overlap."""
    hits, features = ctc_candidates(evidence, terms, match)
    if not hits.n:
        return NO_HITS
    found, position = np.unique(hits.label, return_inverse=True)
    bound = np.array([_best_score(terms[k], match) for k in found.tolist()])[position]
    score = np.minimum(scorer.probability(features), bound)
    for k in np.flatnonzero(score > MAX_IF_KNOWN).tolist():
        written = evidence.words_in(hits.start_s[k], hits.end_s[k])
        if _is_contradicted(terms[hits.label[k]], written, sounds_the_same=hits.score[k] == 0):
            score[k] = MAX_IF_KNOWN
    return hits._replace(score=score, gated=score)


def ctc_candidates(
    evidence: CtcEvidence, terms: Sequence[Term], match: Match
) -> tuple[Hits, FloatArray]:
    """Matches in either alphabet, scored by minus the cost of a unit; and their features."""
    frame, targets = evidence.posteriors.frame, [Target.of(term) for term in terms]
    has_phones = bool(evidence.phones.is_given.any())
    found, labels, lengths = [], [], []
    for label, (term, target) in enumerate(work.paced(zip(terms, targets, strict=True))):
        if not is_sought_by_sound(term, match):
            continue
        sequences = [(evidence.letters, target.letters)] * bool(target.letters)
        sequences += [(evidence.phones, phones) for phones in target.phones if has_phones]
        for alphabet, units in sequences:
            max_cost = min(int(_BASE_COST + _COST_PER_UNIT * len(units)), _MAX_COST)
            matches = spot(alphabet.written, frame, np.frombuffer(units, np.uint8), max_cost)
            if len(matches):
                found.append(matches)
                labels += [label] * len(matches)
                lengths += [len(units)] * len(matches)
    if not found:
        return NO_HITS, np.empty((0, 0))
    first, last, cost = np.concatenate(found).T
    start_s = np.maximum(frame[first] / FINE_FRAMES_PER_S - LEAD_S, 0)
    end_s = frame[last] / FINE_FRAMES_PER_S + LAG_S
    spans = Spans(np.array(labels), start_s, end_s, np.zeros(len(cost)))
    hits = Hits.of(spans, -cost / np.array(lengths)).without_overlaps()
    spans = Spans(hits.label, hits.start_s, hits.end_s, hits.posterior)
    return hits, hit_features(evidence, spans, targets)


def _best_score(term: Term, match: Match) -> float:
    letters = (character for character in term.text if character.isalpha())
    is_calibrated = all(unicodedata.name(c, "").startswith(_CALIBRATED_SCRIPTS) for c in letters)
    return best_phonetic_score(term, match) if is_calibrated else MAX_IF_KNOWN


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
