"""The one trainer of hit scores: of words, phrases and matches by sound, for any backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.gate.training import N_FOLDS, Truth
from phonotact.lattice import Lattice
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network, fit_binary
from phonotact.terms.chains import Chains
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Candidates
from phonotact.terms.phrases import Phrase, WordLattice, phrase_spans
from phonotact.terms.search import prefer_words
from phonotact.terms.training.queries import Queries

UNFITTED = Network([], [])
"""In place of a scorer, for a backend or a matcher that is only to give candidates."""


class Proposals(NamedTuple):
    """What a backend finds in one channel, before anything is scored."""

    lattice: Lattice
    words: Candidates
    """Of all the lattice's words, scored by their posteriors."""
    by_sound: Callable[[], Candidates] | None = None
    """Gives the training terms' matches, scored by minus their cost."""


class Examples(NamedTuple):
    """The training terms' hits in all channels, end to end."""

    hits: Hits
    features: FloatArray
    is_real: BoolArray
    frame: IntArray
    """The frame of each hit's middle, as an index into the arrays of `Truth`."""


class Fitted(NamedTuple):
    words: Network
    phrases: Network
    by_sound: Network | None
    word_examples: Examples
    """Where speakers are known, with scores from classifiers that did not see the speaker."""


@dataclass(frozen=True)
class Trainer:
    queries: Queries
    weight: FloatArray
    """Of each term's hits, shape (n_terms,)."""
    kept: FloatArray | float = 1.0
    """The share of each term's hits that is used."""
    truth: Truth | None = None
    """With it, only hits in the target language are used, and each fold is held out once."""
    seed: int = 0
    false_weight: float = 1.0
    """Under 1, the scores are for terms that are said more often than the training terms are."""

    def fit(
        self,
        channels: Sequence[Proposals],
        *,
        word_penalty: float = 1.0,
        sound_penalty: float = 1.0,
        hidden: Callable[[int], int] = lambda n_real: 0,
    ) -> Fitted:
        """Fit the scorers in turn, each on the hits that a search would give it.

        `hidden` gives the width of the word scorer's hidden layer from the number of real hits.
        """
        as_terms = [self.of_terms(channel.lattice, channel.words) for channel in channels]
        examples = self.examples(as_terms)
        width = hidden(int(examples.is_real.sum()))
        folds = range(0 if self.truth else N_FOLDS, N_FOLDS + 1)
        by_fold = [self.classifier(examples, word_penalty, width, without=k) for k in folds]

        def held_out(features: FloatArray, frame: IntArray) -> FloatArray:
            fold = self.truth.fold[frame] if self.truth else 0
            return np.asarray(np.choose(fold, [each.probability(features) for each in by_fold]))

        phrases, sounds = [], []
        for number, (lattice, (hits, features), by_sound) in enumerate(channels):
            score = held_out(features, self._frames(number, hits)) if hits.n else hits.score
            phrases.append(self._phrases(lattice, hits._replace(score=score)))
            if by_sound:
                as_words = Hits.join([as_terms[number].hits, phrases[-1].hits])
                sounds.append(_not_overruled(by_sound(), as_words))
        scored = examples.hits._replace(score=held_out(examples.features, examples.frame))
        return Fitted(
            words=by_fold[-1],
            phrases=self.classifier(self.examples(phrases)),
            by_sound=self.classifier(self.examples(sounds), sound_penalty) if sounds else None,
            word_examples=examples._replace(hits=scored),
        )

    def of_terms(self, lattice: Lattice, words: Candidates) -> Candidates:
        """The hits of those words that are training terms, labelled with the terms' numbers."""
        number = self.queries.word_numbers
        term = np.array([number.get(word, -1) for word in lattice.symbols])[words.hits.label]
        return words._replace(hits=words.hits._replace(label=term)).take(term >= 0)

    def examples(self, found: Sequence[Candidates]) -> Examples:
        """From the candidates of each channel, in order."""
        hits = [candidates.hits for candidates in found]
        features = [each.features for each in found if each.hits.n] or [found[0].features]
        return Examples(
            hits=Hits.join(hits),
            features=np.concatenate(features),
            is_real=np.concatenate([self.queries.mark(k, table) for k, table in enumerate(hits)]),
            frame=np.concatenate([self._frames(k, table) for k, table in enumerate(hits)]),
        )

    def classifier(
        self, examples: Examples, penalty: float = 1.0, hidden: int = 0, without: int = N_FOLDS
    ) -> Network:
        """Fitted on all speakers but those of the fold `without`."""
        term, frame = examples.hits.label, examples.frame
        kept = np.broadcast_to(self.kept, len(self.weight))[term]
        used = np.random.default_rng(self.seed).random(len(term)) < kept
        if self.truth:
            used &= self.truth.is_target[frame] & (self.truth.fold[frame] != without)
        weight = self.weight[term] / kept * np.where(examples.is_real, 1, self.false_weight)
        rows = examples.features[used], examples.is_real[used], weight[used]
        return fit_binary(*rows, penalty=penalty, hidden=hidden, seed=self.seed)

    def _frames(self, channel: int, hits: Hits) -> IntArray:
        frame = ((hits.start_s + hits.end_s) / 2 / FRAME_S).astype(np.int64)
        if self.truth is None:
            return frame
        first, stop = self.truth.offsets[channel : channel + 2]
        return np.asarray(np.minimum(first + frame, stop - 1))

    def _phrases(self, lattice: Lattice, word_hits: Hits) -> Candidates:
        """The training phrases' hits that have a chain."""
        words, hits_of, found = WordLattice.whole(lattice), word_hits.by_word(lattice.symbols), []
        features: list[FloatArray] = [np.empty((0, 3))]
        for number, term in enumerate(self.queries.terms):
            if len(term.words) > 1 and all(hits_of(word).n for word in term.words):
                phrase = Phrase.exactly(term.words)
                spans, chains = phrase_spans(words, phrase), Chains.of(phrase, hits_of)
                chain = chains.covering(spans, chains.total)
                spans, chain = spans.take(chain >= 0), chain[chain >= 0]
                found.append(Hits.of(spans, np.exp(chains.weakest[chain])).labelled(number))
                features.append(chains.features()[chain])
        return Candidates(Hits.join(found), np.concatenate(features))


def _not_overruled(by_sound: Candidates, as_words: Hits) -> Candidates:
    """Of overlapping matches the cheapest, and none that a match as words overrules."""
    by_sound = by_sound.take(by_sound.hits.winners(by_sound.hits.score))
    return by_sound.take(prefer_words(as_words, by_sound.hits)[1])
