"""Embeddings in a data folder: Kaldi's text vectors, `utterance [ 0.1 0.2 ... ]`."""

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.errors import FormatError, quoted
from phonotact.formats.text import NUMBER, numbers, rows

LARGEST = 1e9


def are_vectors(opening: bytes) -> bool:
    """Sausages begin the same way, but have a second `[` on the line, or whole numbers in turn."""
    fields = opening.decode("utf-8-sig", "replace").lstrip().partition("\n")[0].split()
    values = [field for field in fields[2:-1] if field != "]"]
    return (
        fields[1:2] == ["["]
        and all(map(NUMBER.fullmatch, values))
        and not all(v.isdigit() for v in values[::2])
    )


def read_vectors(text: str) -> dict[str, FloatArray]:
    vectors: dict[str, FloatArray] = {}
    for line, (key, *fields) in rows(text):
        if len(fields) < 3 or (fields[0], fields[-1]) != ("[", "]"):
            raise FormatError("expected `utterance [ number ... ]`. Is it cut short?", line=line)
        vector = numbers(fields[1:-1], "a value", [line] * (len(fields) - 2))
        if key in vectors or np.abs(vector).max() > LARGEST:
            raise FormatError(
                f"{quoted(key)} is listed twice, or has a value over {LARGEST:g}", line=line
            )
        if len(vector) != len(first := next(iter(vectors.values()), vector)):
            raise FormatError(
                f"this vector has {len(vector)} values, and the first {len(first)}", line=line
            )
        vectors[key] = vector.astype(np.float32)
    return vectors
