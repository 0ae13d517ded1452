"""Cut a channel's speech into the chunks that Whisper hears one at a time.

Speakers change language at pauses, so a chunk ends at every pause unless that would leave it too
short to name its language or to give the decoder some context.
"""

import numpy as np

from phonotact.arrays import BoolArray, IntArray
from phonotact.audio.voice import VoiceActivity, cut

MIN_FRAMES = 120
USUAL_FRAMES = 900
"""Speech without a pause is cut into 0.5 to 1.5 times this."""

_MAX_JOINED_PAUSE_FRAMES = 300
_MARGIN_FRAMES = 12
"""Heard on each side of speech, beyond the voice detector's own margin."""


def speech_chunks(activity: VoiceActivity) -> list[IntArray]:
    """The numbers of each chunk's 10 ms frames. Long pauses inside a chunk are left out."""
    segments, n_frames = activity.segments(), len(activity.is_speech)
    if not len(segments):
        return []
    pauses = segments[1:, 0] - segments[:-1, 1]
    is_cut = _cuts(segments[:, 1] - segments[:, 0], pauses)
    middles = np.r_[0, segments[:-1, 1] + pauses // 2, n_frames]
    first = np.maximum(segments[:, 0] - _MARGIN_FRAMES, middles[:-1])
    stop = np.minimum(segments[:, 1] + _MARGIN_FRAMES, middles[1:])
    chunks = []
    for group in np.split(np.arange(len(segments)), np.flatnonzero(is_cut) + 1):
        frames = np.concatenate([np.arange(first[k], stop[k]) for k in group])
        parts = cut(activity.level_db[frames], np.ones(len(frames), np.bool_), USUAL_FRAMES)
        chunks += [frames[part[: len(part) // 2 * 2]] for part in parts if len(part) > 1]
    return chunks


def _cuts(lengths: IntArray, pauses: IntArray) -> BoolArray:
    """Which pauses end a chunk. Shortest first, a pause is bridged if either side is too short."""
    is_cut, before = np.ones(len(pauses), np.bool_), np.r_[0, np.cumsum(lengths)]
    # For a segment at either end of a chunk, the segment at its other end.
    other_end = np.arange(len(lengths))
    for k in np.argsort(pauses, kind="stable").tolist():
        first, last = other_end[k], other_end[k + 1]
        shorter = min(before[k + 1] - before[first], before[last + 1] - before[k + 1])
        if shorter < MIN_FRAMES and pauses[k] <= _MAX_JOINED_PAUSE_FRAMES:
            is_cut[k], other_end[first], other_end[last] = False, last, first
    return is_cut
