"""The bytes of the search index: how a `Recording` becomes postings and blocks, and comes back."""

import json
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from app import limits
from app.arrays import ByteArray, FloatArray, IntArray, kernel
from app.formats.packed import compress, decompress, node_times_ms, pack_blocks, unpack_blocks
from app.gate.evidence import Kind
from app.lattice import Lattice, Origin
from app.lattice.tracks import STEP_S, coverage, mean_over, to_steps
from app.terms.features import Surroundings
from app.terms.recording import Recording
from app.terms.search import LINK_FLOOR
from app.terms.seeds import seeds_of
from app.terms.transcript import Transcript

BLOCK_STEPS = 1000
BLOCK_S = BLOCK_STEPS * STEP_S

SOUND_MARGINS = 100, 25
"""Steps of the blocks before and after that a block's sounds repeat.

A match is its end's block's.
"""

GATE_MARGIN = 300

_STEPS_A_NAT = 6000
_CERTAIN = 65535
_TRAINED_FOR = 128

_SLACK_BITS = 6

# A word's posting is a run of these. Probabilities are kept as minus their logarithm. `start` is in
# milliseconds, above the bits that hold the hit's slack in steps.
_HIT = np.dtype(
    [
        ("start", "<u4"),
        ("length_ms", "<u2"),
        ("posterior", "<u2"),
        ("score", "<u2"),
        ("in_language", "<u2"),
        ("kind", "u1"),
    ]
)
_SEED = np.dtype("<u4")


class Postings(NamedTuple):
    """One channel's. Those of `keys[i]` are `hits[edges[i]:edges[i + 1]]`."""

    keys: list[bytes]
    rank: IntArray
    edges: IntArray
    hits: bytes


class Block(NamedTuple):
    number: int
    transcript: bytes
    gate: bytes
    sounds: bytes | None
    lattice: bytes


class StoredHits(NamedTuple):
    channel: IntArray
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    score: FloatArray
    slack_s: FloatArray
    in_language: FloatArray
    kind: IntArray


def kind_code(recording: Recording) -> int:
    return recording.evidence.kind.code | _TRAINED_FOR * recording.is_trained_for


def kind_of(code: int) -> tuple[Kind, bool]:
    """The kind of evidence, and whether the model was trained for its recognizer."""
    return Kind.coded(code % _TRAINED_FOR), code >= _TRAINED_FOR


def word_key(word: str) -> bytes:
    return word.encode()


def seed_key(trigram: int) -> bytes:
    """No word begins with a zero byte."""
    return trigram.to_bytes(4)


def rank_of(score: float) -> int:
    """The worst rank of a posting that can hold a hit with this score."""
    return int(-_STEPS_A_NAT * np.log(max(score, 1e-9))) + 1


def best_score(rank: int) -> float:
    return float(np.exp(np.float64(rank) / -_STEPS_A_NAT))


def postings_of(recording: Recording) -> tuple[Postings, bytes]:
    """The postings, and what it takes to find them again in order to delete them."""
    hits, symbols = recording.word_hits, recording.evidence.words.symbols
    is_short = np.fromiter(map(len, symbols), np.int64) <= limits.TERM_CHARACTERS
    kept = (hits.score >= LINK_FLOOR) & is_short[hits.label]
    start_s, end_s, posterior, score, slack_s = (column[kept] for column in hits[1:])
    table = np.empty(len(score), _HIT)
    start_ms = np.rint(1000 * start_s)
    table["start"] = start_ms * 2**_SLACK_BITS + np.rint(slack_s / STEP_S)
    table["length_ms"] = np.minimum(np.rint(1000 * end_s) - start_ms, _CERTAIN)
    table["posterior"], table["score"] = _coded(posterior), _coded(score)
    table["in_language"] = np.rint(_CERTAIN * recording.in_language_over(start_s, end_s))
    table["kind"] = kind_code(recording)
    labels, ranks, first_hit = _runs(hits.label[kept], table["score"])
    trigram, step, cost = seeds_of(recording.surroundings.costs)
    trigrams, seed_ranks, first_seed = _runs(trigram, cost)
    rank, data = np.concatenate([ranks, seed_ranks]), table.tobytes() + step.astype(_SEED).tobytes()
    edges = [first_hit * _HIT.itemsize, table.nbytes + first_seed * _SEED.itemsize]
    gaps = [np.diff(own, prepend=0) for own in (labels, trigrams)]
    numbers = np.concatenate([[len(labels)], *gaps, rank]).astype("<u4")
    keys = _keys(symbols, labels.tolist(), trigrams.tolist())
    postings = Postings(keys, rank, np.append(np.concatenate(edges), len(data)), data)
    return postings, _pack_planes(numbers)


