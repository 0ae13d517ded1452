"""The places in a large collection in which a search by sound is worth making.

Each occurrence of one of the term's trigrams votes for the place where the term would end. Only the
rarer trigrams are read, but all through the collection, so a recording's age does not matter.
"""

from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np

from phonotact import work
from phonotact.archive import layout, posting_layout
from phonotact.archive.index import BlockId, Index
from phonotact.terms import trigrams
from phonotact.terms.dictionary import Term
from phonotact.terms.matchers.sought import (
    is_only_phonetic,
    sought_pronunciations,
    sound_alike_pronunciations,
)
from phonotact.terms.options import Match

POSTINGS_IF_UNKNOWN = 150_000
POSTINGS_IF_KNOWN = 2000
"""About how many postings are read for a term outside the vocabulary, and for one inside it."""

_MIN_TRIGRAMS_IF_UNKNOWN, _MIN_TRIGRAMS_IF_KNOWN = 4, 2
_ERROR_FRAMES = 25
"""How far from the place that its trigrams vote for a term may end."""

_CHANNEL_FRAMES = 2**23
_SCRAMBLE, _TIE = 0.6180339887498949, 1e-6
"""Places whose votes tie are taken in an order that favours no part of the collection."""

Places = dict[BlockId, range]
"""Blocks, each with the frames in which a match is expected to end."""


def promising_places(index: Index, term: Term, match: Match, n_blocks: int) -> Iterator[Places]:
    """Where most of the term's trigrams agree that it ends, best first, `n_blocks` at a time."""
    said = sought_pronunciations(term, match) or sound_alike_pronunciations(term)
    sought = trigrams.trigrams_of([trigrams.as_indexed(term.letters)] if term.letters else said)
    frames_to_end = {
        posting_layout.number_key(trigram): frames for trigram, frames in sought.items()
    }
    n_postings = index.estimate_postings(list(frames_to_end))
    keys, shards = _affordable(n_postings, index.shards, is_only_phonetic(term, match))
    ends, weights = [np.empty(0)], [np.empty(0)]
    for key in work.paced(keys):
        frame, channel = posting_layout.read_trigrams(index.postings([key], shards))
        ends.append(channel * _CHANNEL_FRAMES + frame + frames_to_end[key])
        rarity = np.log(index.max_channels / (n_postings[key] + len(index.shards)) + 1)
        weights.append(np.full(len(frame), rarity))
    end = np.concatenate(ends)
    votes = trigrams.votes(end, np.concatenate(weights))
    channel, frame = np.divmod(end.astype(np.int64), _CHANNEL_FRAMES)
    order = np.argsort(_TIE * (channel * _SCRAMBLE % 1) - votes)
    given, places = Places(), Places()
    for row in order:
        its_channel, its_frame = channel.item(row), frame.item(row)
        block = its_channel, its_frame // layout.BLOCK_FRAMES
        if its_frame in given.get(block, ()):
            continue
        if block not in places and len(places) == n_blocks:
            yield places
            given, places = given | places, Places()
        near = range(its_frame - _ERROR_FRAMES, its_frame + _ERROR_FRAMES)
        so_far = places.get(block, near)
        places[block] = range(min(so_far.start, near.start), max(so_far.stop, near.stop))
    yield places


def _affordable(
    n_postings: Mapping[bytes, float], shards: list[int], may_be_yes: bool
) -> tuple[list[bytes], list[int]]:
    """The rarest trigrams that the budget allows, and the shards in which to read them.

    A match that may be a yes is sought in every shard, whatever that costs. For the others, an even
    sample of the shards, from the newest back, keeps to the budget.
    """
    budget = POSTINGS_IF_UNKNOWN if may_be_yes else POSTINGS_IF_KNOWN
    n_needed = _MIN_TRIGRAMS_IF_UNKNOWN if may_be_yes else _MIN_TRIGRAMS_IF_KNOWN
    keys, total = list[bytes](), 0.0
    for key in sorted(n_postings, key=n_postings.__getitem__):
        if n_needed <= 0 and total + n_postings[key] > budget:
            break
        keys.append(key)
        total, n_needed = total + n_postings[key], n_needed - (n_postings[key] > 0)
    return keys, shards if may_be_yes else shards[:: -max(ceil(total / budget), 1)]
