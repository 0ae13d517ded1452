"""Whisper as a `Recognizer`: of embeddings, languages, CTC posteriors and words."""

import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from phonotact.audio.samples import RATE
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.edit import shift
from phonotact.recognizers.protocol import AudioChannel, OutputId, Task
from phonotact.workers import Threads

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.checkpoint import Checkpoint
    from phonotact.recognizers.whisper.embedder import Embedder
    from phonotact.recognizers.whisper.transcriber import Writer

EMBEDDINGS = OutputId("embeddings", "whisper")
TIMELINE = OutputId("timeline", "whisper")
POSTERIORS = OutputId("posteriors", "whisper")
WORDS = OutputId("words", "whisper")
"""Each of the last three comes with those before it."""


class WhisperRecognizer:
    """`folder` holds whisper-base. `writer` is another Whisper's name or folder, for the words.

    The results do not depend on `n_threads`, which share the work on each channel.
    """

    name = "whisper"
    outputs: tuple[OutputId, ...] = (EMBEDDINGS, TIMELINE, POSTERIORS, WORDS)

    def __init__(
        self, folder: Path | None, writer: str | Path | None = None, n_threads: int = 1
    ) -> None:
        self._folder, self._writer, self._n_threads = folder, writer, n_threads
        self._embedder: Embedder | None = None
        self._writing: Writer | None = None
        self._loading = threading.RLock()

    @property
    def fingerprint(self) -> str:
        from phonotact.recognizers.whisper.checkpoint import FINGERPRINT  # noqa: PLC0415

        return FINGERPRINT

    @property
    def embedder(self) -> "Embedder":
        from phonotact.recognizers.whisper.embedder import Embedder  # noqa: PLC0415

        with self._loading:
            self._embedder = self._embedder or Embedder(self._folder)
        return self._embedder

    @property
    def writing(self) -> "Writer":
        from phonotact.recognizers.whisper.decoder import Decoder  # noqa: PLC0415
        from phonotact.recognizers.whisper.encoder import Encoder  # noqa: PLC0415
        from phonotact.recognizers.whisper.transcriber import Writer  # noqa: PLC0415

        with self._loading:
            if self._writing is None and (other := self._other_checkpoint()):
                self._writing = Writer(Decoder(other), Encoder(other))
            self._writing = self._writing or Writer(Decoder(self.embedder.checkpoint), None)
        return self._writing

    def _other_checkpoint(self) -> "Checkpoint | None":
        from phonotact.recognizers.whisper.checkpoint import Checkpoint  # noqa: PLC0415

        if isinstance(self._writer, Path):
            return Checkpoint(None, self._writer)
        return Checkpoint(self._writer) if self._writer else None

    def load(self) -> None:
        _ = self.embedder, self._writer and self.writing

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        with Threads(self._n_threads) as threads:
            if {TIMELINE, POSTERIORS, WORDS} & set(task.outputs):
                return self._by_chunks(audio, task, threads)
            found = self.embedder.windows(audio.samples, task.window_s, task.progress, threads)
        return DecodedChannel(audio.origin, embeddings={self.name: found.shifted(audio.offset_s)})

    def _by_chunks(self, audio: AudioChannel, task: Task, threads: Threads) -> DecodedChannel:
        from phonotact.recognizers.whisper import hypotheses, transcriber  # noqa: PLC0415

        models, samples = task.models, audio.samples
        assert models is not None
        has_words = WORDS in task.outputs
        has_posteriors = has_words or POSTERIORS in task.outputs
        # The gate for another recognizer's words must not be told what to expect.
        expected = audio.origin.language if has_posteriors else None
        identify = partial(models.timeline, self.name, expected=expected)
        head = models.ctc_head if has_posteriors else None
        chunks, timelines = transcriber.recognize(
            transcriber.Models(self.embedder, identify, head, self.writing if has_words else None),
            samples,
            threads,
            task.progress,
        )
        windows, rows = [c.frames for c in chunks], [c.embedding for c in chunks]
        decoded = DecodedChannel(
            audio.origin,
            embeddings={self.name: self.embedder.table(windows, rows).shifted(audio.offset_s)},
            timeline=LanguageTimeline.join(timelines, len(samples) / RATE).shifted(audio.offset_s),
        )
        if not has_posteriors:
            return decoded
        words = [chunk.words for chunk in chunks if chunk.words]
        costs = [chunk.costs for chunk in chunks if chunk.costs]
        lattice = hypotheses.to_lattice(words, replace(audio.origin, recognizer=self.name))
        posteriors = CtcPosteriors.join(
            [transcriber.joined_costs(costs)] if costs else [], has_decoder=has_words
        )
        return replace(
            decoded,
            words=shift(lattice, audio.offset_s),
            posteriors=posteriors.shifted(round(audio.offset_s * FINE_FRAMES_PER_S)),
        )
