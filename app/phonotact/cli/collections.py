"""`phonotact query` and `phonotact collections`."""

from contextlib import nullcontext, suppress
from dataclasses import astuple
from operator import attrgetter
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from phonotact.cli.console import print_csv, print_json, print_table, progress, tell
from phonotact.cli.destination import Destination, file_name
from phonotact.cli.options import (
    Candidates,
    Collection,
    Csv,
    Forms,
    Gate,
    Json,
    Match,
    Model,
    Out,
    OutFormat,
    Redact,
    RedactTerms,
    Where,
    open_services,
    pairs,
    parse_filter,
    redacting,
)
from phonotact.errors import NotFoundError

cli = Typer(no_args_is_help=True, help="Set up, list and delete collections and their recordings.")


def query(
    collection: Collection,
    text: Annotated[str, Argument(metavar="QUERY", help="Such as 'cancel NEAR account'.")],
    *,
    where: Where = None,
    recordings: Annotated[
        list[str] | None, Option("--recording", help="Look only in the one with this id.")
    ] = None,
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
    asked = Query(text, parse_filter(where), options, forms, min_probability, group_by, recordings)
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
        columns = ["name", "recordings", "hours", "needs_rescoring", "needs_recognition"]
        print_table(columns, map(attrgetter(*columns), found))


@cli.command("set")
def set_collection(
    collection: Collection,
    *,
    candidates: Candidates = None,
    keep_audio: Annotated[
        bool | None, Option("--keep-audio/--no-keep-audio", help="Keep audio always, or never.")
    ] = None,
    redact: Redact = None,
    redact_terms: RedactTerms = None,
    keep_days: Annotated[
        float | None, Option(help="Delete recordings this long after they were stored.")
    ] = None,
    channel: Annotated[
        list[str] | None, Option(help="Who speaks on a channel, as in 1=agent. Repeat it for each.")
    ] = None,
    unset: Annotated[
        list[str] | None, Option(help="Remove a setting, such as channels.", metavar="SETTING")
    ] = None,
    confirm: Annotated[
        bool, Option("--confirm", help="Go ahead even if --keep-days deletes recordings at once.")
    ] = False,
) -> None:
    """Set what holds for all that is stored in a collection, and print its settings."""
    from phonotact.requests import answers
    from phonotact.requests.collections import SettingsRequest
    from phonotact.requests.fields import checked

    given: dict[str, Any] = {
        "candidates": candidates,
        "keep_audio": keep_audio,
        "redact": redacting(redact, redact_terms).redact_items() or None,
        "keep_days": keep_days,
        "channels": {key: names[-1] for key, names in pairs(channel, "--channel").items()} or None,
    }
    fields = dict.fromkeys(name.replace("-", "_") for name in unset or ())
    fields |= {name: value for name, value in given.items() if value is not None}
    request = checked(SettingsRequest, {**fields, "confirm": confirm})
    info = answers.configure(open_services(None), collection, request)
    print_json(info)
    tell(*info.notes)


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
    if untaught := ", ".join(each.id for each in found if each.needs_recognition):
        tell(f"Stored before a language was taught, for `index` to take again: {untaught}.")


@cli.command()
def transcript(
    collection: Collection,
    recordings: Annotated[
        list[str] | None, Argument(help="By default, all that pass any filter.", metavar="[ID]...")
    ] = None,
    *,
    where: Where = None,
    out: Out = None,
    format: OutFormat = None,
) -> None:
    """Write the transcripts of stored recordings."""
    from phonotact.requests.paging import every_item
    from phonotact.responses.annotations import Document
    from phonotact.services.stored_transcripts import stored_transcript

    if recordings and where:
        raise BadParameter("give ids or --filter, not both")
    services, destination = open_services(None), Destination.of(out, format, "--out", "txt")
    passing = every_item(services.collections.list_recordings, collection, parse_filter(where))
    ids = recordings or [each.id for each in passing]
    if ids[1:]:
        destination.check_takes_several()
    for id_ in progress(ids, "Writing") if destination.is_folder else ids:
        result = stored_transcript(services.database, collection, id_)
        destination.write(file_name(id_), Document.of(result), is_alone=not ids[1:])
        tell(*(f"{id_}: {note}" for note in result.notes))
    if not ids:
        tell("There are no such recordings.")


@cli.command()
def delete(
    collection: Collection,
    where: Where = None,
    recording: Annotated[str | None, Option(help="Delete the one with this id.")] = None,
    everything: Annotated[bool, Option("--all", help="Delete the whole collection.")] = False,
    audio_of: Annotated[
        str | None, Option(help="Delete only the kept audio of the one with this id.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete the recordings that pass a filter, one recording or its audio, or the collection."""
    from phonotact.services.upkeep import delete_filtered

    if bool(where) + (recording is not None) + (audio_of is not None) + everything != 1:
        raise BadParameter("give one of --filter, --recording, --audio-of and --all")
    services = open_services(None)
    if audio_of is not None:
        n_copies = int(services.collections.get(collection, audio_of).has_audio)
        if not dry_run:
            services.collections.delete_audio(collection, audio_of)
        tell(f"{'Would delete' if dry_run else 'Deleted'} the audio of {n_copies} recordings.")
        return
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
