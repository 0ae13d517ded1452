"""A collection's rules, and each one's probability in each recording."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, func, select

from phonotact.errors import blame
from phonotact.query.syntax import parse
from phonotact.query.tree import Node
from phonotact.store.database import bulk_insert, upsert
from phonotact.store.schema import recordings, rule_results, rules
from phonotact.terms.options import DECISION

Probabilities = dict[str, float | None]
"""By rule. None stands where its query was refused, as one past a limit is."""


@dataclass(frozen=True)
class Rule:
    name: str
    query: str
    min_probability: float = DECISION
    """The rule holds for a recording that reaches this."""
    forms: bool = False
    quotes: bool = False
    """Whether its events quote what was said."""

    def holds(self, probability: float | None) -> bool:
        return probability is not None and probability >= self.min_probability


def read(connection: Connection, collection: int) -> dict[str, Rule]:
    """By name, in order."""
    columns = [column for column in rules.c if column is not rules.c.collection]
    query = select(*columns).where(rules.c.collection == collection).order_by(rules.c.name)
    return {row.name: Rule(**row._asdict()) for row in connection.execute(query)}


def parsed(saved: Mapping[str, Rule]) -> dict[str, Node]:
    """Each one's query, with the rules that it names written out."""
    nodes = {}
    for name, rule in saved.items():
        with blame(f"rules.{name}"):
            nodes[name] = parse(rule.query, saved, forms=rule.forms)
    return nodes


def write(connection: Connection, collection: int, rule: Rule) -> None:
    upsert(connection, rules, [{"collection": collection, **asdict(rule)}])


def delete(connection: Connection, collection: int, name: str) -> None:
    connection.execute(rules.delete().filter_by(collection=collection, name=name))
    clear_results(connection, collection, [name])


def clear_results(connection: Connection, collection: int, names: Collection[str]) -> None:
    r = rule_results.c
    connection.execute(rule_results.delete().where(r.collection == collection, r.rule.in_(names)))


def add_results(
    connection: Connection, collection: int, results: Iterable[tuple[str, str, float | None]]
) -> None:
    """Each is a recording, a rule and its probability."""
    bulk_insert(connection, rule_results, ((collection, *result) for result in results))


def results_of(
    connection: Connection, collection: int, ids: Collection[str]
) -> defaultdict[str, Probabilities]:
    """By recording."""
    r, found = rule_results.c, defaultdict[str, Probabilities](dict)
    query = select(r.recording, r.rule, r.probability).order_by(r.recording, r.rule)
    for id_, rule, probability in connection.execute(
        query.where(r.collection == collection, r.recording.in_(ids))
    ):
        found[id_][rule] = probability
    return found


def reaching(connection: Connection, collection: int, name: str, least: float) -> dict[str, float]:
    """The recordings in which a rule has at least this probability, with that."""
    r = rule_results.c
    query = select(r.recording, r.probability).filter_by(collection=collection, rule=name)
    return dict(connection.execute(query.where(r.probability >= least)).all())


def count_results(connection: Connection, collection: int, name: str) -> tuple[int, int]:
    """The recordings that a rule has been applied to, and how many of those refused it."""
    counts = select(func.count(), func.count(rule_results.c.probability))
    query = counts.where(rule_results.c.collection == collection, rule_results.c.rule == name)
    n_applied, n_answered = connection.execute(query).one()
    return n_applied, n_applied - n_answered


def pending(connection: Connection, collection: int) -> list[str]:
    """The recordings that lack some rule's result, newest first."""
    r, own = recordings.c, rule_results.c
    n_rules = select(func.count()).where(rules.c.collection == collection)
    n_results = select(func.count()).where(own.collection == r.collection, own.recording == r.name)
    lacks_one = n_results.scalar_subquery() < n_rules.scalar_subquery()
    query = select(r.name).where(r.collection == collection, lacks_one)
    return list(connection.scalars(query.order_by(r.stored_s.desc())))
