"""One query: expand it, score it, and decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from app.arrays import FloatArray, IntArray, softmax
from app.errors import InputError, quoted
from app.language import timeline
from app.language.calibration import detection_llr
from app.language.corpus import Corpus, Entry, Shelf
from app.language.feedback import Expansion, FeedbackSettings, expand, top
from app.language.model import Analysis, LanguageModel, Pipeline, Scorers
from app.language.speech import PIECE_S, Speech
from app.language.untrained import Untrained

LEAST_SPEECH_S = 0.5
_SHOWN = 5
"""`labelled` uses all of the users' references, and shows this many of the nearest."""

Reason = Literal["no_speech", "too_little_speech", "unknown_language"]


@dataclass(frozen=True)
class Question:
    """What is asked about the speech. None means the model's default."""

    pipeline: Pipeline | None = None
    expansion: Expansion | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Overrides of `FeedbackSettings`."""
    candidates: Sequence[str] | None = None
    priors: Mapping[str, float] | None = None
    speaker: str | None = None
    """References by this speaker are not used as neighbours."""
    timeline: bool = False


class Span(NamedTuple):
    start_s: float
    end_s: float
    speech_s: float
    language: str
    probability: float


@dataclass(frozen=True)
class Answer:
    languages: list[str]
    log_likelihood: FloatArray
    llr: FloatArray
    probability: FloatArray
    reason: Reason | None
    """Why no language is named, if none is."""
    speech_s: float
    pipeline: Pipeline
    expansion: Expansion
    feedback: list[tuple[Entry, float]]
    spans: list[Span] | None
    notes: list[str]

    @property
    def language(self) -> str | None:
        return None if self.reason else self.languages[int(self.probability.argmax())]


def identify(model: LanguageModel, corpus: Corpus, speech: Speech, question: Question) -> Answer:
    analysis, notes = Analysis(model, speech), list[str]()
    pipeline, expansion = _method(model, analysis, question, notes)
    shelf = _shelf(corpus, pipeline, expansion)
    allowed = None if question.speaker is None else shelf.not_of(question.speaker)
    has_neighbours = len(shelf) > 0 and (allowed is None or bool(allowed.any()))
    if expansion not in ("none", "labelled") and not has_neighbours:
        notes.append(f"There are no references for `{expansion}` to use, so it was not applied.")
        expansion = "none"

    labelled = expansion == "labelled"
    output = analysis.outputs(pipeline).mean(axis=0, keepdims=True)
    feedback: list[tuple[Entry, float]] = []
    if labelled and has_neighbours:
        cosines = shelf.bank.cosines(output)
        nearest = top(cosines, _SHOWN)[0]
        feedback = _named(shelf, nearest, cosines[0, nearest])
        output = analysis.outputs(pipeline, corpus.scorers).mean(axis=0, keepdims=True)
    elif expansion != "none" and not labelled:
        settings = _settings(model.feedback[pipeline], question, notes)
        output, rows, cosines = expand(output, shelf.bank, expansion, settings, allowed)
        feedback = _named(shelf, rows[0], cosines[0])

    calibration = analysis.profile.calibrations[pipeline]["none" if labelled else expansion]
    scores = (
        model.published.scores(output) if pipeline == "published" and model.published else output
    )
    scorers = corpus.scorers if labelled else model.scorers
    untrained = Untrained.of(speech, scorers.languages)
    log_likelihood = calibration(scores, np.array([speech.speech_s / PIECE_S]))
    if untrained:
        log_likelihood = untrained.extend(log_likelihood, analysis.pieces.edges_s[[0, -1]])
    choice = _Choice.of(scorers.languages + (untrained.languages if untrained else ()), question)
    chosen = log_likelihood[0, choice.columns]
    # A caller who lists the candidates has ruled out everything else.
    is_open = question.candidates is None and untrained is None
    return Answer(
        choice.languages,
        chosen,
        detection_llr(chosen)
        if len(chosen) > 1
        else detection_llr(log_likelihood[0])[choice.columns],
        softmax(chosen + choice.log_prior),
        _reason(
            speech, is_open and calibration.per_piece(scores).max() < calibration.unknown_below
        ),
        speech.speech_s,
        pipeline,
        expansion,
        feedback,
        _spans(model, scorers, untrained, speech, choice) if question.timeline else None,
        notes,
    )


def _method(
    model: LanguageModel, analysis: Analysis, question: Question, notes: list[str]
) -> tuple[Pipeline, Expansion]:
    if question.pipeline == "published" and question.expansion == "labelled":
        raise InputError("`labelled` belongs to the `discriminant` pipeline", field="expansion")
    pipeline = question.pipeline or model.pipeline
    if question.expansion == "labelled":
        pipeline = "discriminant"
    if pipeline not in analysis.profile.calibrations:
        needs = (
            "the published pipeline needs phones from all of: "
            f"{', '.join(model.recognizers.phones)}"
        )
        if question.pipeline:
            raise InputError(needs, field="phones")
        notes.append(f"The discriminant was used, since {needs}.")
        pipeline = "discriminant"
    if pipeline == model.pipeline:
        return pipeline, question.expansion or model.expansion
    return pipeline, question.expansion or ("none" if pipeline == "published" else "labelled")


def _shelf(corpus: Corpus, pipeline: Pipeline, expansion: Expansion) -> Shelf:
    if expansion == "labelled":
        return corpus.labelled
    return (corpus.clusters if expansion == "clusters" else corpus.pieces)[pipeline]


def _settings(default: FeedbackSettings, question: Question, notes: list[str]) -> FeedbackSettings:
    settings = replace(default, **question.settings)
    if settings.gamma >= 1 + settings.beta:
        raise InputError("`gamma` must be less than 1 + `beta`", field="settings")
    if settings != default:
        notes.append("Scores are calibrated for the model's own `settings`, not for these.")
    return settings


def _named(shelf: Shelf, rows: IntArray, cosines: FloatArray) -> list[tuple[Entry, float]]:
    return list(zip(shelf.entries[rows].tolist(), cosines.clip(-1, 1).tolist(), strict=True))


def _reason(speech: Speech, is_strange: bool) -> Reason | None:
    if speech.speech_s < LEAST_SPEECH_S:
        return "too_little_speech" if speech.speech_s else "no_speech"
    return "unknown_language" if is_strange else None


class _Choice(NamedTuple):
    """The languages to choose among, where they are in the scores, and their priors."""

    languages: list[str]
    columns: list[int]
    log_prior: FloatArray

    @classmethod
    def of(cls, known: Sequence[str], question: Question) -> "_Choice":
        for name, given in [("candidates", question.candidates), ("priors", question.priors)]:
            if unknown := [language for language in given or () if language not in known]:
                cause = f"{quoted(unknown[0])} is not one of the languages: {', '.join(known)}"
                raise InputError(cause, field=name)
        columns = [k for k, name in enumerate(known) if name in (question.candidates or known)]
        languages = [known[k] for k in columns]
        if not question.priors:
            return cls(languages, columns, np.zeros(len(columns)))
        priors = {name: p for name, p in question.priors.items() if name in languages}
        n_unlisted, rest = len(languages) - len(priors), 1 - sum(priors.values())
        if n_unlisted and rest < -1e-6:
            cause = "they sum to over 1, which leaves nothing for the languages that are not listed"
            raise InputError(cause, field="priors")
        prior = np.array([priors.get(name, rest / max(n_unlisted, 1)) for name in languages])
        if not (prior > 0).any():
            raise InputError("every candidate has a prior of 0", field="priors")
        return cls(languages, columns, np.log(np.maximum(prior, 1e-300)))


def _spans(
    model: LanguageModel,
    scorers: Scorers,
    untrained: Untrained | None,
    speech: Speech,
    choice: _Choice,
) -> list[Span]:
    if not speech.timed:
        raise InputError("a timeline needs output with times, such as a CTM", field="timeline")
    if speech.speech_s < LEAST_SPEECH_S:
        return []
    steps = Analysis(model, speech, timeline.STEP_S)
    outputs = steps.outputs("discriminant", scorers)
    calibration = steps.profile.calibrations["discriminant"]["none"]
    size, edges_s = steps.pieces.size, steps.pieces.edges_s

    def scored(means: FloatArray, sizes: FloatArray, between_s: FloatArray) -> FloatArray:
        log_likelihood = calibration(means, sizes)
        return (untrained.extend(log_likelihood, between_s) if untrained else log_likelihood)[
            :, choice.columns
        ]

    # A prior counts once. Only a prior of 0 counts at every step.
    log_likelihood = scored(outputs, np.full(len(outputs), size), edges_s)
    log_likelihood[0] += choice.log_prior
    log_likelihood[:, choice.log_prior < -600] = -1e9
    edges, language = timeline.runs(log_likelihood)
    lengths = np.diff(edges)
    means = np.add.reduceat(outputs, edges[:-1]) / lengths[:, None]
    probability = softmax(scored(means, size * lengths, edges_s[edges]) + choice.log_prior)
    return [
        Span(
            float(edges_s[edges[k]]),
            float(edges_s[edges[k + 1]]),
            float(size * n * PIECE_S),
            choice.languages[own],
            float(probability[k, own]),
        )
        for k, (n, own) in enumerate(zip(lengths, language, strict=True))
    ]
