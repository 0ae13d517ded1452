"""The bytes of a channel's taught rows, a block at a time. Each block names its alphabets."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from phonotact.compression import compress, decompress
from phonotact.decoded.alphabet import Alphabet
from phonotact.decoded.taught import TaughtRows, by_language


def pack_taught(taught: Sequence[TaughtRows], first_frame: int, stop_frame: int) -> bytes | None:
    """The rows between two 10 ms frames, if there are any: a line of JSON, then their columns."""
    parts = [part for rows in taught if len((part := rows.between(first_frame, stop_frame)).frame)]
    if not parts:
        return None
    about = [(p.alphabet.language, p.alphabet.letters, len(p.frame)) for p in parts]
    steps = (np.diff(p.frame, prepend=0).astype("<u4").view(np.uint8).reshape(-1, 4) for p in parts)
    tables = (np.column_stack([s, p.path, p.costs]) for s, p in zip(steps, parts, strict=True))
    return compress(b"".join([f"{json.dumps(about)}\n".encode(), *(t.T.tobytes() for t in tables)]))


def read_taught(data: bytes) -> Iterator[TaughtRows]:
    about, _, body = decompress(data).partition(b"\n")
    offset = 0
    for language, letters, n_rows in json.loads(about):
        alphabet = Alphabet(language, letters)
        columns = np.frombuffer(body, np.uint8, n_rows * (5 + alphabet.n_units), offset)
        table, offset = columns.reshape(-1, n_rows).T, offset + len(columns)
        frame = table[:, :4].copy().view("<u4").cumsum(dtype=np.int32)
        yield TaughtRows(alphabet, frame, table[:, 5:], table[:, 4])


def whole_taught(blocks: Sequence[bytes]) -> tuple[TaughtRows, ...]:
    """From all of a channel's blocks, in order. The rows that they share are kept once."""
    joined = by_language(rows for data in blocks for rows in read_taught(data))
    return tuple(
        rows.take(np.diff(np.maximum.accumulate(rows.frame), prepend=-1) > 0) for rows in joined
    )
