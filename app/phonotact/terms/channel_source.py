"""One channel in memory as a `HitSource`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import IntArray, group_offsets
from phonotact.gate.track import LanguageTrack
from phonotact.lazy import lazy
from phonotact.terms.chains import Chains, PhraseScorer, phrase_scores
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.options import Match
from phonotact.terms.phrases import Phrase, WordLattice, clustered, hypotheses
from phonotact.terms.search import Variants, variants_of
from phonotact.text.vocabulary import WordSet


@dataclass(frozen=True, eq=False)
class ChannelSource:
    word_hits: Hits
    """Of all the lattice's words, sorted by label and then by time."""
    words: WordLattice
    phrase_scorer: PhraseScorer
    by_sound: Callable[[Sequence[Term], Match], Hits]
    track: LanguageTrack | None
    """Without a track, hits have no `in_language`."""
    input_code: int

    def variants(self, term: Term) -> Variants:
        return variants_of(term, self._vocabulary, self.words.languages)

    def word(self, word: str, near: Hits | None = None) -> Hits:
        if (label := self._labels.get(word)) is None:
            return NO_HITS
        return self._placed_words.take(slice(*self._first_hit[label : label + 2]))

    def phrase(self, phrase: Phrase, near: Hits | None = None) -> Hits:
        if not (chains := Chains.of(phrase, self.word)).n:
            return NO_HITS
        matches = clustered([hypotheses(self.words, phrase)])
        probability = chains.probability(phrase.length, self.phrase_scorer)
        chain = chains.covering(matches.spans, probability * chains.weight, matches.speaker)
        is_calibrated = np.full(len(chain), self.phrase_scorer.short is not None)
        score = phrase_scores(matches, probability[chain], chains.weight[chain], is_calibrated)
        hits = Hits.of(matches.spans, score, speaker=matches.speaker)
        return self._placed(hits.take(chain >= 0).without_overlaps())

    def phonetic(self, terms: Sequence[Term], match: Match) -> Hits:
        return self._placed(self.by_sound(terms, match))

    def _placed(self, hits: Hits) -> Hits:
        hits = hits._replace(input_code=np.full(hits.n, self.input_code, np.uint8))
        if self.track is None:
            return hits
        return hits._replace(in_language=self.track.over(hits.start_s, hits.end_s))

    @lazy
    def _placed_words(self) -> Hits:
        return self._placed(self.word_hits)

    @lazy
    def _vocabulary(self) -> WordSet:
        return WordSet(self.words.lattice.symbols[1:], is_transcript=self.words.is_transcript)

    @lazy
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.words.lattice.symbols)}

    @lazy
    def _first_hit(self) -> IntArray:
        """The hits of label k are the rows `first_hit[k]:first_hit[k + 1]`."""
        return group_offsets(self.word_hits.label, len(self._labels))
