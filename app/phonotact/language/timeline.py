"""The one track of languages over time, for answers, transcription, the gate and storage.

Short windows are scored one by one and joined into runs. Each run is then scored as a whole, and
takes the label of any reference that is the same speech.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, log_sum_exp
from phonotact.decoded.spans import LanguageSpan
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.language import neighbours
from phonotact.language.audio_weights import TimelineWeights
from phonotact.language.choice import RULED_OUT, Choice
from phonotact.language.codes import resolve
from phonotact.language.corpus import Corpus
from phonotact.language.inputs import WINDOW_S, LidInput, Windows
from phonotact.language.likelihoods import Languages, Likelihoods
from phonotact.language.model import Analysis, LanguageIdModel
from phonotact.language.runs import best_path, run_edges

STEP_S = 1.0
"""The speech in a window of phones. Audio keeps the windows in which it was embedded."""

_FOR_PHONES = TimelineWeights(
    switch_cost=5.0, pause_switch_cost=5.0, language_cost=0.0, share_weight=0.0
)
"""Phones say so little in a second that a change must gain odds of about 150 to 1."""

_SHARED_EVIDENCE = 2.0
"""Windows with context repeat their evidence, so changes and languages cost this much more.
A window that has its segment to itself repeats nothing, so its evidence is raised to match."""

_EXPECTED_NATS = 1.0
"""What each window gives to a language that the caller stated: enough to settle a near tie."""

REAL_SHARE, REAL_SHARE_S = 0.1, 3.0
"""A recording is mixed if a second language has this part of its speech, and this many seconds."""

_LONG_PAUSE_S = 3.0
"""Longer than the pauses between one speaker's sentences."""

_PLAUSIBLE = 0.3
"""Spans of a lower probability do not make a recording mixed."""


class Steps:
    """One utterance in the short windows of a timeline, scored with a corpus's references."""

    def __init__(self, model: LanguageIdModel, corpus: Corpus, speech: LidInput) -> None:
        windows = speech.cut(STEP_S) if speech.tracks else speech.as_embedded()
        self.analysis = Analysis(model, speech, windows)
        self.languages, self._references = Languages(self.analysis, corpus.scorers), corpus.labelled
        self._outputs = self.analysis.outputs("discriminant", corpus.scorers)
        self.weights = _FOR_PHONES
        self.emphasis: FloatArray = np.ones((windows.n_windows, 1))
        """What each window's evidence is multiplied by."""
        self.follows_pause: BoolArray = np.zeros(windows.n_windows, np.bool_)
        if model.audio_weights and not speech.tracks:
            heard = next(iter(speech.embeddings.values()))
            self.weights = model.audio_weights.timeline
            if heard.n_sharing is not None:
                self.weights = self.weights.dearer(_SHARED_EVIDENCE)
                self.emphasis = 1 + (_SHARED_EVIDENCE - 1) / heard.n_sharing[:, None] ** 2
            self.follows_pause[1:] = heard.start_s[1:] - heard.end_s[:-1] > 0.05

    def grouped(self, edges: IntArray | None = None) -> Windows:
        """The windows in runs that begin and end at `edges`; by default, each by itself."""
        windows = self.analysis.windows
        return windows._replace(first=np.arange(windows.n_windows + 1) if edges is None else edges)

    def likelihoods(self, runs: Windows) -> Likelihoods:
        calibration = self.analysis.backend.calibrations["discriminant"]["none"]
        scores = runs.means(self._outputs)
        return self.languages.likelihoods(self.analysis, runs, scores, calibration)

    def by_window(self, choice: Choice) -> tuple[FloatArray, IntArray]:
        """Each window's log likelihood in each language that is allowed, and their columns."""
        allowed = np.array(choice.columns)[choice.log_prior > RULED_OUT]
        return self.likelihoods(self.grouped()).known[:, allowed], allowed

    def corrections(self, runs: Windows) -> FloatArray:
        """Each run's `neighbours.likeness` to references that are the same speech, or else 0.

        A reference that holds the whole utterance counts for every run.
        """
        analysis = self.analysis
        if not len(self._references):
            return np.zeros((len(runs.first) - 1, len(self.languages.names)))
        outputs = analysis.outputs("discriminant")

        def likeness(groups: Windows, least_s: float) -> FloatArray:
            nearest, _ = neighbours.candidates(groups.means(outputs), self._references)
            signatures = neighbours.signature(analysis, groups)
            return neighbours.likeness(signatures, nearest, self.languages.names, least_s)

        whole = likeness(analysis.windows, analysis.speech.speech_s - STEP_S)
        found = np.maximum(whole, likeness(runs, 0.0))
        return np.asarray(found * (found > neighbours.SAME_CLIP))


