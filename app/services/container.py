"""The services of one process, each made when it is first needed."""

from functools import cached_property

from app.models import folder
from app.services.collections import Collections
from app.services.corpus_cache import CorpusCache
from app.services.references import References
from app.services.search.run import Search
from app.settings import Settings
from app.store.database import Database


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.models = folder.load(settings.model)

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
        return References(self.models.language.model, self.database, self.corpus)

    @cached_property
    def collections(self) -> Collections:
        return Collections(self.models, self.database)

    @cached_property
    def search(self) -> Search:
        return Search(self.models, self.database)

    def load(self) -> None:
        """Do now what a server's first requests would wait for, or fail on."""
        _ = self.references, self.collections, self.search, self.models.terms.model

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()
