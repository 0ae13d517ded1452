"""The hit scorers of the lattice backend, for one type of input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from phonotact.arrays import ByteArray
from phonotact.evaluation.twv import Word
from phonotact.gate.features import FrameFeatures
from phonotact.gate.inputs import GateInput
from phonotact.gate.training import Truth
from phonotact.lattice.tracks import FRAME_S
from phonotact.network import Network, fit_binary
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.features import FrameCosts, Hypotheses, unknown_word_features
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Candidates
from phonotact.terms.matchers.phones import PhoneMatcher
from phonotact.terms.model import HitScorers
from phonotact.terms.training.phonetic import fit_phonetic_model, true_phones
from phonotact.terms.training.queries import Queries
from phonotact.terms.training.scorers import UNFITTED, Examples, Proposals, Trainer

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

    @property
    def trainer(self) -> Trainer:
        # Thinning common words by their weight gives the same fit in a fraction of the time.
        weight = self.queries.weight
        return Trainer(self.queries, weight, np.sqrt(weight), self.truth, self.seed)


def fit_scorers(
    recordings: Sequence[GateInput], gate_features: Sequence[FrameFeatures], training: TrainingSet
) -> tuple[HitScorers, Examples]:
    """The scorers, and the word hits with scores from classifiers that did not see the speaker."""
    weight = 0.0
    if recordings[0].words.acoustic is not None:
        weight = min(ACOUSTIC_WEIGHTS, key=partial(_loss, recordings, training))
    hypotheses = [Hypotheses(inputs, training.dictionary, weight) for inputs in recordings]

    model, lexicon, terms = None, training.dictionary.lexicon, training.queries.terms
    costs: Sequence[ByteArray | None] = [None] * len(recordings)
    if len(lexicon.words):
        grams = [h.grams() for h in hypotheses]
        phone = true_phones(grams, training.transcripts, lexicon, training.truth)
        if (phone > 0).any():
            model, costs = fit_phonetic_model(
                grams, phone, lexicon.phone_set.size, training.truth, terms, training.seed
            )

    def proposals(h: Hypotheses, costs: FrameCosts) -> Proposals:
        words = Candidates(Hits.of(h.hits, h.rescored, slack_s=h.slack_s()), h.features(costs))
        if model is None:
            return Proposals(h.lattice(), words)
        by_sound = partial(PhoneMatcher(UNFITTED, model).candidates, costs, terms, "both")
        return Proposals(h.lattice(), words, by_sound)

    fitted = training.trainer.fit(
        [proposals(h, h.frame_costs(c)) for h, c in zip(hypotheses, costs, strict=True)],
        hidden=lambda n_real: 24 if n_real >= _REAL_HITS_FOR_HIDDEN_LAYER else 0,
    )
    unknown_words, unknown_above = _unknown_words(gate_features, training)
    scorers = HitScorers(
        acoustic_weight=weight,
        words=fitted.words,
        phrases=fitted.phrases,
        phonetic_model=model,
        phonetic=fitted.by_sound,
        unknown_words=unknown_words,
        unknown_above=unknown_above,
    )
    return scorers, fitted.word_examples


def _loss(recordings: Sequence[GateInput], training: TrainingSet, acoustic_weight: float) -> float:
    """Cross-entropy of the best classifier that sees only the two posteriors."""
    trainer, found = training.trainer, []
    for inputs in recordings:
        h = Hypotheses(inputs, training.dictionary, acoustic_weight)
        features = np.log(np.column_stack([h.hits.posterior, h.rescored]) + 1e-5)
        words = Candidates(Hits.of(h.hits, h.rescored), features)
        found.append(trainer.of_terms(inputs.words, words))
    examples = trainer.examples(found)
    log_odds = trainer.classifier(examples).log_odds(examples.features)
    weight = trainer.weight[examples.hits.label] * training.truth.is_target[examples.frame]
    return float(weight @ np.logaddexp(0, np.where(examples.is_real, -log_odds, log_odds)))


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
