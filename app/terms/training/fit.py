"""From labelled recordings to a `TermsModel`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import FloatArray
from app.evaluation.twv import Alignment, Word, term_specific
from app.gate.evidence import Detail, Evidence, Kind
from app.gate.training import Truth, Turn, fit_gate
from app.language.training.examples import Example
from app.lattice.tracks import STEP_S
from app.progress import Progress, silent
from app.terms.dictionary import Dictionary
from app.terms.model import GateMode, Variant
from app.terms.search import Gating
from app.terms.training.queries import Queries
from app.terms.training.scorers import Lesson, Marked, fit_scorers

THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
MOST_REJECTED = 0.05
"""The default threshold rejects at most this share of a typical speaker of the target language."""

_NOISE = 0.005
"""Of ATWV on an hour of speech."""


@dataclass(frozen=True)
class LabelledRecording:
    evidence: Evidence
    turns: Sequence[Turn]
    transcript: Sequence[Word]


def fit_variants(
    recordings: Sequence[LabelledRecording],
    dictionary: Dictionary,
    extra: Sequence[Example],
    seed: int,
    progress: Progress = silent,
) -> dict[str, Variant]:
    """A variant for the recordings' own kind of evidence, and for each poorer kind."""
    truth = Truth.of([r.turns for r in recordings], [r.evidence.n_steps for r in recordings])
    transcripts, lesson = [r.transcript for r in recordings], None
    if any(transcripts):
        written = [word for r in recordings for word in r.evidence.words.symbols]
        queries = Queries.draw(transcripts, written, dictionary, seed)
        lesson = Lesson(transcripts, truth, queries, dictionary, seed)

    variants = {}
    for kind in progress(common_kind([r.evidence for r in recordings]).poorer(), "Fitting"):
        evidence = [r.evidence.reduced(kind) for r in recordings]
        paths = [replace(e, speech=e.speech.best_paths()) for e in extra]
        more = extra if kind.phones == Detail.LATTICE else paths
        fitted = fit_gate(evidence, truth, dictionary.lexicon, more, seed)
        in_language = np.concatenate(fitted.in_language)
        thresholds = _safe_thresholds(in_language, truth)
        if lesson is None:
            variants[kind.name] = Variant(fitted.gate, None, "soft", thresholds[-1])
            continue
        scorers, marked = fit_scorers(evidence, fitted.cues, lesson)
        mode, threshold = _best_gating(marked, in_language, thresholds, lesson)
        variants[kind.name] = Variant(fitted.gate, scorers, mode, threshold)
    return variants


def common_kind(recordings: Sequence[Evidence]) -> Kind:
    """The richest kind that every recording with words has."""
    kinds = [evidence.kind for evidence in recordings if evidence.words.n_arcs]
    return Kind(*map(min, zip(*kinds, strict=True)))


def _safe_thresholds(in_language: FloatArray, truth: Truth) -> list[float]:
    target, weight = in_language[truth.is_target], truth.weight[truth.is_target]
    safe = [t for t in THRESHOLDS if np.average(target < t, weights=weight) <= MOST_REJECTED]
    return safe or [THRESHOLDS[0]]


def _best_gating(
    marked: Marked, in_language: FloatArray, thresholds: Sequence[float], lesson: Lesson
) -> tuple[GateMode, float]:
    """The gate, and the hard gate's threshold, with the best ATWV on held-out speakers."""
    hits, speech_s = marked.hits, len(in_language) * STEP_S
    is_word = np.array([len(term.spellings[0]) == 1 for term in lesson.queries.terms])
    alignment = Alignment(hits.term, marked.is_real, lesson.queries.n_true * is_word, speech_s)

    def value(mode: GateMode, threshold: float) -> float:
        score = Gating(mode, threshold).apply(hits, in_language[marked.step])
        return alignment.value(term_specific(score, hits.term, speech_s) >= 0.5)

    # Within the noise, take the threshold that shows the most foreign speech, and the gentler gate.
    hard = {threshold: value("hard", threshold) for threshold in thresholds}
    threshold = max(t for t in thresholds if hard[t] >= max(hard.values()) - _NOISE)
    values: dict[GateMode, float] = {
        "soft": value("soft", 0) + _NOISE,
        "hard": hard[threshold],
        "none": value("none", 0),
    }
    return max(values, key=values.__getitem__), threshold
