"""The speech that teaching sets aside: as unlike the rest as the folder allows."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray
from phonotact.ingest.transcribed import Utterance

_SHARE, _MAX_MINUTES = 0.2, 6.0
_LEAST, _MOST = 0.7, 1.5
"""Whole speakers or recordings are set aside if they come to within these factors of that."""


class Split(NamedTuple):
    kept: list[Utterance]
    aside: list[Utterance]
    how: str
    has_other_speakers: bool = False


def minutes_of(utterances: Sequence[Utterance]) -> float:
    return sum(utterance.duration_s for utterance in utterances) / 60


def set_aside(utterances: Sequence[Utterance], rng: np.random.Generator) -> Split:
    """Some speakers; or else some recordings; or else the last utterances."""
    minutes = np.array([utterance.duration_s for utterance in utterances]) / 60
    wanted = min(_SHARE * minutes.sum(), _MAX_MINUTES)

    def parted(is_aside: BoolArray) -> tuple[list[Utterance], list[Utterance]]:
        kept, aside = compress(utterances, ~is_aside), compress(utterances, is_aside)
        return list(kept), list(aside)

    for kind in ("speaker", "recording"):
        names = [getattr(utterance, kind) or "" for utterance in utterances]
        distinct, group = np.unique(names, return_inverse=True)
        sizes, chosen, total = np.bincount(group, minutes), [], 0.0
        for k in rng.permutation(len(distinct)):
            if distinct[k] and total < wanted and total + sizes[k] <= _MOST * wanted:
                chosen.append(k)
                total += sizes[k]
        if total >= _LEAST * wanted:
            how = f"from {len(chosen)} of the {len(distinct)} {kind}s"
            return Split(*parted(np.isin(group, chosen)), how, kind == "speaker")
    is_last = np.cumsum(minutes) > minutes.sum() - wanted
    return Split(*parted(is_last), "the last in the folder")


def spread(utterances: Sequence[Utterance], most_minutes: float) -> list[Utterance]:
    """About this much at most, evenly from all of them."""
    return list(utterances[:: int(-(-minutes_of(utterances) // most_minutes))])
