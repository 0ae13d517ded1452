"""Expand each utterance, score it, and decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.spans import LanguageSpan
from phonotact.errors import InputError
from phonotact.language import neighbours, timeline
from phonotact.language.choice import Choice
from phonotact.language.corpus import Corpus, Entry, ReferenceIndex
from phonotact.language.feedback import Expansion, FeedbackSettings, expand
from phonotact.language.inputs import LidInput
from phonotact.language.likelihoods import Languages
from phonotact.language.model import Analysis, LanguageIdModel, Pipeline

MIN_SPEECH_S = 0.5
_SURELY_UNKNOWN = 0.75
"""If an unknown language is more probable than this, none is named. Below it, the best guess is
still often right."""

_SHOWN = 5
"""`labelled` uses all of the users' references, and shows this many of the nearest."""

Reason = Literal["no_speech", "too_little_speech", "unknown_language"]


@dataclass(frozen=True)
class LidOptions:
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


@dataclass(frozen=True)
class Answers:
    """A row for each utterance, and a column for each of `languages`."""

    languages: list[str]
    log_likelihood: FloatArray
    llr: FloatArray
    probability: FloatArray
    """Where the speech may be in an unknown language, a row's sum falls short of 1 by that."""
    reasons: list[Reason | None]
    """Why no language is named, if none is."""
    speech_s: FloatArray
    feedback: list[list[tuple[Entry, float]]]
    pipeline: Pipeline
    expansion: Expansion
    spans: list[LanguageSpan] | None
    """The timeline, which only a single utterance has."""
    notes: list[str]
    mixture: list[LanguageSpan] | None = None
    """The timeline, whether asked for or not, if a second language has a real share of it."""

    @property
    def named(self) -> list[str | None]:
        best = zip(self.reasons, self.probability.argmax(axis=1).tolist(), strict=True)
        return [None if reason else self.languages[column] for reason, column in best]


def identify(
    model: LanguageIdModel, corpus: Corpus, speech: LidInput, options: LidOptions
) -> Answers:
    """Name the language of each utterance in `speech`, with feedback from the references."""
    analysis, notes = Analysis(model, speech), list[str]()
    pipeline, asked = _method(model, analysis, options, notes)
    expansion, outputs, nearest, cosines = _expanded(
        analysis, corpus, pipeline, asked, options, notes
    )
    is_labelled = expansion == "labelled"
    languages = Languages(analysis, corpus.scorers if is_labelled else model.scorers)
    choice = Choice.of(languages.names, options.candidates, options.priors)
    calibration = analysis.backend.calibrations[pipeline]["none" if is_labelled else expansion]
    published = model.published if pipeline == "published" else None
    scores = published.scores(outputs) if published else outputs
    found = languages.likelihoods(analysis, analysis.windows, scores, calibration)

    if is_labelled and nearest.size:
        signatures = neighbours.signature(analysis, analysis.windows)
        found = neighbours.lifted(found, neighbours.likeness(signatures, nearest, languages.names))
        nearest, cosines = nearest[:, :_SHOWN], cosines[:, :_SHOWN]

    spans = None
    if _has_timeline(speech, is_asked=options.timeline):
        steps = timeline.Steps(model, corpus if is_labelled else Corpus.empty(model), speech)
        spans = timeline.Timeline.of(steps, choice)
    # Phones place a change of language too poorly to overrule the whole.
    mixture = spans if spans and speech.embeddings and timeline.is_mixed(spans.spans) else None
    found, probability = mixture.overall() if mixture else (found, choice.probability(found))
    is_unknown = choice.is_open & (
        found.fits_none | (1 - probability.sum(axis=1) > _SURELY_UNKNOWN)
    )
    pairs = zip(nearest.tolist(), cosines.tolist(), strict=True)
    return Answers(
        languages=choice.languages,
        log_likelihood=found.known.take(choice.columns, axis=1),
        llr=choice.llr(found),
        probability=probability,
        reasons=list(map(_reason, speech.each_s.tolist(), is_unknown.tolist())),
        speech_s=speech.each_s,
        feedback=[list(zip(*pair, strict=True)) for pair in pairs],
        pipeline=pipeline,
        expansion=expansion,
        spans=timeline.without_silence(spans.spans if spans else [], speech)
        if options.timeline
        else None,
        notes=notes,
        mixture=mixture.spans if mixture else None,
    )


