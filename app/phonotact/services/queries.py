"""Which recordings of a collection does a query hold for?"""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonotact import limits, work
from phonotact.archive import recordings, rules
from phonotact.archive.catalogue import Catalogue, metadata_of
from phonotact.archive.cursors import decode_cursor, encode_cursor
from phonotact.archive.entries import Metadata
from phonotact.archive.filters import Filter
from phonotact.archive.search import CollectionSearch
from phonotact.archive.selection import Selection
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.errors import LimitError, quoted
from phonotact.query import tree
from phonotact.query.batch import evaluate_all
from phonotact.query.evaluate import Evaluation, Verdict
from phonotact.query.syntax import parse
from phonotact.services.lookups import explain_absent, explain_filter, find_collection
from phonotact.services.search import Search
from phonotact.terms.options import DECISION, SearchOptions
from phonotact.terms.results import Hit

THOROUGH_S = 10 * 3600
"""In up to this much of channels, even a match by sound that cannot be a yes is sought everywhere.

That takes about 25 ms an hour. On `mixed/dev`, such matches made no more queries come out right.
"""

_OPERATORS = {"and", "or", "not", "near"}


class _Position(NamedTuple):
    """The sort key of a page's last recording, which its cursor holds."""

    probability: float
    recording: str


@dataclass(frozen=True)
class Query:
    text: str
    wanted: Filter
    options: SearchOptions
    forms: bool = False
    min_probability: float = DECISION
    group_by: str | None = None
    recordings: Sequence[str] | None = None
    """The ids to look in. By default, all."""


@dataclass(frozen=True)
class RecordingMatch:
    recording: str
    probability: float
    metadata: Metadata
    hits: list[Hit]
    """The evidence, in order of time: each term's best hit, and each NEAR's best pair."""


@dataclass(frozen=True)
class Group:
    value: str | None
    """A value of the key, or a date's day. Null stands for the recordings that lack the key."""
    count: int
    """The recordings for which the query holds."""
    filtered: int
    """All those that passed the filter."""


@dataclass(frozen=True)
class QueryResult:
    recordings: list[RecordingMatch]
    """Most probable first."""
    total: int
    """On all pages."""
    filtered: int
    """The recordings that passed the filter."""
    groups: list[Group] | None
    next_cursor: str | None
    notes: list[str]


def answer_query(
    service: Search, name: str, query: Query, limit: int | None, cursor: str | None = None
) -> QueryResult:
    after = decode_cursor(cursor, _Position, "a query") if cursor else None
    with work.inside(service.slow_lane), service.database.read() as connection:
        collection = find_collection(connection, name)
        node = parse(query.text, saved := rules.read(connection, collection))
        catalogue = Catalogue.of(connection, collection, query.wanted, query.recordings)
        is_whole = not query.wanted and query.recordings is None
        among = None if is_whole else catalogue.channel_id.tolist()
        selection, is_thorough = Selection(collection, among=among), limit is None
        is_thorough |= catalogue.channels_s <= THOROUGH_S or query.min_probability < DECISION
        search = CollectionSearch(service.models, connection, selection, is_thorough)
        stale, found = service.explain_stale(search), None
        if stale or (likely := _as_stored(search, catalogue, query, saved)) is None:
            found = Evaluation(node, search, catalogue, query.options, forms=query.forms)
            _, likely, rows = _settled(found, catalogue, query.min_probability, after, limit)
        holds = likely >= query.min_probability
        ranked = _ranked(catalogue, likely, likely, holds, after)
        shown, next_cursor = ranked[:limit], None
        if limit and len(ranked) > limit:
            next_cursor = encode_cursor([likely[shown[-1]], catalogue.ids[shown[-1]]])
        ids = [catalogue.ids[number] for number in shown.tolist()]
        metadata = metadata_of(connection, collection, ids)
        matches = {
            id_: RecordingMatch(id_, probability, metadata[id_], [])
            for id_, probability in zip(ids, likely[shown].tolist(), strict=True)
        }
        for hit in found.listed(rows[shown]) if found else _evidence(search, node, ids):
            matches[hit.recording or ""].hits.append(hit)
        notes = explain_filter(connection, collection, query.wanted) + _lower_case_notes(node)
        notes += explain_absent(connection, collection, query.recordings)
        groups = None
        if query.group_by is not None:
            groups = count_groups(catalogue.groups(connection, collection, query.group_by), holds)
            if [group.value for group in groups] == [None]:
                notes.append(f"None of these recordings has the key {quoted(query.group_by)}.")
        notes += [*dict.fromkeys(found.notes if found else ()), *stale]
    return QueryResult(
        [*matches.values()], int(holds.sum()), len(holds), groups, next_cursor, notes
    )


