"""Evaluating rules in stored recordings. It reads the index as a query does, so the two agree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from phonotact import work
from phonotact.archive import rules
from phonotact.archive.catalogue import Catalogue
from phonotact.archive.rules import Rule
from phonotact.archive.search import CollectionSearch
from phonotact.archive.selection import Selection
from phonotact.arrays import IntArray
from phonotact.errors import InputError, LimitError
from phonotact.models.folder import Models
from phonotact.query.batch import evaluate_all
from phonotact.query.evaluate import Evaluation
from phonotact.query.tree import Node
from phonotact.store.events import NewEvent
from phonotact.terms.options import SearchOptions


class Judgement(NamedTuple):
    recording: str
    rule: str
    probability: float | None
    event: NewEvent | None = None
    """If the rule holds."""


def judge_stored(
    models: Models, connection: Connection, collection: int, ids: Collection[str]
) -> list[Judgement]:
    """Evaluate every rule in recordings that this transaction has written, and keep the results."""
    if not (saved := rules.read(connection, collection)):
        return []
    with work.charged_to(work.Account()):  # a writer must not wait for a turn, or for memory
        found = judge(models, connection, collection, ids, saved, rules.parsed(saved))
    record(connection, collection, found)
    return found


def judge(
    models: Models,
    connection: Connection,
    collection: int,
    ids: Collection[str],
    saved: Mapping[str, Rule],
    nodes: Mapping[str, Node],
) -> list[Judgement]:
    """Of each rule in `nodes`, in each of these recordings that is stored."""
    catalogue = Catalogue.of(connection, collection, {}, ids)
    selection = Selection(collection, among=catalogue.channel_id.tolist())
    search = CollectionSearch(models, connection, selection)

    def together(names: Sequence[str]) -> list[Judgement]:
        try:
            each = evaluate_all([nodes[name] for name in names], search, catalogue, SearchOptions())
            pairs = zip(names, each, strict=True)
            return [j for name, found in pairs for j in _judged(saved[name], found, catalogue)]
        except (InputError, LimitError):  # that must cost neither the recording nor other rules
            if len(names) == 1:
                return [Judgement(id_, names[0], None) for id_ in catalogue.ids]
            return [judgement for name in names for judgement in together([name])]

    return together(list(nodes)) if catalogue.ids and nodes else []


def record(connection: Connection, collection: int, found: Sequence[Judgement]) -> None:
    rules.add_results(connection, collection, ((j.recording, j.rule, j.probability) for j in found))


def events_of(found: Sequence[Judgement], *, is_backfill: bool) -> list[NewEvent]:
    """`is_backfill` says that the recordings were there already."""
    return [
        each.event._replace(details={**each.event.details, "backfill": is_backfill})
        for each in found
        if each.event
    ]


def _judged(rule: Rule, evaluation: Evaluation, catalogue: Catalogue) -> Iterator[Judgement]:
    verdict = evaluation.verdict()
    for id_, probability, rows in zip(
        catalogue.ids, verdict.most.tolist(), verdict.rows, strict=True
    ):
        event = None
        if rule.holds(probability):
            hits = _places(evaluation, rows, catalogue)
            quotes = [hit.context for hit in evaluation.listed(rows)] if rule.quotes else None
            details = {"rule": rule.name, "probability": probability, "hits": hits}
            event = NewEvent("rule", id_, details, quotes)
        yield Judgement(id_, rule.name, probability, event)


def _places(evaluation: Evaluation, rows: IntArray, catalogue: Catalogue) -> list[object]:
    hits = evaluation.evidence(rows)
    columns = catalogue.channel_id.searchsorted(hits.channel), hits.start_s, hits.end_s
    return [
        {"channel": catalogue.channel_name[k], "start": round(start_s, 3), "end": round(end_s, 3)}
        for k, start_s, end_s in zip(*(column.tolist() for column in columns), strict=True)
    ]
