"""One term's best hits so far, and the cursor that says where its next page begins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.archive.cursors import decode_cursor, wrong_cursor
from phonotact.arrays import IntArray
from phonotact.terms.hits import Hits
from phonotact.terms.results import BestScores


class Position(NamedTuple):
    """A hit's sort key: best score first, then by channel id and time."""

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
        """The top scores among all the hits that were added, kept or not. They explain a miss."""

    def add(self, hits: Hits) -> None:
        """Keep those that reach `min_score` and follow the cursor. `hits.gated` must be set."""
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
        """The lowest score with which a further hit could still enter the page."""
        return float(self.hits.gated[-1]) if self._is_full else self.min_score

    @property
    def _is_full(self) -> bool:
        return self.limit is not None and sum(table.n for table in self._tables) > self.limit

    def has_room_for(self, bound: float, channel: int = 0) -> bool:
        """Whether a hit that scores `bound` could still enter. `channel`, its lowest possible id,
        breaks a tie."""
        if bound < self.min_score:
            return False
        if self.limit is None or not self._is_full:
            return True
        last = position_of(self.hits, self.limit - 1)
        return (-bound, channel) <= (last.minus_score, last.channel)


def positions_in(cursor: str, terms: Sequence[str]) -> dict[str, Position]:
    """For each term that has more hits, the last one of the page before."""
    request = "a search for these terms"
    positions = decode_cursor(cursor, dict[str, Position], request)
    is_ours = positions and positions.keys() <= set(terms)
    if not is_ours or any(abs(position.channel) >= 2**62 for position in positions.values()):
        raise wrong_cursor(request)
    return positions
