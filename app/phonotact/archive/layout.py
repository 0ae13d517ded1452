"""The bytes of a channel: its head and timeline, and half a minute of all else in each block."""

import json
import struct
import zlib
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.compression import compress, decompress
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.formats.packed import node_times_ms, pack_blocks, unpack_blocks
from phonotact.lattice import Lattice, Origin
from phonotact.lattice.tracks import FRAME_S, coverage, to_frames
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.matchers.ctc import FINE_FRAMES
from phonotact.terms.taught.packing import pack_taught
from phonotact.terms.transcript import Transcript

BLOCK_FRAMES = 1000
BLOCK_S = BLOCK_FRAMES * FRAME_S

SOUND_MARGINS = 100, 25
"""A block repeats the sounds of this many frames before it and after it.

So a match by sound lies wholly inside the block in which it ends, and that block reports it.
"""

GATE_MARGIN = 300
"""It repeats the gate and the transcript for this many frames on each side."""

CERTAIN = 65535
"""A probability of 1, as it is stored."""


class Block(NamedTuple):
    number: int
    transcript: bytes
    gate: bytes
    sounds: bytes | None
    lattice: bytes
    taught: bytes | None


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
    is_busy[(channel.sound_ends_s // BLOCK_S).astype(np.int64).clip(max=n_blocks - 1)] = True
    numbers = np.flatnonzero(is_busy).tolist() or [0]
    lattices = pack_blocks(words, np.searchsorted(node_block, numbers).tolist())

    gate = np.rint(CERTAIN * channel.track.probability).astype("<u2")
    blocks = []
    for number, lattice in zip(numbers, lattices, strict=True):
        near = _frames(number, GATE_MARGIN, GATE_MARGIN)
        heard = _frames(number, *SOUND_MARGINS)
        block = Block(
            number=number,
            transcript=_pack_transcript(
                channel.transcript, near.start * FRAME_S, near.stop * FRAME_S
            ),
            gate=pack_planes(np.diff(gate[near], prepend=np.uint16(0))),
            sounds=channel.pack_sounds(heard),
            lattice=lattice,
            taught=pack_taught(channel.taught, FINE_FRAMES * heard.start, FINE_FRAMES * heard.stop),
        )
        blocks.append(block)
    return blocks


def frames_of(block: int) -> range:
    return range(block * BLOCK_FRAMES, (block + 1) * BLOCK_FRAMES)


def frames_around(ends: range) -> range:
    """The frames that hold the whole of any match by sound that ends in these."""
    before, after = SOUND_MARGINS
    return range(max(ends.start - before, 0), ends.stop + after)


def _frames(block: int, before: int, after: int) -> slice:
    return slice(max(block * BLOCK_FRAMES - before, 0), (block + 1) * BLOCK_FRAMES + after)


def pack_planes(numbers: np.ndarray) -> bytes:
    """All the lowest bytes, then the next: the high bytes of small numbers compress to little."""
    return compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes())


def unpack_planes(data: bytes, dtype: np.dtype) -> np.ndarray:
    planes = np.frombuffer(decompress(data), np.uint8).reshape(dtype.itemsize, -1)
    return planes.T.copy().view(dtype).ravel()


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
    planes = list(map(decompress, packed))
    n_frames = np.fromiter(map(len, planes), np.int64, len(planes)) // 2
    origins = np.maximum(np.array(numbers) * BLOCK_FRAMES - GATE_MARGIN, 0)
    start_s, end_s = (np.maximum(t - origins[which] * FRAME_S, 0) for t in (start_s, end_s))
    first, stop = to_frames(start_s, end_s, n_frames[which])
    low = 2 * (n_frames.cumsum() - n_frames)[which]
    changes = np.frombuffer(b"".join(planes), np.uint8)
    return _level_sums(changes, low, low + n_frames[which], first, stop) / (stop - first) / CERTAIN


@kernel
def _level_sums(
    changes: ByteArray, low: IntArray, high: IntArray, first: IntArray, stop: IntArray
) -> IntArray:
    """The sum of a gate's levels over each span of frames.

    The low and the high bytes of that gate's changes, modulo 2**16, begin at `low` and `high`.
    """
    sums = np.zeros(len(first), np.int64)
    for span in range(len(first)):
        level = 0
        for frame in range(stop[span]):
            level += np.int64(changes[low[span] + frame]) + 256 * changes[high[span] + frame]
            sums[span] += level & CERTAIN if frame >= first[span] else 0
    return sums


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


def pack_timeline(timeline: LanguageTimeline, kept: str | None) -> bytes:
    """A line of JSON, and then a row of doubles for the starts, the ends and each language.

    Languages that have no probability anywhere are left out, except for `kept`.
    """
    names = [x for x in timeline.languages if x == kept or timeline.of_language(x).any()]
    rows = np.array([timeline.start_s, timeline.end_s, *map(timeline.of_language, names)], "<f8")
    about = json.dumps([timeline.duration_s, names, timeline.is_stated])
    return compress(about.encode() + b"\n" + rows.tobytes())


def read_timeline(data: bytes) -> LanguageTimeline:
    line, has_rows, doubles = decompress(data).partition(b"\n")
    if has_rows:
        duration_s, names, is_stated = from_json(line)
        rows = np.frombuffer(doubles, "<f8").reshape(2 + len(names), -1)
    else:  # earlier releases stored the numbers in the JSON
        start_s, end_s, duration_s, names, is_stated = from_json(line)
        rows = np.array([start_s, end_s, *names.values()], np.float64)
    return LanguageTimeline(rows[0], rows[1], tuple(names), rows[2:].T, duration_s, is_stated)