def posting_rows(own: Sequence[Postings]) -> tuple[IntArray, list[Any], list[int], list[Any]]:
    """Of several channels' postings: whose each is, its key, its rank and its hits.

    They are sorted, as the tree takes keys faster in order and packs them tighter. The bytes are
    bytearrays, which sqlite3 binds without a search for adapters.
    """
    every = list(chain.from_iterable(postings.keys for postings in own))
    number = {key: k for k, key in enumerate(sorted(set(every)))}
    key = np.fromiter(map(number.__getitem__, every), np.int64, len(every))
    rank = np.concatenate([postings.rank for postings in own])
    owner = np.repeat(np.arange(len(own)), [len(postings.keys) for postings in own])
    order = np.argsort((key << 16 | rank) * len(own) + owner)
    sizes = np.concatenate([np.diff(postings.edges) for postings in own])
    stops, data = np.cumsum(sizes)[order], bytearray().join(postings.hits for postings in own)
    spans = zip((stops - sizes[order]).tolist(), stops.tolist(), strict=True)
    keys = map(list(map(bytearray, number)).__getitem__, key[order].tolist())
    return owner[order], list(keys), rank[order].tolist(), [data[a:b] for a, b in spans]


def posting_keys(head: bytes, packed: bytes) -> list[tuple[bytes, int]]:
    """The key and the rank of each of a channel's postings."""
    numbers = _unpack_planes(packed, np.dtype("<u4"))
    gaps, ranks = numbers[1:].reshape(2, -1)
    labels, trigrams = (own.cumsum().tolist() for own in np.split(gaps, numbers[:1]))
    return list(zip(_keys(unpack_head(head)[0], labels, trigrams), ranks.tolist(), strict=True))


def _keys(symbols: Sequence[str], labels: list[int], trigrams: list[int]) -> list[bytes]:
    return [symbols[label].encode() for label in labels] + list(map(seed_key, trigrams))


