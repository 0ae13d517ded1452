"""The services of one process, each made when it is first needed.

Those that use the database are imported then too, so `find` on text needs no SQLAlchemy.
"""

# ruff: noqa: PLC0415

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pydantic import SecretStr

from phonotact.gate.model import Detector
from phonotact.ingest.needs import Needs
from phonotact.ingest.speech import Ingest
from phonotact.language.corpus import Corpus
from phonotact.models import folder
from phonotact.progress import Progress, silent
from phonotact.recognizers.registry import RecognizerSettings, Registry
from phonotact.settings import Settings
from phonotact.workers import Pool

if TYPE_CHECKING:
    from phonotact.references.cache import ReferenceCache
    from phonotact.references.service import References
    from phonotact.services.collections import Collections
    from phonotact.services.language import LanguageIdentifier
    from phonotact.services.rules import Rules
    from phonotact.services.search import Search
    from phonotact.store.database import Database


class Services:
    """Recognizers may use up to `n_workers` more processes."""

    def __init__(self, settings: Settings, n_workers: int = 0) -> None:
        self.settings = settings
        self._pool = Pool(n_workers)

    def __reduce__(self) -> tuple[object, tuple[Path | None, SecretStr]]:
        """Sent to a worker process, it becomes that process's own, on the same database."""
        return _in_this_process, (self.settings.model, self.settings.database_url)

    @cached_property
    def models(self) -> folder.Models:
        return folder.load(self.settings.model)

    @cached_property
    def registry(self) -> Registry:
        return Registry(RecognizerSettings.of(self.settings), self._pool)

    @cached_property
    def database(self) -> "Database":
        from phonotact.store.database import Database

        database = Database(self.settings.database_url.get_secret_value())
        database.migrate()
        return database

    @cached_property
    def reference_cache(self) -> "ReferenceCache":
        from phonotact.references.cache import ReferenceCache

        return ReferenceCache(self.models.language, self.database)

    def corpus(self) -> Corpus:
        """The latest references. Until users add some, this makes and changes no database."""
        url = self.settings.database_url.get_secret_value()
        file = Path(unquote(url.removeprefix("sqlite:///").partition("?")[0]))
        if "database" in vars(self) or not url.startswith("sqlite:///") or file.exists():
            from phonotact.references.cache import has_users_references

            if "reference_cache" in vars(self) or has_users_references(
                vars(self).get("database", url)
            ):
                return self.reference_cache.current()
        return Corpus.empty(self.models.language.model)

    @cached_property
    def language(self) -> "LanguageIdentifier":
        from phonotact.services.language import LanguageIdentifier

        return LanguageIdentifier(self.models, self.reference_cache, self.registry)

    @cached_property
    def references(self) -> "References":
        from phonotact.references.service import References

        part = self.models.language
        return References(part, self.database, self.reference_cache, self.language.ingest())

    @cached_property
    def collections(self) -> "Collections":
        from phonotact.services.collections import Collections

        return Collections(self.models, self.database, self.corpus)

    @cached_property
    def rules(self) -> "Rules":
        from phonotact.services.rules import Rules

        return Rules(self.models, self.collections)

    @cached_property
    def search(self) -> "Search":
        from phonotact.services.search import Search

        return Search(self.models, self.database)

    def terms_ingest(
        self,
        progress: Progress = silent,
        candidates: Sequence[str] | None = None,
        detector: Detector = "fused",
    ) -> Ingest:
        """The way in for speech that is to be searched or stored."""
        needs = Needs.for_terms(self.models, self.registry, candidates, detector, self.corpus)
        return Ingest(self.registry, needs, progress)

    def load(self) -> None:
        """Load the model and open the database now, so that a fault stops a server's start."""
        _ = self.references, self.collections, self.search, self.terms_ingest()
        self.registry.check_settings()

    def close(self) -> None:
        self._pool.close()
        if "database" in vars(self):
            self.database.close()


@cache
def _in_this_process(model: Path | None, database_url: SecretStr) -> Services:
    services = Services(Settings(model=model, database_url=database_url))
    _ = services.database  # or `corpus` would connect anew for every recording
    return services
