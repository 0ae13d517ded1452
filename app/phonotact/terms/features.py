"""What the classifiers see of a lattice's word hits, phonetic matches and unknown words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray
from phonotact.gate.features import FrameFeatures
from phonotact.gate.inputs import SMALL_ARCS, GateInput
from phonotact.gate.model import SHORT_WINDOW_FRAMES
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.lexicon import Pronunciation, flatten
from phonotact.lattice.posteriors import rescored
from phonotact.lattice.spans import cluster_by_speaker, spans_of
from phonotact.lattice.tracks import (
    FRAME_S,
    coverage,
    mean_over,
    moving_mean,
    posteriorgram,
    to_frames,
)
from phonotact.terms.chains import MAX_SLACK_S
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.matchers import phonetic

SHARPNESS = 0.7
"""Rescoring flattens the decoder's own path scores by this power. Flat from 0.3 to 1 on train."""

_MATTERS = 1e-3
"""Phrases are sought among the arcs that reach this. It drops 43% of `std/train`'s arcs."""

LEVELS = 15
_TYPICAL_PHONE_S = 0.084

# On the training recordings, these halve the chains and keep 99.3% of the real phrases.
_SURELY_SPEECH = 0.7
_EDGE_FRAMES = 2
_SLACK_FRAMES = 3


class FrameCosts(NamedTuple):
    """What is known at each frame, in whole numbers so that an archive can store it."""

    phones: ByteArray
    """Each phone's cost, shape (n_frames, n_phones). Without a lexicon there are no phones."""
    words: ByteArray
    """Shape (n_frames, 3), out of `LEVELS`: confidence in a word, a word start, a word end."""


class Hypotheses:
    """A recording's word hypotheses, by the decoder's posteriors and by rescored ones.

    The decoder's posteriors lean on its language model, which holds back the rare words that users
    look for. Rescoring gives the acoustic scores more weight.
    """

    def __init__(self, inputs: GateInput, dictionary: Dictionary, acoustic_weight: float) -> None:
        self.inputs = inputs
        self.dictionary = dictionary
        self.pronunciations = dictionary.main(inputs.words.symbols)
        self._arcs = rescored(inputs.words, SHARPNESS, acoustic_weight)
        posterior = inputs.merged.total(self._arcs)
        merged, words = inputs.merged.spans, inputs.words
        if words.speaker is None:
            clusters, speaker = inputs.clusters, None
        else:
            clusters, speaker = cluster_by_speaker(spans_of(words), words.speaker)
        self.rescored_spans = merged._replace(posterior=posterior).take(merged.label != EMPTY)
        is_word = clusters.spans.label != EMPTY
        self.hits = clusters.spans.take(is_word)
        self.speaker = None if speaker is None else speaker[is_word]
        total = clusters.total(posterior if speaker is None else self._arcs)
        self.rescored = np.minimum(total[is_word], 1.0)
        self.frames = to_frames(self.hits.start_s, self.hits.end_s, inputs.n_frames)

    def lattice(self) -> Lattice:
        """The lattice for phrase search: the arcs that are likely enough by either scoring."""
        words = self.inputs.words
        if self._arcs is words.posterior or words.n_arcs <= SMALL_ARCS:
            return words
        return words.select(np.maximum(words.posterior, self._arcs) >= _MATTERS)

    def slack_s(self) -> FloatArray:
        """`Hits.slack_s`, shape (n_hits,): the time until speech surely resumes, plus a margin."""
        if self.speaker is not None:  # the speech that resumes may be another speaker's
            return np.full(len(self.speaker), MAX_SLACK_S)
        n, spans, stop = self.inputs.n_frames, self.rescored_spans, self.frames[1]
        speech = coverage(*to_frames(spans.start_s, spans.end_s, n), spans.posterior, n)
        spoken = np.append(np.flatnonzero(speech > _SURELY_SPEECH), np.inf)
        n_frames = spoken[spoken.searchsorted(stop + _EDGE_FRAMES)] - stop + _SLACK_FRAMES
        return np.asarray(np.minimum(n_frames * FRAME_S, MAX_SLACK_S))

    def grams(self) -> FloatArray:
        """Posteriorgrams side by side: of the words' pronunciations, then of any phone lattice.

        The shape is (n_frames, n_phones) or (n_frames, 2 * n_phones).
        """
        n, phones = self.inputs.n_frames, self.inputs.phones
        size = self.dictionary.lexicon.phone_set.size
        of_words = posteriorgram(self.rescored_spans, *self.pronunciations, size, n)
        return np.hstack([of_words, phones.posteriorgram(n)]) if phones else of_words

    def frame_costs(self, costs: ByteArray | None) -> FrameCosts:
        n, spans = self.inputs.n_frames, self.rescored_spans
        tracks = [coverage(*self.frames, self.rescored**2, n)]
        for edge in to_frames(spans.start_s, spans.end_s, n):
            count = np.bincount(edge, spans.posterior, n + 1)
            tracks.append(np.convolve(count, [0.5, 1, 1, 1, 0.5])[2 : n + 2])
        words = np.rint(np.column_stack(tracks).clip(0, 1) * LEVELS).astype(np.uint8)
        return FrameCosts(np.empty((n, 0), np.uint8) if costs is None else costs, words)

    def features(self, costs: FrameCosts) -> FloatArray:
        """The word scorer's input, shape (n_hits, n_features)."""
        hits, symbols = self.hits, self.inputs.words.symbols
        lengths = np.diff(self.pronunciations.offsets)
        for label in np.flatnonzero(lengths == 0).tolist():
            lengths[label] = len(symbols[label])
        fit: FloatArray = np.empty((len(hits.label), 0))
        if costs.phones.shape[1]:
            fit = phonetic.fit(costs.phones, self.pronunciations, hits.label, *self.frames)
        return np.column_stack(
            [
                *(f for p in (hits.posterior, self.rescored) for f in (p, np.log(p + 1e-5))),
                self.dictionary.log_frequencies(symbols)[hits.label],
                *_length_features(lengths[hits.label], *self.frames),
                *_context_features(costs, *self.frames, self.rescored),
                fit,
            ]
        )