def _runs(group: IntArray, rank: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Each run of one group: which it is, its best rank, and its first row."""
    first = np.flatnonzero(np.diff(group, prepend=-1))
    return group[first], np.minimum.reduceat(rank, first).astype(np.int64), first


def _coded(probability: FloatArray) -> FloatArray:
    return np.asarray(np.rint(-_STEPS_A_NAT * np.log(probability)).clip(0, _CERTAIN))


def read_hits(rows: Sequence[Sequence[Any]]) -> StoredHits:
    """From rows that begin with a channel and its posting."""
    table, channel = _joined(rows, _HIT)
    start_ms = table["start"] >> _SLACK_BITS
    return StoredHits(
        channel,
        start_ms / 1000,
        (start_ms + table["length_ms"]) / 1000,
        np.exp(table["posterior"] / -_STEPS_A_NAT),
        np.exp(table["score"] / -_STEPS_A_NAT),
        (table["start"] & 2**_SLACK_BITS - 1) * STEP_S,
        table["in_language"] / _CERTAIN,
        table["kind"],
    )


def read_seeds(rows: Sequence[Sequence[Any]]) -> tuple[IntArray, IntArray]:
    """The step and the channel of each seed."""
    return _joined(rows, _SEED)


def _joined(rows: Sequence[Sequence[Any]], dtype: np.dtype) -> tuple[np.ndarray, IntArray]:
    channels, postings = [row[0] for row in rows], [row[1] for row in rows]
    lengths = np.fromiter(map(len, postings), np.int64, len(postings)) // dtype.itemsize
    return np.frombuffer(b"".join(postings), dtype), np.array(channels, np.int64).repeat(lengths)


def pack_head(words: Lattice) -> bytes:
    return compress("\n".join([json.dumps(words.origin.recognizer), *words.symbols[1:]]).encode())


def unpack_head(head: bytes) -> tuple[tuple[str, ...], Origin]:
    recognizer, *symbols = decompress(head).decode().split("\n")
    return ("", *symbols), Origin(recognizer=json.loads(recognizer))


def labels_of(head: bytes, words: Sequence[str]) -> list[int]:
    """The labels of some of a channel's words, without unpacking the others."""
    text = decompress(head) + b"\n"
    return [text.count(b"\n", 0, text.index(f"\n{word}\n".encode()) + 1) for word in words]


def read_lattice(head: bytes, blocks: Sequence[bytes]) -> Lattice:
    return unpack_blocks(blocks, *unpack_head(head))


def blocks_of(recording: Recording) -> list[Block]:
    """Blocks in which nothing happens are left out."""
    words, n_steps = recording.lattice, recording.evidence.n_steps
    n_blocks = -(-n_steps // BLOCK_STEPS)
    node_block = np.minimum(node_times_ms(words) // round(1000 * BLOCK_S), n_blocks - 1)
    first, stop = to_steps(recording.word_hits.start_s, recording.word_hits.end_s, n_steps)
    is_busy = coverage(first // BLOCK_STEPS, (stop - 1) // BLOCK_STEPS + 1, None, n_blocks) > 0
    is_busy[node_block] = True
    numbers = np.flatnonzero(is_busy).tolist() or [0]
    lattices = pack_blocks(words, np.searchsorted(node_block, numbers).tolist())

    around, transcript = recording.surroundings, recording.transcript
    sounds = np.hstack(around) if around.costs.shape[1] else None
    gate = np.rint(_CERTAIN * recording.in_language).astype("<u2")
    blocks = []
    for number, lattice in zip(numbers, lattices, strict=True):
        near = _steps(number, GATE_MARGIN, GATE_MARGIN)
        said = slice(*transcript.middle_s.searchsorted([near.start * STEP_S, near.stop * STEP_S]))
        middle_ms = np.rint(2000 * transcript.middle_s[said]).astype("<u4")
        text = "\n".join(transcript.words[said]).encode()
        own = None if sounds is None else _pack_sounds(sounds[_steps(number, *SOUND_MARGINS)])
        spoken = struct.pack("<I", len(middle_ms)) + middle_ms.tobytes() + text
        changes = _pack_planes(np.diff(gate[near], prepend=np.uint16(0)))
        blocks.append(Block(number, spoken, changes, own, lattice))
    return blocks


def _steps(block: int, before: int, after: int) -> slice:
    return slice(max(block * BLOCK_STEPS - before, 0), (block + 1) * BLOCK_STEPS + after)


def _pack_planes(numbers: np.ndarray) -> bytes:
    """All the lowest bytes, then the next: the high bytes of small numbers compress to little."""
    return compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes())


def _unpack_planes(data: bytes, dtype: np.dtype) -> np.ndarray:
    planes = np.frombuffer(decompress(data), np.uint8).reshape(dtype.itemsize, -1)
    return planes.T.copy().view(dtype).ravel()


def _pack_sounds(levels: np.ndarray) -> bytes:
    """Every level is under 16, so two steps share a byte. Each phone's run compresses best."""
    even = np.pad(levels, [(0, len(levels) % 2), (0, 0)])
    return struct.pack("<H", len(levels)) + compress((even[::2] | even[1::2] << 4).T.tobytes())


def read_sounds(block: int, data: bytes) -> tuple[Surroundings, int]:
    """The surroundings, and the step at which they begin."""
    (n_steps,) = struct.unpack_from("<H", data)
    levels = _unpack_sounds(
        np.frombuffer(decompress(data[2:]), np.uint8).reshape(-1, (n_steps + 1) // 2)
    )[:n_steps]
    return Surroundings(levels[:, :-3], levels[:, -3:]), _steps(block, *SOUND_MARGINS).start


@kernel
def _unpack_sounds(pairs: ByteArray) -> ByteArray:
    levels = np.empty((2 * pairs.shape[1], len(pairs)), np.uint8)
    for step in range(pairs.shape[1]):
        for column in range(len(pairs)):
            levels[2 * step, column] = pairs[column, step] & 15
            levels[2 * step + 1, column] = pairs[column, step] >> 4
    return levels


def in_language(
    gates: Sequence[tuple[int, bytes]], which: IntArray, start_s: FloatArray, end_s: FloatArray
) -> FloatArray:
    """The mean probability of the model's language over each span.

    `gates` has (block, gate) pairs, and `which` the pair that each span is in.
    """
    used, which = np.unique(which, return_inverse=True)
    if not len(used):
        return np.empty(0)
    numbers, packed = zip(*(gates[k] for k in used.tolist()), strict=True)
    changes = [_unpack_planes(own, np.dtype("<u2")) for own in packed]
    levels = np.concatenate([own.cumsum(dtype=np.uint16) for own in changes])
    begins = np.cumsum([0, *map(len, changes)])
    origins = np.array([_steps(block, GATE_MARGIN, GATE_MARGIN).start for block in numbers])
    origin_s = origins[which] * STEP_S
    start_s, end_s = (np.maximum(time_s - origin_s, 0) for time_s in (start_s, end_s))
    first, stop = to_steps(start_s, end_s, np.diff(begins)[which])
    # Whole numbers sum exactly, so a score does not depend on which blocks are read with its own.
    return mean_over(levels, first + begins[which], stop + begins[which]) / _CERTAIN


def read_transcript(data: bytes) -> Transcript:
    (n,) = struct.unpack_from("<I", data)
    return Transcript(
        data[4 + 4 * n :].decode().split("\n")[:n], np.frombuffer(data, "<u4", n, 4) / 2000
    )
