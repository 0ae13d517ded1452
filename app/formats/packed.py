"""The compact form in which lattices are stored.

Times keep their milliseconds, posteriors three digits, and acoustic scores whole nats. A
lattice can be packed in blocks of consecutive nodes, and any run of blocks unpacked by itself.
"""

import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import zstandard

from app.arrays import ByteArray, FloatArray, IntArray, checked_kernel
from app.language.windows import Windows
from app.lattice import Lattice, Origin

_STEPS_A_NAT = 600
_SIZES = struct.Struct("<II")
_N_NODE_COLUMNS, _N_ARC_COLUMNS = 3, 6


def compress(data: bytes) -> bytes:
    return zstandard.compress(data, 3)


def decompress(data: bytes) -> bytes:
    return zstandard.decompress(data)


def node_times_ms(lattice: Lattice) -> IntArray:
    """A time for each node that never falls. Most arcs start and end at those of their nodes."""
    time_s = np.zeros(lattice.n_nodes)
    time_s[lattice.target] = lattice.end_s
    time_s[lattice.source] = lattice.start_s
    return np.maximum.accumulate(_rounded(1000 * time_s))


def pack_blocks(lattice: Lattice, first_nodes: Sequence[int] = (0,)) -> list[bytes]:
    """One block for the nodes from each of `first_nodes` on, with the arcs that leave them."""
    node_ms = node_times_ms(lattice)
    mass = _rounded(-_STEPS_A_NAT * np.log(lattice.node_posterior))
    acoustic = (
        np.zeros(lattice.n_arcs) if lattice.acoustic is None else lattice.acoustic.clip(-1e7, 1e7)
    )
    nodes = np.array([node_ms, mass, np.diff(lattice.first_arc)], np.int32)
    arcs = np.array(
        [
            lattice.label,
            _rounded(acoustic),
            lattice.target - lattice.source,
            _rounded(-_STEPS_A_NAT * np.log(lattice.posterior)) - mass[lattice.source],
            _rounded(1000 * lattice.start_s) - node_ms[lattice.source],
            _rounded(1000 * lattice.end_s) - node_ms[lattice.target],
        ],
        np.int32,
    )
    blocks = []
    for first, stop in zip(first_nodes, [*first_nodes[1:], lattice.n_nodes], strict=True):
        own_nodes = nodes[:, first:stop].copy()
        own_arcs = arcs[:, lattice.first_arc[first] : lattice.first_arc[stop]].copy()
        # An arc that leaves the block counts its end from its source, so the block stands alone.
        source = lattice.source[lattice.first_arc[first] : lattice.first_arc[stop]]
        target = source + own_arcs[2]
        own_arcs[5] += np.where(target >= stop, node_ms[target] - node_ms[source], 0)
        # Neighbours mostly share a time, a word and an acoustic score, and have near targets.
        own_nodes[0, 1:] = np.diff(own_nodes[0])
        own_arcs[2] = target - first
        own_arcs[:3, 1:] = np.diff(own_arcs[:3])
        values = np.concatenate([own_nodes.ravel(), own_arcs.ravel()])
        planes = ((values << 1) ^ (values >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T
        ends = np.cumsum([stop - first] * _N_NODE_COLUMNS + [len(source)] * _N_ARC_COLUMNS)
        blocks.append(_SIZES.pack(stop - first, len(source)) + _compress_apart(planes, ends))
    return blocks


def _compress_apart(planes: ByteArray, ends: IntArray) -> bytes:
    """One stream in which each long column's low bytes get a code of their own."""
    stream, parts = zstandard.ZstdCompressor(1).compressobj(planes.size), []
    for column in np.split(planes[0], ends[:-1]) if planes.size > 8000 else planes[:1]:
        parts += [
            stream.compress(column.tobytes()),
            stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK),
        ]
    return b"".join([*parts, stream.compress(planes[1:].tobytes()), stream.flush()])


def unpack_blocks(blocks: Sequence[bytes], symbols: tuple[str, ...], origin: Origin) -> Lattice:
    """The lattice of consecutive blocks. Arcs that lead beyond them end at one more node."""
    parts = [
        _expand(np.frombuffer(decompress(b[_SIZES.size :]), np.uint8), *_SIZES.unpack_from(b))
        for b in blocks
    ]
    first_node = 0
    for mass, numbers, _ in parts:
        numbers[:2] += first_node
        first_node += len(mass)
    mass, numbers, values = (
        parts[0] if len(parts) == 1 else map(np.hstack, zip(*parts, strict=True))
    )
    source, target, label = numbers
    start_s, end_s, posterior, acoustic = values
    if target.max(initial=-1) >= len(mass):
        target, mass = np.minimum(target, len(mass)), np.append(mass, 1.0)
    return Lattice(
        source,
        target,
        label,
        start_s,
        end_s,
        posterior,
        mass,
        symbols,
        origin,
        acoustic if acoustic.any() else None,
    )


@checked_kernel
def _expand(
    planes: ByteArray, n_nodes: int, n_arcs: int
) -> tuple[FloatArray, IntArray, FloatArray]:
    n = _N_NODE_COLUMNS * n_nodes + _N_ARC_COLUMNS * n_arcs
    low, second, third, high = planes.reshape(4, n)
    folded = (
        low.astype(np.int32)
        | second.astype(np.int32) << 8
        | third.astype(np.int32) << 16
        | high.astype(np.int32) << 24
    )
    columns = (folded >> 1) ^ -(folded & 1)
    nodes = columns[: _N_NODE_COLUMNS * n_nodes].reshape(_N_NODE_COLUMNS, n_nodes)
    arcs = columns[_N_NODE_COLUMNS * n_nodes :].reshape(_N_ARC_COLUMNS, n_arcs)
    node_ms = np.cumsum(nodes[0])
    numbers, values = np.empty((3, n_arcs), np.int32), np.empty((4, n_arcs))
    arc = label = acoustic = target = 0
    for node in range(n_nodes):
        for _ in range(nodes[2, node]):
            label, acoustic, target = (
                label + arcs[0, arc],
                acoustic + arcs[1, arc],
                target + arcs[2, arc],
            )
            numbers[0, arc], numbers[1, arc], numbers[2, arc] = node, target, label
            values[0, arc] = (node_ms[node] + arcs[4, arc]) / 1000
            values[1, arc] = (node_ms[target if target < n_nodes else node] + arcs[5, arc]) / 1000
            values[2, arc] = np.exp((nodes[1, node] + arcs[3, arc]) / -_STEPS_A_NAT)
            values[3, arc] = acoustic
            arc += 1
    return np.exp(nodes[1] / -_STEPS_A_NAT), numbers, values


def _rounded(values: FloatArray) -> IntArray:
    return np.asarray(np.rint(values), np.int32)


def pack(lattices: Mapping[str, Lattice], vectors: Mapping[str, Windows]) -> bytes:
    """Recognizers' whole output, by their names."""
    parts: list[tuple[str, list[object], bytes]] = [
        (name, [own.symbols, asdict(own.origin) | {"notes": []}], pack_blocks(own)[0])
        for name, own in lattices.items()
    ]
    for name, own in vectors.items():
        # Half precision keeps three digits of each value, once they are scaled to its range.
        peak = float(np.abs(own.vectors).max(initial=0)) or 1.0
        times = np.array([own.start_s, own.end_s, own.speech_s], "<f4")
        values = np.hstack([own.vectors / peak, own.logits]).astype("<f2")
        about: list[object] = [
            len(own.start_s),
            own.vectors.shape[1],
            peak,
            own.languages,
            own.timed,
        ]
        parts.append((name, about, times.tobytes() + values.tobytes()))
    head = [[name, about, len(data)] for name, about, data in parts]
    text = compress(
        json.dumps([head[: len(lattices)], head[len(lattices) :]], separators=(",", ":")).encode()
    )
    return b"".join([struct.pack("<I", len(text)), text, *(data for _, _, data in parts)])


def unpack(data: bytes) -> tuple[dict[str, Lattice], dict[str, Windows]]:
    at = 4 + struct.unpack_from("<I", data)[0]
    of_lattices, of_vectors = json.loads(decompress(data[4:at]))
    lattices, vectors = {}, {}
    for name, (symbols, origin), length in of_lattices:
        block = data[at : (at := at + length)]
        lattices[name] = unpack_blocks([block], tuple(symbols), Origin(**origin | {"notes": ()}))
    for name, (n, width, peak, languages, timed), length in of_vectors:
        block = data[at : (at := at + length)]
        start_s, end_s, speech_s = (
            np.frombuffer(block[: 12 * n], "<f4").reshape(3, n).astype(np.float64)
        )
        values = (
            np.frombuffer(block[12 * n :], "<f2")
            .reshape(n, width + len(languages))
            .astype(np.float32)
        )
        vectors[name] = Windows(
            values[:, :width] * peak,
            start_s,
            end_s,
            speech_s,
            values[:, width:],
            tuple(languages),
            timed,
        )
    return lattices, vectors
