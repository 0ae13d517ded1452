"""What to redact, and where it was said."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import FloatArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import TimeSpan
from phonotact.errors import blame
from phonotact.models.folder import Models
from phonotact.query.tree import channel_key
from phonotact.redaction.digits import Words, words_of
from phonotact.redaction.runs import MAX_PAUSE_S, number_runs, run_to_come
from phonotact.terms import search
from phonotact.terms.gating import HitGate
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.results import make_term
from phonotact.terms.tolerance import HESITATION_S, LONGEST_BREAK_S
from phonotact.text.words import word_keys

_ANY_HIT = SearchOptions(gate="none", search_foreign=True)
"""A term is redacted wherever a search would list a hit, however weak, and in any language."""

_NUMBER_REACH_S, _TERM_REACH_S = 1.5, 0.2
"""How far a finding reaches into the pauses around it, where a digit may have got no word."""
MUTED_S = 15.0
"""In kept audio a number reaches this far, if no word comes first. In noise, several digits in a
row may not even be taken for speech."""
_ECHO_S = 1.0
"""The longest delay of a line's echo, as `audio/echo.py` has it."""

RedactItem = Literal["numbers"] | Mapping[str, Any]
"""In the field `redact`: `numbers`, or an object with some of a `TermQuery`'s fields."""


@dataclass(frozen=True)
class Redaction:
    numbers: bool = False
    terms: tuple[TermQuery, ...] = ()

    @classmethod
    def of(cls, items: Iterable[RedactItem]) -> "Redaction":
        listed = list(items)
        return cls(
            "numbers" in listed, tuple(TermQuery(**t) for t in listed if not isinstance(t, str))
        )

    def __bool__(self) -> bool:
        return self.numbers or bool(self.terms)

    def check(self, models: Models) -> None:
        """Refuse a term that cannot be sought."""
        with blame("redact"):
            for query in self.terms:
                make_term(models.terms.model, query)


NO_REDACTION = Redaction()


class Finding(NamedTuple):
    channel: str
    """As `channel_key` gives it."""
    said: TimeSpan
    around: TimeSpan
    """With the pauses before and after it."""
    muted: TimeSpan
    """What its own channel loses in kept audio."""


def find(models: Models, channels: Sequence[DecodedChannel], redaction: Redaction) -> list[Finding]:
    """In the channels of one recording."""
    found: list[Finding] = []
    for channel in work.paced(channels):
        words = words_of(channel, models.terms.model.dictionary)
        gaps = _Gaps(words, channel)
        found += map(gaps.of_number, number_runs(words) if redaction.numbers else ())
        found += map(gaps.of_term, _hits(models, channel, redaction.terms))
    return found


def to_come(models: Models, channel: DecodedChannel, redaction: Redaction) -> list[Finding]:
    """For a channel that goes on: what would be found if a number, or a term's end, came next.

    No later finding reaches further back than these.
    """
    words, now_s = words_of(channel, models.terms.model.dictionary), channel.duration_s
    gaps, found = _Gaps(words, channel), []
    if redaction.numbers:
        found.append(gaps.of_number(run_to_come(words, now_s)))
    if redaction.terms:
        start_s = _term_to_come(models, channel, words, redaction.terms)
        found.append(gaps.of_term(TimeSpan(start_s, now_s)))
    return found


def _term_to_come(
    models: Models, channel: DecodedChannel, words: Words, queries: Sequence[TermQuery]
) -> float:
    """The start of the last few words, unless the pause after them is too long for a term."""
    keys, now_s = [word_keys(query.text) for query in queries], channel.duration_s
    n_words = max(len(each) + sum(map(str.isdigit, "".join(each))) for each in keys)
    last = np.flatnonzero(~words.is_joiner)[-n_words:]
    if not len(last) or (pause_s := now_s - words.end_s.max()) > LONGEST_BREAK_S:
        return now_s
    start_s = float(words.start_s[last[0]])
    if pause_s <= HESITATION_S:
        return start_s
    leading = [
        TermQuery(key) for key in {key for each in keys for key in each[:-1]} if key.isalnum()
    ]
    has_begun = any(hit.end_s > start_s for hit in _hits(models, channel, leading))
    return start_s if has_begun else now_s


