"""The bytes of a channel's CTC evidence, a block at a time."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, IntArray, kernel
from phonotact.compression import compress, decompress
from phonotact.decoded.ctc import MAX_COST, N_LETTER_UNITS, CtcPosteriors
from phonotact.terms.ctc.evidence import N_WRITTEN, CtcEvidence

_HEADER = struct.Struct("<IB")
"""The numbers of rows and of phone units."""

_FIRST_BIT = np.array([8 - byte.bit_length() for byte in range(256)], np.uint8)
_N_BITS = np.bitwise_count(np.arange(256))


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


class Rows(NamedTuple):
    """The rows of a packed block between two 10 ms frames, made later by `shift` such frames."""

    data: bytes
    first_frame: int = 0
    stop_frame: int = 2**31
    shift: int = 0


def read_evidence(excerpts: Sequence[Rows]) -> CtcEvidence:
    """The excerpts, end to end."""
    n_rows, n_phone_units = zip(*(_HEADER.unpack_from(e.data) for e in excerpts), strict=True)
    frame, n = np.empty(most := sum(n_rows), np.int32), 0
    written, letters, phones = (
        np.empty((most, width), np.uint8)
        for width in (N_WRITTEN, N_LETTER_UNITS, max(n_phone_units))
    )
    for (data, *place), *shape in zip(excerpts, n_rows, n_phone_units, strict=True):
        body = np.frombuffer(decompress(data[_HEADER.size :]), np.uint8)
        n = _unpack(body, tuple(shape), tuple(place), (frame, written, letters, phones), n)
    return CtcEvidence(CtcPosteriors(frame[:n], letters[:n], phones[:n]), written[:n])


@kernel
def _unpack(
    body: ByteArray,
    shape: tuple[int, ...],
    place: tuple[int, ...],
    into: tuple[IntArray, ByteArray, ByteArray, ByteArray],
    n_filled: int,
) -> int:
    """Add one block's rows to the arrays of `read_evidence`, and say how many they then hold."""
    (n_rows, n_phone_units), (first_frame, stop_frame, shift) = shape, place
    frame, written, letters, phones = into
    n_planes = 4 + N_WRITTEN + (N_LETTER_UNITS + n_phone_units + 7) // 8
    planes, listed = body[: n_planes * n_rows].reshape(n_planes, n_rows), body[n_planes * n_rows :]
    its_frame = n_listed = 0
    for row in range(n_rows):
        for k in range(4):
            its_frame += int(planes[k, row]) << 8 * k
        if its_frame >= stop_frame:
            break
        if its_frame < first_frame:
            for k in range(4 + N_WRITTEN, n_planes):
                n_listed += _N_BITS[planes[k, row]]
            continue
        frame[n_filled], letters[n_filled], phones[n_filled] = its_frame + shift, MAX_COST, MAX_COST
        for k in range(N_WRITTEN):
            written[n_filled, k] = planes[4 + k, row]
        for k in range(n_planes - 4 - N_WRITTEN):
            bits = planes[4 + N_WRITTEN + k, row]
            while bits:
                unit = 8 * k + _FIRST_BIT[bits]
                bits &= 127 >> (unit & 7)
                cost = listed[n_listed >> 1] >> 4 * (n_listed & 1) & 15
                n_listed += 1
                if unit < N_LETTER_UNITS:
                    letters[n_filled, unit] = cost
                else:
                    phones[n_filled, unit - N_LETTER_UNITS] = cost
        n_filled += 1
    return n_filled


def whole_posteriors(blocks: Sequence[bytes], *, has_decoder: bool) -> CtcPosteriors:
    """From all of a channel's blocks, in order. The rows that they share are kept once."""
    parts, last_frame = [], -1
    for data in blocks:
        part = read_evidence([Rows(data)]).posteriors
        is_new = part.frame > last_frame
        parts.append(CtcPosteriors(part.frame[is_new], part.letters[is_new], part.phones[is_new]))
        last_frame = int(part.frame[-1])
    return CtcPosteriors.join(parts, has_decoder=has_decoder)