class Timeline(NamedTuple):
    spans: list[LanguageSpan]
    likelihoods: Likelihoods
    probability: FloatArray
    """Both have a row for each span."""
    edges: IntArray
    """Span k has the windows `edges[k]:edges[k + 1]`."""

    @classmethod
    def of(cls, steps: Steps, choice: Choice, expected: str | None = None) -> "Timeline":
        """`expected` is one of the choice's languages, which the caller stated."""
        favoured = _EXPECTED_NATS * (np.array(steps.languages.names) == expected)
        by_window, allowed = steps.by_window(choice)
        by_window += favoured[allowed]
        by_window[0] += choice.log_prior[choice.log_prior > RULED_OUT]  # a prior counts once
        is_free = int(favoured[allowed].argmax()) if expected else None
        path = allowed[
            best_path(by_window, steps.follows_pause, steps.weights, is_free, steps.emphasis)
        ]

        runs = steps.grouped(edges := run_edges(path))
        corrections = steps.corrections(runs).repeat(np.diff(edges), axis=0)[:, allowed]
        is_corrected = corrections.any(axis=1)
        path = np.where(is_corrected, allowed[corrections.argmax(axis=1)], path)

        runs = steps.grouped(edges := run_edges(path))
        found = neighbours.lifted(steps.likelihoods(runs), steps.corrections(runs))
        found = _in_context(found, path[edges[:-1]], favoured, steps.weights, allowed)
        probability, times_s = choice.probability(found), runs.edges_s[edges].tolist()
        speech_s = (np.add.reduceat(runs.size, edges[:-1]) * WINDOW_S).tolist()
        column = np.searchsorted(choice.columns, path[edges[:-1]])
        names = [choice.languages[k] for k in column]
        own = probability[np.arange(len(column)), column].tolist()
        spans = list(map(LanguageSpan, times_s[:-1], times_s[1:], speech_s, names, own))
        return cls(spans, found, probability, edges)

    def overall(self) -> tuple[Likelihoods, FloatArray]:
        """The likelihoods and probabilities of a moment of the speech picked at random."""
        share = np.array([span.speech_s for span in self.spans])
        share /= share.sum()
        every = np.column_stack([self.likelihoods.known, self.likelihoods.unknown])
        every = every - log_sum_exp(every)[:, None]
        mean = np.logaddexp.reduce(every + np.log(share)[:, None], axis=0, keepdims=True)
        found = Likelihoods(mean[:, :-1], mean[:, -1], np.zeros(1, np.bool_))
        return found, share[None] @ self.probability


def audio_timeline(
    steps: Steps, candidates: Sequence[str] | None, expected: str | None
) -> LanguageTimeline:
    """A row for each window of one acoustic model's embeddings. A run's rows are all the same."""
    choice = Choice.of(steps.languages.names, candidates, None)._replace(is_open=False)
    found = Timeline.of(steps, choice, expected and resolve(expected, choice.languages))
    (heard,) = steps.analysis.speech.embeddings.values()
    probability = found.probability.repeat(np.diff(found.edges), axis=0)
    return LanguageTimeline(
        heard.start_s, heard.end_s, tuple(choice.languages), probability, heard.duration_s
    )


def without_silence(spans: Sequence[LanguageSpan], speech: LidInput) -> list[LanguageSpan]:
    """The spans with the long pauses cut out, since silence is in no language."""
    spoken_s = np.r_[0, speech.pauses(_LONG_PAUSE_S).ravel(), np.inf].reshape(-1, 2)
    parts = []
    for span in spans:
        first = spoken_s[:, 1].searchsorted(span.start_s, "right")
        edges_s = spoken_s[first : spoken_s[:, 0].searchsorted(span.end_s)]
        edges_s = edges_s.clip(span.start_s, span.end_s)
        each_s = np.diff(speech.speech_before(edges_s))[:, 0]
        parts += [
            span._replace(start_s=start_s, end_s=end_s, speech_s=span.speech_s * own / each_s.sum())
            for (start_s, end_s), own in zip(edges_s.tolist(), each_s.tolist(), strict=True)
            if own > 0
        ]
    return parts


def is_mixed(spans: Sequence[LanguageSpan]) -> bool:
    """Whether two languages each have a real share, in spans that are plausible."""
    sure_s: dict[str, float] = {}
    for span in spans:
        if span.probability > _PLAUSIBLE:
            sure_s[span.language] = sure_s.get(span.language, 0.0) + span.speech_s
    least_s = max(REAL_SHARE * sum(span.speech_s for span in spans), REAL_SHARE_S)
    return sum(speech_s >= least_s for speech_s in sure_s.values()) > 1


def _in_context(
    found: Likelihoods,
    language: IntArray,
    favoured: FloatArray,
    weights: TimelineWeights,
    allowed: IntArray,
) -> Likelihoods:
    """Each run's likelihoods given the other runs. Of those `allowed`, its `language` leads.

    That language is spared the `language_cost` if it is `favoured`, or if another run is in it.
    """
    is_own = language[:, None] == np.arange(found.known.shape[1])
    is_spared = (is_own.sum(axis=0) > is_own) | (favoured > 0)
    known = found.known + weights.language_cost * (is_spared & is_own)
    least = np.where(is_own, -np.inf, known)[:, allowed].max(axis=1) + 0.1
    known[is_own] = np.maximum(known[is_own], least)
    return found._replace(known=known)