def spans_on(channel: str | None, findings: Iterable[Finding]) -> list[TimeSpan]:
    """What goes from this channel: its own findings, and any echo of the others'. None overlap."""
    key = channel_key(channel)
    return merged(
        around if its_key == key else TimeSpan(said.start_s, said.end_s + _ECHO_S)
        for its_key, said, around, _ in findings
    )


def merged(spans: Iterable[TimeSpan]) -> list[TimeSpan]:
    whole: list[TimeSpan] = []
    for span in sorted(spans):
        if whole and span.start_s <= whole[-1].end_s:
            whole[-1] = TimeSpan(whole[-1].start_s, max(whole[-1].end_s, span.end_s))
        else:
            whole.append(span)
    return whole


def _hits(
    models: Models, channel: DecodedChannel, queries: Sequence[TermQuery]
) -> Iterator[TimeSpan]:
    if not queries:
        return
    backend = models.backend_for(channel)
    with blame("redact"):
        terms = backend.spelt([make_term(backend.model, query) for query in queries])
    source = backend.score(channel).source(None)
    hits = search.find(source, terms, HitGate(backend, _ANY_HIT))
    hits = hits.take((hits.score >= _ANY_HIT.min_score) | ~hits.is_phonetic)
    yield from map(TimeSpan, hits.start_s.tolist(), hits.end_s.tolist())


class _Gaps:
    """The time between a channel's words."""

    def __init__(self, words: Words, channel: DecodedChannel) -> None:
        self._start_s = np.r_[words.start_s, channel.duration_s]
        self._end_s = np.r_[0.0, np.maximum.accumulate(words.end_s)]
        """For word k, and for the end: its start, and the end of all words before it."""
        self._speech, self._key = channel.timeline, channel_key(channel.origin.channel)

    def of_number(self, run: TimeSpan) -> Finding:
        said = self.with_unwritten(run)
        around, muted = self.around(said, _NUMBER_REACH_S), self.around(said, MUTED_S)
        return Finding(self._key, said, around, muted)

    def of_term(self, hit: TimeSpan) -> Finding:
        return Finding(self._key, hit, around := self.around(hit, _TERM_REACH_S), around)

    def around(self, span: TimeSpan, reach_s: float) -> TimeSpan:
        """The span with the gaps on both sides of it, up to `reach_s` of each."""
        first = self._start_s[:-1].searchsorted(span.start_s)
        stop = max(self._start_s[:-1].searchsorted(span.end_s), first)
        start_s = max(float(self._end_s[first]), span.start_s - reach_s)
        end_s = min(float(self._start_s[stop]), span.end_s + reach_s)
        return TimeSpan(max(min(start_s, span.start_s), 0.0), max(end_s, span.end_s))

    def with_unwritten(self, span: TimeSpan) -> TimeSpan:
        """With the speech that follows or leads up to it and has no words.

        A decoder tires of a long number, and leaves out its first or its last digits.
        """
        if self._speech is None:
            return span
        gap, start_s, end_s = self.around(span, np.inf), self._speech.start_s, self._speech.end_s
        inside = slice(start_s.searchsorted(gap.start_s), end_s.searchsorted(gap.end_s, "right"))
        start_s, end_s = start_s[inside], end_s[inside]
        return TimeSpan(
            -_reached(-span.start_s, -end_s[::-1], -start_s[::-1]),
            _reached(span.end_s, start_s, end_s),
        )


def _reached(time_s: float, start_s: FloatArray, end_s: FloatArray) -> float:
    """The end of the windows of speech that go on from `time_s` with no long pause."""
    for its_start_s, its_end_s in zip(start_s.tolist(), end_s.tolist(), strict=True):
        if its_start_s <= time_s + MAX_PAUSE_S:
            time_s = max(time_s, its_end_s)
    return time_s
