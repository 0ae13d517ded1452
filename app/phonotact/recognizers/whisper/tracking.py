"""The language of a live channel's open speech, in the light of the minute before it.

It is the timeline of a recording, with its two hearings of each window, over the windows so far.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from phonotact.arrays import IntArray
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import LanguageSpan
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.protocol import SpeechModels
from phonotact.recognizers.whisper.context import with_context
from phonotact.recognizers.whisper.open_speech import OpenSpeech

_N_WINDOWS = 40
_WINDOW_S = 1.2
"""Shorter than a recording's, so that the open speech has two, and a change can lie between."""


class _Window(NamedTuple):
    alone: Embeddings
    in_context: Embeddings

    @property
    def middle_s(self) -> float:
        return float(self.alone.start_s[0] + self.alone.end_s[0]) / 2

    def until(self, end_s: float) -> "_Window":
        return _Window(*(replace(each, end_s=each.end_s.clip(max=end_s)) for each in self))


class LanguageTracker:
    """At each step, `name` the open speech, and then `settle` as much as has become final."""

    def __init__(self, recognizer: str, models: SpeechModels, expected: str | None) -> None:
        self._recognizer, self._models, self._expected = recognizer, models, expected
        self._final: list[_Window] = []
        self._open: list[_Window] = []
        self._timeline = LanguageTimeline.join([], 0.0)
        """Of both."""
        self.run: LanguageSpan | None = None
        """The language of the speech that was last named, and where it began."""

    def guess(self, speech: OpenSpeech) -> LanguageSpan:
        """As `run`, from one quick hearing of the open speech. It settles nothing."""
        heard = [*(window.alone for window in self._final), speech.window(speech.frames)]
        return self._named(heard).spans()[-1]

    def name(self, speech: OpenSpeech, earlier: Sequence[IntArray]) -> tuple[IntArray, str]:
        """The open frames up to any change of language, and their language.

        `earlier` holds the frames of the last steps, which may serve as context.
        """
        parts = speech.cut(_WINDOW_S)
        alone = list(map(speech.window, parts))
        timeline = self._named([*(window.alone for window in self._final), *alone])
        own = timeline.likeliest[len(self._final) :]
        n_windows = len(list(takewhile(own[0].__eq__, own)))
        frames = speech.frames[: sum(map(len, parts[:n_windows])) // 2 * 2]

        def is_alike(step: IntArray) -> bool:
            return timeline.language_at(float(step.mean()) / FINE_FRAMES_PER_S) == own[0]

        context = list(takewhile(is_alike, reversed(earlier)))[::-1]
        whole = speech.window(np.concatenate([*context, frames]))

        kept = [each for each in self._final if each.alone.start_s[0] < whole.start_s[0]]
        again = [*(each.alone for each in self._final[len(kept) :]), *alone[:n_windows]]
        # Each step has another context, so windows repeat each other less than a segment's do.
        context_of = whole.vectors, whole.logits, np.sqrt([len(again)])
        every = [*kept, *(_Window(each, with_context(each, *context_of)) for each in again)]
        self._final, self._open = every[:-n_windows], every[-n_windows:]
        self._timeline = self._named([each.in_context for each in every])
        last = self._timeline.spans()[-1]
        goes_on = self.run is not None and self.run.language == last.language
        start_s = self.run.start_s if self.run and goes_on else float(alone[0].start_s[0])
        self.run = last._replace(start_s=start_s)
        return frames, last.language

    def settle(self, end_s: float) -> LanguageTimeline:
        """The speech that was last named, up to this time, as one window."""
        first, *others = self._open
        windows = [first, *(each for each in others if each.middle_s < end_s)]
        self._final = [*self._final, *(each.until(end_s) for each in windows)][-_N_WINDOWS:]
        return replace(
            self._timeline,
            start_s=first.alone.start_s,
            end_s=self._open[-1].alone.end_s.clip(max=end_s),
            probability=self._timeline.probability[-1:],
        )

    def _named(self, windows: Sequence[Embeddings]) -> LanguageTimeline:
        return self._models.timeline(self._recognizer, Embeddings.join(windows), self._expected)
