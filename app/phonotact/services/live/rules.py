"""A collection's rules in a call that goes on. Each is told once nothing can undo it."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phonotact import limits
from phonotact.archive.rules import Rule, parsed
from phonotact.arrays import IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import TimeSpan
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import InputError, LimitError
from phonotact.lattice import Origin
from phonotact.lattice.spans import Spans
from phonotact.models.folder import Models
from phonotact.query import tree
from phonotact.query.evaluate import Evaluation, Outline, term_queries
from phonotact.services.events import EventHit
from phonotact.services.live.events import RuleEvent
from phonotact.services.live.spotting import Spotter
from phonotact.services.transcripts import Word
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.options import Match, SearchOptions, TermQuery
from phonotact.terms.results import Hit, make_term, make_terms
from phonotact.terms.tolerance import HESITATION_S


class RuleWatch:
    def __init__(
        self, models: Models, rules: Mapping[str, Rule], origins: Sequence[Origin]
    ) -> None:
        self._rules = rules
        self._nodes = {k: node for k, node in parsed(rules).items() if _can_be_sought(models, node)}
        """The rules that are not yet settled."""
        self._judged: dict[str, object] = {}
        """For each, what was known of its terms when it was last evaluated."""
        self._heard = _HitsSoFar(models, [origin.channel for origin in origins])
        self._last_words = {
            origin.channel: deque[Word](maxlen=limits.PHRASE_WORDS) for origin in origins
        }
        # A search knows a term by its text, so one that is sought in two ways needs two.
        alike: dict[tuple[bool, str | None], list[TermQuery]] = defaultdict(list)
        for query in dict.fromkeys(q for node in self._nodes.values() for q in term_queries(node)):
            alike[query.forms, query.language].append(query)
        self._spotters = [
            (Spotter(models, queries, SearchOptions()), {query.text: query for query in queries})
            for queries in alike.values()
        ]

    def accept(self, passage: DecodedChannel, words: Sequence[Word]) -> None:
        if not self._nodes:
            return
        self._last_words[passage.origin.channel].extend(words)
        self._heard.note(passage)
        for spotter, queries in self._spotters:
            for hit in spotter.accept(passage):
                self._heard.hits[queries[hit.term]].append(hit)

    def settled(self, heard_s: float) -> list[RuleEvent]:
        """The rules that newly hold, now that every channel has been heard up to `heard_s`."""
        holding = []
        for name, node in list(self._nodes.items()):
            open_ = {
                term_queries(said)[0] for said in tree.terms(node) if self._is_open(said, heard_s)
            }
            known = [len(self._heard.hits[query]) for query in term_queries(node)], open_
            if known == self._judged.get(name):
                continue
            self._judged[name], self._heard.open, rule = known, open_, self._rules[name]
            evaluation = Evaluation(node, self._heard, self._heard.outline, SearchOptions())
            least, most, rows = evaluation.verdict()
            if rule.holds(least[0]) or not rule.holds(most[0]):
                del self._nodes[name]
            if rule.holds(least[0]):
                holding.append(_event(rule, float(least[0]), evaluation.listed(rows), heard_s))
        return holding

    def _is_open(self, said: tree.Said, heard_s: float) -> bool:
        """Whether it may yet get a hit in its scope, as by a phrase that has begun there."""
        if heard_s < said.scope.first_s or said.scope.last_s < tree.INFINITY:
            return True
        n_more = sum(map(len, said.words)) - 1
        return n_more > 0 and any(
            words[-min(n_more, len(words))].start < said.scope.first_s
            for words in self._last_words.values()
            if words and heard_s - words[-1].end < HESITATION_S
        )


def _can_be_sought(models: Models, node: tree.Node) -> bool:
    """A rule that was saved under another model must not cost the call, or the other rules."""
    try:
        make_terms(models.terms.model, term_queries(node))
    except (InputError, LimitError):
        return False
    return True


def _event(rule: Rule, probability: float, hits: Sequence[Hit], heard_s: float) -> RuleEvent:
    return RuleEvent(
        rule=rule.name,
        probability=probability,
        at=round(heard_s, 3),
        hits=[EventHit(hit.channel, hit.start, hit.end) for hit in hits],
        quotes=[hit.context for hit in hits] if rule.quotes else None,
    )


@dataclass
class _HitsSoFar:
    """The call as a `Searchable`. The hits that it lacks are those of speech that is to come."""

    models: Models
    channels: list[str | None]
    hits: dict[TermQuery, list[Hit]] = field(default_factory=lambda: defaultdict(list))
    open: Collection[TermQuery] = ()
    """The terms that may yet get hits."""
    _found: list[Hit] = field(default_factory=list)
    _wordless: dict[int, list[TimeSpan]] = field(default_factory=dict)
    _timelines: dict[int, list[LanguageTimeline]] = field(default_factory=dict)
    """A query reads a timeline only where speech has no words, so no more of it is kept."""

    def note(self, passage: DecodedChannel) -> None:
        id_ = self.channels.index(passage.origin.channel)
        if passage.wordless and passage.timeline:
            self._wordless.setdefault(id_, []).extend(passage.wordless)
            self._timelines.setdefault(id_, []).append(passage.timeline)

    @property
    def outline(self) -> Outline:
        """Its end is as far off as it can be, so that nothing counts yet under `last:`."""
        ids = np.arange(len(self.channels))
        duration_s = np.array([limits.RECORDING_S])
        return Outline(duration_s, ids, self.channels, np.zeros_like(ids), self._wordless)

    @property
    def backends(self) -> Sequence[Backend]:
        return ()

    def terms(self, queries: Sequence[TermQuery]) -> list[Term]:
        return [make_term(self.models.terms.model, query) for query in queries]

    def best_by_sound(self, queries: Sequence[TermQuery], match: Match) -> list[float]:
        return [float(query in self.open) for query in queries]

    def find(
        self,
        queries: Sequence[TermQuery],
        terms: Sequence[Term],
        options: SearchOptions,
        among: IntArray | None = None,
    ) -> Hits:
        label = np.repeat(np.arange(len(queries)), [len(self.hits[query]) for query in queries])
        self._found = found = [hit for query in queries for hit in self.hits[query]]
        values = [(hit.start, hit.end, hit.posterior, hit.score, hit.in_language) for hit in found]
        start_s, end_s, posterior, score, in_language = np.array(values, float).reshape(-1, 5).T
        return Hits.of(
            Spans(label, start_s, end_s, posterior),
            score,
            channel=np.array([self.channels.index(hit.channel) for hit in found], np.int64),
            in_language=in_language,
        )

    def listed(self, terms: Sequence[Term], hits: Hits) -> list[Hit]:
        by_place = {(hit.channel, hit.start, hit.end, hit.score): hit for hit in self._found}
        channels = (self.channels[id_] for id_ in hits.channel.tolist())
        places = zip(channels, hits.start_s, hits.end_s, hits.score, strict=True)
        return [by_place[place] for place in places]

    def timelines(self, ids: Collection[int]) -> dict[int, LanguageTimeline | None]:
        parts = self._timelines
        return {id_: LanguageTimeline.join(parts.get(id_, []), limits.RECORDING_S) for id_ in ids}
