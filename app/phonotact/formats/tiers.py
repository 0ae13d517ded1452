"""The tiers of Praat's and ELAN's files, and the choice of those that hold the speech."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from phonotact.errors import InputError, quoted
from phonotact.formats.confusion_network import Token
from phonotact.formats.options import ReadOptions

_NAMES = {"words": ("word", "ort"), "phones": ("phon", "segment", "mau")}
_BESIDE_SPEAKER = re.compile(r"@| - ")
"""As in `tx@Ana` and `Ana - words`."""
_LISTED = 12


class Tier(NamedTuple):
    number: int
    name: str
    tokens: list[Token]
    """Each may be a phone, a word or a whole utterance."""
    speaker: str | None = None
    kind: str | None = None
    """ELAN's tier type."""

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), str(self.number))

    def is_of_kind(self, name: str) -> bool:
        """Whether that is its type, or its name without its speaker's."""
        parts = _BESIDE_SPEAKER.split(self.name)
        return name.casefold() in map(str.casefold, [self.kind or "", *parts])


def choose(tiers: Sequence[Tier], options: ReadOptions) -> list[Tier]:
    """Those that were asked for; or else those that are plainly meant, one for each speaker."""
    chosen = _plainly_meant(tiers, options) if options.tier is None else _asked(tiers, options.tier)
    if not chosen or len({tier.name for tier in chosen}) < len(chosen):
        listed = ", ".join(map(_described, tiers[:_LISTED])) or "none"
        raise InputError(
            f"give `tier`: the name or number of the tier that holds the {options.units}. "
            f"The tiers are: {listed}",
            needs="tier",
        )
    return chosen


def _asked(tiers: Sequence[Tier], asked: str) -> list[Tier]:
    """`asked` may list several, with commas. Not every file has each speaker's."""
    if called := [tier for tier in tiers if tier.is_called(asked)]:
        return called
    names = [name.strip() for name in asked.split(",") if name.strip()]
    kinds = [name for name in names if not any(tier.is_called(name) for tier in tiers)]
    return [t for t in tiers if any(map(t.is_called, names)) or any(map(t.is_of_kind, kinds))]


def _plainly_meant(tiers: Sequence[Tier], options: ReadOptions) -> list[Tier]:
    filled = [tier for tier in tiers if any(token.spelling for token in tier.tokens)]
    named = [t for t in tiers if any(name in t.name.lower() for name in _NAMES[options.units])]
    if named and (not filled or any(tier in filled for tier in named)):
        return named
    speakers = {tier.speaker for tier in filled} - {None}
    is_one_each = len(speakers) == len(filled) and len({tier.kind for tier in filled}) == 1
    if len(filled) == 1 or is_one_each:
        return filled
    return list(tiers) if len(tiers) == 1 else []


def _described(tier: Tier) -> str:
    opening = next((token.spelling for token in tier.tokens if token.spelling), "")
    return f"{tier.number} {quoted(tier.name)} ({quoted(opening, 24) if opening else 'empty'})"
