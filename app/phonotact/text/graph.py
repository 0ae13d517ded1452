"""A term as an acyclic acceptor of stored words: each path through it is one way to write it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from phonotact.text.folding import VARIANT


class Spelling(NamedTuple):
    """One way to write a run of a term's units."""

    first: int
    stop: int
    """It stands for the units `first` to `stop - 1`."""
    words: tuple[str, ...]
    weight: float = VARIANT
    """1 for what was typed."""
    languages: frozenset[str] | None = None
    """Set if it stands for them only in speech of these languages: `once` is 11 in Spanish."""
    parted: tuple[str, ...] = ()
    """Set if it parts the letters otherwise. It counts if these words sound like their join."""
    is_one_word: bool = False
    """Whether it is one typed word, perhaps respelt, so that a `*` and forms apply to it."""
    is_dictated: bool = False
    """Whether it is said piece by piece, with time for a pause after each."""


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
    """The states at which a speaker may hesitate: those between the term's units.

    If no unit may be skipped, so that none has to be counted, also those in a dictated spelling.
    """

    @classmethod
    def of(
        cls,
        spellings: Sequence[tuple[Spelling, Sequence[Mapping[str, Choice]]]],
        n_units: int,
        n_skips: int,
    ) -> "TermGraph":
        """From spellings, each with the stored words that may stand for each of its own."""
        n_states = [1] * n_units
        for spelling, slots in spellings:
            n_states[spelling.first] += len(slots) - 1
        boundaries = tuple(accumulate(n_states, initial=0))
        edges, last_used, pauses = [], list(boundaries), list(boundaries)
        for spelling, slots in spellings:
            first, stop, _, weight, languages = spelling[:5]
            inner = range(last_used[first] + 1, last_used[first] + len(slots))
            last_used[first] += len(inner)
            pauses += inner if spelling.is_dictated and not n_skips else ()
            steps = pairwise([boundaries[first], *inner, boundaries[stop]])
            for (source, target), slot in zip(steps, slots, strict=True):
                for word, choice in slot.items():
                    both = Choice(min(weight, choice.weight), languages or choice.languages)
                    edges.append(Edge(source, target, word, both))
        return cls(tuple(sorted(edges, key=lambda edge: edge.source)), tuple(sorted(pauses)))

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


def distinct(spellings: Iterable[Spelling]) -> list[Spelling]:
    """The first of those with the same words for the same units, in the languages of them all."""
    found: dict[tuple[int, int, tuple[str, ...]], Spelling] = {}
    for spelling in spellings:
        key = spelling.first, spelling.stop, spelling.words
        known = found.setdefault(key, spelling)
        if known.languages and known is not spelling:
            both = spelling.languages and known.languages | spelling.languages
            found[key] = known._replace(languages=both)
    return list(found.values())


def without_composites(spellings: Sequence[Spelling]) -> list[Spelling]:
    """Without those that shorter ones make up, since two paths would count one match twice."""
    opening = defaultdict(list)
    for spelling in spellings:
        opening[spelling.first, spelling.words[0]].append(spelling)

    def is_made_up(whole: Spelling, first: int, words: tuple[str, ...]) -> bool:
        if not words:
            return first == whole.stop
        return any(
            part is not whole
            and part.words == words[: len(part.words)]
            and part.weight >= whole.weight
            and (not part.languages or part.languages >= (whole.languages or {""}))
            and is_made_up(whole, part.stop, words[len(part.words) :])
            for part in opening[first, words[0]]
        )

    return [s for s in spellings if not is_made_up(s, s.first, s.words)]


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
