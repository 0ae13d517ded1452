"""Many language queries at once.

Short queries in plain CTM that ask the same question are laid end to end and scored as one piece
of speech, in a quarter of the time. The others go one by one.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.errors import InputError, LimitError
from app.formats.options import NO_OPTIONS
from app.formats.plain_ctm import read_plain
from app.formats.read import Output
from app.language.corpus import Corpus
from app.language.identify import Question, identify
from app.language.model import LanguageModel
from app.lattice.phones import UNKNOWN
from app.models.folder import Part
from app.services.ears import Ears
from app.services.inputs import Sent
from app.services.language import LanguageResult, identify_sent, results_of

_CHARACTERS_AT_ONCE = 400_000
"""Enough to share the fixed costs, and few enough to stay in the processor's cache."""

_LEAST_CHARACTERS = 2000
_APART_S = 2.0

_turns = threading.Lock()
"""The work is many short kernels. Threads that ran them side by side would spend as long again in
passing the interpreter's lock to and fro."""


class Query(NamedTuple):
    sent: Sent
    question: Question


def identify_each(
    part: Part[LanguageModel], corpus: Corpus, ears: Ears, queries: Sequence[Query]
) -> Iterator[LanguageResult | InputError | LimitError]:
    """In order: each query's result, or what is wrong with it."""
    for some, texts in _alike(queries):
        together: dict[int, LanguageResult] = {}
        # An error here is the question's, which each query is then told by itself.
        with _turns if texts[0] else nullcontext(), suppress(InputError):
            together = _together(part, corpus, texts, some[0].question)
        for k, query in enumerate(some):
            try:
                yield together.get(k) or identify_sent(part, corpus, ears, *query)
            except (InputError, LimitError) as error:
                yield error


def _alike(queries: Sequence[Query]) -> Iterator[tuple[Sequence[Query], list[dict[str, str]]]]:
    """Runs of queries with the same recognizers and question, and their `_texts`."""
    texts, first, size = list(map(_texts, queries)), 0, 0
    for k, (query, own) in enumerate(zip(queries, texts, strict=True)):
        is_alike = list(own) == list(texts[first]) and query.question == queries[first].question
        if k > first and (not is_alike or size >= _CHARACTERS_AT_ONCE):
            yield queries[first:k], texts[first:k]
            first, size = k, 0
        size += max(sum(map(len, own.values())), _LEAST_CHARACTERS)
    if queries:
        yield queries[first:], texts[first:]


def _texts(query: Query) -> dict[str, str]:
    """Each recognizer's output, if the query is of text alone and has no options for reading it."""
    (_, phones, audio, vectors), question = query
    if audio or vectors or question.timeline or phones is None or isinstance(phones, Output):
        return {}
    texts = {
        name: data
        for name, (data, options, _) in phones.items()
        if isinstance(data, str) and options is NO_OPTIONS
    }
    return texts if len(texts) == len(phones) else {}


def _together(
    part: Part[LanguageModel], corpus: Corpus, texts: Sequence[dict[str, str]], question: Question
) -> dict[int, LanguageResult]:
    """The results of those of the queries that are plain, by their positions."""
    phone_sets = part.model.recognizers.phones
    if not texts[0] or not texts[0].keys() <= phone_sets.keys():
        return {}
    files = {name: read_plain([own[name] for own in texts]) for name in texts[0]}
    kept = np.ones(len(texts), np.bool_)
    for name, own in files.items():
        number = phone_sets[name].number  # digits may be Kaldi's ids, which need a symbol table
        kept &= own.made_of([number(s) != UNKNOWN and not s.isdigit() for s in own.symbols])
    if not (positions := np.flatnonzero(kept).tolist()):
        return {}

    slot_s = (np.ceil(np.max([own.duration_s for own in files.values()], axis=0)) + _APART_S) * kept
    offset_s = np.cumsum(slot_s) - slot_s
    lattices = {name: own.end_to_end(kept, offset_s) for name, own in files.items()}
    speech = replace(part.model.hear(lattices, {}), breaks_s=offset_s[kept][1:] - _APART_S / 2)
    names = next(iter(files.values())).names
    answers = identify(part.model, corpus, speech, question)
    results = results_of(answers, part, corpus, [names[k] for k in positions], [])
    return dict(zip(positions, results, strict=True))
