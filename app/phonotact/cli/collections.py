"""`phonotact query` and `phonotact collections`."""

from contextlib import nullcontext, suppress
from dataclasses import astuple
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from phonotact.cli.console import print_csv, print_json, print_table, tell
from phonotact.cli.options import (
    Collection,
    Csv,
    Forms,
    Gate,
    Json,
    Match,
    Model,
    Where,
    open_services,
    parse_filter,
)
from phonotact.errors import NotFoundError

cli = Typer(no_args_is_help=True, help="List, show and delete collections and their recordings.")


def query(
    collection: Collection,
    text: Annotated[str, Argument(metavar="QUERY", help="Such as 'cancel NEAR account'.")],
    *,
    where: Where = None,
    group_by: Annotated[
        str | None, Option(help="Print counts by this key's values, or by day for dates.")
    ] = None,
    min_probability: Annotated[
        float, Option(min=0, max=1, help="Leave out less likely recordings.")
    ] = 0.5,
    limit: Annotated[int | None, Option(min=0, help="By default, every recording.")] = None,
    forms: Forms = False,
    match: Match = "both",
    gate: Gate = None,
    model: Model = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the recordings for which a query holds."""
    from phonotact.responses.tables import matches_table
    from phonotact.services.queries import Query, answer_query
    from phonotact.terms.options import SearchOptions

    options = SearchOptions(gate=gate, match=match)
    asked = Query(text, parse_filter(where), options, forms, min_probability, group_by)
    limit = 0 if group_by and not as_json else limit
    result = answer_query(open_services(model).search, collection, asked, limit)
    if as_json:
        print_json(result)
        return
    show = print_csv if as_csv else print_table
    if result.groups is not None:
        show([group_by or "", "count", "filtered"], map(astuple, result.groups))
    elif result.recordings or as_csv:
        show(*matches_table(result.recordings))
    tell(*result.notes, f"It holds for {result.total} of {result.filtered} recordings.")


@cli.command("list")
def list_collections(as_json: Json = False) -> None:
    """Each collection, with its size."""
    from phonotact.requests.paging import every_item

    found = list(every_item(open_services(None).collections.page))
    if as_json:
        print_json(found)
    else:
        print_table(["name", "recordings", "hours", "needs_rescoring"], map(astuple, found))


@cli.command()
def show(
    collection: Collection, where: Where = None, as_json: Json = False, as_csv: Csv = False
) -> None:
    """A collection's recordings, with their metadata."""
    from phonotact.requests.paging import every_item
    from phonotact.responses.tables import recordings_table

    list_page, wanted = open_services(None).collections.list_recordings, parse_filter(where)
    found = list(every_item(list_page, collection, wanted))
    if as_json:
        print_json(found)
    else:
        (print_csv if as_csv else print_table)(*recordings_table(found))
    tell(*list_page(collection, wanted, None, 1).notes)


@cli.command()
def delete(
    collection: Collection,
    where: Where = None,
    recording: Annotated[str | None, Option(help="Delete the one with this id.")] = None,
    everything: Annotated[bool, Option("--all", help="Delete the whole collection.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete the recordings that pass a filter, one recording, or the collection."""
    from phonotact.services.upkeep import delete_filtered

    if bool(where) + (recording is not None) + everything != 1:
        raise BadParameter("give one of --filter, --recording and --all")
    services = open_services(None)
    if where:
        deleted = delete_filtered(
            services.database, collection, parse_filter(where), dry_run=dry_run
        )
        for id_ in deleted.recordings:
            print(id_)
        tell(*deleted.notes)
        total = deleted.total
    else:
        collections, total = services.collections, int(recording is not None)
        # What is not stored may still be in a job, so only the deletion itself can miss it.
        with nullcontext() if dry_run else suppress(NotFoundError):
            if recording is None:
                total = collections.describe(collection).recordings
            else:
                collections.get(collection, recording)
        if not dry_run and recording is None:
            collections.delete_collection(collection)
        elif not dry_run and recording is not None:
            collections.delete(collection, recording)
    tell(f"{'Would delete' if dry_run else 'Deleted'} {total} recordings.")
