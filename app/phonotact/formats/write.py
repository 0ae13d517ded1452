"""Lattices as SLF, Kaldi text and CTM."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray, kernel, sum_by
from phonotact.errors import InputError
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.spans import cluster, merge, spans_of
from phonotact.text.words import UNKNOWN_WORD


class _Links(NamedTuple):
    source: IntArray
    target: IntArray
    label: IntArray
    posterior: FloatArray
    acoustic: FloatArray

    def costs(self) -> FloatArray:
        """Minus the log probability of each link, given its source."""
        leaving = np.bincount(self.source, self.posterior)[self.source]
        return np.asarray(np.log(leaving / self.posterior))


class _Network(NamedTuple):
    """Times on nodes, one start (node 0) and one end (the last), as SLF and Kaldi want them."""

    time_s: FloatArray
    links: _Links
    """In order of source."""
    words: list[str]


def slf(lattices: Sequence[Lattice]) -> Iterator[str]:
    for lattice in lattices:
        (time_s, links, words), origin = _network(lattice), lattice.origin
        if origin.recognizer:
            yield f"# recognizer: {_word(origin.recognizer)}\n"
        yield f"VERSION=1.0\nUTTERANCE={_escaped(_name(lattice, lattices))}\n"
        # l= is the whole transition probability, so the acoustic scores must not count again.
        yield f"acscale=0 lmscale=1\nstart=0 end={len(time_s) - 1}\n"
        yield f"N={len(time_s)} L={len(links.label)}\n"
        for node, node_s in enumerate(time_s.tolist()):
            yield f"I={node}\tt={_seconds(node_s)}\n" if origin.timed else f"I={node}\n"
        spelt = np.array([_escaped(word) or "!NULL" for word in words], object)
        fields = {
            "J=%d": np.arange(len(links.label)),
            "S=%d": links.source,
            "E=%d": links.target,
            "W=%s": spelt[links.label],
            **({} if lattice.acoustic is None else {"a=%.4f": links.acoustic}),
            "l=%.6f": -links.costs(),
            "p=%.6g": links.posterior,
        }
        yield from _lines("\t".join(fields), fields.values())


def kaldi(
    lattices: Sequence[Lattice], frame_shift: float, ids: dict[str, int] | None = None
) -> Iterator[str]:
    """CompactLattices with dummy transition-ids. With `ids`, labels are numbers, entered there."""
    for lattice in lattices:
        time_s, links, words = _network(lattice)
        used, label = np.unique(links.label, return_inverse=True)
        spelt = [_word(words[k]) or "<eps>" for k in used.tolist()]
        labels = spelt if ids is None else [str(ids.setdefault(word, len(ids))) for word in spelt]
        frame = np.rint(time_s / frame_shift).astype(np.int64) * lattice.origin.timed
        lengths, length = np.unique(frame[links.target] - frame[links.source], return_inverse=True)
        frames = np.array(["_".join("1" * n) for n in lengths.tolist()], object)
        columns = *links[:2], np.array(labels, object)[label], links.costs(), frames[length]
        yield f"{_word(_name(lattice, lattices))} \n"
        yield from _lines("%d\t%d\t%s\t%.6f,0,%s", columns)
        yield f"{len(frame) - 1}\n\n"


def ctm(lattices: Sequence[Lattice]) -> Iterator[str]:
    """The best path. A word's confidence is the posterior of its cluster."""
    for lattice in lattices:
        if not lattice.origin.timed and lattice.n_arcs:
            raise InputError("this output has no times, and a CTM needs them")
        confidence = lattice.posterior
        if lattice.has_choices:
            merged = merge(spans_of(lattice))
            clusters = cluster(merged.spans)
            confidence = clusters.spans.posterior[clusters.member_of[merged.member_of]]
        recording, channel = lattice.origin.recording or "recording", lattice.origin.channel or "1"
        where = f"{_word(recording)} {_word(channel)}"
        path = best_arcs(lattice)
        if not lattice.label[path].any():
            yield f";; {where} has no words\n"
        for arc in path.tolist():
            if lattice.label[arc] != EMPTY:
                start_s, word = lattice.start_s[arc], _word(lattice.symbols[lattice.label[arc]])
                times = f"{_seconds(start_s)} {_seconds(lattice.end_s[arc] - start_s)}"
                yield f"{where} {times} {word} {confidence[arc]:.4g}\n"


