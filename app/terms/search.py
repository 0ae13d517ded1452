"""Find terms in a recording. An archive calls the same steps on what it stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from app import work
from app.arrays import BoolArray, FloatArray, IntArray
from app.lattice import EMPTY
from app.lattice.lexicon import Pronunciation
from app.lattice.spans import Spans, cluster
from app.lattice.tracks import STEP_S
from app.network import Network
from app.terms import sounds
from app.terms.dictionary import Term
from app.terms.features import Surroundings, phrase_features, sound_features
from app.terms.model import GateMode, Scorers
from app.terms.phrases import Chains, Links, chains, phrase_spans
from app.terms.recording import Recording

Match = Literal["both", "words", "sounds"]

LINK_FLOOR = 0.003
"""A word hit that scores less is no part of a phrase's score, and an archive does not keep it."""

FEWEST_PHONES = 3
FEWEST_PHONES_IF_KNOWN = 6
"""A word that the recognizer knows and did not write needs this many phones to be told by sound."""

MOST_IF_KNOWN = 0.49
"""The recognizer knew the word and chose others, so its sound alone never decides for it."""


class Hits(NamedTuple):
    term: IntArray
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    """0 for a match by sound."""
    score: FloatArray

    @classmethod
    def join(cls, parts: Sequence["Hits"]) -> "Hits":
        none = cls(np.empty(0, np.int64), *np.empty((4, 0)))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def take(self, rows: IntArray | BoolArray) -> "Hits":
        return Hits(*(column[rows] for column in self))  # type: ignore[arg-type]

    def winners(self, rank: FloatArray) -> IntArray:
        """The rows that remain when, of a term's overlapping hits, the highest `rank` is kept."""
        order = np.lexsort((self.start_s, self.term))
        spans = Spans(self.term, self.start_s, self.end_s, rank).take(order)
        member_of = cluster(spans).member_of
        best_first = np.argsort(-spans.posterior, kind="stable")
        return order[best_first[np.unique(member_of[best_first], return_index=True)[1]]]

    def without_overlaps(self, rank: FloatArray) -> "Hits":
        return self.take(self.winners(rank))


@dataclass(frozen=True)
class Gating:
    mode: GateMode
    threshold: float
    spares_sounds: bool = False
    """Let matches by sound stand inside foreign stretches."""

    def apply(self, hits: Hits, in_language: FloatArray) -> FloatArray:
        """The scores after the gate."""
        if self.mode == "none":
            return hits.score
        factor = in_language if self.mode == "soft" else in_language >= self.threshold
        return np.where(self.spares_sounds & (hits.posterior == 0), hits.score, hits.score * factor)


def find(recording: Recording, terms: Sequence[Term], match: Match, gating: Gating | None) -> Hits:
    """Every hit of every term, with scores before the gate."""
    as_words = word_matches(recording, terms) if match != "sounds" else Hits.join([])
    scorers = recording.variant.scorers
    if match == "words" or scorers is None or not any(sought(term, match) for term in terms):
        return as_words
    as_sounds = sound_matches(scorers, recording.surroundings, terms, match)
    prevails = as_words.score >= LINK_FLOOR
    if gating and gating.spares_sounds and gating.mode != "none":
        prevails &= recording.in_language_over(as_words.start_s, as_words.end_s) >= gating.threshold
    return combine(as_words, as_sounds, prevails)


def word_matches(recording: Recording, terms: Sequence[Term]) -> Hits:
    hits, first_hit, labels = recording.word_hits, recording.first_hit, recording.labels
    scorers = recording.variant.scorers if recording.is_trained_for else None
    parts = []
    for number, term in enumerate(work.paced(terms)):
        found = []
        for spelling in term.spellings:
            if not all(word in labels for word in spelling):
                continue
            rows = [slice(*first_hit[labels[word] : labels[word] + 2]) for word in spelling]
            if len(spelling) == 1:
                found.append(_of_term(number, *(column[rows[0]] for column in hits[1:5])))
                continue
            spans = phrase_spans(recording.lattice, [labels[word] for word in spelling])
            score = spans.posterior
            if scorers and len(score):
                linked = link([hits.links.take(own) for own in rows])
                score = phrase_scores(
                    spans, linked, chain_scores(scorers.phrases, linked, len(rows))
                )
            found.append(_of_term(number, *spans[1:], score))
        parts += (
            found if len(found) < 2 else [(both := Hits.join(found)).without_overlaps(both.score)]
        )
    return Hits.join(parts)


