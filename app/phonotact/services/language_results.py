"""The answer to "which language was spoken?" as callers get it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from phonotact.arrays import batched
from phonotact.decoded.spans import LanguageSpan, shares_of, shares_of_speech
from phonotact.language.corpus import Corpus
from phonotact.language.feedback import Expansion
from phonotact.language.identify import MIN_SPEECH_S, Answers, Reason
from phonotact.language.model import LanguageIdModel, Pipeline
from phonotact.models.folder import ModelPart
from phonotact.terms.options import DECISION

_UNTRAINED = "The model has not learned `{}` from examples, so this answer is less sure."
_UNSURE = (
    "The language is not settled: `{}` is the best guess, but is more likely wrong than right. "
    "Send more speech or its audio, or give `candidates`."
)
_MIXED = (
    "More than one language is spoken. `shares` has each one's part of the speech, and `language` "
    "is the likeliest at any one moment."
)
_EXPLANATIONS: dict[Reason, str] = {
    "no_speech": "There is no speech in this output.",
    "too_little_speech": f"There is too little speech: it takes at least {MIN_SPEECH_S} s.",
    "unknown_language": (
        "The speech fits none of the model's languages, or it mixes several. Give `candidates` "
        "to choose all the same, or ask for the `timeline`."
    ),
}


@dataclass(slots=True)
class Score:
    language: str
    llr: float
    """The calibrated log-likelihood ratio of this language against the others."""
    probability: float


@dataclass(slots=True)
class Feedback:
    id: str
    """A reference's id, once for each of its windows that was used; or a cluster's."""
    language: str
    similarity: float
    """The cosine of the output vectors."""


@dataclass(frozen=True)
class TimelineSpan:
    start: float
    end: float
    language: str
    probability: float


@dataclass(slots=True)
class LanguageResult:
    language: str | None
    reason: Reason | Literal["several_parts"] | None
    """Why `language` is null."""
    decision: bool
    """Whether `language` is more likely right than wrong. If not, it is only the best guess."""
    scores: list[Score]
    """Every candidate, best first. What their sum lacks of 1 goes to an unknown language."""
    speech: float
    """Seconds of speech, without pauses and noise."""
    pipeline: Pipeline
    expansion: Expansion
    feedback: list[Feedback]
    model: str
    notes: list[str]
    recording: str | None = None
    channel: str | None = None
    timeline: list[TimelineSpan] | None = None
    shares: dict[str, float] | None = None
    """Each language's share of the speech: with `timeline`, or when the audio mixes languages."""
    parts: "list[LanguageResult] | None" = None
    """A result for each recording and channel, when there are several."""


def combined(results: list[LanguageResult]) -> LanguageResult:
    """One answer for the channels of one query.

    It has a language if they are of one recording, and all of them that hold speech agree.
    """
    if len(results) == 1:
        return results[0]
    first = results[0]
    whole = replace(
        first,
        language=None,
        reason="several_parts",
        decision=False,
        scores=[
            Score(name, 0.0, 1 / len(first.scores))
            for name in sorted(s.language for s in first.scores)
        ],
        speech=round(sum(result.speech for result in results), 2),
        feedback=[],
        notes=[
            *(note for note in first.notes if all(note in result.notes for result in results)),
            f"There are {len(results)} recordings or channels. `parts` has each one's answer.",
        ],
        recording=None,
        channel=None,
        timeline=None,
        shares=None,
        parts=results,
    )
    if any(result.recording != first.recording for result in results):
        return whole
    spoken = [r for r in results if r.reason not in ("no_speech", "too_little_speech")]
    if not spoken:
        return replace(whole, reason=max(results, key=lambda result: result.speech).reason)
    answers = {result.language for result in spoken}
    if len(answers - {None}) > 1 or any(result.shares for result in spoken):
        whole.shares = _joint_shares(spoken)
    if len(answers) == 1:
        whole.language, whole.reason = spoken[0].language, spoken[0].reason
        whole.recording, whole.scores = first.recording, _mean_scores(spoken)
        whole.decision = _is_decided(whole.language, whole.scores)
    return whole


def _is_decided(language: str | None, scores: Sequence[Score]) -> bool:
    return language is not None and scores[0].probability >= DECISION


def _joint_shares(results: Sequence[LanguageResult]) -> dict[str, float]:
    return shares_of_speech(
        (language, share * result.speech)
        for result in results
        for language, share in (result.shares or {result.language or "": 1.0}).items()
        if language
    )


def _mean_scores(results: Sequence[LanguageResult]) -> list[Score]:
    """Weighted by speech, best first."""
    total_s, means = sum(result.speech for result in results), dict[str, Score]()
    for result in results:
        for score in result.scores:
            mean = means.setdefault(score.language, Score(score.language, 0.0, 0.0))
            mean.llr += score.llr * result.speech / total_s
            mean.probability += score.probability * result.speech / total_s
    return sorted(means.values(), key=lambda score: (-score.probability, -score.llr))


def results_of(
    answers: Answers,
    part: ModelPart[LanguageIdModel],
    corpus: Corpus,
    names: Sequence[tuple[str | None, str | None]],
    notes: Sequence[str],
) -> Iterator[LanguageResult]:
    """`names` has each utterance's recording and channel."""
    order, row = np.lexsort((-answers.llr, -answers.probability)), np.arange(len(names))[:, None]
    ranked = (
        np.array(answers.languages, object)[order],
        answers.llr[row, order],
        answers.probability[row, order],
    )
    scores = batched(map(Score, *(column.ravel().tolist() for column in ranked)), order.shape[1])
    spans, speech_s = answers.spans, answers.speech_s.round(2).tolist()
    shared = answers.mixture or spans
    learned = part.model.languages
    if answers.expansion == "labelled":
        learned = tuple(corpus.scorers.ready_languages)
    if profiles := part.model.profiles:
        learned += profiles.languages
    for k, (language, reason) in enumerate(zip(answers.named, answers.reasons, strict=True)):
        result_notes = [*notes, *answers.notes]
        if reason:
            result_notes.append(_EXPLANATIONS[reason])
        elif language not in learned:
            result_notes.append(_UNTRAINED.format(language))
        its_scores = next(scores)
        is_decided = _is_decided(language, its_scores)
        if answers.mixture:
            result_notes.append(_MIXED)
        elif language and not is_decided:
            result_notes.append(_UNSURE.format(language))
        recording, channel = names[k]
        yield LanguageResult(
            language=language,
            reason=reason,
            decision=is_decided,
            scores=its_scores,
            speech=speech_s[k],
            pipeline=answers.pipeline,
            expansion=answers.expansion,
            feedback=[
                Feedback(entry.id, entry.language, cosine) for entry, cosine in answers.feedback[k]
            ],
            model=part.id,
            notes=result_notes,
            recording=recording,
            channel=channel,
            timeline=None if spans is None else [_span(span) for span in spans],
            shares=None if shared is None else shares_of(shared),
        )


def _span(span: LanguageSpan) -> TimelineSpan:
    return TimelineSpan(
        round(span.start_s, 3), round(span.end_s, 3), span.language, span.probability
    )
