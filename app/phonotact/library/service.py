"""Phonotact in this process, with no server."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from typing import Any, Self, Unpack

from phonotact.jobs.service import JobInfo, Jobs, Kind, State
from phonotact.library import arguments
from phonotact.library.arguments import Audio, Terms, as_request
from phonotact.library.live import LiveAudio, as_stream
from phonotact.references.results import AddedReferences, ReferenceInfo
from phonotact.requests import answers
from phonotact.requests.collections import (
    DeletionRequest,
    Filtered,
    MetadataRequest,
    QueryRequest,
    RuleRequest,
    SettingsRequest,
)
from phonotact.requests.fields import CollectionName, RecordingName, checked
from phonotact.requests.language import LanguageRequest, ReferencesRequest
from phonotact.requests.paging import every_item
from phonotact.requests.stream import StreamRequest
from phonotact.requests.terms import (
    OutOfLanguageRequest,
    RecordingRequest,
    SearchRequest,
    TermsRequest,
)
from phonotact.requests.transcription import TranscriptionRequest
from phonotact.rights import ALL
from phonotact.services.collection_info import CollectionInfo, RecordingInfo
from phonotact.services.container import Services
from phonotact.services.events import Event, EventType, list_events
from phonotact.services.kept_audio import find_audio, read_audio
from phonotact.services.language_results import LanguageResult
from phonotact.services.live import call
from phonotact.services.live.events import LiveEvent
from phonotact.services.metadata_changes import Changes
from phonotact.services.model_info import ModelInfo, describe
from phonotact.services.out_of_language import OutOfLanguageResult
from phonotact.services.queries import QueryResult
from phonotact.services.rules import RuleCounts, RuleInfo
from phonotact.services.search import SearchResult
from phonotact.services.stored_transcripts import stored_transcript
from phonotact.services.terms import TermsResult
from phonotact.services.transcripts import TranscriptResult
from phonotact.services.upkeep import Deletion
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

    def transcribe(
        self, audio: Audio, **fields: Unpack[arguments.TranscribeArguments]
    ) -> TranscriptResult:
        """Write what was said, each part in its own language."""
        request = checked(TranscriptionRequest, as_request({"audio": audio, **fields}))
        return request.transcription(self._services).whole(request.speech())

    def find(self, terms: Terms, **fields: Unpack[arguments.FindArguments]) -> TermsResult:
        """Find words and phrases in `words`, `audio` or `posteriors`."""
        return answers.find(self._services, checked(TermsRequest, _with_terms(terms, fields)))

    def listen(
        self, audio: LiveAudio, terms: Terms = (), **fields: Unpack[arguments.ListenArguments]
    ) -> Generator[LiveEvent, None, None]:
        """The events of `/v1/stream`, each as soon as the audio that settles it has been read."""
        stated, blocks = as_stream(audio)
        given = _with_terms(terms, fields) if terms else as_request(fields)
        options = checked(StreamRequest, given | stated).call_options(self._services)
        return call.listen(self._services, options, blocks)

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
        return every_item(self._services.references.page, language)

    def delete_reference(self, id: str) -> None:
        self._services.references.delete(id)

    def put_collection(
        self, collection: str, **fields: Unpack[arguments.SettingsArguments]
    ) -> CollectionInfo:
        """Set what holds for all that is stored there. A setting that is left out stays."""
        checked(CollectionName, {"collection": collection})
        request = checked(SettingsRequest, as_request(fields))
        return answers.configure(self._services, collection, request)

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

    def query(
        self, collection: str, query: str, **fields: Unpack[arguments.QueryArguments]
    ) -> QueryResult:
        """The recordings for which a query holds, most probable first."""
        request = checked(QueryRequest, as_request({"query": query, **fields}))
        return answers.query(self._services, collection, request)

    def put_rule(
        self, collection: str, name: str, query: str, **fields: Unpack[arguments.RuleArguments]
    ) -> RuleInfo:
        """Save a query as a rule, and apply it to the stored recordings before returning."""
        checked(RecordingName, {"collection": collection, "id": name})
        rule, rules = (
            checked(RuleRequest, {"query": query, **fields}).named(name),
            self._services.rules,
        )
        rules.put(collection, rule)
        rules.apply(collection)
        return rules.get(collection, name)

    def rules(self, collection: str) -> list[RuleInfo]:
        """In order of name."""
        return self._services.rules.all(collection).items

    def delete_rule(self, collection: str, name: str) -> None:
        self._services.rules.delete(collection, name)

    def rule_counts(
        self, collection: str, group_by: str | None = None, filter: arguments.Filter | None = None
    ) -> RuleCounts:
        """The recordings that each rule holds for: by a metadata key, or by the day of storing."""
        wanted = checked(Filtered, as_request({"filter": filter or {}})).wanted()
        return self._services.rules.counts(collection, wanted, group_by)

    def events(
        self, collection: str | None = None, type: EventType | None = None, after: int = 0
    ) -> Iterator[Event]:
        """Those that follow the event with the id `after`, oldest first."""
        leading = self._services.database, ALL.only(collection), type
        return every_item(list_events, *leading, cursor=str(after))

    def jobs(
        self, collection: str | None = None, state: State | None = None, kind: Kind | None = None
    ) -> Iterator[JobInfo]:
        """Those of the servers that share this database, oldest first."""
        return (job for job, _ in Jobs(self._services).each(ALL.only(collection), state, kind))

    def update_recording(self, collection: str, id: str, metadata: Changes) -> RecordingInfo:
        """Change some keys of the metadata. None removes one."""
        request = checked(MetadataRequest, as_request({"metadata": metadata}))
        return answers.update(self._services, collection, id, request)

    def delete_recordings(
        self, collection: str, filter: arguments.Filter, *, dry_run: bool = False
    ) -> Deletion:
        request = checked(DeletionRequest, as_request({"filter": filter, "dry_run": dry_run}))
        return answers.delete(self._services, collection, request)

    def get_recording(self, collection: str, id: str) -> RecordingInfo:
        return self._services.collections.get(collection, id)

    def transcript(self, collection: str, recording: str) -> TranscriptResult:
        """A stored recording's text, segments and words, with their times and languages."""
        return stored_transcript(self._services.database, collection, recording)

    def audio(self, collection: str, recording: str) -> bytes:
        """The copy that `keep_audio` stored, as Opus in Ogg."""
        copy = find_audio(self._services.database, collection, recording)
        return b"".join(read_audio(self._services.database, copy, range(copy.size)))

    def delete_audio(self, collection: str, recording: str) -> None:
        self._services.collections.delete_audio(collection, recording)

    def recordings(
        self, collection: str, filter: arguments.Filter | None = None
    ) -> Iterator[RecordingInfo]:
        """In order of id."""
        wanted = checked(Filtered, as_request({"filter": filter or {}})).wanted()
        return every_item(self._services.collections.list_recordings, collection, wanted)

    def delete_recording(self, collection: str, id: str) -> None:
        self._services.collections.delete(collection, id)

    def collections(self) -> Iterator[CollectionInfo]:
        """In order of name."""
        return every_item(self._services.collections.page)

    def delete_collection(self, collection: str) -> None:
        self._services.collections.delete_collection(collection)


