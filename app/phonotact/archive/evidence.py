"""For each part of a query, the hits that bear on it in each recording.

Words are read from the index in all the recordings. Matching sounds costs far more, so it is done
only in those that the caller settles. Elsewhere the best score of such a match gives a bound.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact import work
from phonotact.archive.catalogue import Catalogue
from phonotact.archive.page import Page
from phonotact.archive.search import CollectionSearch
from phonotact.archive.selection import Selection
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.errors import blame, quoted
from phonotact.query.probability import Evidence, best_hits, best_pairs
from phonotact.query.tree import Event, Said, Scope, channel_key
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.text.languages import language_code

_HIT_BYTES = 300


class QueryHits:
    """The hits of a query's terms in the catalogue's recordings. No search is cut short."""

    def __init__(
        self,
        search: CollectionSearch,
        catalogue: Catalogue,
        sought: list[Said],
        options: SearchOptions,
        *,
        forms: bool,
    ) -> None:
        self.search, self.catalogue, self._options = search, catalogue, options
        distinct = dict.fromkeys(map(_unplaced, sought))
        self._labels = {said: label for label, said in enumerate(distinct)}
        self._queries = [
            TermQuery(said.text, forms=forms, language=said.scope.language) for said in distinct
        ]
        with blame("query"):
            self.terms = search.terms(self._queries)
        self._best_by_sound = search.best_by_sound(self._queries, options.match)
        self.is_settled = np.full(len(catalogue.ids), not any(self._best_by_sound))
        """For each recording, whether all of its hits are known."""
        self._hold(NO_HITS)
        if catalogue.ids and options.match != "sounds":
            self._hold(self._find(search, replace(options, match="words")))

    def settle(self, recordings: IntArray) -> None:
        """Match the terms by sound too, all through these recordings."""
        self.is_settled[recordings] = True
        ids = self.catalogue.channel_id[np.isin(self.catalogue.recording, recordings)]
        selection = Selection(self.search.collection, among=ids.tolist())
        found = self._find(replace(self.search, selection=selection), self._options)
        self._hold(Hits.join([self.hits.take(~np.isin(self.hits.channel, ids)), found]))

    def _find(self, search: CollectionSearch, options: SearchOptions) -> Hits:
        pages = [Page(None, options.min_score, None) for _ in self.terms]
        search.fill(self._queries, self.terms, pages, options)
        hits = Hits.join([page.hits.labelled(label) for label, page in enumerate(pages)])
        work.reserve(_HIT_BYTES * hits.n)
        return hits.take(np.isin(hits.channel, self.catalogue.channel_id))

    def _hold(self, hits: Hits) -> None:
        self.hits, self.notes = hits, list[str]()
        self._channel = self.catalogue.channel_id.searchsorted(hits.channel)
        self._recording = self.catalogue.recording[self._channel]

    def evidence(self, event: Event) -> tuple[Evidence, FloatArray]:
        """That of the hits so far; and the most that each recording's probability could become."""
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
        best = max(self._best_by_sound[self._label(said)] for said in either)
        found = best_hits(self.hits, rows, self._recording, len(self.is_settled))
        return found, rows, np.where(self.is_settled, 0.0, best)

    def _label(self, said: Said) -> int:
        return self._labels[_unplaced(said)]

    def _rows(self, said: Said) -> IntArray:
        """The term's hits that lie within its scope."""
        hits, scope, catalogue = self.hits, said.scope, self.catalogue
        rows: IntArray = np.flatnonzero(hits.label == self._label(said))
        if catalogue.ids and not len(rows):
            how = "" if self.is_settled.all() else " as words"
            self.notes.append(f"{quoted(said.text)} has no hit{how} in any of these recordings.")
        duration_s = catalogue.duration_s[self._recording[rows]]
        is_early = hits.start_s[rows] < scope.first_s
        rows = rows[is_early & (hits.end_s[rows] > duration_s - scope.last_s)]
        if scope.channel is not None:
            is_named = np.array(
                [channel_key(name) == scope.channel for name in catalogue.channel_name], bool
            )
            if catalogue.ids and not is_named.any():
                self.notes.append(
                    f"None of these recordings has a channel {quoted(scope.channel)}."
                )
            rows = rows[is_named[self._channel[rows]]]
        if scope.language is not None:
            rows = self._in(scope.language, rows)
        return rows if scope.speaker is None or not len(rows) else self._by(scope.speaker, rows)

    def _in(self, language: str, rows: IntArray) -> IntArray:
        """The gate passes speech of no known language, and with `gate: none` any speech."""
        hits, indexes = self.hits.take(rows), self.search.indexes
        timelines = indexes[0][1].timelines(set(hits.channel.tolist()))
        is_known = np.array([timelines[id_] is not None for id_ in hits.channel.tolist()], bool)
        if any(
            language in (backend.model.language, language_code(backend.model.language))
            for backend, _ in indexes
        ):
            is_known |= ~np.isnan(hits.in_language)  # the model's own gate judged it
        if n_unknown := len(np.unique(self._recording[rows[~is_known & (hits.in_language != 0)]])):
            self.notes.append(
                f"Hits in {n_unknown} recordings of no known language do not count under "
                "`language:`. Store them with their `language` or their audio."
            )
        is_foreign = (hits.in_language < DECISION) & (self._options.gate == "none")
        return rows.compress(is_known & ~is_foreign)

    def _by(self, speaker: str, rows: IntArray) -> IntArray:
        speakers = [
            hit.speaker or "" for hit in self.search.listed(self.terms, self.hits.take(rows))
        ]
        is_theirs: BoolArray = np.array(
            [name.casefold() == speaker.casefold() for name in speakers]
        )
        if not is_theirs.any():
            named = ", ".join(map(quoted, sorted(set(speakers) - {""})[:5])) or "no named speaker"
            text = quoted(self.terms[self.hits.label[rows[0]]].text)
            self.notes.append(f"{text} is never said by {quoted(speaker)}, but by {named}.")
        return rows[is_theirs]


def _unplaced(said: Said) -> Said:
    """What is searched for. The rest of its scope only chooses among the hits."""
    return replace(said, scope=Scope(language=said.scope.language))
