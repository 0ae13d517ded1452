"""One term's best hits so far, and the cursor that says where its next page begins."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.errors import InputError
from app.terms.search import Hits


class Position(NamedTuple):
    """Hits are in order of this."""

    minus_score: float
    channel: int
    start_s: float


class Found(NamedTuple):
    """A term's hits in any channels. `in_language` is NaN where the gate has no say."""

    channel: IntArray
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    ungated: FloatArray
    in_language: FloatArray
    score: FloatArray

    @classmethod
    def join(cls, parts: Sequence["Found"]) -> "Found":
        parts = [part for part in parts if len(part.channel)]
        return (
            parts[0]
            if len(parts) == 1
            else cls(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))
        )

    def take(self, rows: IntArray | BoolArray) -> "Found":
        return Found(*(column[rows] for column in self))  # type: ignore[arg-type]

    @property
    def hits(self) -> Hits:
        """With channels in place of terms, so that only hits in one channel can overlap."""
        return Hits(*self[:5])

    def position(self, row: int) -> Position:
        return Position(-float(self.score[row]), int(self.channel[row]), float(self.start_s[row]))


NOTHING = Found(np.empty(0, np.int64), *np.empty((6, 0)))


class Page:
    """Keeps one hit more than `limit`. It shows that there is another page, so any will do."""

    def __init__(self, limit: int | None, min_score: float, after: Position | None) -> None:
        self.limit, self.min_score, self._after = limit, min_score, after
        self._parts: list[Found] = []
        self.best = [-1.0, -1.0]
        """The best scores seen, before and after the gate."""

    def add(self, found: Found) -> None:
        if not len(found.channel):
            return
        self.best = [max(self.best[0], found.ungated.max()), max(self.best[1], found.score.max())]
        kept = found.score >= self.min_score
        if self._after:
            minus_score, channel, start_s = self._after
            later = (found.channel > channel) | (
                (found.channel == channel) & (found.start_s > start_s)
            )
            kept &= (-found.score > minus_score) | ((-found.score == minus_score) & later)
        self._parts.append(found if kept.all() else found.take(kept))

    @property
    def found(self) -> Found:
        """Best first."""
        found = Found.join(self._parts)
        order = np.lexsort((found.start_s, found.channel, -found.score))
        self._parts = [found.take(order if self.limit is None else order[: self.limit + 1])]
        return self._parts[0]

    def has_room_for(self, bound: float, channel: int = 0) -> bool:
        """Whether a hit that scores up to `bound`, in this channel or a later one, could get in."""
        if bound < self.min_score:
            return False
        if self.limit is None or sum(len(part.channel) for part in self._parts) <= self.limit:
            return True
        return (-bound, channel) <= self.found.position(self.limit - 1)[:2]


def encode_cursor(positions: Mapping[str, Position]) -> str | None:
    """From the last hit of each term that has more."""
    return base64.urlsafe_b64encode(json.dumps(positions).encode()).decode() if positions else None


def decode_cursor(cursor: str, terms: Sequence[str]) -> dict[str, Position]:
    try:
        positions = {
            term: Position(float(score), int(channel), float(start_s))
            for term, (score, channel, start_s) in json.loads(
                base64.urlsafe_b64decode(cursor)
            ).items()
        }
        is_sound = all(math.isfinite(sum(p)) and abs(p.channel) < 2**62 for p in positions.values())
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        is_sound = False
    if not is_sound or not positions or not positions.keys() <= set(terms):
        raise InputError(
            "this is not the `next_cursor` of a search for these terms", field="cursor"
        )
    return positions
