"""The bytes of the search index: a `ScoredChannel` as postings and blocks, and their reading."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from phonotact import limits
from phonotact.archive.ctc_layout import pack_evidence
from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.decoded.ctc import LAG_S
from phonotact.formats.packed import compress, decompress, node_times_ms, pack_blocks, unpack_blocks
from phonotact.lattice import FINE_FRAMES_PER_S, Lattice, Origin, Turn
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import FRAME_S, coverage, mean_over, to_frames
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.channel import CtcChannel
from phonotact.terms.features import FrameCosts
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.transcript import Transcript

BLOCK_FRAMES = 1000
BLOCK_S = BLOCK_FRAMES * FRAME_S

COST_MARGINS = 100, 25
"""A block repeats the costs of this many frames before it and after it.

So it holds the whole of any phonetic match that ends in it, and only it reports that match.
"""

GATE_MARGIN = 300

_FINE_FRAMES = round(FRAME_S * FINE_FRAMES_PER_S)
_STEPS_A_NAT = 6000
_CERTAIN = 65535

_SLACK_BITS = 6

# A word's posting is a run of these. Probabilities are kept as minus their logarithm. `start` is in
# milliseconds, above the bits that hold the hit's slack in frames.
_HIT = np.dtype(
    [
        ("start", "<u4"),
        ("length_ms", "<u2"),
        ("posterior", "<u2"),
        ("score", "<u2"),
        ("in_language", "<u2"),
        ("input_code", "u1"),
    ]
)
_TRIGRAM = np.dtype("<u4")


class Postings(NamedTuple):
    """One channel's postings. The hits of `keys[i]` are `hits[edges[i]:edges[i + 1]]`."""

    keys: list[bytes]
    rank: IntArray
    edges: IntArray
    hits: bytes


class Block(NamedTuple):
    number: int
    transcript: bytes
    gate: bytes
    costs: bytes | None
    lattice: bytes


def word_key(word: str) -> bytes:
    return word.encode()


def trigram_key(trigram: int) -> bytes:
    """No word begins with a zero byte."""
    return trigram.to_bytes(4)


def words_among(keys: Iterable[bytes]) -> set[str]:
    return {key.decode() for key in keys if key[0]}


def rank_of(score: float) -> int:
    """The worst rank of a posting that can hold a hit with this score."""
    return int(-_STEPS_A_NAT * np.log(max(score, 1e-9))) + 1


def best_score(rank: int) -> float:
    return float(np.exp(np.float64(rank) / -_STEPS_A_NAT))


def postings_of(channel: ScoredChannel) -> tuple[Postings, bytes]:
    """The postings, and what it takes to find them again in order to delete them."""
    hits = channel.word_hits
    hits = hits.take(hits.score >= MIN_WORD_SCORE)
    hits = hits._replace(
        in_language=channel.track.over(hits.start_s, hits.end_s),
        input_code=np.full(hits.n, channel.input_code, np.uint8),
    )
    words, labels = word_postings(hits, channel.lattice.symbols)
    trigram, frame, cost = channel.trigrams
    trigrams, trigram_ranks, first_trigram = _runs(trigram, cost)
    trigram_edges = len(words.hits) + np.append(first_trigram, len(frame)) * _TRIGRAM.itemsize
    postings = Postings(
        keys=words.keys + list(map(trigram_key, trigrams.tolist())),
        rank=np.concatenate([words.rank, trigram_ranks]),
        edges=np.concatenate([words.edges[:-1], trigram_edges]),
        hits=words.hits + frame.astype(_TRIGRAM).tobytes(),
    )
    return postings, pack_posting_keys(labels, trigrams, postings.rank)


