"""A query over one recording, with no index: what a stored one's answers are compared with."""

from collections.abc import Collection, Sequence

import numpy as np

from phonotact.arrays import IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.query.evaluate import Evaluation, Outline
from phonotact.query.tree import Node
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate, everywhere
from phonotact.terms.hits import Hits
from phonotact.terms.options import Match, SearchOptions, TermQuery
from phonotact.terms.results import Hit, Place, listed, make_term
from phonotact.terms.search import find


class InMemoryRecording:
    """One recording as a `Searchable`. A channel's id is its index."""

    def __init__(self, backend: Backend, channels: Sequence[DecodedChannel]) -> None:
        self.backends = (backend,)
        self._scored = [backend.score(channel) for channel in channels]
        self._places = [
            Place(channel.origin.recording, channel.origin.channel, s.transcript, s.timeline)
            for channel, s in zip(channels, self._scored, strict=True)
        ]
        self._outline = Outline(
            duration_s=np.array([max(channel.duration_s for channel in channels)]),
            channel_id=np.arange(len(channels)),
            channel_name=[place.channel for place in self._places],
            recording=np.zeros(len(channels), np.int64),
            wordless={k: each.wordless for k, each in enumerate(channels) if each.wordless},
        )

    def ask(self, node: Node, options: SearchOptions) -> tuple[float, list[Hit]]:
        """The probability that the query holds, and its evidence in order of time."""
        evaluation = Evaluation(node, self, self._outline, options)
        if not evaluation.is_settled.all():
            evaluation.settle(np.arange(1))
        verdict = evaluation.verdict()
        return float(verdict.most[0]), evaluation.listed(verdict.rows)

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]:
        (backend,) = self.backends
        return backend.spelt([make_term(backend.model, query) for query in queries])

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        return [float(match != "words")] * len(queries)

    def find(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        options: SearchOptions,
        among: IntArray | None = None,
    ) -> Hits:
        found = []
        for id_, scored in enumerate(self._scored):
            gate = HitGate(self.backends[0], options, everywhere(scored.timeline))
            track = scored.track if gate.gating(scored.input_code) else None
            hits = find(scored.source(track), terms, gate)
            found.append(hits._replace(channel=np.full(hits.n, id_)))
        hits = Hits.join(found)
        return hits.take(hits.gated >= options.min_score)

    def listed(self, terms: Sequence[Term], hits: Hits) -> list[Hit]:
        return list(listed(hits, terms, (self._places[id_] for id_ in hits.channel.tolist())))

    def timelines(self, ids: Collection[int]) -> dict[int, LanguageTimeline | None]:
        return {id_: self._places[id_].timeline for id_ in ids}
