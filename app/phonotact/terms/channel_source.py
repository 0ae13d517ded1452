"""One channel in memory as a `HitSource`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import IntArray, group_offsets
from phonotact.gate.track import LanguageTrack
from phonotact.lattice import Lattice
from phonotact.lattice.spans import Spans
from phonotact.lazy import lazy
from phonotact.network import Network
from phonotact.terms.chains import Chains, phrase_scores
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.options import Match
from phonotact.terms.phrases import phrase_spans


@dataclass(frozen=True, eq=False)
class ChannelSource:
    word_hits: Hits
    """Of all the lattice's words, sorted by label and then by time."""
    lattice: Lattice
    phrase_scorer: Network | None = None
    """Without one, a phrase's score is its posterior."""
    match_phonetically: Callable[[Sequence[Term], Match], Hits] | None = None
    track: LanguageTrack | None = None
    """Without a track, hits have no `in_language`."""
    input_code: int = 0

    def word(self, word: str, near: Hits | None = None) -> Hits:
        if (label := self._labels.get(word)) is None:
            return NO_HITS
        return self._placed_words.take(slice(*self._first_hit[label : label + 2]))

    def phrase(self, words: tuple[str, ...], near: Hits | None = None) -> Hits:
        if (spans := self.phrase_spans(words)) is None:
            return NO_HITS
        score = spans.posterior
        if self.phrase_scorer:
            chains = self.chains(words)
            chain_score = chains.scores(self.phrase_scorer, len(words))
            score = phrase_scores(spans.posterior, chains.covering(spans), chain_score)
        return self._placed(Hits.of(spans, score))

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        if self.match_phonetically is None:
            return NO_HITS
        return self._placed(self.match_phonetically(terms, match))

    def phrase_spans(self, words: Sequence[str]) -> Spans | None:
        """Where the words are a path of the lattice. None if they are nowhere."""
        if not all(word in self._labels for word in words):
            return None
        spans = phrase_spans(self.lattice, [self._labels[word] for word in words])
        return spans if len(spans.label) else None

    def chains(self, words: Sequence[str]) -> Chains:
        return Chains.of([self.word(word) for word in words])

    def _placed(self, hits: Hits) -> Hits:
        hits = hits._replace(input_code=np.full(hits.n, self.input_code, np.uint8))
        if self.track is None:
            return hits
        return hits._replace(in_language=self.track.over(hits.start_s, hits.end_s))

    @lazy
    def _placed_words(self) -> Hits:
        return self._placed(self.word_hits)

    @lazy
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.lattice.symbols)}

    @lazy
    def _first_hit(self) -> IntArray:
        """The hits of label k are the rows `first_hit[k]:first_hit[k + 1]`."""
        return group_offsets(self.word_hits.label, len(self._labels))
