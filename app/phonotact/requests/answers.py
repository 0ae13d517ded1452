"""From a checked request to the service that answers it, for requests that take several steps."""

from dataclasses import replace

from phonotact import work
from phonotact.gate.analysis import GateOptions
from phonotact.ingest.audio import compact_copy
from phonotact.requests.collections import DeletionRequest, MetadataRequest, QueryRequest
from phonotact.requests.terms import (
    OutOfLanguageRequest,
    RecordingRequest,
    SearchRequest,
    TermsRequest,
)
from phonotact.services.collections import Lease, RecordingInfo
from phonotact.services.container import Services
from phonotact.services.out_of_language import OutOfLanguageResult, out_of_language
from phonotact.services.queries import QueryResult, answer_query
from phonotact.services.search import SearchResult
from phonotact.services.terms import TermsResult, find_terms
from phonotact.services.upkeep import Deletion, change_metadata, delete_filtered


def find(services: Services, request: TermsRequest) -> TermsResult:
    ingest = services.terms_ingest(candidates=request.candidates, detector=request.detector)
    return find_terms(
        services.models,
        ingest.channels(request.speech()),
        request.queries(),
        request.options(),
        GateOptions(request.detector),
        transcript=request.transcript,
    )


def find_foreign(services: Services, request: OutOfLanguageRequest) -> OutOfLanguageResult:
    ingest = services.terms_ingest(candidates=request.candidates, detector=request.detector)
    speech = request.speech()
    if not (speech.words or speech.posteriors or speech.phones or request.frames):
        ingest = replace(ingest, needs=ingest.needs.without_words())
    channels = ingest.channels(speech)
    return out_of_language(services.models, channels, *request.options(), frames=request.frames)


def store(
    services: Services, name: str, id_: str, request: RecordingRequest, job: Lease | None = None
) -> RecordingInfo:
    speech = request.speech()
    channels = services.terms_ingest(work.portions, request.candidates).channels(speech)
    audio = compact_copy(speech.audio) if request.keep_audio and speech.audio else None
    return services.collections.put(name, id_, channels, request.metadata, audio, job)


def search(services: Services, name: str, request: SearchRequest) -> SearchResult:
    return services.search.page(
        name, request.queries(), request.options(), request.wanted(), request.limit, request.cursor
    )


def query(services: Services, name: str, request: QueryRequest) -> QueryResult:
    return answer_query(services.search, name, request.asked(), request.limit, request.cursor)


def update(services: Services, name: str, id_: str, request: MetadataRequest) -> RecordingInfo:
    change_metadata(services.database, name, {id_: request.metadata})
    return services.collections.get(name, id_)


def delete(services: Services, name: str, request: DeletionRequest) -> Deletion:
    return delete_filtered(services.database, name, request.wanted(), dry_run=request.dry_run)
