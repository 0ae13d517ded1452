"""Matches by sound.

A block is searched exactly as a posted recording is. A small collection has all of its blocks
searched. In a large one, the trigram postings choose the most promising.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app import work
from app.arrays import batched
from app.lattice.tracks import STEP_S
from app.services.search.page import Found
from app.services.search.scope import Scope
from app.store import layout
from app.store.index import Place
from app.terms import seeds
from app.terms.dictionary import Term
from app.terms.features import Surroundings
from app.terms.search import Hits, Match, sought, sound_matches
from app.terms.sounds import WALL

BLOCKS_IF_UNKNOWN = 2000
BLOCKS_IF_KNOWN = 150
"""The most blocks that are searched for a term outside the vocabulary, and for one inside it."""

_SEEDS_A_BLOCK = 2
_READ_AT_ONCE = 160
_SEARCHED_AT_ONCE = 32
"""Few enough to stay in the processor's cache."""
_WALL_STEPS = 8
_CHANNEL_STEPS = 2**23


def block_budget(term: Term, match: Match) -> int:
    return BLOCKS_IF_UNKNOWN if term.unknown_words or match == "sounds" else BLOCKS_IF_KNOWN


def matches(scope: Scope, terms: Sequence[Term], *, exhaustive: bool) -> list[Found]:
    """Each term's matches by sound."""
    if not terms:
        return []
    budgets = [block_budget(term, scope.options.match) for term in terms]
    places = scope.index.places(None if exhaustive else max(budgets) + 1)
    whole = [k for k, budget in enumerate(budgets) if exhaustive or len(places) <= budget]
    found = (
        dict(zip(whole, _search(scope, [terms[k] for k in whole], places), strict=True))
        if whole
        else {}
    )
    for k, term in enumerate(work.paced(terms)):
        if k not in found:
            (found[k],) = _search(scope, [term], _promising(scope, term, budgets[k]))
    if any(k not in whole for k, budget in enumerate(budgets) if budget == BLOCKS_IF_UNKNOWN):
        scope.notes.append(
            "The collection is large, so sounds were matched only where the index shows part of "
            "the term. `phonotact search --all` matches them everywhere."
        )
    return [found[k] for k in range(len(terms))]


def _promising(scope: Scope, term: Term, budget: int) -> list[Place]:
    places, weights = [np.empty(0)], [np.empty(0)]
    most = _SEEDS_A_BLOCK * budget
    for trigram, to_end in seeds.trigrams_of(sought(term, scope.options.match)).items():
        rows = scope.index.ranked(layout.seed_key(trigram), 2**30, (-1, 0), most)
        step, channel = layout.read_seeds(rows)
        places.append(channel * _CHANNEL_STEPS + step + to_end)
        weights.append(
            np.full(len(step), np.log(20 * most / (len(rows) + 1)))
        )  # a rare trigram says more
    place = np.concatenate(places)
    best_first = place[np.argsort(-seeds.votes(place, np.concatenate(weights)), kind="stable")]
    channel, step = np.divmod(best_first.astype(np.int64), _CHANNEL_STEPS)
    return list(
        dict.fromkeys(zip(channel.tolist(), (step // layout.BLOCK_STEPS).tolist(), strict=True))
    )[:budget]


def _search(scope: Scope, terms: Sequence[Term], places: Sequence[Place]) -> list[Found]:
    parts: list[list[Found]] = [[] for _ in terms]
    for some in batched(places, _READ_AT_ONCE):
        by_kind = defaultdict(list)
        for row in scope.index.blocks(some, "kind", "terms_model", "sounds", "gate"):
            if row.sounds is not None and row.terms_model == scope.model_id:
                by_kind[row.kind].append(row)
        for kind, own in by_kind.items():
            for rows in work.paced(batched(own, _SEARCHED_AT_ONCE)):
                for term, found in _in_blocks(scope, terms, kind, rows):
                    parts[term].append(found)
    return [Found.join(own) for own in parts]


def _in_blocks(
    scope: Scope, terms: Sequence[Term], kind: int, rows: Sequence[Any]
) -> Iterator[tuple[int, Found]]:
    """Search the blocks as one recording, with a wall after each."""
    scorers = scope.variant(kind)[0].scorers
    assert scorers is not None
    stored, first_steps = zip(
        *(layout.read_sounds(row.block, row.sounds) for row in rows), strict=True
    )
    wall = np.full((_WALL_STEPS, stored[0].costs.shape[1]), WALL, np.uint8)
    around = Surroundings(
        np.concatenate([part for own in stored for part in (own.costs, wall)]),
        np.concatenate(
            [part for own in stored for part in (own.words, own.words[[-1] * _WALL_STEPS])]
        ),
    )
    hits = sound_matches(scorers, around, terms, scope.options.match)
    hits = hits.take(hits.score >= scope.options.min_score)

    begins = np.cumsum([0, *(len(own.costs) + _WALL_STEPS for own in stored)])
    first, stop = (
        np.rint(time_s / STEP_S).astype(np.int64) for time_s in (hits.start_s, hits.end_s)
    )
    row = np.searchsorted(begins, first, "right") - 1
    shift = np.array(first_steps)[row] - begins[row]
    hits = hits._replace(start_s=(first + shift) * STEP_S, end_s=(stop + shift) * STEP_S)
    channel, block = np.array([own[:2] for own in rows]).T
    is_own = (stop + shift - 1) // layout.BLOCK_STEPS == block[row]
    hits, row = hits.take(is_own), row[is_own]
    gates = [(own.block, own.gate) for own in rows]
    confidence = layout.in_language(gates, row, hits.start_s, hits.end_s)
    found = scope.gated(
        Hits(channel[row], *hits[1:]), confidence, np.full(len(row), kind, np.uint8)
    )
    for term in np.unique(hits.term).tolist():
        yield term, found.take(hits.term == term)
