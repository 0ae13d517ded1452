"""The language of each chunk of speech between two pauses, helped by the chunks around it.

A second or two says little, but a recording holds few languages, and a chunk is usually in that of
its neighbours. So each chunk's prior is made from the others' posteriors, in a few rounds.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import InputError, quoted
from phonotact.language.corpus import Corpus
from phonotact.language.identify import LidOptions, identify
from phonotact.language.model import LanguageIdModel

_NEW_LANGUAGE = 0.3
"""The weight of a prior's even part. All other chunks weigh 1, and each neighbour this:"""
_NEIGHBOUR = 0.5
_EXPECTED = 2.0
_ROUNDS = 4


def chunk_timeline(
    model: LanguageIdModel,
    recognizer: str,
    chunks: Embeddings,
    candidates: Sequence[str] | None,
    expected: str | None,
) -> LanguageTimeline:
    """`chunks` holds the recognizer's embedding of each. `expected` is a stated language."""
    if recognizer in model.recognizers.vectors:
        languages, log_likelihood = _by_model(model, recognizer, chunks, candidates)
    else:
        languages, log_likelihood = _by_logits(chunks, candidates)
    prior = _NEW_LANGUAGE / len(languages) + _EXPECTED * (np.array(languages) == expected)
    probability = with_context(log_likelihood, prior)
    return LanguageTimeline(
        chunks.start_s, chunks.end_s, tuple(languages), probability, chunks.duration_s
    )


def with_context(log_likelihood: FloatArray, prior: FloatArray) -> FloatArray:
    """From (n_chunks, n_languages) to posteriors. `prior` (n_languages,) must be positive."""
    posterior = softmax(log_likelihood + np.log(prior))
    for _ in range(_ROUNDS):
        others = (posterior.sum(axis=0) - posterior).clip(0) / max(len(posterior) - 1, 1)
        padded = np.pad(posterior, [(1, 1), (0, 0)])
        context = others + _NEIGHBOUR * (padded[:-2] + padded[2:])
        posterior = softmax(log_likelihood + np.log(prior + context))
    return posterior


def _by_model(
    model: LanguageIdModel, recognizer: str, chunks: Embeddings, candidates: Sequence[str] | None
) -> tuple[list[str], FloatArray]:
    """Each chunk is scored as an utterance of its own, and all of them at once."""
    length_s = chunks.end_s - chunks.start_s
    breaks_s = np.cumsum(np.ceil(length_s) + 2)
    start_s = np.r_[0, breaks_s[:-1]] + 1
    apart = replace(chunks, start_s=start_s, end_s=start_s + length_s)
    speech = replace(model.prepare({}, {recognizer: apart}), breaks_s=breaks_s[:-1])
    options = LidOptions(pipeline="discriminant", expansion="none", candidates=candidates)
    answers = identify(model, Corpus.empty(model), speech, options)
    return answers.languages, answers.log_likelihood


def _by_logits(
    chunks: Embeddings, candidates: Sequence[str] | None
) -> tuple[list[str], FloatArray]:
    """For a model that was not trained for audio: the recognizer's own scores."""
    languages = list(dict.fromkeys(candidates or chunks.languages))
    if unknown := [name for name in languages if name not in chunks.languages]:
        cause = f"{quoted(unknown[0])} is not one of the languages: {', '.join(chunks.languages)}"
        raise InputError(cause, "candidates")
    return languages, chunks.logits_of(tuple(languages)).astype(np.float64)
