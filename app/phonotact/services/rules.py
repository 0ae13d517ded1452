"""Saving rules, applying them to older recordings, and counting where they hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from phonotact import limits, work
from phonotact.archive import judging, recordings, rules
from phonotact.archive.catalogue import Catalogue
from phonotact.archive.filters import Filter
from phonotact.archive.rules import Rule
from phonotact.arrays import batched
from phonotact.errors import ConflictError, InputError, LimitError, NotFoundError, blame, quoted
from phonotact.models.folder import Models
from phonotact.progress import Progress
from phonotact.query.evaluate import term_queries
from phonotact.query.syntax import parse
from phonotact.query.tree import Node
from phonotact.services.collections import Collections
from phonotact.services.lookups import check_name, explain_filter, find_collection
from phonotact.services.queries import Group, count_groups
from phonotact.store import events, jobs
from phonotact.store.locks import MAX_RECORDINGS
from phonotact.terms.results import make_term


@dataclass(frozen=True, kw_only=True)
class RuleInfo(Rule):
    pending: int
    """The recordings that it has yet to be applied to."""
    job: str | None
    """The id of the job that is applying it to those."""


@dataclass(frozen=True)
class RuleList:
    items: list[RuleInfo]


@dataclass(frozen=True)
class RuleCount:
    rule: str
    total: int
    """The recordings for which it holds."""
    groups: list[Group]


@dataclass(frozen=True)
class RuleCounts:
    items: list[RuleCount]
    filtered: int
    """The recordings that passed the filter."""
    notes: list[str]


@dataclass(frozen=True)
class Rules:
    models: Models
    collections: Collections

    def put(self, name: str, rule: Rule) -> RuleInfo:
        """It holds for whatever is stored next. A job is queued for the older recordings."""
        with self.collections.changing(name, None) as connection:
            check_name(connection, name)
            collection = recordings.make_collection(connection, name)
            old = rules.read(connection, collection)
            if len(new := old | {rule.name: rule}) > limits.RULES:
                raise LimitError(f"a collection has up to {limits.RULES} rules")
            node = parse(rule.query, new, forms=rule.forms)
            with blame("query"):
                for query in term_queries(node):
                    make_term(self.models.terms.model, query)
            changed = _changed(rules.parsed(old), rules.parsed(new))
            rules.write(connection, collection, rule)
            rules.clear_results(connection, collection, changed)
            if _info(connection, name, collection, rule).pending:
                jobs.add_for_rules(connection, name)
            return _info(connection, name, collection, rule)

    def get(self, name: str, rule: str) -> RuleInfo:
        with self.collections.database.read() as connection:
            collection = find_collection(connection, name)
            found = _require(rules.read(connection, collection), name, rule)
            return _info(connection, name, collection, found)

    def all(self, name: str) -> RuleList:
        with self.collections.database.read() as connection:
            collection = find_collection(connection, name)
            saved = rules.read(connection, collection).values()
            return RuleList([_info(connection, name, collection, rule) for rule in saved])

    def delete(self, name: str, rule: str) -> None:
        """With its results. Its events stay."""
        with self.collections.changing(name, None, erases=True) as connection:
            collection = find_collection(connection, name)
            saved = rules.read(connection, collection)
            del saved[_require(saved, name, rule).name]
            try:
                rules.parsed(saved)
            except InputError as error:
                raise ConflictError(f"another rule names it. Without it: {error}") from None
            rules.delete(connection, collection, rule)

    def counts(self, name: str, wanted: Filter, group_by: str | None) -> RuleCounts:
        """From the stored results. By default they are grouped by the day of storing."""
        with self.collections.database.read() as connection:
            collection = find_collection(connection, name)
            catalogue = Catalogue.of(connection, collection, wanted)
            notes = explain_filter(connection, collection, wanted)
            if group_by is None:
                members = catalogue.days_stored(connection, collection)
            elif not (members := catalogue.groups(connection, collection, group_by)):
                notes.append(f"None of these recordings has the key {quoted(group_by)}.")
            items, n_recordings = [], recordings.count(connection, collection)
            for rule in work.paced(rules.read(connection, collection).values()):
                holding = rules.reaching(connection, collection, rule.name, rule.min_probability)
                holds = np.array([id_ in holding for id_ in catalogue.ids], np.bool_)
                items.append(RuleCount(rule.name, int(holds.sum()), count_groups(members, holds)))
                n_applied, n_refused = rules.count_results(connection, collection, rule.name)
                lacking = {
                    "yet to be applied to": n_recordings - n_applied,
                    "refused in": n_refused,
                }
                notes += [
                    f"{quoted(rule.name)} is {why} {n} recordings, which are not in its counts."
                    for why, n in lacking.items()
                    if n
                ]
        return RuleCounts(items, len(catalogue.ids), notes)

    def apply(
        self,
        name: str,
        progress: Progress = work.portions,
        should_pause: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Apply the rules wherever they have no result, and end the job that was to do so.

        Says whether that is done. Each batch is kept, so anyone may take up the rest, at any time.
        """
        while True:
            with self.collections.database.read() as connection:
                batches = list(batched(_pending(connection, name), MAX_RECORDINGS))
            for ids in progress(batches, "Applying rules") if batches else ():
                self._apply_to(name, ids)
                if should_pause():
                    return False
            with self.collections.changing(name, None) as connection:
                if not _pending(connection, name):  # a rule may have changed meanwhile
                    if job := jobs.applying_rules(connection, name):
                        jobs.end(connection, job, "succeeded")
                    return True

    def _apply_to(self, name: str, ids: Sequence[str]) -> None:
        """They are judged outside the transaction that writes, so that storing does not wait."""
        with self.collections.database.read() as connection:
            if (collection := recordings.find_collection(connection, name)) is None:
                return
            saved = rules.read(connection, collection)
            versions = _versions(connection, collection, ids)
            results = rules.results_of(connection, collection, ids)
            nodes = {
                rule: node
                for rule, node in rules.parsed(saved).items()
                if any(rule not in results[id_] for id_ in versions)
            }
            found = judging.judge(self.models, connection, collection, ids, saved, nodes)
        with self.collections.changing(name, ids) as connection:
            if rules.read(connection, collection) != saved:
                return
            unchanged = dict(_versions(connection, collection, ids).items() & versions.items())
            results = rules.results_of(connection, collection, ids)
            new = [
                j for j in found if j.recording in unchanged and j.rule not in results[j.recording]
            ]
            judging.record(connection, collection, new)
            work.account().check_wanted()
            events.add(connection, name, judging.events_of(new, is_backfill=True))


def _changed(old: Mapping[str, Node], new: Mapping[str, Node]) -> list[str]:
    """The rules that now ask something else. Unlike equality, `repr` tells spellings apart."""
    return [name for name, node in new.items() if repr(node) != repr(old.get(name))]


def _pending(connection: Connection, name: str) -> list[str]:
    collection = recordings.find_collection(connection, name)
    return [] if collection is None else rules.pending(connection, collection)


def _versions(connection: Connection, collection: int, ids: Sequence[str]) -> dict[str, str]:
    return {id_: row.version for id_, row in recordings.find(connection, collection, ids).items()}


def _require(saved: Mapping[str, Rule], name: str, rule: str) -> Rule:
    if rule not in saved:
        raise NotFoundError(f"there is no rule {quoted(rule)} in {quoted(name)}")
    return saved[rule]


def _info(connection: Connection, name: str, collection: int, rule: Rule) -> RuleInfo:
    n_applied, _ = rules.count_results(connection, collection, rule.name)
    n_pending = recordings.count(connection, collection) - n_applied
    job = jobs.applying_rules(connection, name) if n_pending else None
    return RuleInfo(**vars(rule), pending=n_pending, job=job)
