"""`phonotact index` and `rescore`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from phonotact.cli.console import tell, track
from phonotact.cli.options import (
    Candidates,
    Collection,
    Language,
    Model,
    Phones,
    PhoneSymbols,
    Redact,
    RedactTerms,
    Workers,
    for_phones,
    open_services,
    pairs,
    reads_files,
    redacting,
    split,
)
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


def _finish(report: "Report", summary: str) -> None:
    print(summary)
    tell(*report.notes)
    if report.failures:
        tell(f"{len(report.failures)} could not be used:", *report.failures)
        raise Exit(1)
