"""Matching by sound in the phone costs of a lattice, and the bytes in which those are stored."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import ByteArray, kernel
from phonotact.compression import compress, decompress
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.dictionary import Term
from phonotact.terms.features import FrameCosts, phonetic_features
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Candidates, Excerpt, Joined, Matcher
from phonotact.terms.matchers.phonetic import WALL, PhoneticModel, spot
from phonotact.terms.matchers.sought import sought_pronunciations
from phonotact.terms.options import Match

_WALL_FRAMES = 8


@dataclass(frozen=True)
class PhoneMatcher(Matcher[FrameCosts]):
    suits_any_part = False  # each has its own phones

    model: PhoneticModel

    def candidates(self, speech: FrameCosts, terms: Sequence[Term], match: Match) -> Candidates:
        if match == "sounds":  # nothing was ruled out by looking for the words
            terms = [replace(term, unknown_words=term.words) for term in terms]
        pairs = [(k, p) for k, term in enumerate(terms) for p in sought_pronunciations(term, match)]
        owner, said = np.array([k for k, _ in pairs], np.int64), [p for _, p in pairs]
        matches = spot(speech.phones, said, self.model.reach)
        start_s, end_s = matches.first * FRAME_S, matches.stop * FRAME_S
        spans = Spans(owner[matches.pronunciation], start_s, end_s, np.zeros(len(end_s)))
        features = phonetic_features(speech, matches, said, [terms[k] for k in owner])
        return Candidates(Hits.of(spans, -1.0 * matches.cost), features)

    def join(self, excerpts: Sequence[Excerpt]) -> Joined:
        """With a wall of frames that no match can cross after each."""
        blocks = [_read_costs(excerpt.data) for excerpt in excerpts]
        wall = np.full((_WALL_FRAMES, blocks[0].phones.shape[1]), WALL, np.uint8)
        phones = [part for block in blocks for part in (block.phones, wall)]
        words = [
            part for block in blocks for part in (block.words, block.words[[-1] * _WALL_FRAMES])
        ]
        begin = np.cumsum([0, *(len(block.phones) + _WALL_FRAMES for block in blocks[:-1])])
        shift = begin - [excerpt.frames.start for excerpt in excerpts]
        costs = FrameCosts(np.concatenate(phones), np.concatenate(words))
        return Joined(costs, begin_s=begin * FRAME_S, shift_s=shift * FRAME_S)


def pack_costs(costs: FrameCosts, frames: slice) -> bytes | None:
    """Every level is under 16, so two frames share a byte. Each phone's run compresses best."""
    if not costs.phones.shape[1]:
        return None
    levels = np.hstack([costs.phones[frames], costs.words[frames]])
    even = np.pad(levels, [(0, len(levels) % 2), (0, 0)])
    return struct.pack("<H", len(levels)) + compress((even[::2] | even[1::2] << 4).T.tobytes())


def _read_costs(data: bytes) -> FrameCosts:
    (n_frames,) = struct.unpack_from("<H", data)
    pairs = np.frombuffer(decompress(data[2:]), np.uint8).reshape(-1, (n_frames + 1) // 2)
    levels = _unpack_costs(pairs)[:n_frames]
    return FrameCosts(phones=levels[:, :-3], words=levels[:, -3:])


@kernel
def _unpack_costs(pairs: ByteArray) -> ByteArray:
    levels = np.empty((2 * pairs.shape[1], len(pairs)), np.uint8)
    for frame in range(pairs.shape[1]):
        for column in range(len(pairs)):
            levels[2 * frame, column] = pairs[column, frame] & 15
            levels[2 * frame + 1, column] = pairs[column, frame] >> 4
    return levels
