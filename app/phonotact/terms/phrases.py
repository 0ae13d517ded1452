"""Where a phrase is a path of a lattice, and with what posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact import limits
from phonotact.arrays import FloatArray, IntArray, group_offsets
from phonotact.errors import LimitError
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import Spans, cluster, cluster_by_speaker, merge, spans_of
from phonotact.lazy import lazy
from phonotact.terms import composition
from phonotact.terms.tolerance import DIFFERENT_WORD, SCORER_WORDS, STRICT, SURE, Tolerance
from phonotact.terms.transcript import Transcript
from phonotact.text.classes import fillers, is_function_word
from phonotact.text.folding import OTHER_WORD
from phonotact.text.graph import TermGraph
from phonotact.text.numbers import COMMON_LANGUAGES, Words
from phonotact.text.pattern import Pattern, is_letter
from phonotact.text.words import SIGNS, word_keys

_NUMBER_REACH_S, _NAME_REACH_S = 1.0, 3.0
"""How far from a match the rest of a larger number, or of a longer spelled name, is looked for."""


@dataclass(frozen=True, eq=False)
class Phrase:
    """The spellings of a term that no single word's hits can answer, and so need a lattice path."""

    graph: TermGraph
    length: float
    """The most spoken words that a match of it counts as."""
    tolerance: Tolerance = STRICT
    pattern: Pattern | None = None

    @classmethod
    def exactly(cls, words: Sequence[str]) -> "Phrase":
        return cls(TermGraph.path(words), len(words))

    @property
    def n_typed(self) -> float:
        """The words that were typed, or the digits if those are more."""
        return max(self.pattern.length, self.pattern.n_digits) if self.pattern else self.length

    @lazy
    def has_said_digits(self) -> bool:
        """Whether it has words for figures that were typed."""
        has_digits = self.pattern is not None and self.pattern.n_digits > 0
        return has_digits and any(edge.choice.languages for edge in self.graph.edges)

    @lazy
    def has_letters(self) -> bool:
        """Whether it may be spelled out to its end."""
        return any(e.target == self.graph.end and is_letter(e.word) for e in self.graph.edges)

    @property
    def may_run_on(self) -> bool:
        """Whether the words beside a match can make it part of another number or name."""
        return self.has_said_digits or self.has_letters

    @lazy
    def best_weight(self) -> float:
        """An upper bound on the score of its hits."""
        best = {0: 1.0}
        for source, target, _, choice in self.graph.edges:
            weight = min(best.get(source, 0.0), choice.weight)
            best[target] = max(best.get(target, 0.0), weight)
        return max(best.get(self.graph.end, 0.0), self.tolerance.misheard)

    @lazy
    def unit_after(self) -> IntArray:
        """For each state, the unit that begins there, or -1."""
        found = np.full(self.graph.end + 1, -1)
        found[list(self.graph.boundaries[:-1])] = range(len(self.graph.boundaries) - 1)
        return found


class Symbols(NamedTuple):
    """What matching needs to know of a channel's words. All excerpts of its lattice share it."""

    labels: dict[str, int]
    roles: IntArray
    """For each label, `composition.WORD`, `PAUSE` or `FILLER`."""

    @classmethod
    def of(cls, symbols: Sequence[str], language: str | None) -> "Symbols":
        labels = dict(zip(symbols, range(len(symbols)), strict=True))
        roles = np.full(len(symbols), composition.WORD, np.int8)
        roles[[labels[word] for word in fillers(language) if word in labels]] = composition.FILLER
        roles[[labels.get(sign, EMPTY) for sign in ("", *SIGNS)]] = composition.PAUSE
        return cls(labels, roles)


