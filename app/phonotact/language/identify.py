"""Expand each utterance, score it, and decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.decoded.spans import LanguageSpan
from phonotact.errors import InputError, quoted
from phonotact.language import timeline
from phonotact.language.calibration import Calibration, detection_llr
from phonotact.language.corpus import Corpus, Entry, ReferenceIndex
from phonotact.language.feedback import Expansion, FeedbackSettings, expand
from phonotact.language.inputs import CHUNK_S, LidInput
from phonotact.language.model import Analysis, LanguageIdModel, Pipeline, StreamScorers
from phonotact.language.untrained import Untrained

MIN_SPEECH_S = 0.5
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
    reasons: list[Reason | None]
    """Why no language is named, if none is."""
    speech_s: FloatArray
    feedback: list[list[tuple[Entry, float]]]
    pipeline: Pipeline
    expansion: Expansion
    spans: list[LanguageSpan] | None
    """The timeline, which only a single utterance has."""
    notes: list[str]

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
    expansion, outputs, feedback = _expanded(analysis, corpus, pipeline, asked, options, notes)
    scorers = corpus.scorers if expansion == "labelled" else model.scorers
    calibrations = analysis.backend.calibrations[pipeline]
    calibration = calibrations["none" if expansion == "labelled" else expansion]
    published = model.published if pipeline == "published" else None
    scores = published.scores(outputs) if published else outputs

    choice, chunks = _Choice.of(speech, scorers.languages, options), analysis.chunks
    every = choice.likelihoods(calibration, scores, speech.each_s, chunks.edges_s[chunks.first])
    chosen = every[:, choice.columns]
    # A caller who lists the candidates has ruled out everything else.
    is_open = options.candidates is None and choice.untrained is None
    is_unknown = (calibration.per_chunk(scores).max(axis=1) < calibration.unknown_below) & is_open
    llr = detection_llr(chosen) if chosen.shape[1] > 1 else detection_llr(every)[:, choice.columns]
    return Answers(
        languages=choice.languages,
        log_likelihood=chosen,
        llr=llr,
        probability=softmax(chosen + choice.log_prior),
        reasons=list(map(_reason, speech.each_s.tolist(), is_unknown.tolist())),
        speech_s=speech.each_s,
        feedback=feedback,
        pipeline=pipeline,
        expansion=expansion,
        spans=_spans(model, scorers, speech, choice) if options.timeline else None,
        notes=notes,
    )


def _expanded(
    analysis: Analysis,
    corpus: Corpus,
    pipeline: Pipeline,
    expansion: Expansion,
    options: LidOptions,
    notes: list[str],
) -> tuple[Expansion, FloatArray, list[list[tuple[Entry, float]]]]:
    """The expansion that could be applied, the output vectors after it, and the feedback."""
    outputs = analysis.chunks.means(analysis.outputs(pipeline))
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
        return expansion, outputs, [[]] * len(outputs)
    if expansion == "labelled":
        rows, cosines = index.vector_index.nearest(outputs, _SHOWN)
        outputs = analysis.chunks.means(analysis.outputs(pipeline, corpus.scorers))
    else:
        settings = _settings(analysis.model.feedback[pipeline], options, notes)
        outputs, rows, cosines = expand(outputs, index.vector_index, expansion, settings, allowed)
    found = zip(index.entries[rows].tolist(), cosines.clip(-1, 1).tolist(), strict=True)
    return expansion, outputs, [list(zip(*pairs, strict=True)) for pairs in found]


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
    return (corpus.clusters if expansion == "clusters" else corpus.chunks)[pipeline]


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


class _Choice(NamedTuple):
    """The languages to choose among, where they are in the scores, and their priors."""

    languages: list[str]
    columns: list[int]
    log_prior: FloatArray
    untrained: Untrained | None

    @classmethod
    def of(cls, speech: LidInput, trained: tuple[str, ...], options: LidOptions) -> "_Choice":
        untrained = Untrained.of(speech, trained)
        known = trained + (untrained.languages if untrained else ())
        for name, given in [("candidates", options.candidates), ("priors", options.priors)]:
            if unknown := [language for language in given or () if language not in known]:
                cause = f"{quoted(unknown[0])} is not one of the languages: {', '.join(known)}"
                raise InputError(cause, field=name)
        columns = [k for k, name in enumerate(known) if name in (options.candidates or known)]
        languages = [known[k] for k in columns]
        return cls(languages, columns, _log_prior(languages, options.priors), untrained)

    def likelihoods(
        self,
        calibration: Calibration,
        scores: FloatArray,
        speech_s: FloatArray,
        edges_s: FloatArray,
    ) -> FloatArray:
        """Log likelihoods (n, n_known_languages) of the n segments between `edges_s` (n + 1,)."""
        trained = calibration(scores, speech_s / CHUNK_S)
        return self.untrained.extend(trained, edges_s) if self.untrained else trained


def _log_prior(languages: list[str], given: Mapping[str, float] | None) -> FloatArray:
    if not given:
        return np.zeros(len(languages))
    priors = {name: p for name, p in given.items() if name in languages}
    n_unlisted, rest = len(languages) - len(priors), 1 - sum(priors.values())
    if n_unlisted and rest < -1e-6:
        cause = "they sum to over 1, which leaves nothing for the languages that are not listed"
        raise InputError(cause, field="priors")
    prior = np.array([priors.get(name, rest / max(n_unlisted, 1)) for name in languages])
    if not (prior > 0).any():
        raise InputError("every candidate has a prior of 0", field="priors")
    return np.asarray(np.log(np.maximum(prior, 1e-300)))


def _spans(
    model: LanguageIdModel, scorers: StreamScorers, speech: LidInput, choice: _Choice
) -> list[LanguageSpan]:
    if not speech.timed:
        raise InputError("a timeline needs output with times, such as a CTM", field="timeline")
    if speech.speech_s < MIN_SPEECH_S:
        return []
    steps = Analysis(model, speech, timeline.STEP_S)
    outputs, (edges_s, size, _) = steps.outputs("discriminant", scorers), steps.chunks
    calibration = steps.backend.calibrations["discriminant"]["none"]

    # A prior counts once. Only a prior of 0 counts at every step.
    by_step = choice.likelihoods(calibration, outputs, size * CHUNK_S, edges_s)[:, choice.columns]
    by_step[0] += choice.log_prior
    by_step[:, choice.log_prior < -600] = -1e9
    edges, column = timeline.runs(by_step)

    means = steps.chunks._replace(first=edges).means(outputs)
    speech_s, edges_s = np.diff(edges) * size[0] * CHUNK_S, edges_s[edges]
    by_run = choice.likelihoods(calibration, means, speech_s, edges_s)[:, choice.columns]
    probability = softmax(by_run + choice.log_prior)[np.arange(len(column)), column]
    times = edges_s[:-1].tolist(), edges_s[1:].tolist(), speech_s.tolist()
    languages = [choice.languages[k] for k in column]
    return list(map(LanguageSpan, *times, languages, probability.tolist()))
