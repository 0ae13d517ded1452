"""The `phonotact` command."""

import gc
import os
import sys
from typing import Annotated

import typer

from phonotact.cli import (
    archive,
    backup,
    collections,
    convert,
    evaluate,
    find,
    identify,
    listen,
    references,
    rules,
    search,
    serve,
    train,
    transcribe,
    worker,
)
from phonotact.cli.console import tell
from phonotact.errors import PhonotactError

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("phonotact"))
        raise typer.Exit


@cli.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the release."),
    ] = False,
) -> None:
    """Which language was spoken, and where were terms said?"""


for command in (
    serve.serve,
    worker.worker,
    worker.jobs,
    identify.identify,
    transcribe.transcribe,
    find.find,
    listen.listen,
    archive.index,
    search.search,
    collections.query,
    rules.events,
    archive.rescore,
    evaluate.score,
    convert.convert,
):
    cli.command()(command)
cli.command()(backup.export)
cli.command("import")(backup.restore)
cli.add_typer(references.cli, name="references")
cli.add_typer(collections.cli, name="collections")
cli.add_typer(rules.cli, name="rules")
cli.add_typer(train.cli, name="train")
cli.add_typer(evaluate.cli, name="evaluate")


def main() -> None:
    # The matrices are small, so threads only get in each other's way. Processes use the cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Models and indexes are many small objects with no cycles, which the collector need not visit.
    gc.set_threshold(200_000, 20, 100)
    try:
        cli()
    except (PhonotactError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would spend a quarter of a second on them as it exits
