"""Lattices from a sequence of bins: transcripts, phone strings and confusion networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.formats.graph import NOMINAL_S, Graph, check_size, check_times, intern
from phonotact.lattice import Lattice, Origin


class Token(NamedTuple):
    spelling: str
    start_s: float
    end_s: float
    posterior: float = 1.0
    line: int = 0
    speaker: int = 0
    """Counted from 1 in `Origin.speakers`, if that has any."""


def from_tokens(tokens: Sequence[Token], origin: Origin, bins: Sequence[int] = ()) -> Lattice:
    """A confusion network with token i in bin `bins[i]`. By default each token has its own bin.

    `bins` must ascend. What a bin's posteriors lack from 1 belongs to words that the file omits.
    """
    columns = zip(*tokens, strict=True) if tokens else [()] * len(Token._fields)
    spellings, starts, ends, posteriors, lines, speakers = columns
    start_s, end_s, posterior = np.array([starts, ends, posteriors], np.float64)
    lattice = from_columns(spellings, start_s, end_s, posterior, lines, origin, bins)
    return replace(lattice, speaker=np.array(speakers, np.int32)) if origin.speakers else lattice


def from_columns(
    spellings: Sequence[str],
    start_s: FloatArray,
    end_s: FloatArray,
    posterior: FloatArray,
    lines: Sequence[int],
    origin: Origin,
    bins: Sequence[int] = (),
) -> Lattice:
    """`from_tokens`, for tokens that are already columns."""
    check_size(len(spellings))
    check_times(start_s, end_s, lines)
    label, symbols = intern(spellings)
    source = np.array(bins, np.int32) if bins else np.arange(len(label), dtype=np.int32)
    mass = np.ones(source[-1] + 2 if len(label) else 0)
    # A token at confidence 0 is still what the recognizer chose, and keeps the path whole.
    posterior = np.maximum(posterior, 1e-9)
    return Lattice(
        source, source + np.int32(1), label, start_s, end_s, posterior, mass, symbols, origin
    )


def from_choices(
    blocks: Sequence[Sequence[tuple[Sequence[Token], float]]], origin: Origin
) -> Lattice:
    """Blocks in a row. Each is a choice among runs of tokens, given with their probabilities."""
    blocks = [block for block in blocks if any(run for run, _ in block)]
    if all(len(block) == 1 for block in blocks):
        return from_tokens([token for block in blocks for token in block[0][0]], origin)
    arcs, mass = [], [1.0] * (len(blocks) + 1)
    for node, block in enumerate(blocks):
        first = next(token for run, _ in block for token in run)
        for run, share in block:
            tokens = run or [first._replace(spelling="", end_s=first.start_s, posterior=1.0)]
            stops = [node, *range(len(mass), len(mass) + len(tokens) - 1), node + 1]
            mass += [share] * (len(tokens) - 1)
            for k, token in enumerate(tokens):
                posterior = max(token.posterior, 1e-9) * share
                arcs.append((stops[k], stops[k + 1], *token._replace(posterior=posterior)))
    source, target, spelling, start_s, end_s, posteriors, line, speakers = zip(*arcs, strict=True)
    ends = np.array([source, target], np.int32)
    graph = Graph(ends[0], ends[1], len(mass), *intern(spelling), np.array(line))
    times = np.array(start_s, np.float64), np.array(end_s, np.float64)
    speaker = np.array(speakers, np.int32) if origin.speakers else None
    return graph.lattice(times, np.array(posteriors), origin, np.array(mass), speaker=speaker)


def untimed(spelling: str, position: int, posterior: float = 1.0, line: int = 0) -> Token:
    return Token(spelling, position * NOMINAL_S, (position + 1) * NOMINAL_S, posterior, line)


def from_spellings(spellings: Sequence[str], origin: Origin) -> Lattice:
    """A single path with nominal times."""
    edges_s, n = np.arange(len(spellings) + 1) * NOMINAL_S, len(spellings)
    return from_columns(
        spellings, edges_s[:-1], edges_s[1:], np.ones(n), range(0), replace(origin, timed=False)
    )
