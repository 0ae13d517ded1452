"""`phonotact index`, `search` and `rescore`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from phonotact.cli.console import tell, track
from phonotact.cli.options import (
    Candidates,
    Collection,
    Csv,
    Forms,
    Gate,
    GateThreshold,
    Json,
    Language,
    Match,
    Model,
    Phones,
    PhoneSymbols,
    Redact,
    RedactTerms,
    SearchForeign,
    TermLanguage,
    TermsFile,
    Where,
    Workers,
    for_phones,
    open_services,
    pairs,
    parse_filter,
    reads_files,
    redacting,
    split,
)
from phonotact.cli.terms import (
    HitsOut,
    Pronunciations,
    Terms,
    To,
    gather_terms,
    hits_destination,
    print_hits,
)
from phonotact.errors import blame
from phonotact.formats.options import ReadOptions

if TYPE_CHECKING:
    from phonotact.services.bulk import Report


@reads_files
def index(
    collection: Collection,
    words: Annotated[
        Path,
        Argument(
            help="A file, folder or archive of word lattices, transcripts, audio or posteriors."
        ),
    ],
    *,
    reading: ReadOptions,
    phones: Phones = None,
    phone_symbols: PhoneSymbols = None,
    metadata: Annotated[list[str] | None, Option(help="KEY=VALUE, for every recording.")] = None,
    metadata_file: Annotated[
        Path | None, Option(help="A CSV with a row for each recording, by its id or file name.")
    ] = None,
    language: Language = None,
    candidates: Candidates = None,
    ids_from_paths: Annotated[
        bool, Option("--ids-from-paths", help="Begin each id with its file's folders: mon/call.")
    ] = False,
    id_prefix: Annotated[str, Option(help="Begin each id with this.")] = "",
    replace: Annotated[
        bool, Option("--replace", help="Replace recordings that came from other files.")
    ] = False,
    reset: Annotated[
        bool,
        Option("--reset", help="Remove the metadata, audio and phones that this run lacks."),
    ] = False,
    keep_audio: Annotated[
        bool, Option("--keep-audio", help="Also store a compact copy of the audio, to listen to.")
    ] = False,
    redact: Redact = None,
    redact_terms: RedactTerms = None,
    pair_channels: Annotated[
        bool,
        Option("--pair-channels", help="Take X-in.wav and X-out.wav as channels 1 and 2 of X."),
    ] = False,
    model: Model = None,
    workers: Workers = None,
) -> None:
    """Add recordings to a collection. Run it again to resume."""
    from phonotact.archive.tags import Metadata
    from phonotact.formats.folders import parse_file
    from phonotact.formats.metadata import MetadataTable, read_metadata
    from phonotact.ingest.files import words_and_phones
    from phonotact.ingest.provenance import Naming
    from phonotact.requests.fields import MetadataFields, checked
    from phonotact.services import indexing
    from phonotact.services.intake import Intake
    from phonotact.workers import cores

    services = open_services(model, uses_cores=workers != 1, threads=workers)
    reading = dataclasses.replace(reading, language=language)
    tags: Metadata = {
        key: values[0] if len(values) == 1 else [*values]
        for key, values in pairs(metadata, "--metadata").items()
    }
    checked(MetadataFields, {"metadata": tags})
    rows = parse_file(metadata_file, read_metadata, reading.charset) if metadata_file else None
    first, *others = words_and_phones(words, reading, phones, for_phones(reading, phone_symbols))
    settings = services.collections.settings(collection)
    ingest = services.terms_ingest(candidates=split(candidates) or settings.candidates)
    erasing = redacting(redact, redact_terms).redact_items()
    intake = Intake(ingest, settings, services.settings.opus_kbps, erasing)
    intake.redaction.check(services.models)
    job = indexing.IndexJob(
        sources=[first._replace(pairs_legs=pair_channels), *others],
        metadata=tags,
        table=None if rows is None else MetadataTable(rows),
        naming=Naming(id_prefix, ids_from_paths),
        replace=replace,
        reset=reset,
        model=services.settings.model,
        references=services.corpus,
        workers=workers or cores(),
        keep_audio=keep_audio,
        intake=intake,
    )
    report = indexing.index(services.database, collection, job, track)
    services.close()
    _finish(
        report,
        f"Indexed {report.stored} recordings, {report.seconds / 3600:.2f} hours. "
        f"{report.unchanged} were there already.",
    )


def rescore(collection: Collection, model: Model = None, workers: Workers = None) -> None:
    """Score again the recordings that another model scored."""
    from phonotact.services import rescoring
    from phonotact.workers import cores

    services = open_services(model)
    report = rescoring.rescore(
        services.database,
        collection,
        services.settings.model,
        services.corpus,
        workers or cores(),
        track,
    )
    _finish(report, f"Rescored {report.stored} recordings, {report.seconds / 3600:.2f} hours.")


def search(
    collection: Collection,
    terms: Terms = None,
    *,
    terms_file: TermsFile = None,
    pronunciations: Pronunciations = None,
    forms: Forms = False,
    term_language: TermLanguage = None,
    kwlist: Annotated[Path | None, Option(help="NIST's list of terms.")] = None,
    kwslist: Annotated[
        Path | None, Option(help="Write every hit here, as NIST's result list.")
    ] = None,
    out: HitsOut = None,
    to: To = None,
    where: Where = None,
    recordings: Annotated[
        list[str] | None, Option("--recording", help="Look only in the one with this id.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="Hits for each term.")] = 100,
    everything: Annotated[
        bool, Option("--all", help="No limit, and match sounds in every recording.")
    ] = False,
    model: Model = None,
    gate: Gate = None,
    gate_threshold: GateThreshold = None,
    min_score: Annotated[
        float | None, Option(min=0, max=1, help="By default 0.01, and 0.003 for a kwslist.")
    ] = None,
    match: Match = "both",
    search_foreign: SearchForeign = False,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Find terms in a collection."""
    from phonotact.formats import nist
    from phonotact.formats.folders import read_bytes
    from phonotact.services.upkeep import metadata_of
    from phonotact.terms.options import SearchOptions
    from phonotact.text.languages import language_code

    with blame(str(kwlist)):
        keywords = (
            nist.read_kwlist(read_bytes(kwlist))
            if kwlist
            else nist.KeywordList({}, "", ignores_case=True)
        )
    queries = gather_terms(
        [*(terms or ()), *keywords.terms.values()],
        terms_file,
        pronunciations,
        None,
        forms=forms,
        language=term_language or language_code(keywords.language),
    )
    floor = min_score if min_score is not None else 0.003 if kwslist else 0.01
    options = SearchOptions(
        gate=gate,
        gate_threshold=gate_threshold,
        min_score=floor,
        match=match,
        search_foreign=search_foreign,
    )
    wanted, destination = parse_filter(where), hits_destination(out, to)
    if kwslist and (destination or recordings):
        raise BadParameter("it does not go with --out, --to or --recording", param_hint="--kwslist")
    services = open_services(model)
    searcher = services.search
    if kwslist is None:
        most = None if everything else limit
        result = searcher.page(collection, queries, options, wanted, most, among=recordings)
        ids = {hit.recording or "" for hit in result.hits}
        metadata = metadata_of(services.database, collection, ids) if as_csv else None
        print_hits(
            result, as_json=as_json, as_csv=as_csv, metadata=metadata, destination=destination
        )
        if result.next_cursor:
            tell("There are more hits. Raise --limit, or give --all.")
        return
    results, notes = searcher.keyword_results(collection, queries, options, wanted)
    by_id = {id_: results[text] for id_, text in keywords.terms.items()} if kwlist else results
    kwslist.write_bytes(nist.write_kwslist(by_id, kwlist.name if kwlist else "", keywords.language))
    tell(
        *notes,
        f"Wrote {sum(len(t.detections) for t in by_id.values())} hits of {len(by_id)} terms to "
        f"{kwslist}.",
    )


def _finish(report: "Report", summary: str) -> None:
    print(summary)
    tell(*report.notes)
    if report.failures:
        tell(f"{len(report.failures)} could not be used:", *report.failures)
        raise Exit(1)