def word_postings(hits: Hits, symbols: Sequence[str]) -> tuple[Postings, IntArray]:
    """From hits that are sorted by label and then by time. Also gives each posting's label."""
    is_short = np.fromiter(map(len, symbols), np.int64) <= limits.TERM_CHARACTERS
    hits = hits.take(is_short[hits.label])
    table = np.empty(hits.n, _HIT)
    start_ms = np.rint(1000 * hits.start_s)
    table["start"] = start_ms * 2**_SLACK_BITS + np.rint(hits.slack_s / FRAME_S)
    table["length_ms"] = np.minimum(np.rint(1000 * hits.end_s) - start_ms, _CERTAIN)
    table["posterior"], table["score"] = _coded(hits.posterior), _coded(hits.score)
    table["in_language"] = np.rint(_CERTAIN * hits.in_language)
    table["input_code"] = hits.input_code
    labels, ranks, first_hit = _runs(hits.label, table["score"])
    edges = np.append(first_hit, hits.n) * _HIT.itemsize
    return Postings(_keys(symbols, labels.tolist(), []), ranks, edges, table.tobytes()), labels


def pack_posting_keys(labels: IntArray, trigrams: IntArray, ranks: IntArray) -> bytes:
    """Labels and trigrams ascend. `ranks` has the words' and then the trigrams'."""
    gaps = [np.diff(numbers, prepend=0) for numbers in (labels, trigrams)]
    return _pack_planes(np.concatenate([[len(labels)], *gaps, ranks]).astype("<u4"))


def posting_rows(channels: Sequence[Postings]) -> tuple[IntArray, list[Any], list[int], list[Any]]:
    """Of several channels' postings: each one's channel (an index), its key, its rank and its hits.

    They are sorted, as the tree takes keys faster in order and packs them tighter. The bytes are
    bytearrays, which sqlite3 binds without a search for adapters.
    """
    every = list(chain.from_iterable(postings.keys for postings in channels))
    number = {key: k for k, key in enumerate(sorted(set(every)))}
    key = np.fromiter(map(number.__getitem__, every), np.int64, len(every))
    rank = np.concatenate([postings.rank for postings in channels])
    owner = np.repeat(np.arange(len(channels)), [len(postings.keys) for postings in channels])
    order = np.argsort((key << 16 | rank) * len(channels) + owner)
    sizes = np.concatenate([np.diff(postings.edges) for postings in channels])
    stops, data = np.cumsum(sizes)[order], bytearray().join(postings.hits for postings in channels)
    spans = zip((stops - sizes[order]).tolist(), stops.tolist(), strict=True)
    keys = map(list(map(bytearray, number)).__getitem__, key[order].tolist())
    return owner[order], list(keys), rank[order].tolist(), [data[a:b] for a, b in spans]


def posting_keys(head: bytes, packed: bytes) -> list[tuple[bytes, int]]:
    """The key and the rank of each of a channel's postings."""
    numbers = _unpack_planes(packed, np.dtype("<u4"))
    gaps, ranks = numbers[1:].reshape(2, -1)
    labels, trigrams = (part.cumsum().tolist() for part in np.split(gaps, numbers[:1]))
    return list(zip(_keys(unpack_head(head)[0], labels, trigrams), ranks.tolist(), strict=True))


def _keys(symbols: Sequence[str], labels: list[int], trigrams: list[int]) -> list[bytes]:
    return [symbols[label].encode() for label in labels] + list(map(trigram_key, trigrams))


