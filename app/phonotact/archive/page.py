"""One term's best hits so far, and the cursor that says where its next page begins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.archive.cursors import decode_cursor
from phonotact.arrays import IntArray
from phonotact.errors import InputError
from phonotact.terms.hits import Hits
from phonotact.terms.results import BestScores


class Position(NamedTuple):
    """Hits are in order of this."""

    minus_score: float
    channel: int
    start_s: float
    speaker: int = 0


def position_of(hits: Hits, row: int) -> Position:
    return Position(
        -float(hits.gated[row]),
        int(hits.channel[row]),
        float(hits.start_s[row]),
        int(hits.speaker[row]),
    )


def best_first(hits: Hits) -> IntArray:
    """The rows, in order of `Position`."""
    return np.lexsort((hits.speaker, hits.start_s, hits.channel, -hits.gated))


class Page:
    """One term's best hits. It keeps one more than `limit`, to show that there is a next page."""

    def __init__(self, limit: int | None, min_score: float, after: Position | None) -> None:
        self.limit, self.min_score, self._after = limit, min_score, after
        self._tables: list[Hits] = []
        self.best = BestScores()
        """Of all the hits that it was offered."""

    def add(self, hits: Hits) -> None:
        """They must have been through the gate."""
        if not hits.n:
            return
        self.best = BestScores(
            max(self.best.ungated, hits.score.max()), max(self.best.gated, hits.gated.max())
        )
        kept = hits.gated >= self.min_score
        if self._after:
            minus_score, channel, start_s, speaker = self._after
            later = (hits.start_s > start_s) | (
                (hits.start_s == start_s) & (hits.speaker > speaker)
            )
            later = (hits.channel > channel) | ((hits.channel == channel) & later)
            kept &= (-hits.gated > minus_score) | ((-hits.gated == minus_score) & later)
        self._tables.append(hits if kept.all() else hits.take(kept))

    @property
    def hits(self) -> Hits:
        """Best first."""
        hits = Hits.join(self._tables)
        order = best_first(hits)
        self._tables = [hits.take(order if self.limit is None else order[: self.limit + 1])]
        return self._tables[0]

    @property
    def is_first(self) -> bool:
        return self._after is None

    @property
    def floor(self) -> float:
        """No hit that scores less can get in."""
        return float(self.hits.gated[-1]) if self._is_full else self.min_score

    @property
    def _is_full(self) -> bool:
        return self.limit is not None and sum(table.n for table in self._tables) > self.limit

    def has_room_for(self, bound: float, channel: int = 0) -> bool:
        """Whether a hit that scores up to `bound`, in this channel or a later one, could get in."""
        if bound < self.min_score:
            return False
        if self.limit is None or not self._is_full:
            return True
        last = position_of(self.hits, self.limit - 1)
        return (-bound, channel) <= (last.minus_score, last.channel)


def positions_in(cursor: str, terms: Sequence[str]) -> dict[str, Position]:
    """The last hit of each term that has more."""
    try:
        positions = {
            term: Position(float(score), int(channel), float(start_s), *map(int, speaker))
            for term, (score, channel, start_s, *speaker) in decode_cursor(cursor).items()
        }
        is_valid = all(
            math.isfinite(sum(p)) and abs(p.channel) + abs(p.speaker) < 2**62
            for p in positions.values()
        )
    except (ValueError, TypeError, AttributeError, OverflowError):
        is_valid = False
    if not is_valid or not positions or not positions.keys() <= set(terms):
        raise InputError(
            "this is not the `next_cursor` of a search for these terms", field="cursor"
        )
    return positions
