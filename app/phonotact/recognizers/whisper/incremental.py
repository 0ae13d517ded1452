"""Whisper on speech that is still going on, a couple of seconds at a time.

The encoder hears the open speech after a few seconds of *context*, whose words are final already.
The decoder is given those words and writes the rest. The newest words may be cut off in the
middle, so they stay open for the next step.
"""

from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import BOUNDARY
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import LanguageSpan
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S, Origin
from phonotact.lattice.labels import join_words
from phonotact.recognizers.protocol import Task
from phonotact.recognizers.whisper import taught
from phonotact.recognizers.whisper.context import with_context
from phonotact.recognizers.whisper.encoder import Encoded
from phonotact.recognizers.whisper.hypotheses import SegmentWords
from phonotact.recognizers.whisper.segments import Segment
from phonotact.recognizers.whisper.transcriber import Transcribed

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.recognizer import WhisperRecognizer

LOOKAHEAD_S = 0.4
"""A word is final once this much has been heard after it."""
_CONTEXT_S = 4.5
_N_WINDOWS = 40
"""About a minute of speech, whose languages weigh on the next window's."""
_WINDOW_S = 1.2


class OpenSpeech(NamedTuple):
    samples: Samples
    activity: VoiceActivity
    """Both are of the last few seconds, which begin at `first_frame` of the call."""
    first_frame: int
    frames: IntArray
    """Those of `activity` that are yet to be recognized."""
    has_ended: bool = False


class _Said(NamedTuple):
    """One step's final speech."""

    frames: IntArray
    """Of the call."""
    language: str
    words: list[str]


