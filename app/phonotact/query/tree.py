"""A parsed query. Equal parts compare equal, so a part that is repeated is one event."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from phonotact.text.words import word_keys

INFINITY = float("inf")


@dataclass(frozen=True)
class Scope:
    """Where a hit must lie in order to count. A field that is None sets no condition."""

    channel: str | None = None
    """As `channel_key` gives it."""
    speaker: str | None = None
    """Casefolded."""
    language: str | None = None
    """Its code, if it has one."""
    first_s: float = INFINITY
    """The hit starts within this long of the recording's start."""
    last_s: float = INFINITY
    """The hit ends within this long of the recording's end."""
    forms: bool = False
    """Whether the term's inflected forms count, as they do inside a rule that says so."""


@dataclass(frozen=True)
class Said:
    """A word, prefix or phrase has a hit. Case and punctuation make no other term."""

    text: str = field(compare=False)
    scope: Scope = Scope()
    words: tuple[tuple[str, ...], ...] = field(init=False, repr=False)
    """As search compares them, parted at each `*`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", tuple(map(word_keys, self.text.split("*"))))


@dataclass(frozen=True)
class Near:
    """One of `left` and one of `right` have hits on one channel with at most `gap_s` between."""

    left: tuple[Said, ...] = field(compare=False)
    right: tuple[Said, ...] = field(compare=False)
    gap_s: float
    sides: frozenset[frozenset[Said]] = field(init=False, repr=False)
    """Their order makes no other event."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "sides", frozenset(map(frozenset, (self.left, self.right))))


@dataclass(frozen=True)
class Not:
    part: "Node"


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


Event = Said | Near
"""A part of a query whose probability comes straight from hits."""

Node = Event | Not | And | Or


def channel_key(name: str | None) -> str:
    """Channel A is channel 1, as is the only channel of a recording."""
    key = (name or "1").casefold()
    return {"a": "1", "b": "2"}.get(key, key)


def signed_events(node: Node, *, is_negated: bool = False) -> Iterator[tuple[Event, bool]]:
    """Each occurrence of an event, from left to right, and whether the query negates it."""
    if isinstance(node, Not):
        yield from signed_events(node.part, is_negated=not is_negated)
    elif isinstance(node, And | Or):
        for part in node.parts:
            yield from signed_events(part, is_negated=is_negated)
    else:
        yield node, is_negated


def events(node: Node) -> list[Event]:
    """Each occurrence of an event, from left to right."""
    return [event for event, _ in signed_events(node)]


def terms(node: Node) -> list[Said]:
    """The query's different terms, from left to right."""
    sides = (
        [event] if isinstance(event, Said) else event.left + event.right for event in events(node)
    )
    return list(dict.fromkeys(said for side in sides for said in side))
