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

    @property
    def run(self) -> LanguageSpan | None:
        """The latest speech that was named, back to where its language began."""
        return _last_run(self._timeline) if self._timeline.languages else None

    def guess(self, speech: OpenSpeech) -> LanguageSpan:
        """As `run`, from one quick hearing of the open speech. It settles nothing."""
        return _last_run(
            self._named([*(w.alone for w in self._final), speech.window(speech.frames)])
        )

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

        def heard_again(window: Embeddings) -> _Window:
            return _Window(window, with_context(window, whole.vectors, whole.logits))

        self._open = list(map(heard_again, alone[:n_windows]))
        self._final = [
            heard_again(window.alone) if window.alone.start_s[0] >= whole.start_s[0] else window
            for window in self._final
        ]
        # A run's first step has too few windows to pay for a change at the price that context sets.
        windows = [each.in_context for each in [*self._final, *self._open]]
        self._timeline = self._named(windows, has_context=bool(context))
        return frames, self._timeline.likeliest[-1]

    def settle(self, end_s: float) -> LanguageTimeline:
        """The speech that was last named, up to this time, as one window."""
        first, *others = self._open
        windows = [first, *(each for each in others if each.alone.start_s[0] < end_s)]
        self._final = [*self._final, *(each.until(end_s) for each in windows)][-_N_WINDOWS:]
        return replace(
            self._timeline,
            start_s=first.alone.start_s,
            end_s=self._final[-1].alone.end_s,
            probability=self._timeline.probability[-1:],
        )

    def _named(
        self, windows: Sequence[Embeddings], *, has_context: bool = False
    ) -> LanguageTimeline:
        joined = replace(Embeddings.join(windows), has_context=has_context)
        return self._models.timeline(self._recognizer, joined, self._expected)


def _last_run(timeline: LanguageTimeline) -> LanguageSpan:
    *earlier, last = timeline.spans()
    run = [last, *takewhile(lambda span: span.language == last.language, reversed(earlier))]
    return last._replace(start_s=run[-1].start_s, speech_s=sum(span.speech_s for span in run))
