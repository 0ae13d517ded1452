"""A channel without all that recognizers made of some spans of its time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import TimeSpan
from phonotact.decoded.taught import TaughtRows
from phonotact.formats.confusion_network import Token, from_tokens
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S, Lattice
from phonotact.lattice.labels import REDACTED
from phonotact.lattice.posteriors import best_arcs

_Rows = TypeVar("_Rows", CtcPosteriors, TaughtRows)

_TOUCH_S = 0.021
"""Recognizers let neighbouring words overlap by a frame or two."""
_LONGEST_MARKER_S = 25.0
"""A longer span gets several, so that each stored block of it has one."""


def erase(channel: DecodedChannel, spans: Sequence[TimeSpan]) -> DecodedChannel:
    """The spans are in order, and do not overlap. The words get a marker for each."""
    assert channel.words is not None
    spans = [
        TimeSpan(start_s, min(end_s, channel.duration_s))
        for start_s, end_s in spans
        if start_s <= channel.duration_s
    ]
    if not spans:
        return channel
    within = _Within(spans)
    taught = (_without_rows(rows, within) for rows in channel.taught)
    return replace(
        channel,
        words=_with_markers(_blanked(channel.words, within), spans),
        phones={name: _blanked(phones, within) for name, phones in channel.phones.items()},
        embeddings={name: _averaged(each, within) for name, each in channel.embeddings.items()},
        posteriors=channel.posteriors and _without_rows(channel.posteriors, within),
        taught=tuple(rows for rows in taught if len(rows.frame)),
        wordless=tuple(part for span in channel.wordless for part in _outside(span, spans)),
    )


class _Within:
    def __init__(self, spans: Sequence[TimeSpan]) -> None:
        self.start_s, self.end_s = np.array([*spans, (np.inf, np.inf)]).T

    def span_of(self, start_s: FloatArray, end_s: FloatArray) -> IntArray:
        """For each interval, the first span that may hold it."""
        first_s = np.minimum(start_s + _TOUCH_S, (start_s + end_s) / 2)
        return np.asarray(self.end_s.searchsorted(first_s))

    def holds(self, start_s: FloatArray, end_s: FloatArray) -> BoolArray:
        """Whether each interval has its middle in a span, or does more than touch one."""
        last_s = np.maximum(end_s - _TOUCH_S, (start_s + end_s) / 2)
        return np.asarray(self.start_s[self.span_of(start_s, end_s)] <= last_s)


def _without_rows(rows: _Rows, within: _Within) -> _Rows:
    time_s = rows.frame / FINE_FRAMES_PER_S
    is_kept = ~within.holds(time_s, time_s)
    arrays = {name: a[is_kept] for name, a in vars(rows).items() if isinstance(a, np.ndarray)}
    return replace(rows, **arrays)  # type: ignore[arg-type]


def _blanked(lattice: Lattice, within: _Within) -> Lattice:
    """The arcs stay, to keep the paths whole, but lose their labels, lengths and scores."""
    is_erased = within.holds(lattice.start_s, lattice.end_s)
    at_s = within.start_s[within.span_of(lattice.start_s, lattice.end_s)]
    used, label = np.unique(
        np.r_[EMPTY, np.where(is_erased, EMPTY, lattice.label)], return_inverse=True
    )
    return replace(
        lattice,
        label=label[1:].astype(np.int32),
        symbols=tuple(lattice.symbols[k] for k in used.tolist()),
        start_s=np.where(is_erased, at_s, lattice.start_s),
        end_s=np.where(is_erased, at_s, lattice.end_s),
        acoustic=None if lattice.acoustic is None else np.where(is_erased, 0.0, lattice.acoustic),
    )


def _with_markers(lattice: Lattice, spans: Sequence[TimeSpan]) -> Lattice:
    """Each marker is a new arc, into which a node of the best path is split."""
    start_s, end_s = np.array([piece for span in spans for piece in _pieces(span)]).T
    if not lattice.n_arcs:
        tokens = [Token("x", *times) for times in zip(start_s, end_s, strict=True)]
        origin = replace(lattice.origin, speakers=(), timed=True)
        return replace(from_tokens(tokens, origin), symbols=("", REDACTED))
    path = best_arcs(lattice)
    n_before = np.maximum.accumulate(lattice.start_s[path]).searchsorted(start_s, "right")
    node = np.r_[lattice.source[path], lattice.target[path[-1]]][n_before]
    place, own = lattice.source.searchsorted(node), node + np.arange(len(node))

    def inserted(column: np.ndarray, values: object) -> np.ndarray:
        return np.insert(column, place, values)  # type: ignore[call-overload,no-any-return]

    mass, speaker = lattice.node_posterior[node], lattice.speaker
    return replace(
        lattice,
        source=inserted(lattice.source + node.searchsorted(lattice.source, "right"), own).astype(
            np.int32
        ),
        target=inserted(lattice.target + node.searchsorted(lattice.target), own + 1).astype(
            np.int32
        ),
        label=inserted(lattice.label, len(lattice.symbols)),
        symbols=(*lattice.symbols, REDACTED),
        start_s=inserted(lattice.start_s, start_s),
        end_s=inserted(lattice.end_s, end_s),
        posterior=inserted(lattice.posterior, mass),
        node_posterior=np.insert(lattice.node_posterior, node, mass),
        acoustic=None if lattice.acoustic is None else inserted(lattice.acoustic, 0.0),
        speaker=None
        if speaker is None
        else inserted(speaker, speaker[path[(n_before - 1).clip(0)]]),
    )


def _pieces(span: TimeSpan) -> list[tuple[float, float]]:
    n_pieces = int((span.end_s - span.start_s) // _LONGEST_MARKER_S) + 1
    return list(pairwise(np.linspace(*span, n_pieces + 1).tolist()))


def _averaged(embeddings: Embeddings, within: _Within) -> Embeddings:
    """The windows in the spans take the channel's mean, which still tells its language."""
    is_erased = within.holds(embeddings.start_s, embeddings.end_s)[:, None]
    arrays = {
        name: np.where(is_erased, rows.mean(axis=0), rows)
        for name, rows in vars(embeddings).items()
        if isinstance(rows, np.ndarray) and rows.ndim == 2 and len(rows)
    }
    return replace(embeddings, **arrays)  # type: ignore[arg-type]


def _outside(span: TimeSpan, others: Sequence[TimeSpan]) -> list[TimeSpan]:
    edges_s = np.clip([span.start_s, *np.ravel(others), span.end_s], *span).reshape(-1, 2)
    return [TimeSpan(start_s, end_s) for start_s, end_s in edges_s.tolist() if start_s < end_s]
