"""The compact form in which lattices are stored.

Times keep their milliseconds, posteriors three digits, and acoustic scores whole nats. A
lattice can be packed in blocks of consecutive nodes, and any run of blocks unpacked by itself.
"""

import json
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray, checked_kernel, kernel
from phonotact.compression import compress, compress_apart, decompress
from phonotact.decoded.embeddings import Embeddings
from phonotact.lattice import Lattice, Origin

_STEPS_A_NAT = 600
_SIZES = struct.Struct("<II")
_N_NODE_COLUMNS = 3


def node_times_ms(lattice: Lattice) -> IntArray:
    """Non-decreasing node times, shape (n_nodes,). Most arcs start and end at these."""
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
            *([] if lattice.speaker is None else [lattice.speaker]),
        ],
        np.int32,
    )
    blocks = []
    for first, stop in zip(first_nodes, [*first_nodes[1:], lattice.n_nodes], strict=True):
        block_nodes = nodes[:, first:stop].copy()
        block_arcs = arcs[:, lattice.first_arc[first] : lattice.first_arc[stop]].copy()
        # An arc that leaves the block counts its end from its source, so the block stands alone.
        source = lattice.source[lattice.first_arc[first] : lattice.first_arc[stop]]
        target = source + block_arcs[2]
        block_arcs[5] += np.where(target >= stop, node_ms[target] - node_ms[source], 0)
        # Neighbours mostly share a time, a word and an acoustic score, and have near targets.
        block_nodes[0, 1:] = np.diff(block_nodes[0])
        block_arcs[2] = target - first
        block_arcs[:3, 1:] = np.diff(block_arcs[:3])
        values = np.concatenate([block_nodes.ravel(), block_arcs.ravel()])
        planes = ((values << 1) ^ (values >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T
        ends = np.cumsum([stop - first] * _N_NODE_COLUMNS + [len(source)] * len(arcs))
        blocks.append(_SIZES.pack(stop - first, len(source)) + _compressed(planes, ends))
    return blocks


def _compressed(planes: ByteArray, ends: IntArray) -> bytes:
    """One stream in which each long column's low bytes get a code of their own."""
    columns = np.split(planes[0], ends[:-1]) if planes.size > 8000 else planes[:1]
    return compress_apart([part.tobytes() for part in (*columns, planes[1:])])


class Inflated(NamedTuple):
    """A block that is decompressed, but not yet decoded."""

    planes: ByteArray
    n_nodes: int
    n_arcs: int

    @classmethod
    def of(cls, block: bytes) -> "Inflated":
        planes = np.frombuffer(decompress(block[_SIZES.size :]), np.uint8).reshape(4, -1)
        return cls(planes, *_SIZES.unpack_from(block))


def unpack_blocks(
    blocks: Sequence[bytes],
    symbols: tuple[str, ...],
    origin: Origin,
    between_s: tuple[float, float] = (-np.inf, np.inf),
    inflate: Callable[[bytes], Inflated] = Inflated.of,
) -> Lattice:
    """The lattice of consecutive blocks, or the run of its nodes that has the arcs `between_s`.

    Arcs that lead beyond the blocks or the run end at one more node. A caller who returns to the
    same blocks gives an `inflate` with a cache.
    """
    parts, first_node = [], 0
    for k, block in enumerate(blocks):
        low_ms = 1000 * between_s[0] if k == 0 else -np.inf
        high_ms = 1000 * between_s[1] if k == len(blocks) - 1 else np.inf
        parts.append(_expand(*inflate(block), first_node, low_ms, high_ms))
        first_node += len(parts[-1][0])
    mass, numbers, values = map(np.hstack, zip(*parts, strict=True)) if k else parts[0]
    source, target, label, speaker = numbers
    start_s, end_s, posterior, acoustic = values
    if target.max(initial=-1) >= len(mass):
        target, mass = np.minimum(target, len(mass)), np.concatenate([mass, [1.0]])
    optional = (column if column.any() else None for column in (acoustic, speaker))
    return Lattice(
        source, target, label, start_s, end_s, posterior, mass, symbols, origin, *optional
    )


@checked_kernel
def _expand(
    planes: ByteArray, n_nodes: int, n_arcs: int, first_node: int, low_ms: float, high_ms: float
) -> tuple[FloatArray, IntArray, FloatArray]:
    """Decode the nodes of one block whose arcs may start from `low_ms` to `high_ms`.

    Gives their posteriors; each arc's source, target, label and speaker, shape (4, n_arcs); and its
    start_s, end_s, posterior and acoustic score, shape (4, n_arcs).
    """
    at = _N_NODE_COLUMNS * n_nodes
    node_ms, mass = _unfold(planes, 0, n_nodes), _unfold(planes, n_nodes, n_nodes)
    n_leaving, first_arc = _unfold(planes, 2 * n_nodes, n_nodes), np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        node_ms[node] += node_ms[node - 1] if node else 0
        first_arc[node + 1] = first_arc[node] + n_leaving[node]

    # `late_ms` is each arc's start less its source node's time.
    late_ms, min_late_ms, max_late_ms = _unfold(planes, at + 4 * n_arcs, n_arcs), 0, 0
    for time_ms in late_ms:
        min_late_ms, max_late_ms = min(min_late_ms, time_ms), max(max_late_ms, time_ms)
    first = stop = 0
    for time_ms in node_ms:
        first, stop = (
            first + (time_ms + max_late_ms < low_ms),
            stop + (time_ms + min_late_ms <= high_ms),
        )
    stop = max(first, stop)
    begin, end = first_arc[first], first_arc[stop]

    # Three columns hold changes, so they are summed from the block's first arc.
    labels, scores = _unfold(planes, at, end), _unfold(planes, at + n_arcs, end)
    targets, costs = _unfold(planes, at + 2 * n_arcs, end), _unfold(planes, at + 3 * n_arcs, end)
    over_ms = _unfold(planes, at + 5 * n_arcs, end)
    label, acoustic, target = labels[:begin].sum(), scores[:begin].sum(), targets[:begin].sum()
    numbers, values = np.zeros((4, end - begin), np.int32), np.empty((4, end - begin))
    if planes.shape[1] > at + 6 * n_arcs:  # only a lattice with speakers has this column
        numbers[3] = _unfold(planes, at + 6 * n_arcs + begin, end - begin)
    node_posterior, shift = np.empty(stop - first), first_node - first
    for node in range(first, stop):
        node_posterior[node - first] = np.exp(mass[node] / -_STEPS_A_NAT)
        for arc in range(first_arc[node], first_arc[node + 1]):
            label += labels[arc]
            acoustic += scores[arc]
            target += targets[arc]
            k, end_ms = arc - begin, node_ms[target if target < n_nodes else node] + over_ms[arc]
            numbers[0, k], numbers[1, k], numbers[2, k] = node + shift, target + shift, label
            values[0, k], values[1, k] = (node_ms[node] + late_ms[arc]) / 1000, end_ms / 1000
            values[2, k], values[3, k] = np.exp((mass[node] + costs[arc]) / -_STEPS_A_NAT), acoustic
    return node_posterior, numbers, values


@kernel
def _unfold(planes: ByteArray, first: int, n: int) -> IntArray:
    """Up to `n` of the signed numbers whose bytes are in these planes."""
    low, second = planes[0][first : first + n], planes[1][first : first + n]
    third, high = planes[2][first : first + n], planes[3][first : first + n]
    values = np.empty(len(low), np.int32)
    for k in range(len(values)):
        folded = np.uint32(low[k] | second[k] << 8 | third[k] << 16 | high[k] << 24)
        values[k] = np.int32(folded >> 1) ^ -np.int32(folded & 1)
    return values


def _rounded(values: FloatArray) -> IntArray:
    return np.asarray(np.rint(values), np.int32)


def pack(lattices: Mapping[str, Lattice], vectors: Mapping[str, Embeddings]) -> bytes:
    """Recognizers' whole output, by their names."""
    parts: list[tuple[str, list[object], bytes]] = [
        (name, [lattice.symbols, _stored_origin(lattice.origin)], pack_blocks(lattice)[0])
        for name, lattice in lattices.items()
    ]
    for name, windows in vectors.items():
        # Half precision keeps three digits of each value, once they are scaled to its range.
        peak = float(np.abs(windows.vectors).max(initial=0)) or 1.0
        times = np.array([windows.start_s, windows.end_s, windows.speech_s], "<f4")
        values = np.hstack([windows.vectors / peak, windows.logits]).astype("<f2")
        about: list[object] = [
            len(windows.start_s),
            windows.vectors.shape[1],
            peak,
            windows.languages,
            windows.timed,
        ]
        data = times.tobytes() + values.tobytes()
        if windows.middle is not None:
            about.append(windows.middle.shape[1])
            data += windows.middle.astype("<f2").tobytes()
        parts.append((name, about, data))
    head = [[name, about, len(data)] for name, about, data in parts]
    text = compress(
        json.dumps([head[: len(lattices)], head[len(lattices) :]], separators=(",", ":")).encode()
    )
    return b"".join([struct.pack("<I", len(text)), text, *(data for _, _, data in parts)])


def unpack(data: bytes) -> tuple[dict[str, Lattice], dict[str, Embeddings]]:
    at = 4 + struct.unpack_from("<I", data)[0]
    of_lattices, of_vectors = json.loads(decompress(data[4:at]))
    lattices, vectors = {}, {}
    for name, (symbols, origin), length in of_lattices:
        block = data[at : (at := at + length)]
        lattices[name] = unpack_blocks([block], tuple(symbols), _read_origin(origin))
    for name, (n, width, peak, languages, timed, *middle_width), length in of_vectors:
        block = data[at : (at := at + length)]
        times_s = np.frombuffer(block[: 12 * n], "<f4").reshape(3, n)
        start_s, end_s, speech_s = times_s.astype(np.float64)
        halves = np.frombuffer(block[12 * n :], "<f2").astype(np.float32)
        values, middle = np.split(halves, [n * (width + len(languages))])
        values = values.reshape(n, width + len(languages))
        vectors[name] = Embeddings(
            vectors=values[:, :width] * peak,
            start_s=start_s,
            end_s=end_s,
            speech_s=speech_s,
            logits=values[:, width:],
            languages=tuple(languages),
            timed=timed,
            middle=middle.reshape(n, *middle_width) if middle_width else None,
        )
    return lattices, vectors


def speech_checksum(data: bytes) -> int:
    """Of what `pack` made. It is the same for any two that are `is_same_speech`."""
    return zlib.crc32(_without_head(data))


def is_same_speech(ours: bytes, theirs: bytes) -> bool:
    """Whether two results of `pack` differ at most in the names of their recording and channel."""

    def symbols(data: bytes) -> dict[str, tuple[str, ...]]:
        return {name: lattice.symbols for name, lattice in unpack(data)[0].items()}

    return _without_head(ours) == _without_head(theirs) and symbols(ours) == symbols(theirs)


def _without_head(data: bytes) -> memoryview:
    return memoryview(data)[4 + struct.unpack_from("<I", data)[0] :]


def _stored_origin(origin: Origin) -> dict[str, Any]:
    """These names are a stored format, and a reference's default id is a digest of them."""
    return {
        "recording": origin.recording,
        "channel": origin.channel,
        "recognizer": origin.recognizer,
        "timed": origin.timed,
        "notes": [],
    }


def _read_origin(stored: dict[str, Any]) -> Origin:
    return Origin(stored["recording"], stored["channel"], stored["recognizer"], stored["timed"])
