"""Fitting the classifiers that turn hits into probabilities, for one input type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray
from phonotact.evaluation.twv import Word
from phonotact.gate.features import FrameFeatures
from phonotact.gate.inputs import GateInput
from phonotact.gate.training import N_FOLDS, Truth
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network, fit_binary
from phonotact.terms.chains import Chains
from phonotact.terms.channel import unknown_word_features
from phonotact.terms.channel_source import ChannelSource
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.features import FrameCosts, Hypotheses
from phonotact.terms.hits import Hits
from phonotact.terms.model import HitScorers
from phonotact.terms.phonetic import PhoneticModel
from phonotact.terms.phonetic_search import phonetic_candidates
from phonotact.terms.phrases import Phrase, WordLattice, phrase_spans
from phonotact.terms.search import prefer_words
from phonotact.terms.training.phonetic import fit_phonetic_model, true_phones
from phonotact.terms.training.queries import Queries

ACOUSTIC_WEIGHTS = (0.0, 0.0125, 0.025, 0.05, 0.1, 0.2)
_REAL_HITS_FOR_HIDDEN_LAYER = 1000
_MIN_UNKNOWN_FRAMES = 100


@dataclass(frozen=True)
class TrainingSet:
    """The labels and the training terms, which all input types share."""

    transcripts: Sequence[Sequence[Word]]
    truth: Truth
    queries: Queries
    dictionary: Dictionary
    seed: int


class Marked(NamedTuple):
    """Hits of all recordings, end to end."""

    hits: Hits
    features: FloatArray
    is_real: BoolArray
    frame: IntArray
    """The frame of each hit's middle, as an index into the arrays of `Truth`."""


def fit_scorers(
    recordings: Sequence[GateInput], gate_features: Sequence[FrameFeatures], training: TrainingSet
) -> tuple[HitScorers, Marked]:
    """The scorers, and the word hits with scores from classifiers that did not see the speaker."""
    weights = ACOUSTIC_WEIGHTS if recordings[0].words.acoustic is not None else (0.0,)
    weight = min(weights, key=lambda w: _loss(recordings, w, training)) if len(weights) > 1 else 0.0
    hypotheses = [Hypotheses(inputs, training.dictionary, weight) for inputs in recordings]

    phonetic_model = None
    costs: Sequence[ByteArray | None] = [None] * len(recordings)
    lexicon = training.dictionary.lexicon
    if len(lexicon.words):
        grams = [h.grams() for h in hypotheses]
        phone = true_phones(grams, training.transcripts, lexicon, training.truth)
        if (phone > 0).any():
            terms, size = training.queries.terms, lexicon.phone_set.size
            phonetic_model, costs = fit_phonetic_model(
                grams, phone, size, training.truth, terms, training.seed
            )
    frame_costs = [h.frame_costs(c) for h, c in zip(hypotheses, costs, strict=True)]

    features = [h.features(a) for h, a in zip(hypotheses, frame_costs, strict=True)]
    marked = _mark(
        [_word_hits(h, f, training) for h, f in zip(hypotheses, features, strict=True)], training
    )
    hidden = 24 if marked.is_real.sum() >= _REAL_HITS_FOR_HIDDEN_LAYER else 0
    *by_fold, words = (_classifier(marked, training, k, hidden) for k in range(N_FOLDS + 1))

    def held_out(values: FloatArray, frame: IntArray) -> FloatArray:
        return np.choose(training.truth.fold[frame], [n.probability(values) for n in by_fold])

    phrases = [
        _phrase_hits(
            h, held_out(f, _frames(r, h.hits.start_s, h.hits.end_s, training.truth)), training
        )
        for r, (h, f) in enumerate(zip(hypotheses, features, strict=True))
    ]
    phonetic = None
    if phonetic_model:
        found = [
            _phonetic_hits(phonetic_model, a, [_word_hits(h, f, training)[0], p[0]], training)
            for a, h, f, p in zip(frame_costs, hypotheses, features, phrases, strict=True)
        ]
        phonetic = _classifier(_mark(found, training), training)
    unknown_words, unknown_above = _unknown_words(gate_features, training)
    scorers = HitScorers(
        acoustic_weight=weight,
        words=words,
        phrases=_classifier(_mark(phrases, training), training),
        phonetic_model=phonetic_model,
        phonetic=phonetic,
        unknown_words=unknown_words,
        unknown_above=unknown_above,
    )
    held_out_hits = marked.hits._replace(score=held_out(marked.features, marked.frame))
    return scorers, marked._replace(hits=held_out_hits)


def _frames(recording: int, start_s: FloatArray, end_s: FloatArray, truth: Truth) -> IntArray:
    frame = truth.offsets[recording] + ((start_s + end_s) / 2 / FRAME_S).astype(np.int64)
    return np.asarray(np.minimum(frame, truth.offsets[recording + 1] - 1))


