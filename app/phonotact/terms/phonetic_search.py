"""Finding and scoring terms by their pronunciations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Pronunciation
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.dictionary import Term
from phonotact.terms.features import FrameCosts, phonetic_features
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.model import HitScorers, input_type_of, is_transcript
from phonotact.terms.options import Match
from phonotact.terms.phonetic import PhoneticModel, spot

MIN_PHONES = 3
MIN_PHONES_IF_KNOWN = 6
"""A term inside the vocabulary is matched phonetically only if it has this many phones."""

MAX_IF_KNOWN = 0.49
"""Such a term's top phonetic score: under `DECISION`, as the recognizer chose other words."""

_RARE = -10.0
"""A log frequency under which lie all but the commonest names."""


def is_only_phonetic(term: Term, match: Match) -> bool:
    """Whether the term is out of vocabulary, or `match` allows only phonetic search."""
    return bool(term.unknown_words) or match == "sounds"


def sought_pronunciations(term: Term, match: Match) -> list[Pronunciation]:
    if match == "words":
        return []
    min_phones = MIN_PHONES if is_only_phonetic(term, match) else MIN_PHONES_IF_KNOWN
    return [said for said in term.pronunciations if len(said) - said.count(EMPTY) >= min_phones]


def sound_alike_pronunciations(term: Term) -> list[Pronunciation]:
    """In a transcript, a rare word may have been written as another, however short it is."""
    is_rare = term.unknown_words or term.log_frequency < _RARE
    min_phones = MIN_PHONES if is_rare else MIN_PHONES_IF_KNOWN
    return [said for said in term.pronunciations if len(said) - said.count(EMPTY) >= min_phones]


def is_sought_by_sound(term: Term, match: Match) -> bool:
    if match == "words":
        return False
    if len(term.letters) >= (MIN_PHONES if is_only_phonetic(term, match) else MIN_PHONES_IF_KNOWN):
        return True
    return bool(sought_pronunciations(term, match) or sound_alike_pronunciations(term))


def needs_frame_costs(code: int, is_trained_for: bool, match: Match) -> bool:
    """Whether to match phones frame by frame. A bare transcript has `sound_alikes` instead."""
    is_bare = is_transcript(code) and not input_type_of(code).phones
    return is_trained_for or match == "sounds" or not is_bare


def best_phonetic_score(term: Term, match: Match) -> float:
    return 1.0 if is_only_phonetic(term, match) else MAX_IF_KNOWN


def phonetic_candidates(
    model: PhoneticModel, costs: FrameCosts, terms: Sequence[Term], match: Match
) -> tuple[Hits, FloatArray]:
    """Each pronunciation's matches, scored by minus their cost; and their features, a row each."""
    pairs = [
        (k, said) for k, term in enumerate(terms) for said in sought_pronunciations(term, match)
    ]
    owner, pronunciations = np.array([k for k, _ in pairs], np.int64), [said for _, said in pairs]
    matches = spot(costs.phones, pronunciations, model.reach)
    start_s, end_s = matches.first * FRAME_S, matches.stop * FRAME_S
    spans = Spans(owner[matches.pronunciation], start_s, end_s, np.zeros(len(end_s)))
    features = phonetic_features(costs, matches, pronunciations, [terms[k] for k in owner])
    return Hits.of(spans, -1.0 * matches.cost), features


def phonetic_matches(
    scorers: HitScorers | None, costs: FrameCosts, terms: Sequence[Term], match: Match
) -> Hits:
    """Scored matches, labelled with positions in `terms`. A term's matches do not overlap."""
    if scorers is None or scorers.phonetic_model is None or scorers.phonetic is None:
        return NO_HITS
    if match == "sounds":  # nothing was ruled out by looking for the words
        terms = [replace(term, unknown_words=term.words) for term in terms]
    if not any(sought_pronunciations(term, match) for term in terms):
        return NO_HITS
    hits, features = phonetic_candidates(scorers.phonetic_model, costs, terms, match)
    bound = np.array([best_phonetic_score(term, match) for term in terms])
    score = np.minimum(scorers.phonetic.probability(features), bound[hits.label])
    return hits._replace(score=score, gated=score).without_overlaps()
