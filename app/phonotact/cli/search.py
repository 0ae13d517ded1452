"""`phonotact search`."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from phonotact.cli.console import tell
from phonotact.cli.options import (
    Collection,
    Csv,
    Forms,
    Gate,
    GateThreshold,
    Json,
    Match,
    Model,
    SearchForeign,
    TermLanguage,
    TermsFile,
    Where,
    open_services,
    parse_filter,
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
