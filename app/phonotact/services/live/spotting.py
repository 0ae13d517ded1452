"""Terms in a live call: the one search, over each new passage and the speech just before it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import repeat

from phonotact.decoded.channel import DecodedChannel
from phonotact.models.folder import Models
from phonotact.terms.gating import HitGate, everywhere
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.results import Hit, Place, listed, make_terms
from phonotact.terms.search import find
from phonotact.terms.tolerance import LONGEST_BREAK_S

_QUOTE_S = 2.0
_LETTERS_PER_S = 6.0
"""Slow speech, with its hesitations. A figure counts as several letters."""
_LETTERS_A_FIGURE = 6


class Spotter:
    """Gives each hit once, with the passage in which it ends. A bad term is refused at once."""

    def __init__(
        self, models: Models, queries: Sequence[TermQuery], options: SearchOptions
    ) -> None:
        self._models, self._options = models, options
        terms_of = cache(lambda model: make_terms(model, queries))
        self._spelt_by = cache(lambda backend: backend.spelt(terms_of(backend.model)))
        terms_of(models.terms.model)
        self._reach_s = max((_longest_s(query.text) for query in queries), default=0.0)
        self._recent: dict[str | None, list[DecodedChannel]] = defaultdict(list)
        self._given: dict[str | None, list[Hit]] = defaultdict(list)

    def accept(self, passage: DecodedChannel) -> list[Hit]:
        """The new hits, in order of time. A channel's passages must come in order."""
        assert passage.timeline is not None
        if not self._reach_s or not len(passage.timeline.start_s):
            return []
        channel, from_s = passage.origin.channel, passage.timeline.start_s[0] - self._reach_s
        recent = [each for each in self._recent[channel] if each.audio_end_s > from_s]
        given = [hit for hit in self._given[channel] if hit.end > from_s]
        told_s = recent[-1].audio_end_s if recent else 0.0
        new = [
            hit
            for hit in self._hits_in([*recent, passage])
            if hit.end > told_s - 0.1 and not any(_overlap(hit, other) for other in given)
        ]
        self._recent[channel], self._given[channel] = [*recent, passage], given + new
        return sorted(new, key=lambda hit: hit.end)

    def _hits_in(self, passages: Sequence[DecodedChannel]) -> list[Hit]:
        """They are searched as a recording of their own, so the cost does not grow with a call."""
        origin, timeline = passages[0].origin, passages[0].timeline
        assert timeline is not None
        offset_s = float(int(timeline.start_s[0]))
        decoded = DecodedChannel.in_sequence(origin, passages).shifted(-offset_s)
        backend = self._models.backend_for(decoded)
        scored, terms = backend.score(decoded), self._spelt_by(backend)
        gate = HitGate(backend, self._options, everywhere(scored.timeline))
        track = scored.track if gate.gating(scored.input_code) else None
        found = find(scored.source(track), terms, gate)
        found = found.take(found.gated >= self._options.min_score)
        place = Place(origin.recording, origin.channel, scored.transcript, scored.timeline)
        return [
            replace(hit, start=round(hit.start + offset_s, 3), end=round(hit.end + offset_s, 3))
            for hit in listed(found, terms, repeat(place))
        ]


def _longest_s(term: str) -> float:
    """How far before a passage a hit that ends in it, with its quote, may begin."""
    n_letters = len(term) + _LETTERS_A_FIGURE * sum(map(str.isdigit, term))
    return _QUOTE_S + n_letters / _LETTERS_PER_S + LONGEST_BREAK_S * (len(term.split()) > 2)


def _overlap(one: Hit, other: Hit) -> bool:
    return one.term == other.term and min(one.end, other.end) - max(one.start, other.start) > 0.02
