"""Fitting the classifiers that turn hits into probabilities, for one kind of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.arrays import BoolArray, ByteArray, FloatArray, IntArray, group_offsets
from app.evaluation.twv import Word
from app.gate.cues import Cues
from app.gate.evidence import Evidence
from app.gate.training import N_FOLDS, Truth
from app.lattice.tracks import STEP_S
from app.network import Network, fit_binary
from app.terms.dictionary import Dictionary
from app.terms.features import Hypotheses, Surroundings, phrase_features
from app.terms.model import Scorers
from app.terms.phrases import Links, phrase_spans
from app.terms.recording import unknown_word_features
from app.terms.search import LINK_FLOOR, Hits, best_chain, link, sound_candidates
from app.terms.sounds import SoundModel
from app.terms.training.queries import Queries
from app.terms.training.sounds import fit_sounds, true_phones

ACOUSTIC_WEIGHTS = (0.0, 0.0125, 0.025, 0.05, 0.1, 0.2)
_REAL_HITS_FOR_HIDDEN_LAYER = 1000
_FEWEST_UNKNOWN_STEPS = 100


@dataclass(frozen=True)
class Lesson:
    """What is the same for every kind of evidence."""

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
    step: IntArray
    """Where each one's middle is in the `Truth`."""


def fit_scorers(
    recordings: Sequence[Evidence], cues: Sequence[Cues], lesson: Lesson
) -> tuple[Scorers, Marked]:
    """The scorers, and the word hits with scores from classifiers that did not see the speaker."""
    weights = ACOUSTIC_WEIGHTS if recordings[0].words.acoustic is not None else (0.0,)
    weight = min(weights, key=lambda w: _loss(recordings, w, lesson)) if len(weights) > 1 else 0.0
    hypotheses = [Hypotheses(evidence, lesson.dictionary, weight) for evidence in recordings]

    sound_model = None
    costs: Sequence[ByteArray | None] = [None] * len(recordings)
    lexicon = lesson.dictionary.lexicon
    if len(lexicon.words):
        grams = [h.grams() for h in hypotheses]
        phone = true_phones(grams, lesson.transcripts, lexicon, lesson.truth)
        if (phone > 0).any():
            terms, size = lesson.queries.terms, lexicon.phone_set.size
            sound_model, costs = fit_sounds(grams, phone, size, lesson.truth, terms, lesson.seed)
    around = [h.surroundings(c) for h, c in zip(hypotheses, costs, strict=True)]

    features = [h.features(a) for h, a in zip(hypotheses, around, strict=True)]
    marked = _mark(
        [_asked(h, f, lesson) for h, f in zip(hypotheses, features, strict=True)], lesson
    )
    hidden = 24 if marked.is_real.sum() >= _REAL_HITS_FOR_HIDDEN_LAYER else 0
    *by_fold, words = (_classifier(marked, lesson, k, hidden) for k in range(N_FOLDS + 1))

    def held_out(values: FloatArray, step: IntArray) -> FloatArray:
        return np.choose(lesson.truth.fold[step], [n.probability(values) for n in by_fold])

    phrases = [
        _phrases(h, held_out(f, _steps(r, h.hits.start_s, h.hits.end_s, lesson.truth)), lesson)
        for r, (h, f) in enumerate(zip(hypotheses, features, strict=True))
    ]
    sounds = None
    if sound_model:
        found = [
            _sounds(sound_model, a, [_asked(h, f, lesson)[0], p[0]], lesson)
            for a, h, f, p in zip(around, hypotheses, features, phrases, strict=True)
        ]
        sounds = _classifier(_mark(found, lesson), lesson)
    scorers = Scorers(
        weight,
        words,
        _classifier(_mark(phrases, lesson), lesson),
        sound_model,
        sounds,
        *_unknown_words(cues, lesson),
    )
    return scorers, marked._replace(
        hits=marked.hits._replace(score=held_out(marked.features, marked.step))
    )


def _steps(recording: int, start_s: FloatArray, end_s: FloatArray, truth: Truth) -> IntArray:
    step = truth.offsets[recording] + ((start_s + end_s) / 2 / STEP_S).astype(np.int64)
    return np.asarray(np.minimum(step, truth.offsets[recording + 1] - 1))


def _mark(found: Sequence[tuple[Hits, FloatArray]], lesson: Lesson) -> Marked:
    hits = [own for own, _ in found]
    return Marked(
        Hits.join(hits),
        np.concatenate([features for _, features in found]),
        np.concatenate([lesson.queries.mark(r, own) for r, own in enumerate(hits)]),
        np.concatenate([_steps(r, h.start_s, h.end_s, lesson.truth) for r, h in enumerate(hits)]),
    )


