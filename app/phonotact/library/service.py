"""Phonotact in this process, with no server."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from typing import Any, Self, Unpack

from phonotact import limits
from phonotact.library import arguments
from phonotact.library.arguments import Terms, as_request
from phonotact.requests import answers
from phonotact.requests.fields import RecordingName, checked
from phonotact.requests.language import LanguageRequest, ReferencesRequest
from phonotact.requests.terms import (
    OutOfLanguageRequest,
    RecordingRequest,
    SearchRequest,
    TermsRequest,
)
from phonotact.services.collections import CollectionInfo, RecordingInfo
from phonotact.services.container import Services
from phonotact.services.language_results import LanguageResult
from phonotact.services.model_info import ModelInfo, describe
from phonotact.services.out_of_language import OutOfLanguageResult
from phonotact.services.references import AddedReferences, ReferenceInfo
from phonotact.services.search import SearchResult
from phonotact.services.terms import TermsResult
from phonotact.services.transcripts import TranscriptResult, stored_transcript
from phonotact.settings import Settings


class Service:
    """A model and a database. Make one with `open`. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._services = Services(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._services.close()

    def model(self) -> ModelInfo:
        """The model's languages, recognizers and defaults."""
        services = self._services
        return describe(services.models, services.reference_cache.current(), services.registry)

    def identify(self, **fields: Unpack[arguments.IdentifyArguments]) -> LanguageResult:
        """Name the language of `audio`, `phones` or `vectors`."""
        return self._services.language.identify(
            checked(LanguageRequest, as_request(fields)).query()
        )

    def find(self, terms: Terms, **fields: Unpack[arguments.FindArguments]) -> TermsResult:
        """Find words and phrases in `words`, `audio` or `posteriors`."""
        return answers.find(self._services, checked(TermsRequest, _with_terms(terms, fields)))

    def out_of_language(
        self, **fields: Unpack[arguments.OutOfLanguageArguments]
    ) -> OutOfLanguageResult:
        """Find the segments that are not in the recognizer's language."""
        request = checked(OutOfLanguageRequest, as_request(fields))
        return answers.find_foreign(self._services, request)

    def add_references(
        self, items: Sequence[arguments.Reference], *, enrol: bool = False
    ) -> AddedReferences:
        """Add labelled speech, all of it or none. The next `identify` learns from it."""
        request = checked(ReferencesRequest, as_request({"items": items, "enrol": enrol}))
        return self._services.references.add(request.references(), enrol=enrol)

    def references(self, language: str | None = None) -> Iterator[ReferenceInfo]:
        """In order of id."""
        return _pages(self._services.references.page, language)

    def delete_reference(self, id: str) -> None:
        self._services.references.delete(id)

    def put_recording(
        self, collection: str, id: str, **fields: Unpack[arguments.RecordingArguments]
    ) -> RecordingInfo:
        """Store or replace a recording, and make the collection if need be."""
        checked(RecordingName, {"collection": collection, "id": id})
        request = checked(RecordingRequest, as_request(fields))
        return answers.store(self._services, collection, id, request)

    def search(
        self, collection: str, terms: Terms, **fields: Unpack[arguments.SearchArguments]
    ) -> SearchResult:
        """The best hits of each term in a collection."""
        request = checked(SearchRequest, _with_terms(terms, fields))
        return answers.search(self._services, collection, request)

    def get_recording(self, collection: str, id: str) -> RecordingInfo:
        return self._services.collections.get(collection, id)

    def transcript(self, collection: str, recording: str) -> TranscriptResult:
        """A stored recording's words, with their times and languages."""
        return stored_transcript(self._services.database, collection, recording)

    def recordings(self, collection: str, language: str | None = None) -> Iterator[RecordingInfo]:
        """In order of id."""
        wanted = {} if language is None else {"language": [language]}
        return _pages(self._services.collections.list_recordings, collection, wanted)

    def delete_recording(self, collection: str, id: str) -> None:
        self._services.collections.delete(collection, id)

    def collections(self) -> Iterator[CollectionInfo]:
        """In order of name."""
        return _pages(self._services.collections.page)

    def delete_collection(self, collection: str) -> None:
        self._services.collections.delete_collection(collection)


def open(database_url: str | None = None, model: str | PathLike[str] | None = None) -> Service:
    """What is not given comes from the `PHONOTACT_*` variables, as for the command line."""
    given: dict[str, Any] = {"database_url": database_url, "model": model}
    return Service(Settings(**{name: value for name, value in given.items() if value is not None}))


def identify(**fields: Unpack[arguments.IdentifyArguments]) -> LanguageResult:
    """`Service.identify`, with the default model and the default database's references."""
    return _default().identify(**fields)


def find(terms: Terms, **fields: Unpack[arguments.FindArguments]) -> TermsResult:
    """`Service.find`, with the default model. It uses no database."""
    return _default().find(terms, **fields)


def out_of_language(**fields: Unpack[arguments.OutOfLanguageArguments]) -> OutOfLanguageResult:
    """`Service.out_of_language`, with the default model. It uses no database."""
    return _default().out_of_language(**fields)


_default = cache(open)


def _with_terms(terms: Terms, fields: Mapping[str, Any]) -> Any:
    return as_request({"terms": terms, **fields})


def _pages(page: Any, *leading: object) -> Iterator[Any]:
    """The items of every page that `page(*leading, cursor, limit)` gives."""
    cursor = None
    while True:
        found = page(*leading, cursor, limits.PAGE_ITEMS)
        yield from found.items
        if not (cursor := found.next_cursor):
            return