def _expanded(
    analysis: Analysis,
    corpus: Corpus,
    pipeline: Pipeline,
    expansion: Expansion,
    options: LidOptions,
    notes: list[str],
) -> tuple[Expansion, FloatArray, np.ndarray, FloatArray]:
    """The expansion that could be applied, and each utterance's output vector after it.

    Then the `Entry` of the nearest references and their cosines, both (n_utterances, n).
    """
    outputs = analysis.windows.means(analysis.outputs(pipeline))
    index = _reference_index(corpus, pipeline, expansion)
    # `labelled` learns from all of the users' references, whoever spoke them.
    speaker = None if expansion == "labelled" else options.speaker
    allowed = None if speaker is None else index.not_of(speaker)
    if expansion == "none" or not (len(index) if allowed is None else allowed.any()):
        if expansion not in ("none", "labelled"):
            notes.append(
                f"There are no references for `{expansion}` to use, so it was not applied."
            )
            expansion = "none"
        if expansion == "labelled" and analysis.model.taught:
            outputs = analysis.windows.means(analysis.outputs(pipeline, corpus.scorers))
        return expansion, outputs, outputs[:, :0], outputs[:, :0]
    if expansion == "labelled":
        nearest, cosines = neighbours.candidates(outputs, index)
        outputs = analysis.windows.means(analysis.outputs(pipeline, corpus.scorers))
    else:
        settings = _settings(analysis.model.feedback[pipeline], options, notes)
        outputs, rows, cosines = expand(outputs, index.vector_index, expansion, settings, allowed)
        nearest = index.entries[rows]
    return expansion, outputs, nearest, cosines.clip(-1, 1)


def _method(
    model: LanguageIdModel, analysis: Analysis, options: LidOptions, notes: list[str]
) -> tuple[Pipeline, Expansion]:
    """The pipeline and the expansion to use: those asked for, or else the model's defaults."""
    if options.pipeline == "published" and options.expansion == "labelled":
        raise InputError("`labelled` belongs to the `discriminant` pipeline", field="expansion")
    pipeline = options.pipeline or model.pipeline
    if options.expansion == "labelled":
        pipeline = "discriminant"
    if pipeline not in analysis.backend.calibrations:
        names = ", ".join(model.recognizers.phones)
        needs = f"the published pipeline needs phones from all of: {names}"
        if options.pipeline:
            raise InputError(needs, field="phones")
        notes.append(f"The discriminant was used, since {needs}.")
        pipeline = "discriminant"
    if pipeline == model.pipeline:
        return pipeline, options.expansion or model.expansion
    return pipeline, options.expansion or ("none" if pipeline == "published" else "labelled")


def _reference_index(corpus: Corpus, pipeline: Pipeline, expansion: Expansion) -> ReferenceIndex:
    if expansion == "labelled":
        return corpus.labelled
    return (corpus.clusters if expansion == "clusters" else corpus.windows)[pipeline]


def _settings(default: FeedbackSettings, options: LidOptions, notes: list[str]) -> FeedbackSettings:
    settings = replace(default, **options.settings)
    if settings.gamma >= 1 + settings.beta:
        raise InputError("`gamma` must be less than 1 + `beta`", field="settings")
    if settings != default:
        notes.append("Scores are calibrated for the model's own `settings`, not for these.")
    return settings


def _reason(speech_s: float, is_unknown: bool) -> Reason | None:
    if speech_s < MIN_SPEECH_S:
        return "too_little_speech" if speech_s else "no_speech"
    return "unknown_language" if is_unknown else None


def _has_timeline(speech: LidInput, *, is_asked: bool) -> bool:
    """Even unasked, audio of several windows gets one, to tell whether it mixes languages."""
    if is_asked and not speech.timed:
        raise InputError("a timeline needs output with times, such as a CTM", field="timeline")
    has_windows = speech.timed and any(len(e.start_s) > 1 for e in speech.embeddings.values())
    return speech.speech_s >= MIN_SPEECH_S and (is_asked or has_windows)
