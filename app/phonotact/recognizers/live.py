"""One channel of a live call: when its speech is recognized, and how much of it.

Speech is *open* until its words are final. It is recognized when it pauses, or else when the oldest
of it has waited `MAX_WAIT_S`. All is decided at fixed ticks of the call's own clock, so the results
depend neither on how the samples arrive nor on how fast the machine is.
"""

from dataclasses import replace

import numpy as np

from phonotact.arrays import IntArray
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.audio.voice import TICK, RecentSpeech
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import LanguageSpan
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.whisper.incremental import IncrementalWhisper, OpenSpeech
from phonotact.recognizers.whisper.segments import MARGIN_FRAMES

MAX_WAIT_S = 2.1
"""A longer wait gives Whisper more to go on and costs less, but hits come later."""

_PAUSE_S = 0.35
"""After this much with no speech, beyond the voice detector's margin, every word is final."""
_UNDECIDED_S = 1.6
"""The voice detector may yet find speech this far back."""
_GUESS_FROM_S = 0.6
"""The least speech whose language is named."""


class LiveStream:
    """Give it each tick with `listen`, and call `advance` whenever it `is_due`."""

    def __init__(self, whisper: IncrementalWhisper) -> None:
        self._whisper, self._recent = whisper, RecentSpeech()
        self._final_frame = 0
        """All before this frame of the call has been given out."""

    @property
    def samples(self) -> Samples:
        """The last few seconds."""
        return self._recent.samples

    @property
    def final_s(self) -> float:
        return self._final_frame / FINE_FRAMES_PER_S

    @property
    def run(self) -> LanguageSpan | None:
        """The latest final speech that is all in one language."""
        return self._whisper.run

    def listen(self, samples: Samples) -> None:
        """Take `TICK` samples, or fewer at the end of the call."""
        self._recent.accept(samples)

    def spoke_since(self, time_s: float) -> bool:
        first = round(time_s * FINE_FRAMES_PER_S) - self._recent.first_frame
        return bool(self._recent.activity.is_speech[max(first, 0) :].any())

    @property
    def is_due(self) -> bool:
        activity = self._recent.activity
        if not len(frames := self._open_frames(activity)):
            return self._now_frame - self._final_frame >= 2 * _UNDECIDED_S * FINE_FRAMES_PER_S
        waited_s = (activity.n_frames - frames[0] + TICK // HOP / 2) / FINE_FRAMES_PER_S
        return waited_s >= MAX_WAIT_S or self._has_paused(activity, frames)

    def guess(self, own: Samples) -> LanguageSpan | None:
        """The language of the open speech so far, if there is enough. It settles nothing."""
        speech = self._open_speech(own)
        is_enough = speech.activity.is_speech[speech.frames].sum() >= _GUESS_FROM_S * 100
        return self._whisper.guess(speech) if is_enough else None

    def advance(self, own: Samples, *, is_last: bool = False) -> DecodedChannel:
        """The next passage. `own` is `samples` without any other channel's voice."""
        speech, first = self._open_speech(own), self._recent.first_frame
        if not len(speech.frames):
            undecided = 0 if is_last else round(_UNDECIDED_S * FINE_FRAMES_PER_S)
            stop = self._now_frame - (undecided if own is self.samples else MARGIN_FRAMES * 3)
            stop = self._now_frame if is_last else stop
            passage = self._whisper.silence(max(stop, self._final_frame))
        else:
            has_ended = is_last or self._has_paused(speech.activity, speech.frames)
            passage = self._whisper.advance(speech._replace(has_ended=has_ended))
        self._final_frame = round(passage.audio_end_s * FINE_FRAMES_PER_S)
        if is_last and self._final_frame + 2 < self._now_frame:
            return DecodedChannel.in_sequence(
                passage.origin, [passage, self.advance(own, is_last=True)]
            )
        end_s = first / FINE_FRAMES_PER_S + len(own) / RATE
        return replace(passage, audio_end_s=end_s) if is_last else passage

    @property
    def _now_frame(self) -> int:
        return self._recent.first_frame + self._recent.activity.n_frames

    def _open_speech(self, own: Samples) -> OpenSpeech:
        activity = self._recent.activity
        if own is not self.samples:
            is_muted = ~own[: activity.n_frames * HOP].reshape(-1, HOP).any(axis=1)
            activity = replace(activity, is_speech=activity.is_speech & ~is_muted)
        return OpenSpeech(own, activity, self._recent.first_frame, self._open_frames(activity))

    def _open_frames(self, activity: VoiceActivity) -> IntArray:
        """With a margin around the speech, and in pairs, as the encoder takes them."""
        first = self._final_frame - self._recent.first_frame
        unsaid = activity[first:]
        frames = first + np.flatnonzero(unsaid.widened(MARGIN_FRAMES).is_speech)
        return frames[: len(frames) // 2 * 2]

    @staticmethod
    def _has_paused(activity: VoiceActivity, frames: IntArray) -> bool:
        quiet_frames = activity.n_frames - frames[-1] + MARGIN_FRAMES
        return bool(quiet_frames >= _PAUSE_S * FINE_FRAMES_PER_S)
