"""The one way to match by sound, in a posted channel and in stored blocks alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.matchers.sought import best_phonetic_score
from phonotact.terms.options import Match

Speech = TypeVar("Speech")

_SLOT_S, _LEAD_S = 100.0, 20.0
"""A slot is far longer than a block, and begins this long before it."""


class Candidates(NamedTuple):
    """Hits that their scorer has yet to see."""

    hits: Hits
    features: FloatArray
    """Shape (n_hits, n_features)."""

    def take(self, rows: IntArray | BoolArray) -> "Candidates":
        return Candidates(self.hits.take(rows), self.features[rows])


NO_CANDIDATES = Candidates(NO_HITS, np.empty((0, 0)))


class Excerpt(NamedTuple):
    """One stored block of what a matcher reads."""

    data: Any
    """Packed sounds or taught rows, or a `Transcript`."""
    frames: range
    """Those that are wanted. Unless the matcher `reads_part`, it is all that the block stores."""


class Joined(NamedTuple):
    """Excerpts end to end, as if they were one recording. Each array has shape (n_excerpts,)."""

    speech: Any
    begin_s: FloatArray
    """Where each begins in that recording."""
    shift_s: FloatArray
    """How much later each is there than in its own channel."""


@dataclass(frozen=True)
class Matcher(ABC, Generic[Speech]):
    reads: ClassVar[Literal["sounds", "taught", "transcript"]] = "sounds"
    """The name of its input, both in a `ScoredChannel` and in a stored block."""
    reads_part: ClassVar[bool] = False
    """Whether it can unpack only some frames of a block."""
    suits_any_part: ClassVar[bool] = True
    """Whether it can read what another model part stored."""
    blocks_at_once: ClassVar[int] = 32
    """Few enough to stay in the processor's cache."""

    scorer: Network

    @abstractmethod
    def candidates(self, speech: Speech, terms: Sequence[Term], match: Match) -> Candidates:
        """Near matches, labelled with positions in `terms` and scored by minus their cost."""

    @abstractmethod
    def join(self, excerpts: Sequence[Excerpt]) -> Joined:
        """No match spans two of them."""

    def find(self, speech: Speech, terms: Sequence[Term], match: Match) -> Hits:
        """Scored matches, labelled with positions in `terms`. A term's matches do not overlap."""
        found = self.candidates(speech, terms, match)
        if not (hits := found.hits).n:
            return NO_HITS
        labels, position = np.unique(hits.label, return_inverse=True)
        bound = np.array([self.best_score(terms[k], match) for k in labels.tolist()])[position]
        score = np.minimum(self.scores(found, speech, terms), bound)
        return hits.scored(score).take(score > 0).without_overlaps()

    def best_score(self, term: Term, match: Match) -> float:
        return best_phonetic_score(term, match)

    def scores(self, found: Candidates, speech: Speech, terms: Sequence[Term]) -> FloatArray:
        """Shape (n_candidates,). A score of 0 drops the candidate."""
        return self.scorer.probability(found.features)

    def anchor_s(self, hits: Hits) -> FloatArray:
        """The moment that decides which of two overlapping blocks reports a match: its end."""
        return hits.end_s - FRAME_S / 2


def slots(excerpts: Sequence[Excerpt]) -> tuple[FloatArray, FloatArray]:
    """`Joined.begin_s` and `shift_s` for excerpts that carry their times: a slot for each."""
    begin_s = _SLOT_S * np.arange(len(excerpts), dtype=np.float64)
    first_s = FRAME_S * np.array([excerpt.frames.start for excerpt in excerpts])
    return begin_s, begin_s + _LEAD_S - first_s.round()
