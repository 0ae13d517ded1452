"""Which recordings of a collection does a query hold for?"""

import base64
import json
import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phonotact import limits, work
from phonotact.archive.catalogue import Catalogue, metadata_of, of_recordings
from phonotact.archive.entries import Metadata
from phonotact.archive.evidence import QueryHits
from phonotact.archive.search import CollectionSearch
from phonotact.archive.tags import Filter
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.errors import InputError, LimitError, quoted
from phonotact.query import tree
from phonotact.query.probability import probability
from phonotact.query.syntax import parse
from phonotact.services.collections import explain_filter, find_collection
from phonotact.services.search import Search
from phonotact.terms.options import DECISION, SearchOptions
from phonotact.terms.results import Hit

_OPERATORS = {"and", "or", "not", "near"}
_DIGITS = 6


@dataclass(frozen=True)
class Query:
    text: str
    wanted: Filter
    options: SearchOptions
    forms: bool = False
    min_probability: float = DECISION
    group_by: str | None = None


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
    node, after = parse(query.text), cursor and _decode_cursor(cursor)
    with work.inside(service.slow_lane), service.database.read() as connection:
        collection = find_collection(connection, name)
        catalogue = Catalogue.of(connection, collection, query.wanted)
        search = CollectionSearch(
            service.models, connection, collection, of_recordings(query.wanted)
        )
        found = QueryHits.of(search, catalogue, tree.terms(node), query.options, forms=query.forms)
        evidence = {
            event: found.evidence(event) for event in work.paced(dict.fromkeys(tree.events(node)))
        }
        of_event = {event: its.probability for event, its in evidence.items()}
        likely = probability(node, of_event).round(_DIGITS)
        holds = likely >= query.min_probability
        shown, next_cursor = _page(catalogue, likely, holds, after or None, limit)
        rows = np.hstack([its.rows[shown] for its in evidence.values()])
        matches = _matches(found, shown, likely, rows)
        notes = explain_filter(connection, collection, query.wanted) + _lower_case_notes(node)
        groups = None
        if query.group_by is not None:
            groups = _groups(catalogue.groups(connection, collection, query.group_by), holds)
            if [group.value for group in groups] == [None]:
                notes.append(f"None of these recordings has the key {quoted(query.group_by)}.")
        notes += [*dict.fromkeys(found.notes), *service.explain_stale(search)]
    return QueryResult(matches, int(holds.sum()), len(holds), groups, next_cursor, notes)


def _page(
    catalogue: Catalogue,
    likely: FloatArray,
    holds: BoolArray,
    after: tuple[float, str] | None,
    limit: int | None,
) -> tuple[IntArray, str | None]:
    """The numbers of a page's recordings, most probable first and then by id; and its cursor."""
    numbers = np.flatnonzero(holds)
    if after:
        is_later = numbers >= bisect_right(catalogue.ids, after[1])
        numbers = numbers[(likely[numbers] < after[0]) | ((likely[numbers] == after[0]) & is_later)]
    numbers = numbers[np.argsort(-likely[numbers], kind="stable")]
    if limit is None or len(numbers) <= limit:
        return numbers, None
    if not limit:
        return numbers[:0], None
    last = json.dumps([likely[numbers[limit - 1]], catalogue.ids[numbers[limit - 1]]])
    return numbers[:limit], base64.urlsafe_b64encode(last.encode()).decode()


def _decode_cursor(cursor: str) -> tuple[float, str]:
    try:
        likely, id_ = json.loads(base64.urlsafe_b64decode(cursor))
        if math.isfinite(likely) and isinstance(id_, str):
            return float(likely), id_
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    raise InputError("this is not the `next_cursor` of a query", "cursor")


def _matches(
    found: QueryHits, shown: IntArray, likely: FloatArray, rows: IntArray
) -> list[RecordingMatch]:
    """`rows` has the evidence for each recording that is `shown`, padded with -1."""
    search, ids = found.search, [found.catalogue.ids[number] for number in shown.tolist()]
    metadata = metadata_of(search.connection, search.collection, ids)
    matches = {
        id_: RecordingMatch(id_, its_probability, metadata[id_], [])
        for id_, its_probability in zip(ids, likely[shown].tolist(), strict=True)
    }
    hits = found.hits.take(np.unique(rows[rows >= 0]))
    for hit in search.listed(found.terms, hits.take(np.argsort(hits.start_s, kind="stable"))):
        matches[hit.recording or ""].hits.append(hit)
    return list(matches.values())


def _groups(members: Mapping[str, set[int]], holds: BoolArray) -> list[Group]:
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
