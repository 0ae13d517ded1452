"""Split a recording into spans of one language each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel, log_sum_exp
from phonotact.decoded.spans import LanguageSpan
from phonotact.language import neighbours
from phonotact.language.choice import RULED_OUT, Choice
from phonotact.language.inputs import CHUNK_S, Chunks
from phonotact.language.likelihoods import Languages, Likelihoods
from phonotact.language.model import Analysis

STEP_S = 1.0
"""The speech in one step of the timeline."""

SWITCH_COST = 5.0
"""Nats that a change of language must gain."""

REAL_SHARE, REAL_SHARE_S = 0.1, 3.0
"""The least of the speech, as a part and in seconds, for a language to have a real share."""

_PLAUSIBLE = 0.3
"""With spans of this probability or more, one clip of the 488 in `lid/dev` is taken for mixed."""


class Timeline(NamedTuple):
    spans: list[LanguageSpan]
    likelihoods: Likelihoods
    probability: FloatArray
    """Both have a row for each span."""

    @classmethod
    def of(
        cls, steps: Analysis, languages: Languages, choice: Choice, likeness: FloatArray
    ) -> "Timeline":
        """Of one utterance, cut into `steps`. `likeness` is that of the whole to the references."""
        outputs, (edges_s, size, _) = steps.outputs("discriminant", languages.scorers), steps.chunks
        calibration = steps.backend.calibrations["discriminant"]["none"]
        corrected = likeness * (likeness > neighbours.SAME_CLIP)

        def likelihoods(first: IntArray) -> Likelihoods:
            segments = Chunks(edges_s, size, first)
            found = languages.likelihoods(steps, segments, segments.means(outputs), calibration)
            return neighbours.lifted(found, corrected)

        # A prior counts once. Only a prior of 0 counts at every step.
        by_step = likelihoods(np.arange(len(size) + 1)).known[:, choice.columns]
        by_step[0] += choice.log_prior
        by_step[:, choice.log_prior < RULED_OUT] = -1e9
        edges, column = runs(by_step)

        by_span = likelihoods(edges)
        probability, times_s = choice.probability(by_span), edges_s[edges].tolist()
        speech_s = (np.diff(edges) * size[0] * CHUNK_S).tolist()
        names = [choice.languages[k] for k in column]
        own = probability[np.arange(len(column)), column].tolist()
        spans = list(map(LanguageSpan, times_s[:-1], times_s[1:], speech_s, names, own))
        return cls(spans, by_span, probability)

    def overall(self) -> tuple[Likelihoods, FloatArray]:
        """The likelihoods and probabilities of a moment of the speech picked at random."""
        share = np.array([span.speech_s for span in self.spans])
        share /= share.sum()
        every = np.column_stack([self.likelihoods.known, self.likelihoods.unknown])
        every = every - log_sum_exp(every)[:, None]
        mean = np.logaddexp.reduce(every + np.log(share)[:, None], axis=0, keepdims=True)
        found = Likelihoods(mean[:, :-1], mean[:, -1], np.zeros(1, np.bool_))
        return found, share[None] @ self.probability


def is_mixed(spans: Sequence[LanguageSpan]) -> bool:
    """Whether two languages each have a real share, in spans that are plausible."""
    sure_s: dict[str, float] = {}
    for span in spans:
        if span.probability > _PLAUSIBLE:
            sure_s[span.language] = sure_s.get(span.language, 0.0) + span.speech_s
    least_s = max(REAL_SHARE * sum(span.speech_s for span in spans), REAL_SHARE_S)
    return sum(speech_s >= least_s for speech_s in sure_s.values()) > 1


def runs(log_likelihood: FloatArray) -> tuple[IntArray, IntArray]:
    """The best segmentation of `log_likelihood` (n_steps, n_languages), in nats.

    Gives the steps at which runs begin and end, shape (n_runs + 1,), and each run's language.
    """
    language = _viterbi(log_likelihood, SWITCH_COST)
    first = np.flatnonzero(np.diff(language, prepend=-1))
    return np.append(first, len(language)), language[first]


@kernel
def _viterbi(log_likelihood: FloatArray, switch_cost: float) -> IntArray:
    """The language at each step that maximises the log likelihood less `switch_cost` a change."""
    n_steps, n_languages = log_likelihood.shape
    total = np.zeros(n_languages)
    came_from = np.empty((n_steps, n_languages), np.int64)
    for step in range(n_steps):
        leader = total.argmax()
        switched = total[leader] - switch_cost
        for language in range(n_languages):
            came_from[step, language] = language if total[language] >= switched else leader
            total[language] = max(total[language], switched) + log_likelihood[step, language]
    path = np.full(n_steps, total.argmax())
    for step in range(n_steps - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path