def _runs(group: IntArray, rank: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Each run of one group: which it is, its best rank, and its first row."""
    first = np.flatnonzero(np.diff(group, prepend=-1))
    return group[first], np.minimum.reduceat(rank, first).astype(np.int64), first


def _coded(probability: FloatArray) -> FloatArray:
    return np.asarray(np.rint(-_STEPS_A_NAT * np.log(probability)).clip(0, _CERTAIN))


def read_hits(rows: Sequence[Sequence[Any]]) -> Hits:
    """From rows that begin with a channel and its posting."""
    table, channel = _joined(rows, _HIT)
    start_ms = table["start"] >> _SLACK_BITS
    spans = Spans(
        label=np.zeros(len(table), np.int64),
        start_s=start_ms / 1000,
        end_s=(start_ms + table["length_ms"]) / 1000,
        posterior=np.exp(table["posterior"] / -_STEPS_A_NAT),
    )
    return Hits.of(
        spans,
        np.exp(table["score"] / -_STEPS_A_NAT),
        channel=channel,
        in_language=table["in_language"] / _CERTAIN,
        slack_s=(table["start"] & 2**_SLACK_BITS - 1) * FRAME_S,
        input_code=table["input_code"],
    )


def read_trigrams(rows: Sequence[Sequence[Any]]) -> tuple[IntArray, IntArray]:
    """The frame and the channel of each occurrence of a trigram."""
    return _joined(rows, _TRIGRAM)


def _joined(rows: Sequence[Sequence[Any]], dtype: np.dtype) -> tuple[np.ndarray, IntArray]:
    channels, postings = [row[0] for row in rows], [row[1] for row in rows]
    lengths = np.fromiter(map(len, postings), np.int64, len(postings)) // dtype.itemsize
    return np.frombuffer(b"".join(postings), dtype), np.array(channels, np.int64).repeat(lengths)


def pack_head(words: Lattice) -> bytes:
    """A line of JSON with the recognizer, or with it and the stated language; then the symbols."""
    origin = words.origin
    about = [origin.recognizer, origin.language] if origin.language else origin.recognizer
    return compress("\n".join([json.dumps(about), *words.symbols[1:]]).encode())


def unpack_head(head: bytes) -> tuple[tuple[str, ...], Origin]:
    first_line, *symbols = decompress(head).decode().split("\n")
    about = json.loads(first_line)
    recognizer, language = about if isinstance(about, list) else (about, None)
    return ("", *symbols), Origin(recognizer=recognizer, language=language)


def read_lattice(head: bytes, blocks: Sequence[bytes]) -> Lattice:
    return unpack_blocks(blocks, *unpack_head(head))


def blocks_of(channel: ScoredChannel) -> list[Block]:
    """Blocks in which nothing happens are left out."""
    words, n_frames = channel.lattice, channel.inputs.n_frames
    n_blocks = -(-n_frames // BLOCK_FRAMES)
    node_block = np.minimum(node_times_ms(words) // round(1000 * BLOCK_S), n_blocks - 1)
    first, stop = to_frames(channel.word_hits.start_s, channel.word_hits.end_s, n_frames)
    is_busy = coverage(first // BLOCK_FRAMES, (stop - 1) // BLOCK_FRAMES + 1, None, n_blocks) > 0
    is_busy[node_block] = True
    if isinstance(channel, CtcChannel):
        row_s = channel.evidence.posteriors.frame / FINE_FRAMES_PER_S
        for time_s in (row_s, row_s + LAG_S):  # a match may end just after its last row
            is_busy[(time_s // BLOCK_S).astype(np.int64).clip(max=n_blocks - 1)] = True
    numbers = np.flatnonzero(is_busy).tolist() or [0]
    lattices = pack_blocks(words, np.searchsorted(node_block, numbers).tolist())

    transcript, pack_sounds = channel.transcript, _sounds_packer(channel)
    gate = np.rint(_CERTAIN * channel.track.probability).astype("<u2")
    blocks = []
    for number, lattice in zip(numbers, lattices, strict=True):
        near = _frames(number, GATE_MARGIN, GATE_MARGIN)
        spoken = _pack_transcript(transcript, near.start * FRAME_S, near.stop * FRAME_S)
        changes = _pack_planes(np.diff(gate[near], prepend=np.uint16(0)))
        blocks.append(
            Block(number, spoken, changes, pack_sounds(_frames(number, *COST_MARGINS)), lattice)
        )
    return blocks


def _sounds_packer(channel: ScoredChannel) -> Callable[[slice], bytes | None]:
    """From some frames to what a search by sound reads there."""
    if isinstance(channel, CtcChannel):
        return lambda frames: pack_evidence(
            channel.evidence, frames.start * _FINE_FRAMES, frames.stop * _FINE_FRAMES
        )
    levels = np.hstack(channel.costs) if channel.costs.phones.shape[1] else None
    return lambda frames: None if levels is None else _pack_costs(levels[frames])


def _frames(block: int, before: int, after: int) -> slice:
    return slice(max(block * BLOCK_FRAMES - before, 0), (block + 1) * BLOCK_FRAMES + after)


def _pack_planes(numbers: np.ndarray) -> bytes:
    """All the lowest bytes, then the next: the high bytes of small numbers compress to little."""
    return compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes())


def _unpack_planes(data: bytes, dtype: np.dtype) -> np.ndarray:
    planes = np.frombuffer(decompress(data), np.uint8).reshape(dtype.itemsize, -1)
    return planes.T.copy().view(dtype).ravel()


def _pack_costs(levels: np.ndarray) -> bytes:
    """Every level is under 16, so two frames share a byte. Each phone's run compresses best."""
    even = np.pad(levels, [(0, len(levels) % 2), (0, 0)])
    return struct.pack("<H", len(levels)) + compress((even[::2] | even[1::2] << 4).T.tobytes())


def read_costs(block: int, data: bytes) -> tuple[FrameCosts, int]:
    """The costs, and the frame at which they begin."""
    (n_frames,) = struct.unpack_from("<H", data)
    levels = _unpack_costs(
        np.frombuffer(decompress(data[2:]), np.uint8).reshape(-1, (n_frames + 1) // 2)
    )[:n_frames]
    return FrameCosts(levels[:, :-3], levels[:, -3:]), _frames(block, *COST_MARGINS).start


@kernel
def _unpack_costs(pairs: ByteArray) -> ByteArray:
    levels = np.empty((2 * pairs.shape[1], len(pairs)), np.uint8)
    for frame in range(pairs.shape[1]):
        for column in range(len(pairs)):
            levels[2 * frame, column] = pairs[column, frame] & 15
            levels[2 * frame + 1, column] = pairs[column, frame] >> 4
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
    changes = [_unpack_planes(data, np.dtype("<u2")) for data in packed]
    levels = np.concatenate([deltas.cumsum(dtype=np.uint16) for deltas in changes])
    begins = np.cumsum([0, *map(len, changes)])
    origins = np.array([_frames(block, GATE_MARGIN, GATE_MARGIN).start for block in numbers])
    origin_s = origins[which] * FRAME_S
    start_s, end_s = (np.maximum(time_s - origin_s, 0) for time_s in (start_s, end_s))
    first, stop = to_frames(start_s, end_s, np.diff(begins)[which])
    # Whole numbers sum exactly, so a score does not depend on which blocks are read with its own.
    return mean_over(levels, first + begins[which], stop + begins[which]) / _CERTAIN


def _pack_transcript(transcript: Transcript, start_s: float, end_s: float) -> bytes:
    """The number of words in a span, their middles, a line for each, and one for any speakers."""
    said = slice(*transcript.middle_s.searchsorted([start_s, end_s]))
    half_ms, lines = np.rint(2000 * transcript.middle_s[said]).astype("<u4"), transcript.words[said]
    if turns := [t for t in transcript.speakers if t.start_s <= end_s and t.end_s >= start_s]:
        lines = [*lines, json.dumps(turns)]
    return struct.pack("<I", len(half_ms)) + half_ms.tobytes() + "\n".join(lines).encode()


def read_transcript(data: bytes) -> Transcript:
    (n,) = struct.unpack_from("<I", data)
    lines = data[4 + 4 * n :].decode().split("\n")
    speakers = tuple(map(Turn._make, json.loads("".join(lines[n:]) or "[]")))
    return Transcript(lines[:n], np.frombuffer(data, "<u4", n, 4) / 2000, speakers)