def _lines(template: str, columns: Iterable[np.ndarray]) -> Iterator[str]:
    return map(f"{template}\n".__mod__, zip(*(column.tolist() for column in columns), strict=True))


def _network(lattice: Lattice) -> _Network:
    """Gaps become empty links, a word that overlaps the next is cut, and doubt becomes `<unk>`."""
    node_s = np.append(0.0, _node_times(lattice))
    doubted, doubt = _doubts(lattice)
    arc = np.append(np.arange(lattice.n_arcs), doubted)
    label = np.append(lattice.label, np.full(len(doubt), len(lattice.symbols)))
    posterior = np.append(lattice.posterior, doubt)
    acoustic = np.zeros(len(arc)) if lattice.acoustic is None else lattice.acoustic

    source, target = lattice.source[arc] + 1, lattice.target[arc] + 1
    start_s = lattice.start_s[arc].clip(node_s[source], node_s[target])
    end_s = lattice.end_s[arc].clip(node_s[source], node_s[target])
    is_late, is_early = start_s > node_s[source] + 1e-6, end_s < node_s[target] - 1e-6
    begin = np.where(is_late, len(node_s) + is_late.cumsum() - 1, source)
    end = np.where(is_early, len(node_s) + is_late.sum() + is_early.cumsum() - 1, target)
    time_s = np.concatenate([node_s, start_s[is_late], end_s[is_early], node_s[-1:]])

    # Node 0 leads to where the speech starts. Dead ends that pruning left stay dead.
    outer = [(0, 1)] * bool(lattice.n_nodes) + [(lattice.n_nodes, len(time_s) - 1)]
    groups = [
        _Links(begin, end, label, posterior, acoustic),
        _empty(source[is_late], begin[is_late], posterior[is_late]),
        _empty(end[is_early], target[is_early], posterior[is_early]),
        _empty(np.array(outer)[:, 0], np.array(outer)[:, 1], np.ones(len(outer))),
    ]
    links = _Links(*map(np.concatenate, zip(*groups, strict=True)))
    order = np.argsort(links.source, kind="stable")
    in_order = _Links._make(column[order] for column in links)
    return _Network(time_s, in_order, [*lattice.symbols, UNKNOWN_WORD])


def _empty(source: IntArray, target: IntArray, posterior: FloatArray) -> _Links:
    return _Links(source, target, np.full(len(source), EMPTY), posterior, np.zeros(len(source)))


def _node_times(lattice: Lattice) -> FloatArray:
    """When the first arc leaves each node, or the last enters one that none leaves."""
    node_s = np.full(lattice.n_nodes, np.inf)
    np.minimum.at(node_s, lattice.source, lattice.start_s)
    is_end = np.isinf(node_s)
    node_s[is_end] = 0
    np.maximum.at(node_s, lattice.target, np.where(is_end[lattice.target], lattice.end_s, 0))
    _never_backwards(node_s, lattice.source, lattice.target)
    return node_s


@kernel
def _never_backwards(node_s: FloatArray, source: IntArray, target: IntArray) -> None:
    for arc in range(len(source)):
        node_s[target[arc]] = max(node_s[target[arc]], node_s[source[arc]])


def _doubts(lattice: Lattice) -> tuple[IntArray, FloatArray]:
    """The last arc of each bin whose words' posteriors fall short of its own, and by how much."""
    source, target, n = lattice.source, lattice.target, lattice.n_nodes
    doubt = lattice.node_posterior - sum_by(source, lattice.posterior, n)
    last = lattice.first_arc[1:] - 1
    n_elsewhere = sum_by(source, target != target[last[source]], n)
    is_bin = (np.diff(lattice.first_arc) > 0) & (n_elsewhere == 0)
    nodes = np.flatnonzero(is_bin & (doubt > 1e-4) & (lattice.acoustic is None))
    return last[nodes], doubt[nodes]


def _name(lattice: Lattice, among: Sequence[Lattice]) -> str:
    name, channel = lattice.origin.recording or "recording", lattice.origin.channel
    return f"{name}-{channel}" if channel and channel != among[0].origin.channel else name


def _word(text: str) -> str:
    return "_".join(text.split())


def _escaped(text: str) -> str:
    return text if text.isalnum() else re.sub(r"""\\|^['"]""", r"\\\g<0>", _word(text))


def _seconds(time_s: float) -> str:
    return f"{time_s:.3f}".removesuffix("0")