class IncrementalWhisper:
    """For one channel. Each step gives a passage, which ends at its `audio_end_s`."""

    def __init__(self, recognizer: "WhisperRecognizer", origin: Origin, task: Task) -> None:
        self._recognizer, self._origin, self._task = recognizer, origin, task
        self._said: list[_Said] = []
        self._windows: list[Embeddings] = []
        """The latest final ones, with context."""
        self.run: LanguageSpan | None = None
        """The latest final speech that is all in one language."""

    def guess(self, speech: OpenSpeech) -> LanguageSpan:
        step = _Step(self._recognizer, speech)
        return _last_run(self._named([step.window(speech.frames + speech.first_frame)]))

    def silence(self, stop_frame: int) -> DecodedChannel:
        return self._passage([], [], [], stop_frame)

    def advance(self, speech: OpenSpeech) -> DecodedChannel:
        step, frames = _Step(self._recognizer, speech), speech.frames + speech.first_frame
        parts = [
            part + speech.first_frame for part in speech.activity.cut(speech.frames, _WINDOW_S)
        ]
        windows = [step.window(part) for part in parts]
        languages = self._named(windows).likeliest
        n = len(list(takewhile(languages[-len(parts)].__eq__, languages[-len(parts) :])))
        has_ended = speech.has_ended or n < len(parts)
        frames = frames[: sum(map(len, parts[:n])) // 2 * 2]
        stop_frame = speech.first_frame + speech.activity.n_frames
        if n < len(parts):
            stop_frame = int(frames[-1]) + 1

        language = languages[-len(parts)]
        context = self._context(language, speech.first_frame)
        heard = step.window(np.concatenate([*(each.frames for each in context), frames]))
        windows = [with_context(each, heard.vectors, heard.logits) for each in windows[:n]]
        timeline = self._named(windows)
        self.run = _last_run(timeline)

        language = self.run.language
        context = self._context(language, speech.first_frame)
        segment = Segment(np.concatenate([*(each.frames for each in context), frames]), language)
        last_s = np.inf if has_ended else stop_frame / FINE_FRAMES_PER_S - LOOKAHEAD_S
        found, spelt = [], []
        assert self._task.models is not None
        if speller := self._task.models.spellers.get(language):
            encoder, own = self._recognizer.embedder.encoder, segment.frames - speech.first_frame
            rows = speller.hear(
                taught.head_input(encoder, speech.samples, own), segment.frames[::2]
            ).between(frames[0], stop_frame)
            words = taught.words_of(speller, rows)
            cut = _cut(words, last_s, frames, stop_frame)
            words = words.before(cut / FINE_FRAMES_PER_S)
            spelt = [taught.Spelt(rows.between(0, cut), words)]
        else:
            said = join_words(word for each in context for word in each.words)
            transcriber = self._recognizer.transcriber(self._task, step.encoded)
            heard_, words = transcriber.resume(
                speech.samples, speech.first_frame, segment, len(frames), said
            )
            if not words.words:
                is_gap = (heard_.letters[:, BOUNDARY] == 0) & (heard_.frame <= last_s * 100)
                gaps_s = heard_.frame[is_gap] / FINE_FRAMES_PER_S
                cut = _cut(words._replace(start_s=gaps_s, end_s=gaps_s), last_s, frames, stop_frame)
            else:
                cut = _cut(words, last_s, frames, stop_frame)
            words = words.before(cut / FINE_FRAMES_PER_S)
            found = [Transcribed(heard_.part(0, int(heard_.frame.searchsorted(cut))), words)]
        final = frames[frames < cut]
        self._said = [*context, _Said(final[: len(final) // 2 * 2], language, words.words)]
        cut_s = cut / FINE_FRAMES_PER_S
        windows = [
            replace(each, end_s=each.end_s.clip(max=cut_s))
            for each in windows
            if each.start_s[0] < cut_s
        ]
        self._windows = [*self._windows, *windows][-_N_WINDOWS:]
        now = replace(
            timeline,
            start_s=windows[0].start_s,
            end_s=windows[-1].end_s,
            probability=timeline.probability[-1:],
        )
        return self._passage(found, spelt, [now], cut)

    def _context(self, language: str, first_frame: int) -> list[_Said]:
        """The last steps, as far back as they are in this language and within reach."""
        context: list[_Said] = []
        for each in reversed(self._said):
            n_frames = sum(len(one.frames) for one in [each, *context])
            is_gone = not len(each.frames) or each.frames[0] < first_frame
            if each.language != language or is_gone or n_frames > _CONTEXT_S * FINE_FRAMES_PER_S:
                break
            context.insert(0, each)
        return context

    def _named(self, windows: list[Embeddings]) -> LanguageTimeline:
        assert self._task.models is not None
        every = Embeddings.join([*self._windows, *windows])
        every = replace(every, has_context=windows[-1].has_context)
        return self._task.models.timeline(self._recognizer.name, every, self._origin.language)

    def _passage(
        self,
        found: list[Transcribed],
        spelt: list[taught.Spelt],
        timelines: list[LanguageTimeline],
        stop_frame: int,
    ) -> DecodedChannel:
        end_s = stop_frame / FINE_FRAMES_PER_S
        passage = self._recognizer.as_channel(self._origin, self._task, found, spelt)
        return replace(passage, timeline=LanguageTimeline.join(timelines, end_s), audio_end_s=end_s)


class _Step:
    """Runs the encoder once for any frames of the call."""

    def __init__(self, recognizer: "WhisperRecognizer", speech: OpenSpeech) -> None:
        self._embedder, self._speech = recognizer.embedder, speech
        self._done: dict[bytes, tuple[Encoded, list[FloatArray]]] = {}

    def window(self, frames: IntArray) -> Embeddings:
        found = self._encode(frames - self._speech.first_frame)
        return self._embedder.table([frames], [self._embedder.embed(*found)])

    def encoded(self, _samples: Samples, frames: IntArray) -> Encoded:
        return self._encode(frames)[0]

    def _encode(self, frames: IntArray) -> tuple[Encoded, list[FloatArray]]:
        if (key := frames.tobytes()) not in self._done:
            self._done[key] = self._embedder.encoder.encode(self._speech.samples, frames)
        return self._done[key]


def _cut(words: SegmentWords, last_s: float, frames: IntArray, stop_frame: int) -> int:
    """The frame after the last word that ends by `last_s`, or at the start of the next."""
    if last_s == np.inf:
        return stop_frame
    n = int(words.end_s.searchsorted(last_s, "right"))
    cut_s = min(words.start_s[n] if n < len(words.start_s) else np.inf, last_s)
    cut = round(cut_s * FINE_FRAMES_PER_S)
    if cut < frames[0] + 40:  # no word is that long, and the speech must not wait again
        cut = round((words.end_s[n] if n < len(words.end_s) else last_s) * FINE_FRAMES_PER_S)
    return int(max(cut, frames[0] + 2))


def _last_run(timeline: LanguageTimeline) -> LanguageSpan:
    *earlier, last = timeline.spans()
    run = [last, *takewhile(lambda span: span.language == last.language, reversed(earlier))]
    return last._replace(start_s=run[-1].start_s, speech_s=sum(span.speech_s for span in run))
