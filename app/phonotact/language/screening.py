"""Flag references that are unfit to learn from. A flag does not depend on other references.

A flagged reference does not move its language's mean, but it still gives its label to its own clip.
"""

from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.language.counts import NGRAMS, VECTORS
from phonotact.language.likelihoods import Languages
from phonotact.language.model import Analysis

Flag = Literal["outlier", "likely_wrong_label"]

_MIN_VARIETY = 0.4
"""The share of a window's n-grams that are distinct: over 0.6 in speech, and less in a loop."""

_MAX_DISTANCE = 5.0
"""The most `Discriminant.relative_distance` of speech. No clip of `lid/dev` reaches 3.5."""

_MIN_ODDS = 0.003
"""The label's probability over the best language's. Under this, a label is more likely wrong than
right, supposing that one label in twenty is wrong and that there are fifteen languages."""


class Finding(NamedTuple):
    flag: Flag | None = None
    seems: str | None = None
    """With `likely_wrong_label`, the language that it is likelier to be in."""


def screen(
    analysis: Analysis, outputs: FloatArray, language: str, *, is_confirmed: bool
) -> Finding:
    """What is wrong with one utterance as an example of the language, if anything.

    `outputs` (n_windows, n_languages) are the discriminant's for it. A label that `is_confirmed`
    is not doubted.
    """
    if any(_is_outlier(analysis, stream) for stream in analysis.streams):
        return Finding("outlier")
    rival = None if is_confirmed else _overruling_language(analysis, outputs, language)
    return Finding("likely_wrong_label", rival) if rival else Finding()


def _is_outlier(analysis: Analysis, name: str) -> bool:
    rows, stream = analysis.features(name), analysis.model.streams[name]
    if name.endswith(NGRAMS):
        return bool(len(rows.column) < _MIN_VARIETY * analysis.counts[name].value.sum())
    if name.endswith(VECTORS):
        mean = rows.value.reshape(analysis.windows.n_windows, -1).mean(axis=0)
        return stream.relative_distance(mean, float(analysis.windows.size.sum())) > _MAX_DISTANCE
    return False


def _overruling_language(analysis: Analysis, outputs: FloatArray, language: str) -> str | None:
    model, windows = analysis.model, analysis.windows
    languages = Languages(analysis, model.scorers)
    if language not in languages.names:  # a new language may well sound like a known one
        return None
    scores = windows.means(outputs)
    calibration = analysis.backend.calibrations["discriminant"]["none"]
    found = languages.likelihoods(analysis, windows, scores, calibration)
    probability = softmax(np.append(found.known, found.unknown))
    best_trained = probability[: len(model.languages)].max()
    # An acoustic model is poor at some of its languages, so only a trained one can overrule those.
    is_confident = language in model.languages or best_trained > 0.5
    odds = probability[languages.names.index(language)] / probability[:-1].max()
    is_overruled = is_confident and odds < _MIN_ODDS
    return languages.names[probability[:-1].argmax()] if is_overruled else None
