"""Phonetic matches in a collection.

A block is searched exactly as a posted recording is. A small collection has all of its blocks
searched. In a large one, the postings of phone trigrams choose the most promising.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from phonotact import work
from phonotact.archive import layout
from phonotact.archive.candidates import Places, promising_places
from phonotact.archive.index import Index
from phonotact.arrays import batched
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Excerpt, Matcher
from phonotact.terms.matchers.sought import is_only_phonetic
from phonotact.terms.options import DECISION, Match

BLOCKS_IF_UNKNOWN = 2000
BLOCKS_IF_KNOWN = 150
"""Up to this many blocks are all searched, for a term outside the vocabulary and one inside it."""

_GUIDED_IF_KNOWN = 50
"""In a larger collection, a term inside the vocabulary is sought in this many blocks.

They are few, since its matches by sound are never a yes.
"""

_ROUND_BLOCKS, _MAX_ROUNDS = 500, 40
"""Past its budget, a search goes on for as long as each round of so many blocks holds a yes."""

_READ_AT_ONCE = 1000


class _Block(NamedTuple):
    channel: int
    block: int
    kind: int
    sounds: bytes | None
    taught: bytes | None
    gate: bytes
    transcript: bytes


_Part = tuple[_Block, range]
"""A block, and the frames in which a match may end."""


class PhoneticSearch:
    def __init__(
        self, index: Index, backend: Backend, min_score: float, *, is_exhaustive: bool
    ) -> None:
        self._index, self._backend, self._min_score = index, backend, min_score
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
            places = {block: layout.frames_of(block[1]) for block in every}
            hits = self._search([terms[k] for k in whole.tolist()], match, places)
            found.append(hits._replace(label=whole[hits.label]))
        for k in np.flatnonzero(~fits).tolist():
            self.was_cut_short |= is_only_phonetic(terms[k], match)
            found.append(self._guided(terms[k], match).labelled(k))
        return Hits.join(found)

    def _guided(self, term: Term, match: Match) -> Hits:
        """From the most promising places; and from more, for as long as they hold a yes."""
        budget = BLOCKS_IF_UNKNOWN if is_only_phonetic(term, match) else _GUIDED_IF_KNOWN
        found, size = [], min(budget, _ROUND_BLOCKS)
        for places in islice(promising_places(self._index, term, match, size), _MAX_ROUNDS):
            found.append(self._search([term], match, places))
            if len(found) * size >= budget and not (found[-1].score >= DECISION).any():
                break
        return Hits.join(found).without_overlaps()

    def _search(self, terms: Sequence[Term], match: Match, places: Places) -> Hits:
        found, backend = [], self._backend
        for some in batched(places, _READ_AT_ONCE):
            by_input = defaultdict(list)
            for row in map(_Block._make, self._index.blocks(some, *_Block._fields[2:])):
                by_input[row.kind].append(row)
            for code, rows in by_input.items():
                for matcher in backend.matchers(code, terms, match):
                    usable = [row for row in rows if getattr(row, matcher.reads)]
                    if not matcher.suits_any_part:
                        own = self._index.scored_by(backend.part, {row.channel for row in usable})
                        usable = [row for row in usable if row.channel in own]
                    for few in work.paced(_batches(matcher, usable, places)):
                        found.append(self._in_blocks(matcher, terms, match, few))
        return Hits.join(found).without_overlaps()

    def _in_blocks(
        self, matcher: Matcher[Any], terms: Sequence[Term], match: Match, parts: Sequence[_Part]
    ) -> Hits:
        """Search the parts as one recording, and put each match back in its own block's time."""
        rows, ends = zip(*parts, strict=True)
        stored = (getattr(row, matcher.reads) for row in rows)
        data = map(layout.read_transcript, stored) if matcher.reads == "transcript" else stored
        joined = matcher.join(list(map(Excerpt, data, map(layout.frames_around, ends))))
        hits = matcher.find(joined.speech, terms, match)
        hits = hits.take(hits.score >= self._min_score)

        which = joined.begin_s.searchsorted(hits.start_s, "right") - 1
        start_s, end_s = np.maximum([hits.start_s, hits.end_s] - joined.shift_s[which], 0).round(4)
        of_blocks = [
            (r.channel, r.block, r.kind, e.start, e.stop) for r, e in zip(rows, ends, strict=True)
        ]
        channel, block, code, first, stop = np.array(of_blocks)[which].T
        hits = hits._replace(
            channel=channel, start_s=start_s, end_s=end_s, input_code=code.astype(np.uint8)
        )
        # Blocks overlap, and the edges of an excerpt may cut a match short.
        frame = matcher.anchor_s(hits) // FRAME_S
        is_own = (frame // layout.BLOCK_FRAMES == block) & (first <= frame) & (frame < stop)
        hits, gates = hits.take(is_own), [(row.block, row.gate) for row in rows]
        in_language = layout.in_language(gates, which[is_own], hits.start_s, hits.end_s)
        return hits._replace(in_language=in_language)


def _batches(
    matcher: Matcher[Any], blocks: Sequence[_Block], places: Places
) -> Iterator[list[_Part]]:
    """Each has about as many frames to search as `blocks_at_once` whole blocks."""
    batch, n_frames = list[_Part](), 0
    for row in blocks:
        ends = places[row.channel, row.block] if matcher.reads_part else layout.frames_of(row.block)
        batch.append((row, ends))
        n_frames += len(ends) + sum(layout.SOUND_MARGINS)
        if n_frames >= matcher.blocks_at_once * layout.BLOCK_FRAMES:
            yield batch
            batch, n_frames = [], 0
    if batch:
        yield batch