def link(words: Sequence[Links]) -> Chains:
    """The chains of those hits of a phrase's words that score enough."""
    return chains([own.take(own.score >= LINK_FLOOR) for own in words])


def chain_scores(network: Network, linked: Chains, n_words: int) -> FloatArray:
    return network.probability(phrase_features(linked, n_words))


def best_chain(spans: Spans, linked: Chains) -> IntArray:
    """For each of a phrase's spans, the best chain that covers its middle, or -1."""
    middle_s = (spans.start_s + spans.end_s) / 2
    # Chains are in order of their ends, and only the few that end next can cover a moment.
    near = np.searchsorted(linked.end_s, middle_s)[:, None] + np.arange(4)
    if not len(linked.total):
        return np.full(len(near), -1)
    exists, near = near < len(linked.total), np.minimum(near, len(linked.total) - 1)
    covers = exists & (linked.start_s[near] <= middle_s[:, None])
    best = np.where(covers, linked.total[near], -np.inf).argmax(axis=1)
    return np.where(covers.any(axis=1), near[np.arange(len(near)), best], -1)


def phrase_scores(spans: Spans, linked: Chains, scores: FloatArray) -> FloatArray:
    """A span's score is its chain's. Without one, a word of it scored under `LINK_FLOOR`."""
    chain = best_chain(spans, linked)
    return np.where(chain >= 0, np.append(scores, 0)[chain], spans.posterior * LINK_FLOOR)


def sought(term: Term, match: Match) -> list[Pronunciation]:
    """The pronunciations under which the term is looked for by sound."""
    if match == "words":
        return []
    fewest = FEWEST_PHONES if term.unknown_words or match == "sounds" else FEWEST_PHONES_IF_KNOWN
    return [said for said in term.pronunciations if len(said) - said.count(EMPTY) >= fewest]


def sound_candidates(
    model: sounds.SoundModel, around: Surroundings, terms: Sequence[Term], match: Match
) -> tuple[Hits, FloatArray]:
    """Matches of every pronunciation, scored by minus their cost, and their features."""
    pairs = [(number, said) for number, term in enumerate(terms) for said in sought(term, match)]
    owner, said = np.array([number for number, _ in pairs]), [said for _, said in pairs]
    matches = sounds.spot(around.costs, said, model.reach)
    start_s, end_s = matches.first * STEP_S, matches.stop * STEP_S
    hits = Hits(
        owner[matches.pronunciation], start_s, end_s, np.zeros(len(end_s)), -1.0 * matches.cost
    )
    return hits, sound_features(around, matches, said, [terms[number] for number in owner])


def sound_matches(
    scorers: Scorers, around: Surroundings, terms: Sequence[Term], match: Match
) -> Hits:
    if scorers.sound_model is None or scorers.sounds is None:
        return Hits.join([])
    if match == "sounds":  # nothing was ruled out by looking for the words
        terms = [replace(term, unknown_words=term.spellings[0]) for term in terms]
    hits, features = sound_candidates(scorers.sound_model, around, terms, match)
    most = np.array([1.0 if term.unknown_words else MOST_IF_KNOWN for term in terms])
    hits = hits._replace(score=np.minimum(scorers.sounds.probability(features), most[hits.term]))
    return hits.without_overlaps(hits.score)


def combine(as_words: Hits, as_sounds: Hits, prevails: BoolArray) -> Hits:
    """Where the two overlap, a match as words that `prevails` is kept, and else that by sound."""
    if not len(as_words.term) or not len(as_sounds.term):
        return Hits.join([as_words, as_sounds])
    rank = np.concatenate([np.where(prevails, 3.0, 1.0), np.full(len(as_sounds.term), 2.0)])
    return Hits.join([as_words, as_sounds]).without_overlaps(rank)


def _of_term(number: int, *columns: FloatArray) -> Hits:
    return Hits(np.full(len(columns[0]), number), *columns)
