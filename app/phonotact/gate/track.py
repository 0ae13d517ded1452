"""What any gate gives: the probability of one language over time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice.tracks import FRAME_S, mean_over, n_frames, runs, to_frames
from phonotact.lazy import lazy


class ScoredSegment(NamedTuple):
    start_s: float
    end_s: float
    confidence: float


@dataclass(frozen=True, eq=False)
class LanguageTrack:
    probability: FloatArray
    """Shape (n_frames,): that the speech in each frame is in the language."""
    duration_s: float

    @lazy
    def _running_total(self) -> FloatArray:
        return np.concatenate([[0.0], np.cumsum(self.probability, dtype=np.float64)])

    def over(self, start_s: FloatArray, end_s: FloatArray) -> FloatArray:
        """The mean probability over each span, in O(n_spans)."""
        first, stop = to_frames(start_s, end_s, len(self.probability))
        total = self._running_total
        return np.asarray(((total[stop] - total[first]) / (stop - first)).clip(0, 1))

    def foreign(self, threshold: float) -> list[ScoredSegment]:
        """Where the probability is under `threshold`. Confidence is that of another language."""
        return segments_over(1 - self.probability, 1 - threshold, self.duration_s)


def audio_track(
    from_audio: LanguageTimeline, expected: LanguageTimeline | str, duration_s: float
) -> LanguageTrack:
    """The gate for any recognizer: the probability that the audio gives the expected language."""
    time_s = (np.arange(n_frames(duration_s)) + 0.5) * FRAME_S
    probability: FloatArray
    if not from_audio.likeliest:  # with no speech, none of it is foreign
        probability = np.ones(len(time_s))
    elif isinstance(expected, str):
        probability = from_audio.probability_at(expected, time_s)
    else:
        probability = np.zeros(len(time_s))
        for name in expected.languages:
            probability += from_audio.probability_at(name, time_s) * expected.probability_at(
                name, time_s
            )
    return LanguageTrack(probability, duration_s)


def segments_over(
    probability: FloatArray, threshold: float, duration_s: float
) -> list[ScoredSegment]:
    """The runs of frames in which `probability`, shape (n_frames,), is over `threshold`."""
    first, stop = runs(probability > threshold)
    means = mean_over(probability, first, stop)
    found = zip(first * FRAME_S, np.minimum(stop * FRAME_S, duration_s), means, strict=True)
    return [ScoredSegment(float(a), float(b), float(mean)) for a, b, mean in found if b > a]
