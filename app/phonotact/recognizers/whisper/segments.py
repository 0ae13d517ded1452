"""Cut a passage's speech into *segments*, which Whisper decodes one at a time.

A segment is in one language. Within a language it is long, since context helps the decoder.
"""

from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from phonotact.arrays import IntArray
from phonotact.audio.activity import VoiceActivity
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S

USUAL_S, USUAL_IF_MIXED_S = 13.0, 7.0
"""Segments are 0.5 to 1.5 times this long, where the language lasts. In a passage of several
languages they are shorter, since a long run there may hide a change that its windows missed."""

MARGIN_FRAMES = 12
"""Heard on each side of speech, beyond the voice detector's own margin."""


class Segment(NamedTuple):
    frames: IntArray
    """The numbers of its 10 ms frames, without long pauses. The encoder takes them in pairs."""
    language: str


def speech_frames(activity: VoiceActivity) -> IntArray:
    """The numbers of the frames that segments hold: the speech, with its margins."""
    return np.flatnonzero(activity.widened(MARGIN_FRAMES).is_speech)


def segments_of(activity: VoiceActivity, timeline: LanguageTimeline) -> list[Segment]:
    """All the speech, in order of time. A pause between two languages is divided between them."""
    speech = speech_frames(activity)
    between_s = (timeline.end_s[:-1] + timeline.start_s[1:]) / 2
    edges = [0, *speech.searchsorted(between_s * FINE_FRAMES_PER_S - 0.5).tolist(), len(speech)]
    segments, usual_s = [], USUAL_IF_MIXED_S if len(set(timeline.likeliest)) > 1 else USUAL_S
    windows = zip(timeline.likeliest, pairwise(edges), strict=False)
    for language, run in groupby(windows, itemgetter(0)):
        spans = [span for _, span in run]
        segments += [
            Segment(frames[: len(frames) // 2 * 2], language)
            for frames in activity.cut(speech[spans[0][0] : spans[-1][1]], usual_s)
            if len(frames) > 1
        ]
    return segments
