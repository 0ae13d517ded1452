"""What a recognizer borrows from the model folder: language identification and the CTC head."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.language.chunks import chunk_timeline
from phonotact.models.folder import Models
from phonotact.terms.ctc.head import CtcHead


@dataclass(frozen=True)
class FolderModels:
    """A `SpeechModels`. `candidates` are the languages that the audio may hold."""

    models: Models
    candidates: Sequence[str] | None = None

    @property
    def ctc_head(self) -> CtcHead:
        return self.models.ctc.model.head

    def timeline(
        self, recognizer: str, chunks: Embeddings, expected: str | None
    ) -> LanguageTimeline:
        model = self.models.language.model
        return chunk_timeline(model, recognizer, chunks, self.candidates, expected)
