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

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.decoder import Decoder
    from phonotact.recognizers.whisper.embedder import Embedder
    from phonotact.recognizers.whisper.encoder import Encoder

EMBEDDINGS = OutputId("embeddings", "whisper")
TIMELINE = OutputId("timeline", "whisper")
POSTERIORS = OutputId("posteriors", "whisper")
WORDS = OutputId("words", "whisper")
"""Each of the last three comes with those before it."""


class WhisperRecognizer:
    """`folder` holds whisper-base. `writer` is another Whisper's name or folder, for the words."""

    name = "whisper"
    outputs: tuple[OutputId, ...] = (EMBEDDINGS, TIMELINE, POSTERIORS, WORDS)

    def __init__(self, folder: Path | None, writer: str | Path | None = None) -> None:
        self._folder, self._writer = folder, writer
        self._embedder: Embedder | None = None
        self._writing: tuple[Decoder, Encoder | None] | None = None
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
    def writing(self) -> tuple["Decoder", "Encoder | None"]:
        """The decoder, and its encoder if that is not the embedder's."""
        from phonotact.recognizers.whisper.checkpoint import Checkpoint  # noqa: PLC0415
        from phonotact.recognizers.whisper.decoder import Decoder  # noqa: PLC0415
        from phonotact.recognizers.whisper.encoder import Encoder  # noqa: PLC0415

        with self._loading:
            if self._writing is None and (writer := self._writer):
                other = Checkpoint(None, writer) if isinstance(writer, Path) else Checkpoint(writer)
                self._writing = Decoder(other), Encoder(other)
            self._writing = self._writing or (Decoder(self.embedder.checkpoint), None)
        return self._writing

    def load(self) -> None:
        _ = self.embedder, self._writer and self.writing

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        if {TIMELINE, POSTERIORS, WORDS} & set(task.outputs):
            return self._by_chunks(audio, task)
        found = self.embedder.windows(audio.samples, task.window_s, task.progress)
        return DecodedChannel(audio.origin, embeddings={self.name: found.shifted(audio.offset_s)})

    def _by_chunks(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        from phonotact.recognizers.whisper import hypotheses, transcriber  # noqa: PLC0415

        models, samples = task.models, audio.samples
        assert models is not None
        has_words = WORDS in task.outputs
        has_posteriors = has_words or POSTERIORS in task.outputs
        # The gate for another recognizer's words must not be told what to expect.
        expected = audio.origin.language if has_posteriors else None
        identify = partial(models.timeline, self.name, expected=expected)
        windows, rows, timelines, costs = [], [], [], []
        words: list[hypotheses.ChunkWords] = []
        for chunks, part in transcriber.identified_chunks(
            self.embedder, identify, samples, task.progress
        ):
            windows += [chunk.frames for chunk in chunks]
            rows += [chunk.embedding for chunk in chunks]
            timelines.append(part)
            if has_posteriors:
                heard = [transcriber.head_costs(models.ctc_head, chunk) for chunk in chunks]
                costs.append(transcriber.joined_costs(heard))
            if has_words:
                words += transcriber.transcribe(*self.writing, samples, chunks, heard)
        decoded = DecodedChannel(
            audio.origin,
            embeddings={self.name: self.embedder.table(windows, rows).shifted(audio.offset_s)},
            timeline=LanguageTimeline.join(timelines, len(samples) / RATE).shifted(audio.offset_s),
        )
        if not has_posteriors:
            return decoded
        lattice = hypotheses.to_lattice(words, replace(audio.origin, recognizer=self.name))
        posteriors = CtcPosteriors.join(costs, has_decoder=has_words)
        return replace(
            decoded,
            words=shift(lattice, audio.offset_s),
            posteriors=posteriors.shifted(round(audio.offset_s * FINE_FRAMES_PER_S)),
        )
