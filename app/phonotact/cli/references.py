"""`phonotact references`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from phonotact.cli.console import print_csv, print_json, print_table, tell
from phonotact.cli.options import (
    Csv,
    Json,
    Model,
    Recognizers,
    dataset_reader,
    open_services,
    reads_files,
    split,
)
from phonotact.formats.options import ReadOptions

if TYPE_CHECKING:
    from phonotact.references.results import ReferenceInfo

cli = Typer(no_args_is_help=True, help="Keep the labelled speech that `identify` learns from.")

_COLUMNS = ("id", "language", "speaker", "speech", "bundled", "flag")


@cli.command()
@reads_files
def add(
    folder: Annotated[
        Path, Argument(help="A folder of audio for each language, or a data folder with utt2lang.")
    ],
    *,
    reading: ReadOptions,
    model: Model = None,
    recognizers: Recognizers = None,
    enrol: Annotated[bool, Option("--enrol", help="Allow languages that the model lacks.")] = False,
    id_prefix: Annotated[str, Option(help="Put this before each id.", show_default=False)] = "",
    replace: Annotated[
        bool, Option("--replace", help="Replace other speech that has one of the ids.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add a folder's utterances as references, all of them or none."""
    from phonotact.training.reference_folders import add_folder

    services = open_services(model)
    reader = dataset_reader(services, reading)
    added = add_folder(
        services, folder, split(recognizers), reader, id_prefix, enrol=enrol, replace=replace
    )
    if as_json:
        print_json(added)
    else:
        print_table(_COLUMNS, map(_row, added.items))
        tell(*added.notes)


@cli.command("list")
def list_(
    *,
    language: Annotated[str | None, Option(help="Only this language's.")] = None,
    bundled: Annotated[bool, Option("--bundled", help="Also the model's own.")] = False,
    model: Model = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the references, with a flag on those that look wrong."""
    from phonotact.requests.paging import every_item

    references = open_services(model, uses_cores=False).references
    every = every_item(references.page, language)
    shown = [info for info in every if bundled or not info.bundled]
    if as_json:
        print_json(shown)
    else:
        (print_csv if as_csv else print_table)(_COLUMNS, map(_row, shown))


@cli.command()
def delete(ids: list[str], *, model: Model = None) -> None:
    """Delete references, all of them or none."""
    open_services(model, uses_cores=False).references.delete(*ids)


def _row(info: "ReferenceInfo") -> list[object]:
    return [asdict(info)[column] for column in _COLUMNS]
