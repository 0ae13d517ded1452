"""The bytes of a channel's CTC evidence, a block at a time, and of its language timeline."""

import json
import struct
from collections.abc import Sequence

import numpy as np

from phonotact.arrays import ByteArray, IntArray, kernel
from phonotact.decoded.ctc import MAX_COST, N_LETTER_UNITS, CtcPosteriors
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.formats.packed import compress, decompress
from phonotact.terms.ctc.evidence import N_WRITTEN, CtcEvidence

_HEADER = struct.Struct("<IB")
"""The numbers of rows and of phone units."""

_FIRST_BIT = np.array([8 - byte.bit_length() for byte in range(256)], np.uint8)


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


def read_evidence(blocks: Sequence[bytes], shifts: IntArray) -> CtcEvidence:
    """The blocks as one, with each block's rows later by its number of frames."""
    n_rows, n_phone_units = np.array([_HEADER.unpack_from(data) for data in blocks]).T
    frame, written = (
        np.empty(total := n_rows.sum(), np.int32),
        np.empty((total, N_WRITTEN), np.uint8),
    )
    letters = np.full((total, N_LETTER_UNITS), MAX_COST, np.uint8)
    phones = np.full((total, n_phone_units.max()), MAX_COST, np.uint8)
    first = 0
    for data, n, width, shift in zip(
        blocks, n_rows.tolist(), n_phone_units.tolist(), shifts.tolist(), strict=True
    ):
        body, rows = (
            np.frombuffer(decompress(data[_HEADER.size :]), np.uint8),
            slice(first, first + n),
        )
        _unpack(body, width, shift, frame[rows], written[rows], letters[rows], phones[rows])
        first += n
    return CtcEvidence(CtcPosteriors(frame, letters, phones), written)


@kernel
def _unpack(
    body: ByteArray,
    n_phone_units: int,
    shift: int,
    frame: IntArray,
    written: ByteArray,
    letters: ByteArray,
    phones: ByteArray,
) -> None:
    """Fill the four arrays from one block's sections. Unlisted costs stay as they are."""
    n_rows, n_planes = len(frame), 4 + N_WRITTEN + (N_LETTER_UNITS + n_phone_units + 7) // 8
    planes, listed = body[: n_planes * n_rows].reshape(n_planes, n_rows), body[n_planes * n_rows :]
    n_listed = 0
    for row in range(n_rows):
        for k in range(4):
            shift += int(planes[k, row]) << 8 * k
        frame[row] = shift
        for k in range(N_WRITTEN):
            written[row, k] = planes[4 + k, row]
        for k in range(n_planes - 4 - N_WRITTEN):
            bits = planes[4 + N_WRITTEN + k, row]
            while bits:
                unit = 8 * k + _FIRST_BIT[bits]
                bits &= 127 >> (unit & 7)
                cost = listed[n_listed >> 1] >> 4 * (n_listed & 1) & 15
                n_listed += 1
                if unit < N_LETTER_UNITS:
                    letters[row, unit] = cost
                else:
                    phones[row, unit - N_LETTER_UNITS] = cost


def whole_posteriors(blocks: Sequence[bytes], *, has_decoder: bool) -> CtcPosteriors:
    """From all of a channel's blocks, in order. The rows that they share are kept once."""
    parts, last_frame = [], -1
    for data in blocks:
        part = read_evidence([data], np.zeros(1, np.int64)).posteriors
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
