"""`phonotact evaluate` and `phonotact score`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from phonotact.cli.console import print_json, print_table, progress, tell
from phonotact.cli.extras import require_train_extra
from phonotact.cli.options import (
    Json,
    Model,
    Recognizers,
    dataset_reader,
    open_services,
    reads_files,
    split,
)
from phonotact.cli.transcribed import Charset, Code, Folder, Tier, read_folder
from phonotact.formats.options import ReadOptions

cli = Typer(no_args_is_help=True, help="Measure a model on a labelled data folder.")

Report = Annotated[
    Path | None, Option(help="Write an HTML page of plots to this folder.", metavar="DIR")
]


@cli.command()
@reads_files
def language(
    test_dir: Path,
    *,
    reading: ReadOptions,
    model: Model = None,
    report: Report = None,
    recognizers: Recognizers = None,
    references: Annotated[
        list[Path] | None, Option(help="A data folder to add as references.")
    ] = None,
    best_paths: Annotated[
        bool, Option("--best-paths", help="Take the 1-best where there are lattices too.")
    ] = False,
) -> None:
    """EER, Cavg, Cllr and accuracy of each expansion."""
    require_train_extra()
    from phonotact.cli import report_language
    from phonotact.training.evaluate_language import evaluate_language

    services = open_services(model)
    part, reader = services.models.language, dataset_reader(services, reading)
    result = evaluate_language(
        part,
        test_dir,
        split(recognizers),
        references or [],
        reader,
        best_paths=best_paths,
    )
    report_language.tables(result).print()
    if report:
        tell(f"Wrote {report_language.write(result, report)}")


@cli.command()
@reads_files
def terms(
    test_dir: Path,
    *,
    reading: ReadOptions,
    model: Model = None,
    report: Report = None,
    audio: Annotated[
        bool, Option("--audio", help="Start from the audio, not from words/.")
    ] = False,
) -> None:
    """Frame EER of the gate, and term-weighted values under each gate."""
    require_train_extra()
    from phonotact.cli import report_terms
    from phonotact.training.evaluate_terms import evaluate_terms

    services = open_services(model)
    result = evaluate_terms(
        services.models,
        test_dir,
        dataset_reader(services, reading),
        from_audio=audio,
        sweep=report is not None,
    )
    report_terms.tables(result).print()
    if report:
        tell(f"Wrote {report_terms.write(result, report)}")


@cli.command()
def recognizer(
    folder: Folder,
    *,
    language: Code,
    model: Model = None,
    tier: Tier = None,
    charset: Charset = None,
) -> None:
    """Letter error, terms found and false hits, on transcribed speech in one language."""
    from phonotact.ingest.speech_models import FolderModels
    from phonotact.training.evaluate_recognizer import figures_of, recognized

    services = open_services(model)
    models = FolderModels(services.models, references=services.corpus)
    recordings = recognized(
        read_folder(folder, language, tier, charset), models, services.registry, progress
    )
    figures = figures_of(recordings, models, language)
    print(f"On {figures.minutes:.1f} minutes of speech:", *figures.lines(), sep="\n")


def score(
    *,
    ecf: Annotated[Path, Option(help="The excerpts that count.")],
    rttm: Annotated[Path, Option(help="The reference transcript.")],
    kwlist: Annotated[Path, Option(help="The terms.")],
    kwslist: Annotated[Path, Option(help="A system's hits.")],
    charset: Annotated[
        str | None, Option(help="The RTTM's encoding. By default, the kwlist's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a kwslist by NIST's rules."""
    require_train_extra()
    from phonotact.training.scoring import score_files

    scores = score_files(ecf, rttm, kwlist, kwslist, charset)
    if as_json:
        print_json(scores)
    else:
        print_table(
            ["measure", "value"],
            ([k, f"{v:.4f}" if isinstance(v, float) else v] for k, v in asdict(scores).items()),
        )
