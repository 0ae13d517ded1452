"""The language of each short window of speech, in runs, helped by the rest of the recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.language import timeline
from phonotact.language.choice import Choice
from phonotact.language.codes import resolve
from phonotact.language.likelihoods import Languages
from phonotact.language.model import Analysis, LanguageIdModel

_FLOOR, _NEW_LANGUAGE, _SHARE_WEIGHT, _SWITCH_COST = -9.0, 0.01, 0.5, 3.0
_EXPECTED = 2.0
"""The weight of the language that the caller stated, beside a share of 1 for all the speech."""


def chunk_timeline(
    model: LanguageIdModel,
    recognizer: str,
    chunks: Embeddings,
    candidates: Sequence[str] | None,
    expected: str | None,
) -> LanguageTimeline:
    """`chunks` holds the recognizer's embedding of each. `expected` is a stated language."""
    if recognizer in model.recognizers.vectors:
        known, log_likelihood = _by_model(model, recognizer, chunks)
    else:  # the model was not trained for audio
        known, log_likelihood = list(chunks.languages), chunks.logits.astype(np.float64)
    choice = Choice.of(known, candidates, None)
    languages = choice.languages
    is_expected = np.array(languages) == (resolve(expected, languages) if expected else None)
    prior = _NEW_LANGUAGE / len(languages) + _EXPECTED * is_expected
    probability = with_context(log_likelihood[:, choice.columns], prior)
    return LanguageTimeline(
        chunks.start_s, chunks.end_s, tuple(languages), probability, chunks.duration_s
    )


def with_context(log_likelihood: FloatArray, prior: FloatArray) -> FloatArray:
    """From (n_chunks, n_languages) to posteriors. `prior` (n_languages,) must be positive."""
    posterior = softmax(log_likelihood)
    score = np.log(posterior + np.exp(_FLOOR))
    score += _SHARE_WEIGHT * np.log(posterior.mean(axis=0) + prior)
    edges, _ = timeline.runs(score * timeline.SWITCH_COST / _SWITCH_COST)
    return softmax(np.add.reduceat(score, edges[:-1])).repeat(np.diff(edges), axis=0)


def _by_model(
    model: LanguageIdModel, recognizer: str, chunks: Embeddings
) -> tuple[list[str], FloatArray]:
    """Each chunk is scored as an utterance of its own, and all of them at once."""
    length_s = chunks.end_s - chunks.start_s
    breaks_s = np.cumsum(np.ceil(length_s) + 2)
    start_s = np.r_[0, breaks_s[:-1]] + 1
    apart = replace(chunks, start_s=start_s, end_s=start_s + length_s)
    speech = replace(model.prepare({}, {recognizer: apart}), breaks_s=breaks_s[:-1])
    analysis = Analysis(model, speech)
    languages = Languages(analysis, model.scorers)
    scores = analysis.chunks.means(analysis.outputs("discriminant"))
    calibration = analysis.backend.calibrations["discriminant"]["none"]
    found = languages.likelihoods(analysis, analysis.chunks, scores, calibration)
    return languages.names, found.known
