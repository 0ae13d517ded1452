"""From a checked request to the service that answers it, for requests that take several steps."""

from dataclasses import replace

from phonotact.gate.analysis import GateOptions
from phonotact.requests.terms import (
    OutOfLanguageRequest,
    RecordingRequest,
    SearchRequest,
    TermsRequest,
)
from phonotact.services.collections import RecordingInfo
from phonotact.services.container import Services
from phonotact.services.out_of_language import OutOfLanguageResult, out_of_language
from phonotact.services.search import SearchResult
from phonotact.services.terms import TermsResult, find_terms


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


def store(services: Services, name: str, id_: str, request: RecordingRequest) -> RecordingInfo:
    channels = services.terms_ingest(candidates=request.candidates).channels(request.speech())
    return services.collections.put(name, id_, channels, request.metadata)


def search(services: Services, name: str, request: SearchRequest) -> SearchResult:
    return services.search.page(
        name, request.queries(), request.options(), request.wanted(), request.limit, request.cursor
    )
