"""Phonetic matches in a collection.

A block is searched exactly as a posted recording is. A small collection has all of its blocks
searched. In a large one, the postings of phone trigrams choose the most promising.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from phonotact import work
from phonotact.archive import layout
from phonotact.archive.candidates import Places, promising_places
from phonotact.archive.ctc_layout import Excerpt, read_evidence
from phonotact.archive.index import BlockId, Index
from phonotact.archive.sound_alikes import sound_alikes_in
from phonotact.arrays import FloatArray, IntArray, batched
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.tracks import FRAME_S
from phonotact.models.folder import ModelPart
from phonotact.terms.ctc.search import ctc_matches
from phonotact.terms.dictionary import Term
from phonotact.terms.features import FrameCosts
from phonotact.terms.hits import Hits
from phonotact.terms.model import TermsModel
from phonotact.terms.options import DECISION, Match
from phonotact.terms.phonetic import WALL
from phonotact.terms.phonetic_search import (
    is_only_phonetic,
    needs_frame_costs,
    phonetic_matches,
    sought_pronunciations,
)

BLOCKS_IF_UNKNOWN = 2000
BLOCKS_IF_KNOWN = 150
"""Up to this many blocks are all searched, for a term outside the vocabulary and one inside it."""

_GUIDED_IF_KNOWN = 50
"""Of more, those in which the latter is sought. Its matches by sound are never a yes."""

_MAX_BUDGETS = 10
_READ_AT_ONCE = 1000
_SEARCHED_AT_ONCE = 32
"""Few enough to stay in the processor's cache."""

_APART_S = 100
_WALL_FRAMES = 8


