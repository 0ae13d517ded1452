"""One channel of a live call: when its speech is recognized, and how much of it.

Speech is *open* until its words are final. It is recognized when it pauses, or else when the oldest
of it has waited `MAX_WAIT_S`. All is decided at fixed ticks of the call's own clock, so the results
depend neither on how the samples arrive nor on how fast the machine is.
"""

from dataclasses import replace

from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.audio.voice import TICK, RecentSpeech
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import LanguageSpan
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.whisper.incremental import IncrementalWhisper
from phonotact.recognizers.whisper.open_speech import OpenSpeech
from phonotact.recognizers.whisper.segments import MARGIN_FRAMES, speech_frames

MAX_WAIT_S = 2.45
"""A longer wait gives Whisper more to go on and costs less, but hits come later."""

_PAUSE_S = 0.45
"""After this much with no speech, beyond the voice detector's margin, every word is final."""
_UNDECIDED_S = 1.6
"""The voice detector may yet find speech this far back."""
_SILENT_STEP_S = 0.6
"""Silence is given out in passages of at least this length."""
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
        """The latest speech that was recognized, back to where its language began."""
        return self._whisper.languages.run

    def listen(self, samples: Samples) -> None:
        """Take `TICK` samples, or fewer at the end of the call."""
        self._recent.accept(samples)

    def spoke_since(self, time_s: float) -> bool:
        first = round(time_s * FINE_FRAMES_PER_S) - self._recent.first_frame
        return bool(self._recent.activity.is_speech[max(first, 0) :].any())

    @property
    def is_due(self) -> bool:
        speech = self._open_speech(self.samples)
        if not len(speech.frames):
            silent_s = speech.stop_frame / FINE_FRAMES_PER_S - self.final_s
            return silent_s >= _UNDECIDED_S + _SILENT_STEP_S
        waited_s = (speech.stop_frame - speech.frames[0] + TICK / HOP / 2) / FINE_FRAMES_PER_S
        return bool(waited_s >= MAX_WAIT_S) or _has_paused(speech)

    def guess(self, own: Samples) -> LanguageSpan | None:
        """The language of the open speech so far, if there is enough. It settles nothing."""
        speech = self._open_speech(own)
        is_enough = len(speech.frames) - MARGIN_FRAMES >= _GUESS_FROM_S * FINE_FRAMES_PER_S
        return self._whisper.languages.guess(speech) if is_enough else None

    def advance(self, own: Samples) -> DecodedChannel:
        """The next passage. `own` is `samples`, silent where they hold another channel's voice."""
        speech = self._open_speech(own)
        if len(speech.frames):
            return self._given(self._whisper.advance(speech, has_ended=_has_paused(speech)))
        is_echo = self.spoke_since(self.final_s)
        stop = speech.stop_frame - round(
            (_PAUSE_S if is_echo else _UNDECIDED_S) * FINE_FRAMES_PER_S
        )
        return self._given(self._whisper.silence(max(stop, self._final_frame)))

    def finish(self, own: Samples) -> list[DecodedChannel]:
        """The passages up to the end of the call."""
        passages = []
        while len((speech := self._open_speech(own)).frames):
            passages.append(self._given(self._whisper.advance(speech, has_ended=True)))
        last = passages.pop() if passages else self._whisper.silence(speech.stop_frame)
        end_s = speech.first_frame / FINE_FRAMES_PER_S + len(own) / RATE
        return [*passages, replace(last, audio_end_s=end_s)]

    def _given(self, passage: DecodedChannel) -> DecodedChannel:
        self._final_frame = round(passage.audio_end_s * FINE_FRAMES_PER_S)
        return passage

    def _open_speech(self, own: Samples) -> OpenSpeech:
        activity, first_frame = self._recent.activity, self._recent.first_frame
        if own is not self.samples:
            is_muted = ~own[: activity.n_frames * HOP].reshape(-1, HOP).any(axis=1)
            activity = replace(activity, is_speech=activity.is_speech & ~is_muted)
        unsaid = activity[self._final_frame - first_frame :]
        frames = self._final_frame + speech_frames(unsaid)
        in_pairs = frames[: len(frames) // 2 * 2]  # as the encoder takes them
        return OpenSpeech(self._whisper.recognizer.embedder, own, activity, first_frame, in_pairs)


def _has_paused(speech: OpenSpeech) -> bool:
    n_quiet = speech.stop_frame - speech.frames[-1] + MARGIN_FRAMES
    return bool(n_quiet >= _PAUSE_S * FINE_FRAMES_PER_S)
