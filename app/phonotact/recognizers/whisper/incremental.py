"""Whisper on speech that is still going on, a couple of seconds at a time.

The encoder hears the open speech after a few seconds of *context*, whose words are final already.
The decoder is given those words and writes the rest. The newest words have too little after them to
be trusted, so they stay open for the next step.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phonotact.arrays import IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import BOUNDARY
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S, Origin
from phonotact.lattice.labels import join_words
from phonotact.recognizers.protocol import Task
from phonotact.recognizers.whisper import taught
from phonotact.recognizers.whisper.hypotheses import NO_WORDS, SegmentWords
from phonotact.recognizers.whisper.open_speech import OpenSpeech
from phonotact.recognizers.whisper.segments import Segment
from phonotact.recognizers.whisper.tracking import LanguageTracker
from phonotact.recognizers.whisper.transcriber import Transcribed

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.recognizer import WhisperRecognizer

LOOKAHEAD_S = 0.8
"""A word is final once this much has been heard after it."""
_CONTEXT_S = 4.5
_LEAST_FRAMES = 40
"""A step settles at least this much, so that no speech waits for ever."""
_RIVAL_NATS = 3.0
"""A step does not end inside an alternative that is this near the best words."""


class _Said(NamedTuple):
    """One step's final speech."""

    frames: IntArray
    language: str
    words: list[str]


class IncrementalWhisper:
    """For one channel. Each step gives a passage, which ends at its `audio_end_s`."""

    def __init__(self, recognizer: "WhisperRecognizer", origin: Origin, task: Task) -> None:
        assert task.models is not None
        self.recognizer, self._origin, self._task = recognizer, origin, task
        self._spellers = task.models.spellers
        self.languages = LanguageTracker(recognizer.name, task.models, origin.language)
        self._said: list[_Said] = []

    def silence(self, stop_frame: int) -> DecodedChannel:
        return self._passage([], [], [], stop_frame)

    def advance(self, speech: OpenSpeech, *, has_ended: bool) -> DecodedChannel:
        """If the speech `has_ended`, all its words are final. So are those before a change."""
        earlier = self._within_reach(speech.first_frame)
        frames, language = self.languages.name(speech, [each.frames for each in earlier])
        stop_frame = speech.stop_frame
        if len(frames) < len(speech.frames):
            has_ended, stop_frame = True, int(frames[-1]) + 1
        is_other = [each.language != language for each in earlier]
        context = earlier[max((k + 1 for k, other in enumerate(is_other) if other), default=0) :]
        last_frame = stop_frame - round(LOOKAHEAD_S * FINE_FRAMES_PER_S)

        def cut_after(words: SegmentWords) -> int:
            return stop_frame if has_ended else _cut(words, int(frames[0]), last_frame)

        found, spelt = list[Transcribed](), list[taught.Spelt]()
        if speller := self._spellers.get(language):
            every = np.concatenate([*(each.frames for each in context), frames])
            heard = speller.hear(taught.head_input(*speech.encoding(every)), every[::2])
            rows = heard.between(int(frames[0]), stop_frame)
            cut = cut_after(words := taught.words_of(speller, rows))
            words = words.before(cut / FINE_FRAMES_PER_S)
            spelt.append(taught.Spelt(rows.between(0, cut), words))
        else:
            result = self._resumed(speech, context, frames, language)
            if context and (result.gaps or result.is_runaway):  # the text so far misled it
                result = self._resumed(speech, context := [], frames, language)
            cut = cut_after(result.words if result.words.words else _word_boundaries(result))
            found.append(result.before(cut))
            words = NO_WORDS if result.is_runaway else found[0].words
        final = frames[frames < cut]
        self._said = [*earlier, _Said(final[: len(final) // 2 * 2], language, words.words)]
        return self._passage(found, spelt, [self.languages.settle(cut / FINE_FRAMES_PER_S)], cut)

    def _within_reach(self, first_frame: int) -> list[_Said]:
        """The last steps, as far back as their audio is kept and `_CONTEXT_S` allows."""
        said = [each for each in self._said if len(each.frames) and each.frames[0] >= first_frame]
        to_end = np.cumsum([len(each.frames) for each in reversed(said)])
        return said[len(said) - int(np.sum(to_end <= _CONTEXT_S * FINE_FRAMES_PER_S)) :]

    def _resumed(
        self, speech: OpenSpeech, context: list[_Said], frames: IntArray, language: str
    ) -> Transcribed:
        segment = Segment(np.concatenate([*(each.frames for each in context), frames]), language)
        said = join_words(word for each in context for word in each.words)
        transcriber = self.recognizer.transcriber(self._task, speech.encoded)
        return transcriber.resume(speech.samples, speech.first_frame, segment, len(frames), said)

    def _passage(
        self,
        found: list[Transcribed],
        spelt: list[taught.Spelt],
        timelines: list[LanguageTimeline],
        stop_frame: int,
    ) -> DecodedChannel:
        end_s = stop_frame / FINE_FRAMES_PER_S
        passage = self.recognizer.as_channel(self._origin, self._task, found, spelt)
        return replace(passage, timeline=LanguageTimeline.join(timelines, end_s), audio_end_s=end_s)


def _cut(words: SegmentWords, first_frame: int, last_frame: int) -> int:
    """The frame at which the final words end: the latest between two words, up to `last_frame`."""
    start, end = (np.rint(s * FINE_FRAMES_PER_S).astype(int) for s in (words.start_s, words.end_s))
    n_final = int(end.searchsorted(last_frame, "right"))
    is_spanned = any(
        each.first < n_final < each.stop and each.log_odds > -_RIVAL_NATS
        for each in words.alternatives
    )
    after = np.minimum(np.append(start, last_frame), last_frame).tolist()
    choices = [after[n_final - is_spanned], after[n_final], *end[n_final:].tolist()]
    least = first_frame + _LEAST_FRAMES
    return next((int(frame) for frame in choices if frame >= least), max(last_frame, least))


def _word_boundaries(result: Transcribed) -> SegmentWords:
    """Where there is no text, what lies between the head's boundaries stands for words."""
    heard = result.heard
    edges_s = heard.frame[heard.letters[:, BOUNDARY] == 0] / FINE_FRAMES_PER_S
    return NO_WORDS._replace(start_s=edges_s, end_s=np.append(edges_s[1:], 1e6)[: len(edges_s)])
