"""From a checked request to the service that answers it, for requests that take several steps."""

from contextlib import suppress
from dataclasses import replace

from phonotact import work
from phonotact.errors import InputError, LimitError
from phonotact.gate.analysis import GateOptions
from phonotact.redaction.redact import redact
from phonotact.requests.collections import (
    DeletionRequest,
    MetadataRequest,
    QueryRequest,
    SettingsRequest,
)
from phonotact.requests.term_lists import text_of, to_query
from phonotact.requests.terms import (
    OutOfLanguageRequest,
    RecordingRequest,
    SearchFields,
    SearchRequest,
    TermsRequest,
)
from phonotact.services import collection_settings
from phonotact.services.candidates import check_candidates
from phonotact.services.collection_info import CollectionInfo, RecordingInfo
from phonotact.services.collections import Lease, SettingsChangedError
from phonotact.services.container import Services
from phonotact.services.intake import Intake
from phonotact.services.out_of_language import OutOfLanguageResult, out_of_language
from phonotact.services.preconditions import UNCONDITIONAL, Precondition
from phonotact.services.queries import QueryResult, answer_query
from phonotact.services.search import SearchResult
from phonotact.services.terms import SkippedTerm, TermsResult, find_terms
from phonotact.services.upkeep import Deletion, delete_filtered
from phonotact.terms.options import TermQuery
from phonotact.terms.results import make_term


def find(services: Services, request: TermsRequest) -> TermsResult:
    if not (request.terms or request.transcript):
        raise InputError("give at least one term, or ask for the `transcript`", "terms")
    queries, skipped = sift_terms(services, request, skips=request.skip_bad_terms)
    ingest = services.terms_ingest(candidates=request.candidates, detector=request.detector)
    result = find_terms(
        services.models,
        redact(services.models, ingest.channels(request.speech()), request.redaction()),
        queries,
        request.options(),
        GateOptions(request.detector),
        transcript=request.transcript,
    )
    return replace(result, skipped=skipped)


def sift_terms(
    services: Services, request: SearchFields, *, skips: bool
) -> tuple[list[TermQuery], list[SkippedTerm] | None]:
    """The terms to seek, and if the request `skips` those that cannot be sought, those."""
    if not skips:
        return request.queries(), None
    queries, skipped = [], []
    for term in work.paced(request.terms):
        try:
            query = to_query(term, forms=request.forms)
            make_term(services.models.terms.model, query)
        except (InputError, LimitError) as error:
            skipped.append(SkippedTerm(text_of(term), error.cause))
        else:
            queries.append(query)
    return queries, skipped


def find_foreign(services: Services, request: OutOfLanguageRequest) -> OutOfLanguageResult:
    ingest = services.terms_ingest(candidates=request.candidates, detector=request.detector)
    speech = request.speech()
    if not (speech.words or speech.posteriors or speech.phones or request.frames):
        ingest = replace(ingest, needs=ingest.needs.without_words())
    channels = ingest.channels(speech)
    return out_of_language(services.models, channels, *request.options(), frames=request.frames)


def store(
    services: Services,
    name: str,
    id_: str,
    request: RecordingRequest,
    job: Lease | None = None,
    precondition: Precondition = UNCONDITIONAL,
) -> RecordingInfo:
    speech, collections = request.speech(), services.collections
    collections.check_place(name, id_, precondition)  # before the long work
    request.redaction().check(services.models)
    candidates = request.candidates or collections.settings(name).candidates
    ingest = services.terms_ingest(work.portions, candidates)
    decoded = ingest.channels(speech)
    while True:
        settings = collections.settings(name)
        intake = Intake(ingest, settings, services.settings.opus_kbps, request.redact_items())
        channels, audio = intake.prepare(
            services.models,
            decoded,
            speech.audio,
            keep_audio=request.keep_audio,
            came_with_words=bool(speech.words or speech.posteriors),
        )
        with suppress(SettingsChangedError):
            return collections.put(
                name, id_, channels, request.metadata, audio, job, precondition, settings
            )


def configure(services: Services, name: str, request: SettingsRequest) -> CollectionInfo:
    request.redaction().check(services.models)
    check_candidates(services, request.candidates)  # or every recording would be refused
    return collection_settings.configure(
        services.collections, name, request.changes(), confirm=request.confirm
    )


def search(services: Services, name: str, request: SearchRequest) -> SearchResult:
    return services.search.page(
        name,
        request.queries(),
        request.options(),
        request.wanted(),
        request.limit,
        request.cursor,
        request.recordings,
    )


def query(services: Services, name: str, request: QueryRequest) -> QueryResult:
    return answer_query(services.search, name, request.asked(), request.limit, request.cursor)


def update(services: Services, name: str, id_: str, request: MetadataRequest) -> RecordingInfo:
    return services.collections.update(name, id_, request.metadata)


def delete(services: Services, name: str, request: DeletionRequest) -> Deletion:
    return delete_filtered(services.database, name, request.wanted(), dry_run=request.dry_run)
