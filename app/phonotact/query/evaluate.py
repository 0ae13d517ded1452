"""A query over any source of hits: a collection, or one recording in memory.

Words are found in all the recordings at once. Matching sounds costs far more, so it is done only in
those that the caller *settles*. In the others, a query's probability is known within bounds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, starmap
from typing import NamedTuple, Protocol

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray, IntArray, group_offsets, sum_by
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import blame, quoted
from phonotact.query import tree
from phonotact.query.probability import Evidence, best_hits, best_pairs, probability
from phonotact.query.tree import Event, Node, Said, Scope, channel_key
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.options import DECISION, Match, SearchOptions, TermQuery
from phonotact.terms.results import Hit
from phonotact.text.languages import language_code

WORDLESS_HALF_LIFE_S = 10.0
"""This much speech with no words halves the probability that a term was not said.

It is chosen, not fitted: about two sentences, which is room for a notice or a request.
"""
_DIGITS = 6


@dataclass(frozen=True)
class Outline:
    """What a query needs to know of the recordings, besides their hits."""

    duration_s: FloatArray
    """Shape (n_recordings,). A recording's number is its index here."""
    channel_id: IntArray
    """Sorted, shape (n_channels,). These are the values of `Hits.channel`."""
    channel_name: list[str | None]
    recording: IntArray
    """Each channel's name, and the number of its recording."""
    wordless: Mapping[int, Sequence[Sequence[float]]]
    """By channel id, the start and end of any speech that the recognizer wrote no words for."""


class Searchable(Protocol):
    """Recordings that terms can be sought in. A hit's label is its term's index."""

    @property
    def backends(self) -> Sequence[Backend]: ...

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]: ...

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        """For each term, an upper bound on the score of a match by sound.

        It is 0 if the term's sounds cost so little that they can be matched along with its words.
        """

    def find(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        options: SearchOptions,
        among: IntArray | None = None,
    ) -> Hits:
        """Every gated hit that reaches `min_score`, at least in the channels `among` these ids."""

    def listed(self, terms: Sequence[Term], hits: Hits) -> list[Hit]: ...

    def timelines(self, ids: Collection[int]) -> Mapping[int, LanguageTimeline | None]: ...


class Verdict(NamedTuple):
    """A row for each recording."""

    least: FloatArray
    most: FloatArray
    """Bounds on the query's probability. They are equal where the recording is settled."""
    rows: IntArray
    """The rows of `Evaluation.hits` that are its evidence, padded with -1."""