@dataclass(frozen=True, eq=False)
class WordLattice:
    """A channel's lattice, or an excerpt of it, with what matching needs to know of its words."""

    lattice: Lattice
    """With `word_keys` as symbols."""
    symbols: Symbols
    is_transcript: bool
    """Whether the whole channel is a single path."""
    find_language: Callable[[], str | None]
    """Gives the words' language. It is called only when a phrase depends on that."""

    @classmethod
    def whole(
        cls,
        lattice: Lattice,
        is_transcript: bool = False,
        find_language: Callable[[], str | None] = lambda: None,
    ) -> "WordLattice":
        symbols = Symbols.of(lattice.symbols, lattice.origin.language)
        return cls(lattice, symbols, is_transcript, find_language)

    @lazy
    def language(self) -> str | None:
        return self.find_language()

    @property
    def languages(self) -> tuple[str, ...]:
        """Those that the words may be in."""
        return (self.language,) if self.language else COMMON_LANGUAGES

    @lazy
    def arcs(self) -> composition.Arcs:
        lattice = self.lattice
        listed = np.bincount(lattice.source, lattice.posterior, lattice.n_nodes).astype(np.float64)
        return composition.Arcs(
            first_arc=lattice.first_arc,
            target=lattice.target,
            label=lattice.label,
            role=self.symbols.roles,
            start_s=lattice.start_s,
            end_s=lattice.end_s,
            posterior=lattice.posterior,
            node_posterior=lattice.node_posterior,
            listed_posterior=listed,
            speaker=lattice.arc_speakers,
            is_transcript=self.is_transcript,
        )

    @lazy
    def confidence(self) -> FloatArray:
        """For each arc, its word's posterior at that time, which several arcs may share."""
        if self.is_transcript:
            return self.lattice.posterior
        clusters, _ = cluster_by_speaker(spans_of(self.lattice), self.lattice.arc_speakers)
        return clusters.spans.posterior[clusters.member_of]

    @lazy
    def sure_words(self) -> Transcript:
        """The best path's content words that the recognizer is sure of."""
        sure = Transcript.of(self.lattice, self.confidence >= SURE)
        return sure.take(np.flatnonzero([not is_function_word(word) for word in sure.words]))

    @lazy
    def best_path(self) -> Transcript:
        return Transcript.of(self.lattice)


class Matches(NamedTuple):
    """Hypotheses of a phrase, or clusters of them. Each column has shape (n,)."""

    spans: Spans
    share: FloatArray
    """The posterior among the alternatives that the lattice lists. In a transcript it is 1."""
    weight: FloatArray
    """Under 1 for another spelling, a hesitation or a misheard word."""
    n_words: IntArray
    """The recognizer's words that matched."""
    speaker: IntArray


def hypotheses(words: WordLattice, phrase: Phrase) -> FloatArray:
    """The columns of `Matches`, without the label, shape (7, n_hypotheses).

    A hypothesis is a run of one speaker's arcs that spells a path of the phrase's graph, with only
    pauses between and whatever else its tolerance allows. Its posterior is the total of the paths
    that hold it.
    """
    acceptor = _acceptor(words, phrase)
    table, errors, n_steps = composition.compose(words.arcs, acceptor, limits.PARTIAL_MATCHES)
    if n_steps > limits.PARTIAL_MATCHES:
        raise LimitError(
            f"a phrase has over {limits.PARTIAL_MATCHES:,} partial matches in this lattice. "
            "Send it in parts, or prune it"
        )
    if (pattern := phrase.pattern) is None or not len(errors):
        return table
    weight = table[composition.WEIGHT]
    for row in np.flatnonzero(errors[:, 0]).tolist():
        weight[row] = min(weight[row], _error_weight(words, phrase, pattern, *errors[row].tolist()))
    if phrase.n_typed > SCORER_WORDS and not words.is_transcript:
        # A long phrase's other words would carry it along any alternative, however unlikely.
        ours = {edge.word for edge in phrase.graph.edges}
        for row, (start_s, end_s, *_, speaker) in enumerate(table.T.tolist()):
            theirs = words.sure_words.said_by(int(speaker), start_s, end_s)
            sure = word_keys(" ".join(theirs.around(start_s, end_s)[1]))
            if set(sure) - ours - set(_written(words.lattice, errors[row, 1:].tolist())):
                weight[row] = min(weight[row], DIFFERENT_WORD)
    if phrase.may_run_on:
        for row, (start_s, end_s, *_, speaker) in enumerate(table.T.tolist()):
            if _runs_on(words, phrase, pattern, int(speaker), start_s, end_s):
                weight[row] = OTHER_WORD
    return table


