"""What a recognizer borrows from the model and the references: languages, and the CTC head."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonotact.bundled import STARTER
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.language.corpus import Corpus, LatestCorpus
from phonotact.language.timeline import audio_timeline
from phonotact.lazy import lazy
from phonotact.models.folder import Models
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.taught.model import Speller


@dataclass(frozen=True)
class FolderModels:
    """A `SpeechModels`. It can be sent to a worker process if `references` can."""

    models: Models
    candidates: Sequence[str] | None = None
    """The languages that the audio may hold."""
    references: LatestCorpus | None = None

    @property
    def ctc_head(self) -> CtcHead:
        return self.models.ctc.model.head

    @property
    def spellers(self) -> dict[str, Speller]:
        taught = (part.model for part in self.models.taught)
        return {each.language: each.speller for each in taught if each.speller}

    @property
    def corpus(self) -> Corpus:
        return self.references() if self.references else Corpus.empty(self.models.language.model)

    @lazy
    def recipe(self) -> tuple[object, ...]:
        """The user's choices that affect recognition: candidates, their own model and references.

        The starter's id is left out, so that an upgrade does not make `index` recognize all again.
        """
        language, digest = self.models.language, self.corpus.digest
        model_id = None if language.folder == STARTER else language.id
        return sorted(self.candidates or ()), model_id, *([digest] if digest else [])

    def timeline(
        self, recognizer: str, embeddings: Embeddings, expected: str | None
    ) -> LanguageTimeline:
        """The starter answers in place of a model that was not trained for this recognizer."""
        model = self.models.language.model
        if recognizer in model.recognizers.vectors:
            corpus = self.corpus
        else:
            corpus = Corpus.empty(model := self.models.starters_language.model)
        speech = model.prepare({}, {recognizer: embeddings})
        return audio_timeline(model, corpus, speech, self.candidates, expected)
