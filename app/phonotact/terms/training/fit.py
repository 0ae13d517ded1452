"""From labelled recordings to a `TermsModel`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.evaluation.twv import Alignment, Word, term_specific
from phonotact.gate.inputs import Detail, GateInput, InputType
from phonotact.gate.training import LabelledTurn, Truth, fit_gate
from phonotact.language.training.examples import Example
from phonotact.lattice.tracks import FRAME_S
from phonotact.progress import Progress, silent
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.model import GateMode, Gating, InputModel
from phonotact.terms.training.lattice import TrainingSet, fit_scorers
from phonotact.terms.training.queries import Queries
from phonotact.terms.training.scorers import Examples

THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
MAX_REJECTED = 0.05
"""The default threshold rejects at most this share of a typical speaker of the target language."""

_NOISE = 0.005
"""A difference in ATWV that is within the noise, on an hour of speech."""


@dataclass(frozen=True)
class LabelledRecording:
    inputs: GateInput
    turns: Sequence[LabelledTurn]
    transcript: Sequence[Word]


def fit_input_models(
    recordings: Sequence[LabelledRecording],
    dictionary: Dictionary,
    extra: Sequence[Example],
    seed: int,
    progress: Progress = silent,
) -> dict[str, InputModel]:
    """A model for the recordings' input type, and one for each poorer type."""
    truth = Truth.of([r.turns for r in recordings], [r.inputs.n_frames for r in recordings])
    transcripts, training = [r.transcript for r in recordings], None
    if any(transcripts):
        written = [word for r in recordings for word in r.inputs.words.symbols]
        queries = Queries.draw(transcripts, written, dictionary, seed)
        training = TrainingSet(transcripts, truth, queries, dictionary, seed)

    by_input = {}
    for input_type in progress(common_type([r.inputs for r in recordings]).poorer(), "Fitting"):
        inputs = [r.inputs.reduced(input_type) for r in recordings]
        paths = [replace(e, speech=e.speech.best_paths()) for e in extra]
        more = extra if input_type.phones == Detail.LATTICE else paths
        fitted = fit_gate(inputs, truth, dictionary.lexicon, more, seed)
        in_language = np.concatenate(fitted.in_language)
        thresholds = _safe_thresholds(in_language, truth)
        if training is None:
            by_input[input_type.name] = InputModel(fitted.gate, None, "soft", thresholds[-1])
            continue
        scorers, examples = fit_scorers(inputs, fitted.features, training)
        mode, threshold = _best_gating(examples, in_language, thresholds, training)
        by_input[input_type.name] = InputModel(fitted.gate, scorers, mode, threshold)
    return by_input


def common_type(recordings: Sequence[GateInput]) -> InputType:
    """The richest input type that every recording with words has."""
    types = [inputs.type for inputs in recordings if inputs.words.n_arcs]
    return InputType(*map(min, zip(*types, strict=True)))


def _safe_thresholds(in_language: FloatArray, truth: Truth) -> list[float]:
    target, weight = in_language[truth.is_target], truth.weight[truth.is_target]
    safe = [t for t in THRESHOLDS if np.average(target < t, weights=weight) <= MAX_REJECTED]
    return safe or [THRESHOLDS[0]]


def _best_gating(
    examples: Examples, in_language: FloatArray, thresholds: Sequence[float], training: TrainingSet
) -> tuple[GateMode, float]:
    """The gate, and the hard gate's threshold, with the best ATWV on held-out speakers."""
    hits, speech_s = examples.hits, len(in_language) * FRAME_S
    is_word = np.array([len(term.words) == 1 for term in training.queries.terms])
    alignment = Alignment(hits.label, examples.is_real, training.queries.n_true * is_word, speech_s)

    def value(mode: GateMode, threshold: float) -> float:
        score = hits.score * Gating(mode, threshold).factor(in_language[examples.frame])
        return alignment.value(term_specific(score, hits.label, speech_s) >= 0.5)

    # Within the noise, take the threshold that shows the most foreign speech, and the gentler gate.
    hard = {threshold: value("hard", threshold) for threshold in thresholds}
    threshold = max(t for t in thresholds if hard[t] >= max(hard.values()) - _NOISE)
    values: dict[GateMode, float] = {
        "soft": value("soft", 0) + _NOISE,
        "hard": hard[threshold],
        "none": value("none", 0),
    }
    return max(values, key=values.__getitem__), threshold
