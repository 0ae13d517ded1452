"""Whisper as a `Recognizer`: of embeddings, languages, CTC posteriors and words."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phonotact.arrays import IntArray
from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.taught import by_language
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Origin
from phonotact.recognizers.protocol import OutputId, Passage, Task
from phonotact.recognizers.whisper.segments import segments_of

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.context import Context
    from phonotact.recognizers.whisper.decoder import Decoder
    from phonotact.recognizers.whisper.embedder import Embedder
    from phonotact.recognizers.whisper.encoder import Encoded, Encoder
    from phonotact.recognizers.whisper.taught import Spelt
    from phonotact.recognizers.whisper.transcriber import Transcribed, Transcriber

EMBEDDINGS = OutputId("embeddings", "whisper")
TIMELINE = OutputId("timeline", "whisper")
POSTERIORS = OutputId("posteriors", "whisper")
WORDS = OutputId("words", "whisper")
"""Each of the last three comes with those before it."""

TIMELINE_WINDOW_S = 1.5
"""The speech whose language is named at once. A quick answer is about this long."""

_WINDOWS_SHARE = 0.55
"""About how much of the work on words goes to naming the languages."""


class WhisperRecognizer:
    """`folder` holds whisper-base. `other` is another Whisper's name or folder, for the words."""

    name = "whisper"
    outputs: tuple[OutputId, ...] = (EMBEDDINGS, TIMELINE, POSTERIORS, WORDS)

    def __init__(self, folder: Path | None, other: str | Path | None = None) -> None:
        self._folder, self._other = folder, other
        self._embedder: Embedder | None = None
        self._for_words: tuple[Decoder, Encoder] | None = None
        self._loading = threading.RLock()

    @property
    def fingerprint(self) -> str:
        from phonotact.recognizers.whisper.checkpoint import FINGERPRINT  # noqa: PLC0415

        return FINGERPRINT

    @property
    def size(self) -> str:
        """The name of the Whisper that writes the words."""
        other = self._other
        return f"whisper-{other.name}" if isinstance(other, Path) else other or "whisper-base"

    @property
    def embedder(self) -> "Embedder":
        from phonotact.recognizers.whisper.embedder import Embedder  # noqa: PLC0415

        with self._loading:
            self._embedder = self._embedder or Embedder(self._folder)
        return self._embedder

    @property
    def for_words(self) -> "tuple[Decoder, Encoder]":
        """The two halves of the Whisper that writes the words."""
        from phonotact.recognizers.whisper.checkpoint import Checkpoint  # noqa: PLC0415
        from phonotact.recognizers.whisper.decoder import Decoder  # noqa: PLC0415
        from phonotact.recognizers.whisper.encoder import Encoder  # noqa: PLC0415

        with self._loading:
            if self._for_words is None and (name := self._other):
                other = Checkpoint(None, name) if isinstance(name, Path) else Checkpoint(name)
                self._for_words = Decoder(other), Encoder(other)
            elif self._for_words is None:
                self._for_words = Decoder(self.embedder.checkpoint), self.embedder.encoder
        return self._for_words

    def load(self) -> None:
        _ = self.embedder, self._other and self.for_words

    def recognize(self, passage: Passage, task: Task) -> DecodedChannel:
        """The language of each short window first, and then the words of each run of a language."""
        from phonotact.recognizers.whisper.context import Context  # noqa: PLC0415
        from phonotact.recognizers.whisper.screening import Screening  # noqa: PLC0415

        has_posteriors = WORDS in task.outputs or POSTERIORS in task.outputs
        if not has_posteriors and TIMELINE not in task.outputs:
            embeddings = self.embedder.windows(passage, task.window_s)
            return DecodedChannel(passage.origin, embeddings={self.name: embeddings})

        def named(windows: Embeddings) -> LanguageTimeline:
            assert task.models is not None
            # The gate for another recognizer's words must not be told what to expect.
            expected = passage.origin.language if has_posteriors else None
            found = (
                [task.models.timeline(self.name, windows, expected)] if windows.duration_s else []
            )
            return LanguageTimeline.join(found, len(passage.samples) / RATE)

        assert task.models is not None
        context, share = Context(self.embedder, passage), _WINDOWS_SHARE if has_posteriors else 1.0
        likelihoods = partial(task.models.likelihoods, self.name)
        screening = Screening(self.embedder, context, passage, TIMELINE_WINDOW_S, likelihoods)
        timeline = named(windows := screening.windows(share / 2))
        if len(set(timeline.likeliest)) > 1 and (alone := screening.all_alone()):
            timeline = named(windows := alone)
        windows = context.added_to(windows, segments_of(passage.activity, timeline), share / 2)
        timeline = named(windows)
        decoded = DecodedChannel(passage.origin, embeddings={self.name: windows}, timeline=timeline)
        if not has_posteriors:
            return decoded
        return decoded.joined(self._transcribe(passage, task, timeline, context))

    def _transcribe(
        self, passage: Passage, task: Task, timeline: LanguageTimeline, context: "Context"
    ) -> DecodedChannel:
        from phonotact.recognizers.whisper import taught, transcriber  # noqa: PLC0415

        assert task.models is not None
        transcribe, base = self.transcriber(task, context.encoded).transcribe, self.embedder.encoder
        segments, spellers = segments_of(passage.activity, timeline), task.models.spellers
        own = [segment for segment in segments if segment.language in spellers]
        batches = transcriber.batches([s for s in segments if s.language not in spellers])
        share = (1 - _WINDOWS_SHARE) / max(len(segments), 1)
        done = passage.map(
            lambda batch: transcribe(passage.samples, batch),
            batches,
            share * (len(segments) - len(own)),
        )
        found = sorted((each for batch in done for each in batch), key=lambda t: t.heard.frame[0])
        spelt = list(
            passage.map(
                lambda s: taught.spell(base, spellers[s.language], passage.samples, s.frames),
                own,
                share * len(own),
            )
        )
        return self.as_channel(passage.origin, task, found, spelt)

    def transcriber(
        self, task: Task, encode: "Callable[[Samples, IntArray], Encoded]"
    ) -> "Transcriber":
        """`encode` runs whisper-base's encoder, or recalls what it gave."""
        from phonotact.recognizers.whisper.transcriber import Transcriber  # noqa: PLC0415

        assert task.models is not None
        base = self.embedder.encoder
        decoder, encoder = self.for_words if WORDS in task.outputs else (None, base)
        other = None if encoder is base else encoder
        return Transcriber(encode, task.models.ctc_head, decoder, other, task.prompt)

    def as_channel(
        self, origin: Origin, task: Task, found: "Sequence[Transcribed]", spelt: "Sequence[Spelt]"
    ) -> DecodedChannel:
        """From the decoder's segments and those in taught languages, each in order of time."""
        from phonotact.recognizers.whisper.hypotheses import to_lattice  # noqa: PLC0415

        has_words = WORDS in task.outputs
        written = [each.words for each in found] + [each.words for each in spelt]
        written = sorted((w for w in written if w.words), key=lambda words: words.start_s[0])
        rows = zip(*((t.heard.frame, t.heard.letters, t.heard.phones) for t in found), strict=True)
        posteriors = [CtcPosteriors.compact(*map(np.concatenate, rows))] if found else []
        recognizer = self.size if has_words else "whisper-ctc"
        return DecodedChannel(
            origin,
            words=to_lattice(written, replace(origin, recognizer=recognizer)),
            posteriors=CtcPosteriors.join(posteriors, has_decoder=has_words),
            taught=by_language(each.rows for each in spelt),
            wordless=tuple(span for each in found if has_words for span in each.wordless),
        )
