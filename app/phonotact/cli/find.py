"""`phonotact find`, and the presenting of hits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from phonotact import limits
from phonotact.cli.console import print_csv, print_json, print_table, progress, tell
from phonotact.cli.options import (
    Candidates,
    Csv,
    Gate,
    GateThreshold,
    Json,
    Language,
    Match,
    Model,
    SearchForeign,
    TermLanguage,
    TermsFile,
    for_phones,
    open_services,
    pairs,
    reads_files,
    split,
)
from phonotact.formats.options import ReadOptions

if TYPE_CHECKING:
    from phonotact.archive.entries import Metadata
    from phonotact.services.search import SearchResult
    from phonotact.services.terms import TermsResult
    from phonotact.terms.options import TermQuery

Terms = Annotated[
    list[str] | None, Argument(help="Words, or phrases in quotes.", metavar="[TERM]...")
]
Phones = Annotated[Path | None, Option(help="A phone recognizer's output for the same speech.")]
PhoneSymbols = Annotated[Path | None, Option(help="Kaldi's phones.txt, for --phones.")]
Pronunciations = Annotated[
    list[str] | None, Option("--pronunciation", help="Such as 'phonotact=F OW N AH T AE K T'.")
]
Forms = Annotated[bool, Option("--forms", help="Also find the terms' inflected forms.")]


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
    min_score: Annotated[float, Option(min=0, max=1)] = 0.01,
    match: Match = "both",
    search_foreign: SearchForeign = False,
    language: Language = None,
    candidates: Candidates = None,
    term_language: TermLanguage = None,
    transcript: Annotated[
        Path | None, Option(help="Write the recognizer's words here, as WebVTT.")
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Find terms in a file, with no server and no database."""
    from phonotact.ingest.files import FileSet, words_and_phones
    from phonotact.services.terms import find_terms
    from phonotact.services.transcripts import as_webvtt
    from phonotact.terms.options import SearchOptions

    queries = gather_terms(
        terms, terms_file, pronunciations, reading.charset, forms=forms, language=term_language
    )
    services, reading = open_services(model), replace(reading, language=language)
    sources = words_and_phones(file, reading, phones, for_phones(reading, phone_symbols))
    channels = FileSet(services.terms_ingest(progress, split(candidates)), sources).channels()
    options = SearchOptions(
        gate=gate,
        gate_threshold=gate_threshold,
        min_score=min_score,
        match=match,
        search_foreign=search_foreign,
    )
    result = find_terms(services.models, channels, queries, options, transcript=bool(transcript))
    services.close()
    if transcript:
        transcript.write_text(as_webvtt(result.transcript or []), "utf-8")
    print_hits(result, as_json=as_json, as_csv=as_csv)


def gather_terms(
    terms: Sequence[str] | None,
    file: Path | None,
    pronunciations: list[str] | None,
    charset: str | None,
    *,
    forms: bool,
    language: str | None,
) -> list["TermQuery"]:
    from phonotact.formats.folders import parse_file
    from phonotact.formats.tables import read_terms
    from phonotact.terms.options import TermQuery

    said = pairs(pronunciations, "--pronunciation")
    texts = [*(terms or ()), *(parse_file(file, read_terms, charset) if file else ()), *said]
    if not texts or max(map(len, texts)) > limits.TERM_CHARACTERS:
        raise BadParameter(f"give at least one term, of up to {limits.TERM_CHARACTERS} characters")
    return [TermQuery(text, said.get(text, ()), forms=forms, language=language) for text in texts]


def print_hits(
    result: "TermsResult | SearchResult",
    *,
    as_json: bool,
    as_csv: bool,
    metadata: "Mapping[str, Metadata] | None" = None,
) -> None:
    from phonotact.services.tables import hits_table

    if as_json:
        print_json(result)
        return
    if result.hits or as_csv:
        (print_csv if as_csv else print_table)(*hits_table(result.hits, metadata or {}))
    tell(*result.notes)
