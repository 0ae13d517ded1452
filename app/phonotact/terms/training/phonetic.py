"""Learning the phone costs from forced alignments of the reference transcript."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray
from phonotact.evaluation.twv import Word
from phonotact.gate.training import N_FOLDS, Truth
from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Lexicon
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network, fit_network
from phonotact.terms.dictionary import Term
from phonotact.terms.matchers import phonetic

_UNLABELLED = -1
_MAX_FRAMES = 300_000
_FRAMES_SEEN = 500_000
_MATCHES_AN_HOUR = 40
"""The reach is set so that a typical term has this many candidates."""


class FittedPhonetics(NamedTuple):
    model: phonetic.PhoneticModel
    costs: list[ByteArray]
    """For each recording, from networks that did not see the speaker."""


def true_phones(
    grams: Sequence[FloatArray],
    transcripts: Sequence[Sequence[Word]],
    lexicon: Lexicon,
    truth: Truth,
) -> IntArray:
    """The phone at each frame: each word's pronunciation, aligned within its reference times."""
    size = lexicon.phone_set.size
    phone = np.where(truth.is_target, EMPTY, _UNLABELLED)
    for gram, words, labels in zip(grams, transcripts, truth.split(phone), strict=True):
        posterior = gram.reshape(len(gram), -1, size).mean(axis=1)
        costs = np.rint(-10 * np.log(np.minimum(posterior + 0.01, 1))).astype(np.uint8)
        if not words:
            labels[:] = _UNLABELLED
        for word in words:
            frames = slice(round(word.start_s / FRAME_S), round(word.end_s / FRAME_S))
            labels[frames] = _aligned(costs[frames], lexicon[word.text])
    return phone


def _aligned(costs: ByteArray, pronunciations: Sequence[bytes]) -> IntArray:
    best, best_cost = np.full(len(costs), _UNLABELLED), np.inf
    for pronunciation in pronunciations:
        said, state = np.frombuffer(pronunciation, np.uint8), np.empty(len(costs), np.int64)
        table = np.empty((len(costs) + 1, len(said) + 1), np.int64)
        if phonetic.align(costs, said, 0, table, state)[1] and table[-1, -1] < best_cost:
            best, best_cost = said[state].astype(np.int64), table[-1, -1]
    return best


def fit_phonetic_model(
    grams: Sequence[FloatArray],
    phone: IntArray,
    n_phones: int,
    truth: Truth,
    terms: Sequence[Term],
    seed: int,
) -> FittedPhonetics:
    everything, rng = np.concatenate(grams), np.random.default_rng(seed)

    def network(frames: IntArray) -> Network:
        frames = frames if len(frames) else np.flatnonzero(phone >= 0)
        frames = rng.permutation(frames)[:_MAX_FRAMES]
        epochs = min(max(_FRAMES_SEEN // len(frames), 2), 40)
        return fit_network(
            phonetic.context(everything, frames), phone[frames], n_phones, 128, epochs, 0.05, seed
        )

    costs = np.empty((len(everything), n_phones), np.uint8)
    for k in range(N_FOLDS):
        without = network(np.flatnonzero((phone >= 0) & (truth.fold != k)))
        costs[truth.fold == k] = phonetic.phone_costs(without, everything)[truth.fold == k]
    model = phonetic.PhoneticModel(network(np.flatnonzero(phone >= 0)), _reach(costs, terms, rng))
    return FittedPhonetics(model, truth.split(costs))


def _reach(costs: ByteArray, terms: Sequence[Term], rng: np.random.Generator) -> FloatArray:
    """`PhoneticModel.reach`, shape (2,): a line fitted to the terms' cost limits by length.

    A term's limit is the cost that admits `_MATCHES_AN_HOUR` of its candidates.
    """
    costs = costs[:_MAX_FRAMES]
    rank = max(round(_MATCHES_AN_HOUR * len(costs) * FRAME_S / 3600), 3)
    said = [term.pronunciations[0] for term in terms if term.pronunciations]
    points = []
    for k in rng.permutation(len(said))[:200]:
        found = np.sort(phonetic.spot(costs, [said[k]], np.array([1e6, 0.0])).cost)
        if len(found):
            points.append((len(said[k]) - said[k].count(EMPTY), found[min(rank, len(found) - 1)]))
    n_phones, cost = np.array(points or [(0, 0)], np.float64).T
    return np.asarray(np.linalg.lstsq(np.column_stack([np.ones(len(cost)), n_phones]), cost)[0])