class PhoneticSearch:
    def __init__(
        self, index: Index, part: ModelPart[TermsModel], min_score: float, *, is_exhaustive: bool
    ) -> None:
        self._index, self._part, self._min_score = index, part, min_score
        self._is_exhaustive = is_exhaustive
        self.was_cut_short = False
        """Whether a term that can only be found phonetically was not sought in every block."""

    def matches(self, terms: Sequence[Term], match: Match) -> Hits:
        """Labelled with the terms' positions."""
        budgets = [
            BLOCKS_IF_UNKNOWN if is_only_phonetic(term, match) else BLOCKS_IF_KNOWN
            for term in terms
        ]
        every = self._index.places(None if self._is_exhaustive else max(budgets) + 1)
        fits = np.array([self._is_exhaustive or len(every) <= budget for budget in budgets])
        found = []
        if len(whole := np.flatnonzero(fits)):
            hits = self._search([terms[k] for k in whole.tolist()], match, _whole(every))
            found.append(hits._replace(label=whole[hits.label]))
        for k in np.flatnonzero(~fits).tolist():
            self.was_cut_short |= is_only_phonetic(terms[k], match)
            found.append(self._guided(terms[k], match).labelled(k))
        return Hits.join(found)

    def _guided(self, term: Term, match: Match) -> Hits:
        """From the most promising places; and from more, for as long as they hold a yes."""
        budget = BLOCKS_IF_UNKNOWN if is_only_phonetic(term, match) else _GUIDED_IF_KNOWN
        found = []
        for places in islice(promising_places(self._index, term, match, budget), _MAX_BUDGETS):
            found.append(self._search([term], match, places))
            if not (found[-1].score >= DECISION).any():
                break
        return Hits.join(found).without_overlaps()

    def _search(self, terms: Sequence[Term], match: Match, places: Places) -> Hits:
        found, is_ctc = [], self._part.model.ctc is not None
        is_sought = is_ctc or any(sought_pronunciations(term, match) for term in terms)
        in_blocks = partial(self._in_posteriors, places=places) if is_ctc else self._in_blocks
        for some in batched(places, _READ_AT_ONCE):
            by_input = defaultdict(list)
            for row in self._index.blocks(
                some, "kind", "terms_model", "sounds", "gate", "transcript"
            ):
                by_input[row.kind].append(row)
            for code, rows in by_input.items():
                is_trained_for = self._part.model.treatment(code).is_trained_for
                if is_sought and needs_frame_costs(code, is_trained_for, match):
                    usable = [r for r in rows if r.sounds and r.terms_model == self._part.id]
                    for few in work.paced(batched(usable, _SEARCHED_AT_ONCE)):
                        found.append(in_blocks(terms, match, code, few))
                if not is_trained_for:
                    hits = sound_alikes_in(self._part.model.dictionary, terms, rows)
                    found.append(hits.take(hits.score >= self._min_score))
        return Hits.join(found).without_overlaps()

    def _in_blocks(
        self, terms: Sequence[Term], match: Match, code: int, rows: Sequence[Any]
    ) -> Hits:
        """Search the blocks as one recording, with a wall after each."""
        unpacked = (layout.read_costs(row.block, row.sounds) for row in rows)
        costs, first_frames = zip(*unpacked, strict=True)
        scorers = self._part.model.treatment(code).backend.scorers
        hits = phonetic_matches(scorers, _walled(costs), terms, match)
        hits = hits.take(hits.score >= self._min_score)

        begins = np.cumsum([0, *(len(block.phones) + _WALL_FRAMES for block in costs)])
        first, stop = (np.rint(t / FRAME_S).astype(np.int64) for t in (hits.start_s, hits.end_s))
        row = np.searchsorted(begins, first, "right") - 1
        shift = np.array(first_frames)[row] - begins[row]
        start_s, end_s = (first + shift) * FRAME_S, (stop + shift) * FRAME_S
        return _placed(hits._replace(start_s=start_s, end_s=end_s), code, rows, row)

    def _in_posteriors(
        self, terms: Sequence[Term], match: Match, code: int, rows: Sequence[Any], places: Places
    ) -> Hits:
        """Search the places as one recording, each block in the middle of a span of `_APART_S`."""
        scorers = self._part.model.treatment(code).backend.scorers
        assert scorers and scorers.phonetic
        shift_s = [(k + 0.5) * _APART_S - row.block * layout.BLOCK_S for k, row in enumerate(rows)]
        shifts = np.rint(FINE_FRAMES_PER_S * np.array(shift_s)).astype(np.int64)
        ends = [places[row.channel, row.block] for row in rows]
        heard = map(layout.fine_frames_around, ends)
        excerpts = map(Excerpt, (row.sounds for row in rows), heard, shifts.tolist())
        evidence = read_evidence(list(excerpts))
        hits = ctc_matches(scorers.phonetic, evidence, terms, match)
        hits = hits.take(hits.score >= self._min_score)
        row = (hits.end_s // _APART_S).astype(np.int64)
        times_s = np.array([hits.start_s, hits.end_s]) - shifts[row] / FINE_FRAMES_PER_S
        start_s, end_s = times_s.clip(0).round(3)
        first, stop = np.array([(frames.start, frames.stop) for frames in ends])[row].T
        last_frame = _last_frame(end_s)
        is_whole = (first <= last_frame) & (last_frame < stop)
        hits = hits._replace(start_s=start_s, end_s=end_s).take(is_whole)
        return _placed(hits, code, rows, row[is_whole])


def _whole(blocks: Sequence[BlockId]) -> Places:
    return {block: layout.frames_of(block[1]) for block in blocks}


def _last_frame(end_s: FloatArray) -> FloatArray:
    return np.asarray(np.rint(end_s / FRAME_S) - 1)


def _placed(hits: Hits, code: int, rows: Sequence[Any], row: IntArray) -> Hits:
    """Those of the hits that end in the block in which they were found, which is `rows[row]`."""
    channel, block = np.array([(each.channel, each.block) for each in rows]).T
    hits = hits._replace(channel=channel[row], input_code=np.full(hits.n, code, np.uint8))
    ends_in_block = _last_frame(hits.end_s) // layout.BLOCK_FRAMES == block[row]
    hits, row = hits.take(ends_in_block), row[ends_in_block]
    gates = [(each.block, each.gate) for each in rows]
    return hits._replace(in_language=layout.in_language(gates, row, hits.start_s, hits.end_s))


def _walled(blocks: Sequence[FrameCosts]) -> FrameCosts:
    wall = np.full((_WALL_FRAMES, blocks[0].phones.shape[1]), WALL, np.uint8)
    phones = [part for block in blocks for part in (block.phones, wall)]
    words = [part for block in blocks for part in (block.words, block.words[[-1] * _WALL_FRAMES])]
    return FrameCosts(np.concatenate(phones), np.concatenate(words))
