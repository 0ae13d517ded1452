"""Count the values in a JSON text without parsing it, which can take 35 times its size."""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import ByteArray, kernel

_QUOTE, _BACKSLASH, _BRACE, _BRACKET, _COLON, _COMMA = b'"\\{[:,'


class JsonSize(NamedTuple):
    n_containers: int
    """Lists and objects."""
    n_strings: int
    """Keys too."""
    n_others: int
    """Numbers, booleans and nulls."""


def measure_json(data: bytes) -> JsonSize:
    """In one pass. The counts of malformed JSON are at least those of its well-formed opening."""
    return JsonSize(*_count(np.frombuffer(data, np.uint8)))


@kernel
def _count(data: ByteArray) -> tuple[int, int, int]:
    n_containers = n_strings = n_others = at = 0
    expects_value = True
    while at < len(data):
        byte = data[at]
        if byte == _QUOTE:
            n_strings, expects_value, at = n_strings + 1, False, at + 1
            while at < len(data) and data[at] != _QUOTE:
                at += 2 if data[at] == _BACKSLASH else 1
        elif byte in (_BRACE, _BRACKET):
            n_containers, expects_value = n_containers + 1, True
        elif byte in (_COLON, _COMMA):
            expects_value = True
        elif byte > 32 and expects_value:
            n_others += byte != _BRACE + 2 and byte != _BRACKET + 2  # not the end of an empty one
            expects_value = False
        at += 1
    return n_containers, n_strings, n_others
