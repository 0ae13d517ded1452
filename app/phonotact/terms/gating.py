"""Lowering the scores of hits that lie in foreign speech."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.terms.backend import Backend
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.model import Gating, is_gated_by_audio
from phonotact.terms.options import SearchOptions
from phonotact.text.languages import language_code

Timelines = Callable[[Collection[int]], Mapping[int, LanguageTimeline | None]]
"""Gives what is known of the languages of some channels."""


def everywhere(timeline: LanguageTimeline | None) -> Timelines:
    """Gives every channel this timeline, for hits that are all of one channel."""
    return lambda channels: dict.fromkeys(channels, timeline)


@dataclass(frozen=True)
class HitGate:
    """The gating that a caller's options and a backend's defaults give each type of input."""

    backend: Backend
    options: SearchOptions
    timelines: Timelines = lambda channels: {}
    language: str | None = None
    """The language to which the term is restricted, if any."""

    def for_term(self, term: Term) -> "HitGate":
        return self if term.language == self.language else replace(self, language=term.language)

    def gating(self, input_code: int) -> Gating | None:
        """How hits of this type of input are gated, or None if they are not.

        By default a gate applies to a recognizer that it was trained on, and to any words in a
        stated language that came with their audio. Other input is gated only on request.
        """
        mode, threshold = self.options.gate, self.options.gate_threshold
        if is_gated_by_audio(input_code):
            return self._by_audio
        if not self.backend.has_closed_vocabulary and mode in (None, "none"):
            return None
        own = self.backend.gating(input_code)
        return Gating(mode or own.mode, own.threshold if threshold is None else threshold)

    def apply(self, hits: Hits) -> Hits:
        """With `gated` set, and NaN as `in_language` where no gate applies."""
        factor, in_language = np.ones(hits.n), hits.in_language
        for rows, gating in self._by_input(hits):
            if gating:
                factor = np.where(rows, gating.factor(hits.in_language), factor)
            else:
                in_language = np.where(rows, np.nan, in_language)
        if self.language and hits.n:
            spoken = self._spoken(hits, self.language)
            factor = np.where(np.isnan(spoken), factor, self._by_audio.factor(spoken))
            in_language = np.where(np.isnan(spoken), in_language, spoken)
        if self.options.search_foreign:
            factor[hits.is_phonetic] = 1.0
        return hits._replace(in_language=in_language, gated=hits.score * factor)

    def apply_each(self, hits: Hits, terms: Sequence[Term]) -> Hits:
        """`apply`, to hits that are labelled with positions in `terms`."""
        examples = {term.language: term for term in terms}
        if len(examples) < 2:
            return (self.for_term(terms[0]) if terms else self).apply(hits)
        language = np.array([term.language for term in terms], object)[hits.label]
        return Hits.join(
            [
                self.for_term(term).apply(hits.take(language == name))
                for name, term in examples.items()
            ]
        )

    def is_foreign(self, hits: Hits) -> BoolArray:
        found = np.zeros(hits.n, np.bool_)
        for rows, gating in self._by_input(hits):
            if gating and gating.mode != "none":
                found |= rows & (hits.in_language < gating.threshold)
        return found

    @property
    def _by_audio(self) -> Gating:
        threshold = self.options.gate_threshold
        return Gating(self.options.gate or "soft", 0.5 if threshold is None else threshold)

    def _spoken(self, hits: Hits, language: str) -> FloatArray:
        """The probability of the language at each hit. NaN leaves the hit to its channel's gate."""
        spoken, middle_s = np.full(hits.n, np.nan), (hits.start_s + hits.end_s) / 2
        own = language_code(self.backend.model.language) or language
        if self.backend.has_closed_vocabulary and own != language:
            spoken[:] = 0.0
        order = np.argsort(hits.channel, kind="stable")
        channels, first = np.unique(hits.channel[order], return_index=True)
        timelines = self.timelines(channels.tolist())
        for channel, rows in zip(channels.tolist(), np.split(order, first[1:]), strict=True):
            if timeline := timelines.get(channel):
                found = timeline.probability_at(language, middle_s[rows])
                spoken[rows] = np.where(timeline.is_stated & (found > 0), np.nan, found)
        return spoken

    def _by_input(self, hits: Hits) -> Iterator[tuple[BoolArray, Gating | None]]:
        for code in set(hits.input_code.tobytes()):
            yield hits.input_code == code, self.gating(code)
