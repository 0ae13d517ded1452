"""Many queries over the same recordings, with one search for all of their terms."""

from collections.abc import Sequence

import numpy as np

from phonotact.arrays import IntArray
from phonotact.query.evaluate import Evaluation, Outline, Searchable, term_queries
from phonotact.query.tree import Node
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.options import Match, SearchOptions, TermQuery


def evaluate_all(
    nodes: Sequence[Node], source: Searchable, outline: Outline, options: SearchOptions
) -> list[Evaluation]:
    """One for each query, with every recording settled."""
    queries = list(dict.fromkeys(query for node in nodes for query in term_queries(node)))
    searched = _Searched(source, queries, options, outline.channel_id)
    return [Evaluation(node, searched, outline, options) for node in nodes]


class _Searched:
    """A `Searchable` whose hits are all known, so that sounds can add none."""

    def __init__(
        self, source: Searchable, queries: list[TermQuery], options: SearchOptions, among: IntArray
    ) -> None:
        self.backends, self.listed, self.timelines = (
            source.backends,
            source.listed,
            source.timelines,
        )
        terms = source.terms(queries)
        hits = source.find(queries, terms, options, among)
        self._terms = dict(zip(queries, terms, strict=True))
        self._hits = {q: hits.take(np.flatnonzero(hits.label == k)) for k, q in enumerate(queries)}

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]:
        return [self._terms[query] for query in queries]

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        return [0.0] * len(queries)

    def find(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        options: SearchOptions,
        among: IntArray | None = None,
    ) -> Hits:
        return Hits.join([self._hits[query].labelled(k) for k, query in enumerate(queries)])