def _as_stored(
    search: CollectionSearch, catalogue: Catalogue, query: Query, saved: Collection[str]
) -> FloatArray | None:
    """If the query is only `rule:NAME`, its probabilities; or 0 for those that are too low.

    None if they are not all stored, or if the query has other options than the rule had.
    """
    kind, _, name = query.text.strip().partition(":")
    is_plain = query.options == SearchOptions() and not query.forms
    if not (kind == "rule" and name in saved and is_plain):
        return None
    connection, collection = search.connection, search.collection
    if rules.count_results(connection, collection, name) != (
        recordings.count(connection, collection),
        0,
    ):
        return None
    reaching = rules.reaching(connection, collection, name, query.min_probability)
    return np.array([reaching.get(id_, 0.0) for id_ in catalogue.ids])


def _evidence(search: CollectionSearch, node: tree.Node, ids: list[str]) -> list[Hit]:
    """The query's, in only these recordings."""
    if not ids:
        return []
    page = Catalogue.of(search.connection, search.collection, {}, ids)
    search = replace(search, selection=Selection(search.collection, among=page.channel_id.tolist()))
    (found,) = evaluate_all([node], search, page, SearchOptions())
    return found.listed(found.verdict().rows)


def _settled(
    found: Evaluation,
    catalogue: Catalogue,
    min_probability: float,
    after: _Position | None,
    limit: int | None,
) -> Verdict:
    """Match sounds wherever they could change whether the query holds, and in the page.

    So the counts and the page are exact. Elsewhere the probability is an upper bound.
    """
    n_ahead = 0
    while True:
        least, most, _ = verdict = found.verdict()
        may_hold = most >= min_probability
        ranked = _ranked(catalogue, least, most, may_hold, after)
        is_due = may_hold & (least < min_probability)
        is_due[ranked[: None if limit is None else limit + 1]] = True
        if not (is_due & ~found.is_settled).any():
            return verdict
        # Settling lowers some, and others take their places, so each round looks further ahead.
        n_ahead = 2 * n_ahead + (limit or 0) // 4
        is_due[ranked[: (limit or 0) + n_ahead]] = True
        found.settle(np.flatnonzero(is_due & ~found.is_settled))


def _ranked(
    catalogue: Catalogue,
    least: FloatArray,
    most: FloatArray,
    holds: BoolArray,
    after: _Position | None,
) -> IntArray:
    """The recordings that may follow `after`, in order of `most` and then of id."""
    numbers = np.flatnonzero(holds)
    if after:
        is_later = numbers >= bisect_right(catalogue.ids, after.recording)
        is_level = least[numbers] == after.probability
        numbers = numbers[(least[numbers] < after.probability) | (is_level & is_later)]
    return numbers[np.argsort(-most[numbers], kind="stable")]


def count_groups(members: Mapping[str, set[int]], holds: BoolArray) -> list[Group]:
    if len(members) > limits.PAGE_ITEMS:
        raise LimitError(f"the key has over {limits.PAGE_ITEMS:,} different values", "group_by")
    every: list[tuple[str | None, set[int]]] = [*sorted(members.items())]
    every.append((None, set(range(len(holds))).difference(*members.values())))
    return [Group(value, int(holds[list(some)].sum()), len(some)) for value, some in every if some]


def _lower_case_notes(node: tree.Node) -> list[str]:
    return [
        f"{quoted(said.text)} was sought as a word. The operator is {said.text.upper()}."
        for said in tree.terms(node)
        if said.text.lower().partition("/")[0] in _OPERATORS
    ]