def open(database_url: str | None = None, model: str | PathLike[str] | None = None) -> Service:
    """What is not given comes from the `PHONOTACT_*` variables, as for the command line."""
    given: dict[str, Any] = {"database_url": database_url, "model": model}
    return Service(Settings(**{name: value for name, value in given.items() if value is not None}))


def identify(**fields: Unpack[arguments.IdentifyArguments]) -> LanguageResult:
    """`Service.identify`, with the default model and the default database's references."""
    return _default().identify(**fields)


def transcribe(audio: Audio, **fields: Unpack[arguments.TranscribeArguments]) -> TranscriptResult:
    """`Service.transcribe`, with the default model."""
    return _default().transcribe(audio, **fields)


def find(terms: Terms, **fields: Unpack[arguments.FindArguments]) -> TermsResult:
    """`Service.find`, with the default model. It uses no database."""
    return _default().find(terms, **fields)


def listen(
    audio: LiveAudio, terms: Terms = (), **fields: Unpack[arguments.ListenArguments]
) -> Generator[LiveEvent, None, None]:
    """`Service.listen`, with the default model and the default database."""
    return _default().listen(audio, terms, **fields)


def out_of_language(**fields: Unpack[arguments.OutOfLanguageArguments]) -> OutOfLanguageResult:
    """`Service.out_of_language`, with the default model. It uses no database."""
    return _default().out_of_language(**fields)


_default = cache(open)


def _with_terms(terms: Terms, fields: Mapping[str, Any]) -> Any:
    return as_request({"terms": terms, **fields})
