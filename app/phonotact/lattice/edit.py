"""New lattices from old: pruned, spelt as words, shifted and joined."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from phonotact import limits
from phonotact.arrays import IntArray
from phonotact.errors import LimitError
from phonotact.lattice.labels import label_keys
from phonotact.lattice.lattice import EMPTY, Lattice, Turn


def prune(lattice: Lattice, floor: float) -> Lattice:
    """Drop the arcs whose posterior is under `floor`. The others keep theirs."""
    keep = lattice.posterior >= floor
    return lattice if keep.all() else lattice.select(keep)


def as_words(lattice: Lattice) -> Lattice:
    """The lattice with `label_keys` as symbols. An arc with several shares its time among them."""
    keys = [label_keys(symbol) or ("",) for symbol in lattice.symbols]
    every = list(chain.from_iterable(keys))
    number = dict(zip(dict.fromkeys(every), count(), strict=False))
    labels = np.fromiter(map(number.__getitem__, every), np.int32, len(every))
    if len(labels) == len(keys):
        return replace(lattice, label=labels[lattice.label], symbols=tuple(number))

    lengths = np.array([len(key) for key in keys])
    n_parts = lengths[lattice.label]
    if n_parts.sum() > limits.ARCS:
        raise LimitError(f"the lattice has over {limits.ARCS:,} words. Send it in parts")
    arc = np.repeat(np.arange(lattice.n_arcs), n_parts)
    part = np.arange(len(arc)) - np.repeat(np.cumsum(n_parts) - n_parts, n_parts)
    # The nodes within an arc come straight after its source, which keeps the order topological.
    inner_before = np.concatenate([[0], np.cumsum(n_parts - 1)])
    node = np.arange(lattice.n_nodes) + inner_before[lattice.first_arc[:-1]]
    inner = lattice.source[arc] + inner_before[arc] + part
    source = np.where(part == 0, node[lattice.source[arc]], inner)
    target = np.where(part == n_parts[arc] - 1, node[lattice.target[arc]], inner + 1)
    mass = np.empty(lattice.n_nodes + inner_before[-1])
    mass[source] = lattice.posterior[arc]
    mass[node] = lattice.node_posterior
    order = np.argsort(source, kind="stable")
    arc, part = arc[order], part[order]
    step_s = (lattice.end_s - lattice.start_s)[arc] / n_parts[arc]
    return replace(
        lattice,
        source=source[order].astype(np.int32),
        target=target[order].astype(np.int32),
        label=labels[(np.cumsum(lengths) - lengths)[lattice.label[arc]] + part],
        start_s=lattice.start_s[arc] + part * step_s,
        end_s=lattice.end_s[arc] - (n_parts[arc] - 1 - part) * step_s,
        posterior=lattice.posterior[arc],
        node_posterior=mass,
        symbols=tuple(number),
        acoustic=None if lattice.acoustic is None else lattice.acoustic[arc] / n_parts[arc],
        speaker=None if lattice.speaker is None else lattice.speaker[arc],
    )


def shift(lattice: Lattice, offset_s: float) -> Lattice:
    if not offset_s:
        return lattice
    turns = lattice.origin.languages
    languages = tuple(Turn(t.start_s + offset_s, t.end_s + offset_s, t.name) for t in turns)
    return replace(
        lattice,
        start_s=lattice.start_s + offset_s,
        end_s=lattice.end_s + offset_s,
        origin=replace(lattice.origin, languages=languages),
    )


def join(utterances: Sequence[Lattice]) -> Lattice:
    """One recording from its utterances, whose times are already the recording's.

    An empty arc leads from each utterance to the next, so that a phrase may span two.
    """
    parts = sorted((u for u in utterances if u.n_arcs), key=lambda u: u.start_s.min())
    if len(parts) < 2:
        return (parts or utterances)[0]
    number: dict[str, int] = {}
    columns = []
    first_node = 0
    for part in parts:
        labels = np.array([number.setdefault(s, len(number)) for s in part.symbols], np.int32)
        last_node = first_node + part.n_nodes - 1
        columns.append(
            (
                np.append(part.source + first_node, last_node),
                np.append(part.target + first_node, last_node + 1),
                np.append(labels[part.label], EMPTY),
                np.append(part.start_s, part.duration_s),
                np.append(part.end_s, part.duration_s),
                np.append(part.posterior, part.node_posterior[-1]),
                np.zeros(part.n_arcs + 1) if part.acoustic is None else np.append(part.acoustic, 0),
            )
        )
        first_node = last_node + 1
    source, target, label, start_s, end_s, posterior, acoustic = (
        np.concatenate(column)[:-1] for column in zip(*columns, strict=True)
    )
    notes = tuple(dict.fromkeys(note for part in parts for note in part.origin.notes))
    languages = tuple(turn for part in parts for turn in part.origin.languages)
    speakers, speaker = _joined_speakers(parts)
    return Lattice(
        source=source.astype(np.int32),
        target=target.astype(np.int32),
        label=label.astype(np.int32),
        start_s=start_s,
        end_s=end_s,
        posterior=posterior,
        node_posterior=np.concatenate([part.node_posterior for part in parts]),
        symbols=tuple(number),
        origin=replace(parts[0].origin, notes=notes, languages=languages, speakers=speakers),
        acoustic=acoustic if acoustic.any() else None,
        speaker=speaker,
    )


def _joined_speakers(parts: Sequence[Lattice]) -> tuple[tuple[str | None, ...], IntArray | None]:
    """The names, and the speaker of each arc that `join` makes."""
    if all(part.speaker is None for part in parts):
        return (), None
    number: dict[str | None, int] = {}
    columns = []
    for part in parts:
        names = part.origin.speakers or (None,)
        numbers = np.array([number.setdefault(name, len(number) + 1) for name in names], np.int32)
        speaker = numbers[part.arc_speakers - 1]
        columns += [speaker, speaker[-1:]]
    return tuple(number), np.concatenate(columns[:-1])
