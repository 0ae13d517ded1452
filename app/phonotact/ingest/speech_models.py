"""What a recognizer borrows from the model and the references: languages, and the CTC head."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonotact.arrays import FloatArray
from phonotact.bundled import STARTER
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.language.choice import Choice
from phonotact.language.corpus import Corpus, LatestCorpus
from phonotact.language.timeline import Steps, audio_timeline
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
        return audio_timeline(self._steps(recognizer, embeddings), self.candidates, expected)

    def likelihoods(self, recognizer: str, embeddings: Embeddings) -> FloatArray:
        steps = self._steps(recognizer, embeddings)
        return steps.by_window(Choice.of(steps.languages.names, self.candidates, None))[0]

    def _steps(self, recognizer: str, embeddings: Embeddings) -> Steps:
        """The starter answers in place of a model that was not trained for this recognizer."""
        model = self.models.language.model
        if recognizer in model.recognizers.vectors:
            corpus = self.corpus
        else:
            corpus = Corpus.empty(model := self.models.starters_language.model)
        return Steps(model, corpus, model.prepare({}, {recognizer: embeddings}))
