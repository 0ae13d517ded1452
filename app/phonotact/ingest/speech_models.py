"""What a recognizer borrows from the model folder: language identification and the CTC head."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonotact.bundled import STARTER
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

    @property
    def recipe(self) -> tuple[list[str], str | None]:
        """The user's choices that affect recognition: the candidates, and any model of their own.

        The starter's id is left out, so that an upgrade does not make `index` recognize all again.
        """
        language = self.models.language
        return sorted(self.candidates or ()), None if language.folder == STARTER else language.id

    def timeline(
        self, recognizer: str, chunks: Embeddings, expected: str | None
    ) -> LanguageTimeline:
        model = self.models.language.model
        return chunk_timeline(model, recognizer, chunks, self.candidates, expected)
