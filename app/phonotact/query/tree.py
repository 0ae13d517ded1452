"""A parsed query. Equal parts compare equal, so a part that is repeated is one event."""

from collections.abc import Iterator
from dataclasses import dataclass

INFINITY = float("inf")


@dataclass(frozen=True)
class Scope:
    """Where a hit must lie in order to count. None allows any."""

    channel: str | None = None
    speaker: str | None = None
    language: str | None = None
    first_s: float = INFINITY
    """It starts within this long of the recording's start."""
    last_s: float = INFINITY
    """It ends within this long of the recording's end."""


@dataclass(frozen=True)
class Said:
    """A word, prefix or phrase has a hit."""

    text: str
    scope: Scope = Scope()


@dataclass(frozen=True)
class Near:
    """One of `left` and one of `right` have hits on one channel with at most `gap_s` between."""

    left: tuple[Said, ...]
    right: tuple[Said, ...]
    gap_s: float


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
"""What is judged from hits."""

Node = Event | Not | And | Or


def events(node: Node) -> Iterator[Event]:
    """From left to right, each as often as it occurs."""
    if isinstance(node, Not):
        yield from events(node.part)
    elif isinstance(node, And | Or):
        for part in node.parts:
            yield from events(part)
    else:
        yield node


def terms(node: Node) -> list[Said]:
    """Each different one, from left to right."""
    sides = (
        [event] if isinstance(event, Said) else event.left + event.right for event in events(node)
    )
    return list(dict.fromkeys(said for side in sides for said in side))
