"""The bytes of a channel's CTC evidence, a block at a time, and of its language timeline."""

import json
import struct
from collections.abc import Sequence

import numpy as np

from phonotact.arrays import IntArray
from phonotact.decoded.ctc import MAX_COST, N_LETTER_UNITS, CtcPosteriors
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.formats.packed import compress, decompress
from phonotact.terms.ctc.evidence import N_WRITTEN, CtcEvidence

_HEADER = struct.Struct("<IB")
"""The numbers of rows and of phone units."""


def pack_evidence(evidence: CtcEvidence, first_frame: int, stop_frame: int) -> bytes | None:
    """The rows between two 10 ms frames, if there are any.

    Most costs are the greatest, so a bit says which are not, and only those are listed.
    """
    posteriors = evidence.posteriors
    rows = slice(*posteriors.frame.searchsorted([first_frame, stop_frame]))
    if not len(frame := posteriors.frame[rows]):
        return None
    costs = np.hstack([posteriors.letters[rows], posteriors.phones[rows]])
    is_listed = costs < MAX_COST
    listed = np.pad(costs[is_listed], (0, int(is_listed.sum()) % 2))
    sections = [
        np.diff(frame, prepend=0).astype("<u4").view(np.uint8).reshape(-1, 4).T,
        evidence.written[rows].T,
        np.packbits(is_listed, axis=1).T,
        listed[::2] | listed[1::2] << 4,
    ]
    header = _HEADER.pack(len(frame), posteriors.phones.shape[1])
    return header + compress(b"".join(section.tobytes() for section in sections))


def read_evidence(data: bytes) -> CtcEvidence:
    n_rows, n_phone_units = _HEADER.unpack_from(data)
    n_units, body = N_LETTER_UNITS + n_phone_units, decompress(data[_HEADER.size :])
    widths = 4, N_WRITTEN, -(-n_units // 8)
    *planes, pairs = np.split(np.frombuffer(body, np.uint8), n_rows * np.cumsum(widths))
    steps, written, bits = (plane.reshape(-1, n_rows).T.copy() for plane in planes)
    listed = np.flatnonzero(np.unpackbits(bits, axis=1, count=n_units))
    costs = np.full((n_rows, n_units), MAX_COST, np.uint8)
    costs.ravel()[listed] = np.column_stack([pairs & 15, pairs >> 4]).ravel()[: len(listed)]
    frame = steps.view("<u4").ravel().cumsum().astype(np.int32)
    letters, phones = map(np.ascontiguousarray, np.hsplit(costs, [N_LETTER_UNITS]))
    return CtcEvidence(CtcPosteriors(frame, letters, phones), written)


def end_to_end(blocks: Sequence[CtcEvidence], shifts: IntArray) -> CtcEvidence:
    """As one, with each block's rows later by its number of frames."""
    parts = [block.posteriors.shifted(shift) for block, shift in zip(blocks, shifts, strict=True)]
    return CtcEvidence(CtcPosteriors.join(parts), np.concatenate([b.written for b in blocks]))


def whole_posteriors(blocks: Sequence[bytes], *, has_decoder: bool) -> CtcPosteriors:
    """From all of a channel's blocks, in order. The rows that they share are kept once."""
    parts, last_frame = [], -1
    for data in blocks:
        part = read_evidence(data).posteriors
        is_new = part.frame > last_frame
        parts.append(CtcPosteriors(part.frame[is_new], part.letters[is_new], part.phones[is_new]))
        last_frame = int(part.frame[-1])
    return CtcPosteriors.join(parts, has_decoder=has_decoder)


def pack_timeline(timeline: LanguageTimeline, kept: str | None) -> bytes:
    """Languages that have no probability anywhere are left out, except for `kept`."""
    columns = {
        name: timeline.of_language(name).tolist()
        for name in timeline.languages
        if name == kept or timeline.of_language(name).any()
    }
    times = [timeline.start_s.tolist(), timeline.end_s.tolist(), timeline.duration_s]
    return compress(json.dumps([*times, columns, timeline.is_stated]).encode())


def read_timeline(data: bytes) -> LanguageTimeline:
    start_s, end_s, duration_s, columns, is_stated = json.loads(decompress(data))
    probability = np.array(list(columns.values())).reshape(len(columns), len(start_s)).T
    return LanguageTimeline(
        np.array(start_s), np.array(end_s), tuple(columns), probability, duration_s, is_stated
    )
