"""`phonotact rules` and `phonotact events`."""

from dataclasses import astuple
from operator import attrgetter
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from phonotact.cli.console import print_csv, print_json, print_table, progress, tell
from phonotact.cli.options import (
    Collection,
    Csv,
    Forms,
    Json,
    Model,
    Where,
    open_services,
    parse_filter,
)

cli = Typer(no_args_is_help=True, help="Keep the queries that are run on each new recording.")

RuleName = Annotated[str, Argument(metavar="RULE")]


@cli.command("set")
def set_rule(
    collection: Collection,
    name: RuleName,
    query: Annotated[str, Argument(help="Such as 'cancel NEAR account'.")],
    *,
    min_probability: Annotated[
        float, Option(help="The rule holds for a recording that reaches this.")
    ] = 0.5,
    forms: Forms = False,
    quotes: Annotated[
        bool, Option("--quotes", help="Put the words around each hit in its events.")
    ] = False,
    model: Model = None,
) -> None:
    """Save a query as a rule, and apply it to the recordings that are stored."""
    from phonotact.requests.collections import RuleRequest
    from phonotact.requests.fields import RecordingName, checked

    checked(RecordingName, {"collection": collection, "id": name})
    fields = {"query": query, "min_probability": min_probability, "forms": forms, "quotes": quotes}
    rules = open_services(model).rules
    rules.put(collection, checked(RuleRequest, fields).named(name))
    rules.apply(collection, progress)
    counts = rules.counts(collection, {}, None)
    total = sum(count.total for count in counts.items if count.rule == name)
    print(f"It holds for {total} of {counts.filtered} recordings.")
    tell(*counts.notes)


@cli.command("list")
def list_rules(collection: Collection, as_json: Json = False) -> None:
    """A collection's rules."""
    found = open_services(None).rules.all(collection).items
    if as_json:
        print_json(found)
    else:
        columns = ["name", "min_probability", "forms", "quotes", "pending", "query"]
        print_table(columns, map(attrgetter(*columns), found))


@cli.command()
def count(
    collection: Collection,
    *,
    group_by: Annotated[
        str | None, Option(help="A metadata key. By default, the day of storing.")
    ] = None,
    where: Where = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """The recordings that each rule holds for, by day or by a key's values."""
    counts = open_services(None).rules.counts(collection, parse_filter(where), group_by)
    if as_json:
        print_json(counts)
        return
    rows = ([each.rule, *astuple(group)] for each in counts.items for group in each.groups)
    (print_csv if as_csv else print_table)(
        ["rule", group_by or "stored", "count", "filtered"], rows
    )
    tell(*counts.notes)


@cli.command()
def delete(collection: Collection, name: RuleName) -> None:
    """Delete a rule and its results."""
    open_services(None).rules.delete(collection, name)


def events(
    *,
    collection: Annotated[str | None, Option(help="Only this collection's.")] = None,
    type: Annotated[Literal["stored", "failed", "rule", "language", "hit"] | None, Option()] = None,
    after: Annotated[int, Option(min=0, help="Begin after the event with this id.")] = 0,
) -> None:
    """Print the events, oldest first, each as a line of JSON."""
    from pydantic import TypeAdapter

    from phonotact.requests.paging import every_item
    from phonotact.rights import ALL
    from phonotact.services.events import Event, list_events

    leading, adapter = (
        (open_services(None).database, ALL.only(collection), type),
        TypeAdapter(Event),
    )
    for event in every_item(list_events, *leading, cursor=str(after)):
        print(adapter.dump_json(event).decode())