def _mark(found: Sequence[tuple[Hits, FloatArray]], training: TrainingSet) -> Marked:
    hits = [table for table, _ in found]
    return Marked(
        Hits.join(hits),
        np.concatenate([features for _, features in found]),
        np.concatenate([training.queries.mark(r, table) for r, table in enumerate(hits)]),
        np.concatenate(
            [_frames(r, h.start_s, h.end_s, training.truth) for r, h in enumerate(hits)]
        ),
    )


def _classifier(
    marked: Marked, training: TrainingSet, without: int = N_FOLDS, hidden: int = 0
) -> Network:
    """Fitted inside the target language only: the gate answers for the rest."""
    truth, weight = training.truth, training.queries.weight(marked.hits.label)
    used = truth.is_target[marked.frame] & (truth.fold[marked.frame] != without)
    # Thinning common words by their weight gives the same fit in a fraction of the time.
    used &= np.random.default_rng(training.seed).random(len(used)) < np.sqrt(weight)
    return fit_binary(
        marked.features[used],
        marked.is_real[used],
        np.sqrt(weight[used]),
        hidden=hidden,
        seed=training.seed,
    )


def _word_hits(
    hypotheses: Hypotheses, features: FloatArray, training: TrainingSet
) -> tuple[Hits, FloatArray]:
    """The hits of the words that are training terms."""
    number, hits = training.queries.word_numbers, hypotheses.hits
    term = np.array([number.get(word, -1) for word in hypotheses.inputs.words.symbols])[hits.label]
    is_term, labelled = term >= 0, Hits.of(hits._replace(label=term), hypotheses.rescored)
    return labelled.take(is_term), features[is_term]


def _loss(recordings: Sequence[GateInput], acoustic_weight: float, training: TrainingSet) -> float:
    """Cross-entropy of the best classifier that sees only the two posteriors."""
    found = []
    for inputs in recordings:
        h = Hypotheses(inputs, training.dictionary, acoustic_weight)
        found.append(
            _word_hits(h, np.log(np.column_stack([h.hits.posterior, h.rescored]) + 1e-5), training)
        )
    marked = _mark(found, training)
    log_odds = _classifier(marked, training).log_odds(marked.features)
    weight = training.queries.weight(marked.hits.label) * training.truth.is_target[marked.frame]
    return float(weight @ np.logaddexp(0, np.where(marked.is_real, -log_odds, log_odds)))


def _phrase_hits(
    hypotheses: Hypotheses, score: FloatArray, training: TrainingSet
) -> tuple[Hits, FloatArray]:
    """The training phrases' hits that have a chain, given the `score` of each word's hit."""
    word_hits = Hits.of(hypotheses.hits, score, slack_s=hypotheses.slack_s())
    source, found = ChannelSource(word_hits, WordLattice(hypotheses.lattice())), []
    features: list[FloatArray] = [np.empty((0, 3))]
    for number, term in enumerate(training.queries.terms):
        if len(term.words) > 1 and all(word in source.words.labels for word in term.words):
            phrase = Phrase.exactly(term.words)
            spans, chains = phrase_spans(source.words, phrase), Chains.of(phrase, source.word)
            chain = chains.covering(spans, chains.total)
            spans, chain = spans.take(chain >= 0), chain[chain >= 0]
            found.append(Hits.of(spans, np.exp(chains.weakest[chain])).labelled(number))
            features.append(chains.features()[chain])
    return Hits.join(found), np.concatenate(features)


def _phonetic_hits(
    model: PhoneticModel, frame_costs: FrameCosts, as_words: Sequence[Hits], training: TrainingSet
) -> tuple[Hits, FloatArray]:
    """The phonetic matches that a search would keep, and their features.

    Of overlapping matches it keeps the cheapest, and none that a word hit overrules.
    """
    hits, features = phonetic_candidates(model, frame_costs, training.queries.terms, "both")
    rows = hits.winners(hits.score)
    rows = rows[prefer_words(Hits.join(as_words), hits.take(rows))[1]]
    return hits.take(rows), features[rows]


def _unknown_words(
    gate_features: Sequence[FrameFeatures], training: TrainingSet
) -> tuple[Network | None, float]:
    """The detector of words outside the vocabulary, and its threshold of the best F-measure."""
    truth = training.truth
    unknown = np.zeros(len(truth.fold), np.bool_)
    for words, is_unknown in zip(training.transcripts, truth.split(unknown), strict=True):
        for word in words:
            if not training.dictionary.knows(word.text):
                is_unknown[round(word.start_s / FRAME_S) : round(word.end_s / FRAME_S)] = True
    used = truth.is_target & (np.concatenate([c.speech for c in gate_features]) > 0.5)
    features = np.concatenate([unknown_word_features(c) for c in gate_features])[used]
    unknown = unknown[used]
    if unknown.sum() < _MIN_UNKNOWN_FRAMES:
        return None, 1.0
    network = fit_binary(features, unknown, penalty=100.0)
    probability = network.probability(features)
    order = np.argsort(-probability)
    f_measure = np.cumsum(unknown[order]) / (np.arange(1, len(order) + 1) + unknown.sum())
    return network, float(probability[order[f_measure.argmax()]])
