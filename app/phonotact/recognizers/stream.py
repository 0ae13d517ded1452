"""A channel's samples in, as they come, and recognized passages out.

A *passage* is as much of a channel as a recognizer hears together. It ends at the best pause in
reach, so the passages, and with them the results, do not depend on how the samples were divided.
"""

from collections import deque
from collections.abc import Collection, Sequence

import numpy as np

from phonotact.audio.activity import VoiceActivity
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.lattice import FINE_FRAMES_PER_S, Origin
from phonotact.progress import Progress, silent
from phonotact.recognizers.protocol import Passage, Recognizer, Task
from phonotact.workers import Threads

_NO_SAMPLES: Samples = np.empty(0, np.int16)
_PROGRESS_FROM_S = 60
_PIECE = 600 * RATE
"""Samples are taken this many at a time, so that memory does not grow with the recording."""


class Stream:
    """One channel on its way through some recognizers. A whole file is one call of `finish`.

    The results do not depend on `n_threads`, which share the work on each passage.
    """

    def __init__(
        self,
        recognizers: Collection[Recognizer],
        origin: Origin,
        task: Task,
        offset_s: float = 0.0,
        n_threads: int = 1,
    ) -> None:
        from phonotact.audio.voice import VoiceDetector  # noqa: PLC0415 - it needs the extra

        self._recognizers, self._origin, self._task = recognizers, origin, task
        self._n_threads, self._detector = n_threads, VoiceDetector()
        self._samples = _NO_SAMPLES
        self._activity = VoiceActivity.join([])
        """These two hold what has not been recognized, which begins at `_start_s`."""
        self._start_s = offset_s
        self._passages: list[DecodedChannel] = []

    def accept(self, samples: Samples) -> None:
        """Recognize each passage that these samples complete."""
        self._take(samples, _Meter(silent, 0), is_last=False)

    @property
    def passages(self) -> Sequence[DecodedChannel]:
        """Those recognized so far, with the times of the whole channel."""
        return self._passages

    def results(self) -> DecodedChannel:
        """Of the passages so far, which nothing later will change."""
        return DecodedChannel.in_sequence(self._origin, self._passages)

    def finish(self, last: Samples = _NO_SAMPLES) -> DecodedChannel:
        """The whole channel's results, with any `last` samples. Progress is shown over these."""
        meter = _Meter(self._task.progress, (len(self._samples) + len(last)) / RATE)
        self._take(last, meter, is_last=True)
        meter.finish()
        return self.results()

    def _take(self, samples: Samples, meter: "_Meter", *, is_last: bool) -> None:
        with Threads(self._n_threads) as threads:
            for first in range(0, max(len(samples), 1), _PIECE):
                piece, ends = samples[first : first + _PIECE], first + _PIECE >= len(samples)
                detect = self._detector.finish if is_last and ends else self._detector.accept
                self._activity = VoiceActivity.join([self._activity, detect(piece, threads)])
                self._samples = np.concatenate([self._samples, piece])
                while stop := self._passage_end():
                    self._recognize(stop * HOP, threads, meter)
            if is_last:
                self._recognize(len(self._samples), threads, meter)

    def _passage_end(self) -> int:
        """The frame at which the next passage ends, or 0 if that cannot be told yet."""
        usual = round(self._task.passage_s * FINE_FRAMES_PER_S)
        if self._activity.n_frames < 2 * usual:
            return 0
        first, stop = usual // 2, usual * 3 // 2
        return first + self._activity[first:stop].best_break()

    def _recognize(self, n_samples: int, threads: Threads, meter: "_Meter") -> None:
        """Take the first samples that are waiting as a passage."""
        n_frames, each_s = n_samples // HOP, n_samples / RATE / max(len(self._recognizers), 1)
        passage = Passage(
            self._origin,
            self._samples[:n_samples],
            self._activity[:n_frames],
            threads,
            advance=lambda share: meter.advance(share * each_s),
        )
        decoded = (recognizer.recognize(passage, self._task) for recognizer in self._recognizers)
        whole = DecodedChannel(self._origin, audio_end_s=n_samples / RATE).joined(*decoded)
        self._passages.append(whole.shifted(self._start_s))
        self._samples, self._activity = self._samples[n_samples:], self._activity[n_frames:]
        self._start_s += n_samples / RATE


class _Meter:
    """Progress through some audio, a second at a time. None is shown for a short file."""

    def __init__(self, progress: Progress, total_s: float) -> None:
        shown = progress if total_s > _PROGRESS_FROM_S else silent
        self._seconds = iter(shown(range(int(total_s)), "Recognizing speech"))
        self._unshown_s = 0.0
        next(self._seconds, None)

    def advance(self, done_s: float) -> None:
        n_seconds, self._unshown_s = divmod(self._unshown_s + done_s, 1)
        for _ in range(int(n_seconds)):
            next(self._seconds, None)

    def finish(self) -> None:
        deque(self._seconds, 0)
