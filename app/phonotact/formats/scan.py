"""Parse numbers and words straight from bytes, for files that run to millions of arcs."""

import numpy as np

from phonotact.arrays import ByteArray, FloatArray, IntArray, checked_kernel, wrapping_product

NEWLINE, SPACE = ord("\n"), ord(" ")
_ZERO, _NINE, _PLUS, _MINUS, _POINT, _E = b"09+-.e"
_FNV_PRIME = 0x100000001B3
_POWERS = 10.0 ** np.arange(309)


def as_bytes(text: str) -> tuple[bytes, ByteArray]:
    """UTF-8 that ends with a newline, so that no scan runs off its end; and a view of it."""
    data = text.encode(errors="replace") + b"\n"
    return data, np.frombuffer(data, np.uint8)


@checked_kernel
def scan_number(data: ByteArray, at: int) -> tuple[float, int]:
    """The decimal number that begins at `at`, or NaN; and where it ends."""
    negative = data[at] == _MINUS
    if negative or data[at] == _PLUS:
        at += 1
    mantissa = exponent = n_digits = 0
    in_fraction = False
    while True:
        if _ZERO <= data[at] <= _NINE:
            n_digits += 1
            if mantissa < 10**17:
                mantissa = mantissa * 10 + (int(data[at]) - _ZERO)
                exponent -= in_fraction
            else:
                exponent += not in_fraction
        elif data[at] == _POINT and not in_fraction:
            in_fraction = True
        else:
            break
        at += 1
    if n_digits == 0:
        return np.nan, at
    if data[at] | 32 == _E:
        at += 1
        sign = -1 if data[at] == _MINUS else 1
        if data[at] == _MINUS or data[at] == _PLUS:
            at += 1
        if not _ZERO <= data[at] <= _NINE:
            return np.nan, at
        power = 0
        while _ZERO <= data[at] <= _NINE:
            power = min(power * 10 + (int(data[at]) - _ZERO), 9999)
            at += 1
        exponent += sign * power
    if exponent > 290:
        return np.nan, at
    if exponent < -308:
        return 0.0, at
    value = mantissa * _POWERS[exponent] if exponent >= 0 else mantissa / _POWERS[-exponent]
    return -value if negative else value, at


@checked_kernel
def distinct_spans(data: ByteArray, start: IntArray, end: IntArray) -> tuple[IntArray, IntArray]:
    """Number the distinct byte strings. Gives each span's number, and each number's first span.

    Span i is `data[start[i]:end[i]]`. On a lattice's 10,000 words this is 6 times as fast as a
    dict, which would add over a quarter to the time that the file takes to read.
    """
    size = 2
    while size < 2 * len(start):
        size *= 2
    table = np.full(size, -1, np.int32)
    number, first = np.empty(len(start), np.int32), np.empty(len(start), np.int32)
    n_distinct = 0
    for span in range(len(start)):
        length = end[span] - start[span]
        digest = 0
        for at in range(start[span], end[span]):
            digest = wrapping_product(digest ^ int(data[at]), _FNV_PRIME)
        slot = (digest ^ (digest >> 29)) & (size - 1)
        while table[slot] >= 0:
            other = first[table[slot]]
            same = end[other] - start[other] == length
            for k in range(length if same else 0):
                same &= data[start[other] + k] == data[start[span] + k]
            if same:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = n_distinct
            first[n_distinct] = span
            n_distinct += 1
        number[span] = table[slot]
    return number, first[:n_distinct]


def spellings(
    data: bytes, start: FloatArray | IntArray, end: FloatArray | IntArray
) -> tuple[IntArray, list[bytes]]:
    """The distinct strings among the spans of `data`, and which one each span holds."""
    begins, ends = start.astype(np.int64), end.astype(np.int64)
    number, first = distinct_spans(np.frombuffer(data, np.uint8), begins, ends)
    spans = zip(begins[first].tolist(), ends[first].tolist(), strict=True)
    return number, [data[begin:stop] for begin, stop in spans]
