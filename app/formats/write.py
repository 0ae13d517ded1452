"""Lattices as SLF, Kaldi text and CTM."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app.errors import InputError
from app.lattice import EMPTY, Lattice
from app.lattice.labels import UNKNOWN_WORD
from app.lattice.posteriors import best_arcs
from app.lattice.spans import cluster, merge, spans_of


class _Link(NamedTuple):
    source: int
    target: int
    word: str
    posterior: float
    acoustic: float = 0.0


class _Network(NamedTuple):
    """Times on nodes, one start (node 0) and one end (the last), as SLF and Kaldi want them."""

    time_s: list[float]
    links: list[_Link]

    def costs(self) -> list[float]:
        """Minus the log probability of each link, given its source."""
        source, _, _, posterior, _ = map(np.array, zip(*self.links, strict=True))
        return list(np.log(np.bincount(source, posterior)[source] / posterior).tolist())


def slf(lattices: Sequence[Lattice]) -> Iterator[str]:
    for lattice in lattices:
        network, origin = _network(lattice), lattice.origin
        if origin.recognizer:
            yield f"# recognizer: {_word(origin.recognizer)}\n"
        yield f"VERSION=1.0\nUTTERANCE={_escaped(_name(lattice, lattices))}\n"
        # l= is the whole transition probability, so the acoustic scores must not count again.
        yield f"acscale=0 lmscale=1\nstart=0 end={len(network.time_s) - 1}\n"
        yield f"N={len(network.time_s)} L={len(network.links)}\n"
        for node, time_s in enumerate(network.time_s):
            yield f"I={node}\tt={_seconds(time_s)}\n" if origin.timed else f"I={node}\n"
        for number, (link, cost) in enumerate(zip(network.links, network.costs(), strict=True)):
            acoustic = "" if lattice.acoustic is None else f"\ta={link.acoustic:.4f}"
            yield (
                f"J={number}\tS={link.source}\tE={link.target}\tW={_escaped(link.word) or '!NULL'}"
                f"{acoustic}\tl={-cost:.6f}\tp={link.posterior:.6g}\n"
            )


def kaldi(
    lattices: Sequence[Lattice], frame_shift: float, ids: dict[str, int] | None = None
) -> Iterator[str]:
    """CompactLattices with dummy transition-ids. With `ids`, labels are numbers, entered there."""
    for lattice in lattices:
        network = _network(lattice)
        frame = [round(t / frame_shift) * lattice.origin.timed for t in network.time_s]
        yield f"{_word(_name(lattice, lattices))} \n"
        for link, cost in sorted(zip(network.links, network.costs(), strict=True)):
            word = _word(link.word) or "<eps>"
            label = word if ids is None else ids.setdefault(word, len(ids))
            frames = "_".join("1" * (frame[link.target] - frame[link.source]))
            yield f"{link.source}\t{link.target}\t{label}\t{cost:.6f},0,{frames}\n"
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
        where = (
            f"{_word(lattice.origin.recording or 'recording')} "
            f"{_word(lattice.origin.channel or '1')}"
        )
        for arc in best_arcs(lattice).tolist():
            if lattice.label[arc] != EMPTY:
                start_s, word = lattice.start_s[arc], _word(lattice.symbols[lattice.label[arc]])
                times = f"{_seconds(start_s)} {_seconds(lattice.end_s[arc] - start_s)}"
                yield f"{where} {times} {word} {confidence[arc]:.4g}\n"


def _network(lattice: Lattice) -> _Network:
    """Gaps become empty links, a word that overlaps the next is cut, and doubt becomes `<unk>`."""
    node_s = np.full(lattice.n_nodes, np.inf)
    np.minimum.at(node_s, lattice.source, lattice.start_s)
    is_end = np.isinf(node_s)
    node_s[is_end] = 0
    np.maximum.at(node_s, lattice.target, np.where(is_end[lattice.target], lattice.end_s, 0))
    for source, target in zip(lattice.source.tolist(), lattice.target.tolist(), strict=True):
        node_s[target] = max(node_s[target], node_s[source])
    time_s, links = [0.0, *node_s.tolist()], list[_Link]()

    def add(
        source: int, target: int, word: str, span: tuple[float, float], p: float, acoustic: float
    ) -> None:
        start_s, end_s = (min(max(t, time_s[source]), time_s[target]) for t in span)
        if start_s > time_s[source] + 1e-6:
            links.append(_Link(source, source := len(time_s), "", p))
            time_s.append(start_s)
        if end_s < time_s[target] - 1e-6:
            links.append(_Link(len(time_s), target, "", p))
            target = len(time_s)
            time_s.append(end_s)
        links.append(_Link(source, target, word, p, acoustic))

    for node in range(lattice.n_nodes):
        arcs = range(*lattice.first_arc[node : node + 2])
        for arc in arcs:
            span = float(lattice.start_s[arc]), float(lattice.end_s[arc])
            acoustic = 0.0 if lattice.acoustic is None else float(lattice.acoustic[arc])
            word, target = lattice.symbols[lattice.label[arc]], int(lattice.target[arc]) + 1
            add(node + 1, target, word, span, float(lattice.posterior[arc]), acoustic)
        doubt = float(lattice.node_posterior[node] - lattice.posterior[arcs].sum())
        if doubt > 1e-4 and lattice.acoustic is None and len(set(lattice.target[arcs])) == 1:
            add(node + 1, target, UNKNOWN_WORD, span, doubt, 0.0)
    # Node 0 leads to where the speech starts. Dead ends that pruning left stay dead.
    last = lattice.n_nodes
    links += [_Link(0, 1, "", 1.0)] * bool(last) + [_Link(last, len(time_s), "", 1.0)]
    return _Network([*time_s, time_s[last]], links)


def _name(lattice: Lattice, among: Sequence[Lattice]) -> str:
    name, channel = lattice.origin.recording or "recording", lattice.origin.channel
    return f"{name}-{channel}" if channel and channel != among[0].origin.channel else name


def _word(text: str) -> str:
    return "_".join(text.split())


def _escaped(text: str) -> str:
    return re.sub(r"""\\|^['"]""", r"\\\g<0>", _word(text))


def _seconds(time_s: float) -> str:
    return f"{time_s:.3f}".removesuffix("0")