class Evaluation:
    """One query over some recordings, with the hits that have been found so far."""

    def __init__(
        self,
        node: Node,
        source: Searchable,
        outline: Outline,
        options: SearchOptions,
        *,
        forms: bool = False,
    ) -> None:
        self._node, self._source, self._outline, self._options = node, source, outline, options
        sought = dict.fromkeys(map(_unplaced, tree.terms(node)))
        self._labels = {said: label for label, said in enumerate(sought)}
        self._queries = term_queries(node, forms=forms)
        with blame("query"):
            self.terms = source.terms(self._queries)
        self._best_by_sound = source.best_by_sound(self._queries, options.match)
        self.is_settled = np.full(len(outline.duration_s), not any(self._best_by_sound))
        """For each recording, whether all of its hits are known."""
        self._open = np.flatnonzero(self._best_by_sound)
        """The labels of the terms whose matches by sound wait for `settle`."""
        self._hold(NO_HITS)
        if len(self.is_settled):
            closed = np.setdiff1d(np.arange(len(self.terms)), self._open)
            as_words = NO_HITS if options.match == "sounds" else self._find(self._open, "words")
            self._hold(Hits.join([self._find(closed, options.match), as_words]))

    def settle(self, recordings: IntArray) -> None:
        """Match the terms by sound too, all through the recordings with these numbers."""
        self.is_settled[recordings] = True
        ids = self._outline.channel_id[np.isin(self._outline.recording, recordings)]
        is_replaced = np.isin(self.hits.channel, ids) & np.isin(self.hits.label, self._open)
        found = self._find(self._open, self._options.match, ids)
        self._hold(Hits.join([self.hits.take(~is_replaced), found]))

    def verdict(self) -> Verdict:
        """From the hits so far. It also renews `notes`."""
        self.notes = list[str]()
        events = dict.fromkeys(tree.events(self._node))
        evidence = {event: self._evidence(event) for event in work.paced(events)}
        bounds = {e: np.array([found.probability, most]) for e, (found, most) in evidence.items()}
        least, most = probability(self._node, bounds, self._unwritten()).round(_DIGITS)
        return Verdict(least, most, np.hstack([found.rows for found, _ in evidence.values()]))

    def listed(self, rows: IntArray) -> list[Hit]:
        """Some of a verdict's `rows`, in order of time."""
        return self._source.listed(self.terms, self.evidence(rows))

    def evidence(self, rows: IntArray) -> Hits:
        """As `listed`, without their words."""
        hits = self.hits.take(np.unique(rows[rows >= 0]))
        return hits.take(np.argsort(hits.start_s, kind="stable"))

    def _find(self, labels: IntArray, match: Match, among: IntArray | None = None) -> Hits:
        if not len(labels):
            return NO_HITS
        queries, terms = [self._queries[k] for k in labels], [self.terms[k] for k in labels]
        hits = self._source.find(queries, terms, replace(self._options, match=match), among)
        return hits._replace(label=labels[hits.label])

    def _hold(self, hits: Hits) -> None:
        self.hits = hits.take(np.isin(hits.channel, self._outline.channel_id))
        self._channel = self._outline.channel_id.searchsorted(self.hits.channel)
        self._recording = self._outline.recording[self._channel]

    def _evidence(self, event: Event) -> tuple[Evidence, FloatArray]:
        """Its evidence so far, and the most that its probability could become."""
        if isinstance(event, Said):
            found, _, by_sound = self._side([event])
            return found, np.maximum(found.probability, by_sound)
        (left, left_rows, left_sound), (right, right_rows, right_sound) = map(
            self._side, (event.left, event.right)
        )
        found = best_pairs(
            self.hits, left_rows, right_rows, event.gap_s, self._recording, len(self.is_settled)
        )
        pairs = left_sound * right.probability, left.probability * right_sound
        return found, np.max([found.probability, *pairs, left_sound * right_sound], axis=0)

    def _side(self, either: Sequence[Said]) -> tuple[Evidence, IntArray, FloatArray]:
        """For some terms: their best hits, the rows of all, and the best that sounds could add."""
        rows = np.concatenate(list(map(self._rows, either)))
        best = max(self._best_by_sound[self._labels[_unplaced(said)]] for said in either)
        found = best_hits(self.hits, rows, self._recording, len(self.is_settled))
        return found, rows, np.where(self.is_settled, 0.0, best)

    def _rows(self, said: Said) -> IntArray:
        """The term's hits that lie within its scope."""
        hits, scope, outline = self.hits, said.scope, self._outline
        rows: IntArray = np.flatnonzero(hits.label == self._labels[_unplaced(said)])
        if len(self.is_settled) and not len(rows):
            how = "" if self.is_settled.all() else " as words"
            self.notes.append(f"{quoted(said.text)} has no hit{how} in any of these recordings.")
        duration_s = outline.duration_s[self._recording[rows]]
        is_early = hits.start_s[rows] < scope.first_s
        rows = rows[is_early & (hits.end_s[rows] > duration_s - scope.last_s)]
        if scope.channel is not None:
            is_named = self._is_named(scope.channel)
            if len(is_named) and not is_named.any():
                self.notes.append(
                    f"None of these recordings has a channel {quoted(scope.channel)}."
                )
            rows = rows[is_named[self._channel[rows]]]
        if scope.language is not None:
            rows = self._in_language(scope.language, rows)
        if scope.speaker is not None and len(rows):
            rows = self._by_speaker(scope.speaker, rows)
        return rows

    def _in_language(self, language: str, rows: IntArray) -> IntArray:
        """Drop what the gate let through: speech of no known language, or any with `gate: none`."""
        hits = self.hits.take(rows)
        timelines = self._source.timelines(set(hits.channel.tolist()))
        is_known = np.array([timelines[id_] is not None for id_ in hits.channel.tolist()], bool)
        own = [backend.model.language for backend in self._source.backends]
        if language in (*own, *map(language_code, own)):
            is_known |= ~np.isnan(hits.in_language)  # the model's own gate judged it
        if n_unknown := len(np.unique(self._recording[rows[~is_known & (hits.in_language != 0)]])):
            self.notes.append(
                f"Hits in {n_unknown} recordings of no known language do not count under "
                "`language:`. Store them with their `language` or their audio."
            )
        is_foreign = (hits.in_language < DECISION) & (self._options.gate == "none")
        return rows.compress(is_known & ~is_foreign)

    def _by_speaker(self, speaker: str, rows: IntArray) -> IntArray:
        hits = self._source.listed(self.terms, self.hits.take(rows))
        is_theirs = [(hit.speaker or "").casefold() == speaker for hit in hits]
        if not any(is_theirs):
            others = sorted({hit.speaker for hit in hits if hit.speaker})[:5]
            self.notes.append(
                f"{quoted(hits[0].term)} is never said by {quoted(speaker)}, but by "
                f"{', '.join(map(quoted, others)) or 'no named speaker'}."
            )
        return rows.compress(is_theirs)

    def _unwritten(self) -> dict[Event, FloatArray]:
        """For each negated event, the probability that it lies in speech that has no words."""
        if not self._outline.wordless:
            return {}
        seconds = {
            event: np.max([self._wordless_s(scope) for scope in scopes], axis=0)
            for event, is_negated in tree.signed_events(self._node)
            if is_negated and (scopes := {said.scope for said in tree.terms(event)})
        }
        if n_doubtful := np.count_nonzero(sum(seconds.values())):
            self.notes.append(
                f"{n_doubtful} of these recordings have speech with no words, in which a term "
                "under NOT may have been said. That lowers their probability."
            )
        return {event: 1 - 0.5 ** (s / WORDLESS_HALF_LIFE_S) for event, s in seconds.items()}

    def _wordless_s(self, scope: Scope) -> FloatArray:
        """Each recording's speech with no words in this scope. It may be any speaker's."""
        outline = self._outline
        ids, each = np.array(list(outline.wordless)), outline.wordless.values()
        owner = np.arange(len(ids)).repeat(list(map(len, each)))
        channel = outline.channel_id.searchsorted(ids)[owner]
        recording, (start_s, end_s) = outline.recording[channel], np.array([*chain(*each)], float).T
        start_s = start_s.clip(min=outline.duration_s[recording] - scope.last_s)
        length_s = (end_s.clip(max=scope.first_s) - start_s).clip(min=0)
        if scope.channel is not None:
            length_s *= self._is_named(scope.channel)[channel]
        if scope.language:
            timelines, middle_s = self._source.timelines(ids.tolist()), start_s + length_s / 2
            spans = pairwise(group_offsets(owner, len(ids)).tolist())
            for id_, rows in work.paced(zip(ids.tolist(), starmap(slice, spans), strict=True)):
                if timeline := timelines[id_]:
                    length_s[rows] *= timeline.probability_at(scope.language, middle_s[rows])
        return sum_by(recording, length_s, len(self.is_settled))

    def _is_named(self, channel: str) -> BoolArray:
        return np.array([channel_key(n) == channel for n in self._outline.channel_name], np.bool_)


def term_queries(node: Node, *, forms: bool = False) -> list[TermQuery]:
    """What a query searches for, from left to right."""
    return [
        TermQuery(said.text, forms=forms or said.scope.forms, language=said.scope.language)
        for said in dict.fromkeys(map(_unplaced, tree.terms(node)))
    ]


def _unplaced(said: Said) -> Said:
    """What is searched for. The rest of its scope only chooses among the hits."""
    return replace(said, scope=Scope(language=said.scope.language, forms=said.scope.forms))