def _classifier(marked: Marked, lesson: Lesson, without: int = N_FOLDS, hidden: int = 0) -> Network:
    """Fitted inside the target language only: the gate answers for the rest."""
    truth, weight = lesson.truth, lesson.queries.weight(marked.hits.term)
    used = truth.is_target[marked.step] & (truth.fold[marked.step] != without)
    # Thinning common words by their weight gives the same fit in a fraction of the time.
    used &= np.random.default_rng(lesson.seed).random(len(used)) < np.sqrt(weight)
    return fit_binary(
        marked.features[used],
        marked.is_real[used],
        np.sqrt(weight[used]),
        hidden=hidden,
        seed=lesson.seed,
    )


def _asked(hypotheses: Hypotheses, features: FloatArray, lesson: Lesson) -> tuple[Hits, FloatArray]:
    """The hits of the words that are training terms."""
    number, hits = lesson.queries.word_numbers, hypotheses.hits
    term = np.array([number.get(word, -1) for word in hypotheses.evidence.words.symbols])[
        hits.label
    ]
    return Hits(term, *hits[1:], hypotheses.rescored).take(term >= 0), features[term >= 0]


def _loss(recordings: Sequence[Evidence], acoustic_weight: float, lesson: Lesson) -> float:
    """Cross-entropy of the best classifier that sees only the two posteriors."""
    found = []
    for evidence in recordings:
        h = Hypotheses(evidence, lesson.dictionary, acoustic_weight)
        found.append(
            _asked(h, np.log(np.column_stack([h.hits.posterior, h.rescored]) + 1e-5), lesson)
        )
    marked = _mark(found, lesson)
    log_odds = _classifier(marked, lesson).log_odds(marked.features)
    weight = lesson.queries.weight(marked.hits.term) * lesson.truth.is_target[marked.step]
    return float(weight @ np.logaddexp(0, np.where(marked.is_real, -log_odds, log_odds)))


def _phrases(hypotheses: Hypotheses, score: FloatArray, lesson: Lesson) -> tuple[Hits, FloatArray]:
    lattice, hits = hypotheses.lattice(), hypotheses.hits
    label = {word: k for k, word in enumerate(lattice.symbols)}
    first_hit = group_offsets(hits.label, len(label))
    links = Links(hits.start_s, hits.end_s, score, hypotheses.slack_s())
    found = []
    features: list[FloatArray] = [np.empty((0, 3))]
    for number, term in enumerate(lesson.queries.terms):
        words = term.spellings[0]
        if len(words) > 1 and all(word in label for word in words):
            rows = [slice(*first_hit[label[word] : label[word] + 2]) for word in words]
            spans = phrase_spans(lattice, [label[word] for word in words])
            linked = link([links.take(own) for own in rows])
            chain = best_chain(spans, linked)
            spans, chain = spans.take(chain >= 0), chain[chain >= 0]
            found.append(
                Hits(np.full(len(chain), number), *spans[1:], np.exp(linked.weakest[chain]))
            )
            features.append(phrase_features(linked, len(words))[chain])
    return Hits.join(found), np.concatenate(features)


def _sounds(
    model: SoundModel, around: Surroundings, as_words: Sequence[Hits], lesson: Lesson
) -> tuple[Hits, FloatArray]:
    """The candidates that a search would keep: the cheapest of each overlap, beside no word hit."""
    hits, features = sound_candidates(model, around, lesson.queries.terms, "both")
    words = Hits.join([found.take(found.score >= LINK_FLOOR) for found in as_words])
    rank = np.concatenate([hits.score, np.full(len(words.term), np.inf)])
    rows = Hits.join([hits, words]).winners(rank)
    rows = rows[rows < len(hits.term)]
    return hits.take(rows), features[rows]


def _unknown_words(cues: Sequence[Cues], lesson: Lesson) -> tuple[Network | None, float]:
    """The detector of words outside the vocabulary, and its threshold of the best F-measure."""
    truth = lesson.truth
    unknown = np.zeros(len(truth.fold), np.bool_)
    for words, own in zip(lesson.transcripts, truth.split(unknown), strict=True):
        for word in words:
            if not lesson.dictionary.knows(word.text):
                own[round(word.start_s / STEP_S) : round(word.end_s / STEP_S)] = True
    used = truth.is_target & (np.concatenate([c.speech for c in cues]) > 0.5)
    features = np.concatenate([unknown_word_features(c) for c in cues])[used]
    unknown = unknown[used]
    if unknown.sum() < _FEWEST_UNKNOWN_STEPS:
        return None, 1.0
    network = fit_binary(features, unknown, penalty=100.0)
    probability = network.probability(features)
    order = np.argsort(-probability)
    f_measure = np.cumsum(unknown[order]) / (np.arange(1, len(order) + 1) + unknown.sum())
    return network, float(probability[order[f_measure.argmax()]])
