"""A term as an acyclic acceptor of stored words: each path through it is one way to write it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from phonotact.text.spellings import Spelling


class Choice(NamedTuple):
    weight: float
    """How far a stored word stands for a part of the term. A path has its weakest edge's weight."""
    languages: frozenset[str] | None = None
    """It does so only in speech of these. None is any."""


class Edge(NamedTuple):
    source: int
    target: int
    word: str
    choice: Choice


class Run(NamedTuple):
    """Words in a row, which stand for the part of a path between two states."""

    words: tuple[str, ...]
    source: int
    target: int


class TermGraph(NamedTuple):
    """States are numbered in order: 0 is the start, and the last of `boundaries` is the end."""

    edges: tuple[Edge, ...]
    """Sorted by source."""
    boundaries: tuple[int, ...]
    """The states between the term's units. The others lie inside a spelling of several words."""

    @classmethod
    def of(
        cls, spellings: Sequence[tuple[Spelling, Sequence[Mapping[str, Choice]]]], n_units: int
    ) -> "TermGraph":
        """From spellings, each with the stored words that may stand for each of its own."""
        n_states = [1] * n_units
        for spelling, slots in spellings:
            n_states[spelling.first] += len(slots) - 1
        boundaries = tuple(accumulate(n_states, initial=0))
        edges, last_used = [], list(boundaries)
        for (first, stop, _, weight, languages, _), slots in spellings:
            inner = range(last_used[first] + 1, last_used[first] + len(slots))
            last_used[first] += len(inner)
            steps = pairwise([boundaries[first], *inner, boundaries[stop]])
            for (source, target), slot in zip(steps, slots, strict=True):
                for word, choice in slot.items():
                    both = Choice(min(weight, choice.weight), languages or choice.languages)
                    edges.append(Edge(source, target, word, both))
        return cls(tuple(sorted(edges, key=lambda edge: edge.source)), boundaries)

    @classmethod
    def path(cls, words: Sequence[str]) -> "TermGraph":
        """Exactly these words."""
        edges = (Edge(k, k + 1, word, Choice(1.0)) for k, word in enumerate(words))
        return cls(tuple(edges), tuple(range(len(words) + 1)))

    @property
    def end(self) -> int:
        return self.boundaries[-1]

    def path_lengths(self) -> set[int]:
        """The numbers of words that its paths have."""
        lengths: dict[int, set[int]] = defaultdict(set, {0: {0}})
        for edge in self.edges:
            lengths[edge.target] |= {n + 1 for n in lengths[edge.source]}
        return lengths[self.end]

    def words(self) -> list[Run]:
        """One run for each edge."""
        return [Run((edge.word,), edge.source, edge.target) for edge in self.edges]

    def pairs(self, limit: int) -> list[Run] | None:
        """A run for each two edges in a row, and for each that is a whole path. None over `limit`.

        A pair stands for its first edge, and at the end of a path for its second too.
        """
        leaving = {state: list(edges) for state, edges in groupby(self.edges, itemgetter(0))}
        if sum(len(leaving.get(edge.target, ())) for edge in self.edges) > limit:
            return None
        runs = [run for run in self.words() if (run.source, run.target) == (0, self.end)]
        for first in self.edges:
            for second in leaving.get(first.target, ()):
                target = self.end if second.target == self.end else first.target
                runs.append(Run((first.word, second.word), first.source, target))
        return runs


def on_whole_paths(spellings: Sequence[Spelling], n_units: int, n_skips: int) -> list[Spelling]:
    """The spellings that join with others to cover the term, but for `n_skips` of its units."""
    spans = sorted({(spelling.first, spelling.stop, 0) for spelling in spellings})
    spans = sorted(spans + [(unit, unit + 1, 1) for unit in range(n_units * bool(n_skips))])
    before, after = ([n_skips + 1] * (n_units + 1) for _ in range(2))
    before[0] = after[n_units] = 0
    for first, stop, cost in spans:
        before[stop] = min(before[stop], before[first] + cost)
    if before[n_units] > n_skips:
        return []
    for first, stop, cost in reversed(spans):
        after[first] = min(after[first], after[stop] + cost)
    return [s for s in spellings if before[s.first] + after[s.stop] <= n_skips]
