"""The one table of hits: of a channel's words, of a term in an archive, or of training terms."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, as_rows, group_offsets
from phonotact.lattice.spans import Spans, cluster

MIN_WORD_SCORE = 0.003
"""A word's hit that scores less is no part of a phrase's score, and an archive does not keep it."""

_CHANNEL_BITS, _SPEAKER_BITS = 40, 32


class Hits(NamedTuple):
    """Each column has shape (n_hits,)."""

    label: IntArray
    """What was found: the number of a term, or of a word in its lattice."""
    channel: IntArray
    """Its id in an archive, and elsewhere 0."""
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    """In the word lattice. 0 marks a phonetic match."""
    score: FloatArray
    """The probability that the hit is real, if the speech is in the recognizer's language."""
    in_language: FloatArray
    """The probability that the speech is in that language, or NaN where no gate applies."""
    gated: FloatArray
    """`score` after the gate."""
    slack_s: FloatArray
    """For a word: how far from its end the next word of a phrase may start."""
    input_code: IntArray
    """What its channel came with: see `model.input_code`."""
    speaker: IntArray
    """The speaker's number in the lattice. 0 if it has none, or if the hit is not tied to one."""

    @classmethod
    def of(
        cls,
        spans: Spans,
        score: FloatArray,
        *,
        channel: IntArray | None = None,
        in_language: FloatArray | None = None,
        slack_s: FloatArray | None = None,
        input_code: IntArray | int = 0,
        speaker: IntArray | None = None,
    ) -> "Hits":
        """Hits that have not been through the gate."""
        n = len(score)
        return cls(
            label=spans.label,
            channel=np.zeros(n, np.int64) if channel is None else channel,
            start_s=spans.start_s,
            end_s=spans.end_s,
            posterior=spans.posterior,
            score=score,
            in_language=np.full(n, np.nan) if in_language is None else in_language,
            gated=score,
            slack_s=np.zeros(n) if slack_s is None else slack_s,
            input_code=np.full(n, input_code, np.uint8),
            speaker=np.zeros(n, np.int64) if speaker is None else speaker,
        )

    @classmethod
    def join(cls, tables: Sequence["Hits"]) -> "Hits":
        tables = [table for table in tables if table.n]
        if len(tables) < 2:
            return tables[0] if tables else NO_HITS
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    @property
    def n(self) -> int:
        return len(self.score)

    @property
    def is_phonetic(self) -> BoolArray:
        return np.asarray(self.posterior == 0)

    def take(self, rows: IntArray | BoolArray | slice) -> "Hits":
        rows = rows if isinstance(rows, slice) else as_rows(rows)
        return Hits._make([column[rows] for column in self])

    def by_word(self, symbols: Sequence[str]) -> Callable[[str], "Hits"]:
        """A function from a word to its hits. They must be sorted by their `symbols` labels."""
        edges = group_offsets(self.label, len(symbols)).tolist()
        rows = dict(zip(symbols, map(slice, edges, edges[1:]), strict=True))
        return lambda word: self.take(rows[word]) if word in rows else NO_HITS

    def by_label(self, n_labels: int) -> list["Hits"]:
        """A table for each label, whose rows keep their order."""
        hits = self.take(self.label.argsort(kind="stable"))
        edges = pairwise(group_offsets(hits.label, n_labels).tolist())
        return [hits.take(slice(first, stop)) if first < stop else NO_HITS for first, stop in edges]

    def labelled(self, label: int) -> "Hits":
        return self._replace(label=np.full(self.n, label)) if self.n else self

    def scored(self, score: FloatArray) -> "Hits":
        """With new scores. Call it before the gate is applied."""
        return self._replace(score=score, gated=score)

    def weighed(self, weight: float) -> "Hits":
        """With scores multiplied by `weight`. Call it before the gate is applied."""
        return self if weight == 1 else self.scored(weight * self.score)

    def winners(self, rank: FloatArray) -> IntArray:
        """The rows that remain when, of a label's overlapping hits, the highest `rank` is kept.

        Two speakers may say the same thing at once, so their hits do not compete.
        """
        group = self.label.astype(np.int64) << _CHANNEL_BITS | self.channel
        if not self.speaker.any():
            return self._best_of_clusters(group, rank)[0]
        group = np.unique(group, return_inverse=True)[1]
        rows, _ = self._best_of_clusters(group << _SPEAKER_BITS | self.speaker, rank)
        # A hit with no speaker may be anyone's, and competes with all.
        _, rival = self.take(rows)._best_of_clusters(group[rows], rank[rows])
        is_named = self.speaker[rows] > 0
        return rows.compress((rival == np.arange(len(rows))) | (is_named & is_named[rival]))

    def _best_of_clusters(self, group: IntArray, rank: FloatArray) -> tuple[IntArray, IntArray]:
        """The best row of each cluster of a group's overlapping hits, and each row's best rival."""
        order = np.lexsort((self.start_s, group))
        spans = Spans(group, self.start_s, self.end_s, rank).take(order)
        member_of = cluster(spans).member_of
        best_first = np.argsort(-spans.posterior, kind="stable")
        best = order[best_first[np.unique(member_of[best_first], return_index=True)[1]]]
        of_row = np.empty_like(order)
        of_row[order] = best[member_of]
        return best, of_row

    def without_overlaps(self) -> "Hits":
        """Of a label's overlapping hits, the one with the best score."""
        return self.take(self.winners(self.score)) if self.n > 1 else self


NO_HITS = Hits.of(Spans(np.empty(0, np.int64), *np.empty((3, 0))), np.empty(0))
