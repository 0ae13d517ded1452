"""What `find` and `search` share: terms from the arguments, and the printing of hits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from phonotact import limits
from phonotact.cli.console import print_csv, print_json, print_table, tell
from phonotact.cli.destination import Destination
from phonotact.cli.options import pairs
from phonotact.responses.format_names import DocumentFormat

if TYPE_CHECKING:
    from phonotact.archive.entries import Metadata
    from phonotact.services.search import SearchResult
    from phonotact.services.terms import TermsResult
    from phonotact.terms.options import TermQuery

Terms = Annotated[
    list[str] | None, Argument(help="Words, or phrases in quotes.", metavar="[TERM]...")
]
Pronunciations = Annotated[
    list[str] | None, Option("--pronunciation", help="Such as 'phonotact=F OW N AH T AE K T'.")
]
HitsOut = Annotated[
    Path | None,
    Option(
        help="Write the hits to this file, such as a.eaf; or to a file a recording in a folder."
    ),
]
To = Annotated[DocumentFormat | None, Option(help="The format to write, if no extension says it.")]


def hits_destination(out: Path | None, to: DocumentFormat | None) -> Destination | None:
    """None if the hits are only to be printed, as a table, CSV or JSON."""
    return Destination.of(out, to, "--out", "txt") if out or to else None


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
    destination: Destination | None = None,
) -> None:
    from phonotact.responses.documents import by_recording
    from phonotact.responses.tables import hits_table

    if destination:
        destination.write_all(by_recording((), result.hits))
    if destination and not destination.path:
        tell(*result.notes)
        return
    if as_json:
        print_json(result)
        return
    if result.hits or as_csv:
        (print_csv if as_csv else print_table)(*hits_table(result.hits, metadata or {}))
    tell(*result.notes)
