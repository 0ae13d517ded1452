"""The bytes of a channel's blocks: its lattice, transcript, gate and sounds, by the half minute."""

import json
import struct
import zlib
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from phonotact.archive.ctc_layout import pack_evidence
from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.compression import compress, decompress
from phonotact.decoded.ctc import LAG_S
from phonotact.formats.packed import node_times_ms, pack_blocks, unpack_blocks
from phonotact.lattice import FINE_FRAMES_PER_S, Lattice, Origin
from phonotact.lattice.tracks import FRAME_S, coverage, mean_over, to_frames
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.channel import CtcChannel
from phonotact.terms.features import FrameCosts
from phonotact.terms.transcript import Transcript

BLOCK_FRAMES = 1000
BLOCK_S = BLOCK_FRAMES * FRAME_S

COST_MARGINS = 100, 25
"""A block repeats the costs of this many frames before it and after it.

So it holds the whole of any phonetic match that ends in it, and only it reports that match.
"""

GATE_MARGIN = 300

_FINE_FRAMES = round(FRAME_S * FINE_FRAMES_PER_S)
CERTAIN = 65535
"""A probability of 1, as it is stored."""


class Block(NamedTuple):
    number: int
    transcript: bytes
    gate: bytes
    costs: bytes | None
    lattice: bytes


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
    gate = np.rint(CERTAIN * channel.track.probability).astype("<u2")
    blocks = []
    for number, lattice in zip(numbers, lattices, strict=True):
        near = _frames(number, GATE_MARGIN, GATE_MARGIN)
        spoken = _pack_transcript(transcript, near.start * FRAME_S, near.stop * FRAME_S)
        changes = pack_planes(np.diff(gate[near], prepend=np.uint16(0)))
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


def frames_of(block: int) -> range:
    return range(block * BLOCK_FRAMES, (block + 1) * BLOCK_FRAMES)


def fine_frames_around(ends: range) -> range:
    """The 10 ms frames that hold the whole of any phonetic match that ends in these frames."""
    before, after = COST_MARGINS
    return range((ends.start - before) * _FINE_FRAMES, (ends.stop + after) * _FINE_FRAMES)


def _frames(block: int, before: int, after: int) -> slice:
    return slice(max(block * BLOCK_FRAMES - before, 0), (block + 1) * BLOCK_FRAMES + after)


def pack_planes(numbers: np.ndarray) -> bytes:
    """All the lowest bytes, then the next: the high bytes of small numbers compress to little."""
    return compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes())


def unpack_planes(data: bytes, dtype: np.dtype) -> np.ndarray:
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
    changes = [unpack_planes(data, np.dtype("<u2")) for data in packed]
    levels = np.concatenate([deltas.cumsum(dtype=np.uint16) for deltas in changes])
    begins = np.cumsum([0, *map(len, changes)])
    origins = np.array([_frames(block, GATE_MARGIN, GATE_MARGIN).start for block in numbers])
    origin_s = origins[which] * FRAME_S
    start_s, end_s = (np.maximum(time_s - origin_s, 0) for time_s in (start_s, end_s))
    first, stop = to_frames(start_s, end_s, np.diff(begins)[which])
    # Whole numbers sum exactly, so a score does not depend on which blocks are read with its own.
    return mean_over(levels, first + begins[which], stop + begins[which]) / CERTAIN


def _pack_transcript(transcript: Transcript, start_s: float, end_s: float) -> bytes:
    """The number of words in a span, their middles, a line for each, and one for any speakers."""
    said = slice(*transcript.middle_s.searchsorted([start_s, end_s]))
    half_ms, lines = np.rint(2000 * transcript.middle_s[said]).astype("<u4"), transcript.words[said]
    if speaker := transcript.speaker[said][transcript.speaker[said] > 0].tolist():
        names = [[number, transcript.names.get(number)] for number in sorted(set(speaker))]
        runs = [[number, len(list(run))] for number, run in groupby(speaker)]
        lines = [*lines, json.dumps({"names": names, "runs": runs}, separators=(",", ":"))]
    return struct.pack("<I", len(half_ms)) + half_ms.tobytes() + "\n".join(lines).encode()


def read_transcript(data: bytes) -> Transcript:
    (n,) = struct.unpack_from("<I", data)
    lines, middle_s = (
        data[4 + 4 * n :].decode().split("\n"),
        np.frombuffer(data, "<u4", n, 4) / 2000,
    )
    speakers = json.loads("".join(lines[n:]) or "[]")
    if isinstance(speakers, list):
        return Transcript(lines[:n], middle_s, *_by_turns(middle_s, speakers))
    number, n_words = np.array(speakers["runs"]).T
    return Transcript(lines[:n], middle_s, number.repeat(n_words), dict(speakers["names"]))


def _by_turns(
    middle_s: FloatArray, turns: Sequence[tuple[float, float, str]]
) -> tuple[IntArray, dict[int, str]]:
    """Each word's speaker, and their names, from the timed turns that earlier releases stored.

    A number is a digest of the name, so that all blocks agree on it.
    """
    speaker, names = np.zeros(len(middle_s), np.int64), {}
    for start_s, end_s, name in turns:
        number = zlib.crc32(name.encode(errors="replace")) >> 1 | 1
        speaker[(start_s - 0.001 <= middle_s) & (middle_s <= end_s + 0.001)] = number
        names[number] = name
    return speaker, names