def phonetic_features(
    costs: FrameCosts,
    matches: phonetic.Matches,
    said: Sequence[Pronunciation],
    terms: Sequence[Term],
) -> FloatArray:
    """The phonetic scorer's input, shape (n_matches, n_features).

    `said` and `terms` have an entry for each pronunciation that was looked for.
    """
    which, first, stop, cost = matches
    known = np.array(
        [
            (len(p) - p.count(EMPTY), not t.unknown_words, t.log_frequency, EMPTY in p)
            for p, t in zip(said, terms, strict=True)
        ]
    )
    n_phones, is_known, log_frequency, is_phrase = known[which].T
    mean, worst = phonetic.fit(costs.phones, flatten(said), which, first, stop).T
    per_phone, log_n = cost * phonetic.NATS / n_phones, np.log(n_phones)
    return np.column_stack(
        [
            per_phone,
            mean,
            worst,
            mean * log_n,
            per_phone * log_n,
            is_known,
            is_known * mean,
            is_known * is_phrase,
            is_known * log_frequency,
            *_length_features(n_phones, first, stop),
            *_context_features(costs, first, stop, 0.0),
        ]
    )


def unknown_word_features(features: FrameFeatures) -> FloatArray:
    """Means over a short window, and over a long one to tell a hard word from hard speech.

    The shape is (n_frames, 2 * n_features).
    """
    widths = SHORT_WINDOW_FRAMES, 9 * SHORT_WINDOW_FRAMES
    return np.hstack([moving_mean(*features, width) for width in widths])


def _length_features(
    n_phones: FloatArray | IntArray, first: IntArray, stop: IntArray
) -> list[FloatArray]:
    """The term's length, and how far its duration is from the usual for that length."""
    slowness = np.log((stop - first) * FRAME_S / _TYPICAL_PHONE_S / n_phones).clip(-2, 2)
    return [np.log(np.minimum(n_phones, 20)), slowness, slowness**2]


def _context_features(
    costs: FrameCosts, first: IntArray, stop: IntArray, posterior: FloatArray | float
) -> list[FloatArray]:
    """How sure the lattice is of other words here, and whether words start and end with the hit."""
    sure, starts, ends = costs.words.T
    rivals = np.maximum(mean_over(sure / LEVELS, first, stop) - posterior**2, 0)
    return [
        np.log(rivals + 0.05),
        starts[first] / LEVELS,
        ends[np.minimum(stop, len(ends) - 1)] / LEVELS,
    ]
