"""Whisper as a `Recognizer`."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from phonotact.decoded.channel import DecodedChannel
from phonotact.recognizers.protocol import AudioChannel, OutputId, Task

if TYPE_CHECKING:
    from phonotact.recognizers.whisper.encoder import Whisper

EMBEDDINGS = OutputId("embeddings", "whisper")


class WhisperRecognizer:
    name = "whisper"
    outputs: tuple[OutputId, ...] = (EMBEDDINGS,)

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._encoder: Whisper | None = None
        self._loading = threading.Lock()

    @property
    def fingerprint(self) -> str:
        from phonotact.recognizers.whisper.encoder import FINGERPRINT  # noqa: PLC0415

        return FINGERPRINT

    @property
    def encoder(self) -> "Whisper":
        from phonotact.recognizers.whisper.encoder import Whisper  # noqa: PLC0415

        with self._loading:
            self._encoder = self._encoder or Whisper(self._folder)
        return self._encoder

    def load(self) -> None:
        _ = self.encoder

    def recognize(self, audio: AudioChannel, task: Task) -> DecodedChannel:
        found = self.encoder.windows(audio.samples, task.window_s, task.progress)
        placed = replace(
            found, start_s=found.start_s + audio.offset_s, end_s=found.end_s + audio.offset_s
        )
        return DecodedChannel(audio.origin, embeddings={EMBEDDINGS.name: placed})
