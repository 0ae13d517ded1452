"""The bytes of postings. One holds a channel's occurrences of a key, which is of three kinds.

- A word, whose posting has its hits.
- A phone trigram, whose posting has its frames.
- A pair of words, whose posting has the two hits wherever the second may follow the first. Only a
  transcript has few enough of these. Any other channel has an empty posting of `UNPAIRED`.

Trigrams and pairs are numbered. Their keys begin with a byte that no word begins with.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from phonotact import limits
from phonotact.archive.layout import CERTAIN, pack_planes, unpack_head, unpack_planes
from phonotact.arrays import FloatArray, IntArray
from phonotact.lattice.spans import Spans
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.chains import neighbours
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.model import is_transcript

_FIRST_PAIR_NUMBER, _SCRAMBLE = 0xF800_0000, np.uint64(0x9E3779B97F4A7C15)
UNPAIRED = (0xF700_0000).to_bytes(4)

_STEPS_A_NAT = 6000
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
_SPEAKER_MARK = 255
"""A record with this `input_code` is no hit. Its `start` is the speaker of the hits after it."""

_TRIGRAM = np.dtype("<u4")


class Postings(NamedTuple):
    """One channel's postings. The hits of `keys[i]` are `hits[edges[i]:edges[i + 1]]`."""

    keys: list[bytes]
    rank: IntArray
    edges: IntArray
    hits: bytes

    def then(self, more: "Postings") -> "Postings":
        return Postings(
            keys=self.keys + more.keys,
            rank=np.concatenate([self.rank, more.rank]),
            edges=np.concatenate([self.edges[:-1], more.edges + len(self.hits)]),
            hits=self.hits + more.hits,
        )


_NO_PAIRS = Postings([UNPAIRED], np.zeros(1, np.int64), np.zeros(2, np.int64), b"")


def word_key(word: str) -> bytes:
    return word.encode()


def number_key(number: int) -> bytes:
    return number.to_bytes(4)


def key_of(words: Sequence[str]) -> bytes:
    """The key of one word, or of a pair of words."""
    keys = list(map(word_key, words))
    if len(keys) == 1:
        return keys[0]
    return number_key(_pair_numbers(keys, np.array([[0, 1]])).item())


def words_among(keys: Iterable[bytes]) -> set[str]:
    return {key.decode() for key in keys if 0 < key[0] < UNPAIRED[0]}


def rank_of(score: float) -> int:
    """The worst rank of a posting that can hold a hit with this score."""
    return int(-_STEPS_A_NAT * np.log(max(score, 1e-9))) + 1


def best_score(rank: int) -> float:
    return float(np.exp(np.float64(rank) / -_STEPS_A_NAT))


def postings_of(channel: ScoredChannel) -> tuple[Postings, bytes]:
    """The channel's postings, and their packed keys, by which they are later deleted."""
    hits = channel.word_hits
    hits = hits.take(hits.score >= MIN_WORD_SCORE)
    hits = hits._replace(
        in_language=channel.track.over(hits.start_s, hits.end_s),
        input_code=np.full(hits.n, channel.input_code, np.uint8),
    )
    words, labels = word_postings(hits, channel.lattice.symbols)
    trigram, frame, cost = channel.trigrams
    numbered, _ = _grouped(trigram, cost, frame.astype(_TRIGRAM), number_key)
    numbered = numbered.then(
        pair_postings(words) if is_transcript(channel.input_code) else _NO_PAIRS
    )
    postings, numbers = words.then(numbered), np.frombuffer(b"".join(numbered.keys), ">u4")
    return postings, pack_posting_keys(labels, numbers.astype(np.int64), postings.rank)


def word_postings(hits: Hits, symbols: Sequence[str]) -> tuple[Postings, IntArray]:
    """From hits that are sorted by label and then by time. Also gives each posting's label."""
    is_short = np.fromiter(map(len, symbols), np.int64) <= limits.TERM_CHARACTERS
    hits = hits.take(is_short[hits.label])
    table = np.empty(hits.n, _HIT)
    start_ms = np.rint(1000 * hits.start_s)
    table["start"] = start_ms * 2**_SLACK_BITS + np.rint(hits.slack_s / FRAME_S)
    table["length_ms"] = np.minimum(np.rint(1000 * hits.end_s) - start_ms, CERTAIN)
    table["posterior"], table["score"] = _coded(hits.posterior), _coded(hits.score)
    table["in_language"] = np.rint(CERTAIN * hits.in_language)
    table["input_code"] = hits.input_code
    postings, labels = _grouped(hits.label, table["score"], table, lambda k: word_key(symbols[k]))
    return _with_speakers(postings, hits.speaker), labels


