"""Digests by which a job knows what it has done before."""

import hashlib

import numpy as np


def digest(*values: object) -> str:
    """Of nested lists and tuples of bytes, arrays and values with a stable `repr`."""
    content = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            data = value.tobytes()
        elif isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
            data = digest(*value).encode()
        else:
            data = value if isinstance(value, bytes) else repr(value).encode()
        content.update(len(data).to_bytes(8) + data)
    return content.hexdigest()[:32]