def clustered(found: Sequence[FloatArray]) -> Matches:
    """The clusters of several lattices' `hypotheses`. A span's label indexes `found`.

    Those of different weights, lengths or speakers are clustered apart, so clusters may overlap.
    """
    owner = np.repeat(np.arange(len(found)), [table.shape[1] for table in found])
    table = np.concatenate(found, axis=1)
    start_s, end_s, posterior, share, weight = table[:5]
    n_words, speaker = table[5:].astype(int)
    if len(owner) < 2:
        return Matches(Spans(owner, start_s, end_s, posterior), share, weight, n_words, speaker)
    sort = ((owner << 24 | speaker) << 10 | n_words) << 14 | np.rint(10_000 * weight).astype(int)
    _, example, label = np.unique(sort, return_index=True, return_inverse=True)
    merged = merge(Spans(label, start_s, end_s, posterior))
    clusters = cluster(merged.spans)
    row = example[clusters.spans.label]
    return Matches(
        spans=clusters.spans._replace(label=owner[row]),
        share=np.minimum(clusters.total(merged.total(share)), 1.0),
        weight=weight[row],
        n_words=n_words[row],
        speaker=speaker[row],
    )


def phrase_spans(words: WordLattice, phrase: Phrase) -> Spans:
    """One span for each cluster of the phrase's overlapping hypotheses."""
    return clustered([hypotheses(words, phrase)]).spans


def _acceptor(words: WordLattice, phrase: Phrase) -> composition.Acceptor:
    """The graph's edges that this lattice can use, sorted by source and then by label."""
    labels = words.symbols.labels
    rows = sorted(
        (source, labels[word], target, weight)
        for source, target, word, (weight, only) in phrase.graph.edges
        if word in labels and (only is None or words.language in (None, *only))
    )
    table = np.array(rows, np.float64).reshape(-1, 4)
    source, label, target = np.ascontiguousarray(table[:, :3].T, np.int64)
    return composition.Acceptor(
        first_edge=group_offsets(source, phrase.graph.end + 1),
        label=label,
        target=target,
        weight=table[:, 3].copy(),
        unit_after=phrase.unit_after,
        boundaries=np.array(phrase.graph.boundaries),
        hesitation=phrase.tolerance.hesitation,
        long_break=phrase.tolerance.long_break,
        may_mishear=phrase.tolerance.misheard > 0,
    )


def _error_weight(
    words: WordLattice, phrase: Phrase, pattern: Pattern, unit: int, *arcs: int
) -> float:
    """`unit` counts from 1, and is negative where the arcs were added before it."""
    return phrase.tolerance.of_error(
        pattern.units[unit - 1] if unit > 0 else "",
        _written(words.lattice, arcs),
        min((float(words.confidence[arc]) for arc in arcs if arc >= 0), default=1.0),
        words.lattice.origin.language or "en",
    )


def _written(lattice: Lattice, arcs: Sequence[int]) -> tuple[str, ...]:
    return tuple(lattice.symbols[lattice.label[arc]] for arc in arcs if arc >= 0)


def _runs_on(
    words: WordLattice, phrase: Phrase, pattern: Pattern, speaker: int, start_s: float, end_s: float
) -> bool:
    spoken = words.best_path.said_by(speaker, start_s, end_s)

    def around(reach_s: float) -> tuple[Words, Words, Words]:
        before, said, after = (
            word_keys(" ".join(p)) for p in spoken.around(start_s, end_s, reach_s)
        )
        return before, said, after

    if phrase.has_letters and pattern.is_in_longer_name(*around(_NAME_REACH_S)):
        return True
    return phrase.has_said_digits and pattern.is_in_larger_number(
        *around(_NUMBER_REACH_S), words.languages
    )