def pair_postings(words: Postings) -> Postings:
    """From the postings of a channel's words. A pair is ranked by its weaker hit."""
    hits = read_hits([(0, words.hits)])
    if (found := neighbours(hits)) is None:
        return _NO_PAIRS
    records = np.frombuffer(words.hits, _HIT)
    is_hit = records["input_code"] != _SPEAKER_MARK
    word = np.arange(len(words.keys)).repeat(np.diff(words.edges) // _HIT.itemsize)[is_hit]
    number = _pair_numbers(words.keys, word[found])
    order = number.argsort(kind="stable")
    table = records[is_hit][found[order]]
    postings, _ = _grouped(number[order], table["score"].max(axis=1, initial=0), table, number_key)
    return _with_speakers(postings, hits.speaker[found[order]].ravel())


def _with_speakers(postings: Postings, speaker: IntArray) -> Postings:
    """With a mark before each posting's first hit, and wherever the speaker changes."""
    if not speaker.any():
        return postings
    edges, is_new = postings.edges // _HIT.itemsize, np.diff(speaker, prepend=0) != 0
    is_new[edges[:-1]] = True
    at = np.flatnonzero(is_new)
    marks = np.zeros(len(at), _HIT)
    marks["start"], marks["input_code"] = speaker[at], _SPEAKER_MARK
    records = np.insert(np.frombuffer(postings.hits, _HIT), at, marks)
    edges = (edges + at.searchsorted(edges)) * _HIT.itemsize
    return postings._replace(edges=edges, hits=records.tobytes())


def _pair_numbers(keys: Sequence[bytes], pairs: IntArray) -> IntArray:
    """A hash of each row of positions in `keys`. A collision's chain fails in the lattice."""
    first, second = np.fromiter(map(zlib.crc32, keys), np.uint64, len(keys))[pairs.T]
    return np.asarray((first << 32 | second) * _SCRAMBLE >> 37, np.int64) + _FIRST_PAIR_NUMBER


def _grouped(
    group: IntArray, rank: IntArray, records: np.ndarray, key: Callable[[int], bytes]
) -> tuple[Postings, IntArray]:
    """A posting for each run of one group, under its `key`; and each posting's group.

    The arrays have a row for each occurrence.
    """
    first = np.flatnonzero(np.diff(group, prepend=-1))
    keys, ranks = list(map(key, group[first].tolist())), np.minimum.reduceat(rank, first)
    edges = np.append(first, len(group)) * (records.nbytes // max(len(group), 1))
    return Postings(keys, ranks.astype(np.int64), edges, records.tobytes()), group[first]


def pack_posting_keys(labels: IntArray, numbers: IntArray, ranks: IntArray) -> bytes:
    """The words' labels ascend, as do the other keys' numbers. `ranks` has the words' first."""
    gaps = [np.diff(ascending, prepend=0) for ascending in (labels, numbers)]
    return pack_planes(np.concatenate([[len(labels)], *gaps, ranks]).astype("<u4"))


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
    values = unpack_planes(packed, np.dtype("<u4"))
    gaps, ranks = values[1:].reshape(2, -1)
    labels, numbers = (part.cumsum().tolist() for part in np.split(gaps, values[:1]))
    symbols, _ = unpack_head(head)
    keys = [*(word_key(symbols[label]) for label in labels), *map(number_key, numbers)]
    # A migration gave the channels of earlier releases their `UNPAIRED`, and did not list it.
    return list(dict(zip([UNPAIRED, *keys], [0, *ranks.tolist()], strict=True)).items())


def _coded(probability: FloatArray) -> FloatArray:
    return np.asarray(np.rint(-_STEPS_A_NAT * np.log(probability)).clip(0, CERTAIN))


def read_hits(rows: Sequence[Sequence[Any]]) -> Hits:
    """From rows that begin (channel, posting). A pair's posting alternates its two words' hits."""
    table, channel = _joined(rows, _HIT)
    speaker = None
    if (is_mark := table["input_code"] == _SPEAKER_MARK).any():
        mark = np.flatnonzero(is_mark)[np.maximum(np.cumsum(is_mark) - 1, 0)]
        # Either all of a channel's postings have marks, or none has.
        speaker = np.where(channel[mark] == channel, table["start"][mark].astype(np.int64), 0)
        table, channel, speaker = table[~is_mark], channel[~is_mark], speaker[~is_mark]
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
        in_language=table["in_language"] / CERTAIN,
        slack_s=(table["start"] & 2**_SLACK_BITS - 1) * FRAME_S,
        input_code=table["input_code"],
        speaker=speaker,
    )


def read_trigrams(rows: Sequence[Sequence[Any]]) -> tuple[IntArray, IntArray]:
    """The frame and the channel of each occurrence of a trigram."""
    return _joined(rows, _TRIGRAM)


def _joined(rows: Sequence[Sequence[Any]], dtype: np.dtype) -> tuple[np.ndarray, IntArray]:
    channels, postings = list(map(itemgetter(0), rows)), list(map(itemgetter(1), rows))
    lengths = np.fromiter(map(len, postings), np.int64, len(postings)) // dtype.itemsize
    return np.frombuffer(b"".join(postings), dtype), np.array(channels, np.int64).repeat(lengths)
