"""The services of one process, each made when it is first needed."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from app.errors import InputError
from app.formats.options import ReadOptions
from app.formats.read import Output
from app.language.identify import Question
from app.models import folder
from app.progress import Progress
from app.services.audio_folders import Listening
from app.services.collections import Collections
from app.services.corpus_cache import CorpusCache
from app.services.datasets import Reader
from app.services.ears import Ears
from app.services.hearing import for_terms
from app.services.inputs import Sent
from app.services.language_batch import Query, identify_each
from app.services.references import References
from app.services.search.run import Search
from app.services.terms import Asked, SearchOptions, find_terms
from app.services.workers import Pool, cores
from app.settings import Settings
from app.store.database import Database


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._pool = Pool(cores())

    @cached_property
    def models(self) -> folder.Models:
        return folder.load(self.settings.model)

    @cached_property
    def database(self) -> Database:
        database = Database(self.settings.database_url.get_secret_value())
        database.migrate()
        return database

    @cached_property
    def corpus(self) -> CorpusCache:
        return CorpusCache(self.models.language, self.database)

    @cached_property
    def references(self) -> References:
        return References(self.models.language.model, self.database, self.corpus, self.ears)

    @cached_property
    def collections(self) -> Collections:
        return Collections(self.models, self.database)

    @cached_property
    def search(self) -> Search:
        return Search(self.models, self.database)

    @cached_property
    def ears(self) -> Ears:
        return Ears(self.settings.whisper, self._pool)

    def reader(self, options: ReadOptions, progress: Progress) -> Reader:
        return Reader(options, Listening(self.settings.whisper, cores()), progress)

    def load(self) -> None:
        """Do now what a server's first requests would wait for, or fail on."""
        _ = self.references, self.collections, self.search, self.ears, self.models.terms.model

    def warm_up(self, examples: Path) -> None:
        """Compile, or load from the cache, the kernels that the first queries will use."""
        language, text = self.models.language, (examples / "spanish.phones.ctm").read_text("utf-8")
        sent = Sent(phones=dict.fromkeys(language.model.recognizers.phones, Output(text)))
        query = Query(sent, Question(expansion="utterances"))
        list(identify_each(language, self.corpus.current(), self.ears, [query]))

        words, phones = (
            Output((examples / f"call.{n}.slf.gz").read_bytes()) for n in ("words", "phones")
        )
        model = self.models.terms.model
        with suppress(InputError):  # the model may be for other phones
            parts = for_terms(
                model, self.ears, Sent(words, phones if model.is_for("pocketsphinx") else None)
            )
            find_terms(model, parts, [Asked("conference number")], SearchOptions())

    def close(self) -> None:
        self._pool.close()
        if "database" in vars(self):
            self.database.close()
