"""`phonotact find`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phonotact.cli.console import progress
from phonotact.cli.destination import Destination
from phonotact.cli.options import (
    Candidates,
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
    for_phones,
    open_services,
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
from phonotact.formats.options import ReadOptions


@reads_files
def find(
    file: Annotated[
        Path,
        Argument(help="A word lattice, transcript, audio or posteriors; or a folder or archive."),
    ],
    terms: Terms = None,
    *,
    reading: ReadOptions,
    terms_file: TermsFile = None,
    pronunciations: Pronunciations = None,
    forms: Forms = False,
    phones: Phones = None,
    phone_symbols: PhoneSymbols = None,
    model: Model = None,
    gate: Gate = None,
    gate_threshold: GateThreshold = None,
    min_score: Annotated[float, Option(min=0, max=1, help="Leave out weaker hits.")] = 0.01,
    match: Match = "both",
    search_foreign: SearchForeign = False,
    language: Language = None,
    candidates: Candidates = None,
    term_language: TermLanguage = None,
    redact: Redact = None,
    redact_terms: RedactTerms = None,
    transcript: Annotated[
        Path | None, Option(help="Write the recognizer's words to this file or folder.")
    ] = None,
    out: HitsOut = None,
    to: To = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Find terms in a file, with no server and no database."""
    from phonotact.formats.folders import is_archive
    from phonotact.ingest.files import FileSet, words_and_phones
    from phonotact.redaction.redact import redact as redacted
    from phonotact.responses.documents import by_recording
    from phonotact.services.terms import find_terms
    from phonotact.terms.options import SearchOptions

    queries = []
    if terms or terms_file or pronunciations or not transcript:
        queries = gather_terms(
            terms, terms_file, pronunciations, reading.charset, forms=forms, language=term_language
        )
    for_words = Destination.of(transcript, to, "--transcript", "vtt") if transcript else None
    for_hits = hits_destination(out, None if transcript and not out else to)
    for destination in (for_words, for_hits):
        if destination and (file.is_dir() or is_archive(file)):
            destination.check_takes_several()
    services, reading = open_services(model), replace(reading, language=language)
    sources = words_and_phones(file, reading, phones, for_phones(reading, phone_symbols))
    channels = FileSet(services.terms_ingest(progress, split(candidates)), sources).channels()
    redaction = redacting(redact, redact_terms).redaction()
    options = SearchOptions(
        gate=gate,
        gate_threshold=gate_threshold,
        min_score=min_score,
        match=match,
        search_foreign=search_foreign,
    )
    result = find_terms(
        services.models,
        redacted(services.models, channels, redaction),
        queries,
        options,
        transcript=bool(transcript),
    )
    services.close()
    if for_words:
        # One path for both makes one file, with the hits beside the words.
        hits, for_hits = (result.hits, None) if out == transcript else ([], for_hits)
        for_words.write_all(by_recording(result.transcript or (), hits))
    print_hits(result, as_json=as_json, as_csv=as_csv, destination=for_hits)
