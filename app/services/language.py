"""Which language was spoken?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.arrays import batched
from app.language.corpus import Corpus
from app.language.feedback import Expansion
from app.language.identify import LEAST_SPEECH_S, Answers, Question, Reason, Span, identify
from app.language.model import LanguageModel, Pipeline
from app.models.folder import Part as ModelPart
from app.services.ears import Ears
from app.services.hearing import for_language
from app.services.inputs import Part, Sent

_UNTRAINED = "The model was not trained or measured on `{}`: this is Whisper's own answer."
_EXPLANATIONS: dict[Reason, str] = {
    "no_speech": "There is no speech in this output.",
    "too_little_speech": f"There is too little speech: it takes at least {LEAST_SPEECH_S} s.",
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
    """A reference's id, once for each of its pieces that was used; or a cluster's."""
    language: str
    similarity: float
    """The cosine of the output vectors."""


@dataclass(frozen=True)
class LanguageSpan:
    start: float
    end: float
    language: str
    probability: float


@dataclass(slots=True)
class LanguageResult:
    language: str | None
    reason: Reason | Literal["several_parts"] | None
    """Why `language` is null."""
    scores: list[Score]
    """Every candidate, best first."""
    speech: float
    """Seconds of speech, without pauses and noise."""
    pipeline: Pipeline
    expansion: Expansion
    feedback: list[Feedback]
    model: str
    notes: list[str]
    recording: str | None = None
    channel: str | None = None
    timeline: list[LanguageSpan] | None = None
    shares: dict[str, float] | None = None
    """With `timeline`: each language's share of the speech."""
    parts: "list[LanguageResult] | None" = None
    """A result for each recording and channel, when there are several."""


def identify_sent(
    part: ModelPart[LanguageModel], corpus: Corpus, ears: Ears, sent: Sent, question: Question
) -> LanguageResult:
    notes: list[str] = []
    parts = for_language(part.model.recognizers, ears, sent, notes, timeline=question.timeline)
    results = [identify_part(part, corpus, own, question, notes) for own in parts]
    if len(results) == 1:
        return results[0]
    first = results[0]
    return replace(
        first,
        language=None,
        reason="several_parts",
        scores=[
            Score(name, 0.0, 1 / len(first.scores))
            for name in sorted(s.language for s in first.scores)
        ],
        speech=round(sum(result.speech for result in results), 2),
        feedback=[],
        notes=[
            *notes,
            f"There are {len(results)} recordings or channels. `parts` has each one's answer.",
        ],
        recording=None,
        channel=None,
        timeline=None,
        shares=None,
        parts=results,
    )


def identify_part(
    part: ModelPart[LanguageModel],
    corpus: Corpus,
    heard: Part,
    question: Question,
    notes: Sequence[str] = (),
) -> LanguageResult:
    answers = identify(part.model, corpus, part.model.hear(heard.lattices, heard.vectors), question)
    notes = [*notes, *heard.notes]
    notes += [
        f"The model was not trained on lattices of `{name}`, so it took the best path."
        for name, lattice in heard.lattices.items()
        if lattice.has_choices and name not in part.model.lattice_recognizers
    ]
    names = heard.origin.recording, heard.origin.channel
    return next(results_of(answers, part, corpus, [names], notes))


def results_of(
    answers: Answers,
    part: ModelPart[LanguageModel],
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
    for k, (language, reason) in enumerate(zip(answers.named, answers.reasons, strict=True)):
        own_notes = [*notes, *answers.notes]
        if reason:
            own_notes.append(_EXPLANATIONS[reason])
        elif language not in corpus.scorers.languages:
            own_notes.append(_UNTRAINED.format(language))
        yield LanguageResult(
            language,
            reason,
            next(scores),
            speech_s[k],
            answers.pipeline,
            answers.expansion,
            [Feedback(entry.id, entry.language, cosine) for entry, cosine in answers.feedback[k]],
            part.id,
            own_notes,
            *names[k],
            None if spans is None else [_span(span) for span in spans],
            None if spans is None else shares_of(spans),
        )


def shares_of(spans: Sequence[Span]) -> dict[str, float]:
    speech_s: Counter[str] = Counter()
    for span in spans:
        speech_s[span.language] += span.speech_s  # type: ignore[assignment]
    return {language: own / speech_s.total() for language, own in speech_s.most_common()}


def _span(span: Span) -> LanguageSpan:
    return LanguageSpan(
        round(span.start_s, 3), round(span.end_s, 3), span.language, span.probability
    )
