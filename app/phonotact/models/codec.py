"""Nested records of arrays, to and from one `.npz` file, by an explicit schema.

The file has the arrays under the names `a0`, `a1` and so on, and one more, `tree`, that holds all
else as JSON. A null stands for None anywhere.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_TREE = "tree"
Arrays = dict[str, Any]


class Schema:
    """How one value is stored. This base class is for what JSON holds as it is."""

    def encode(self, value: Any, arrays: Arrays) -> Any:
        """The value's part of the tree. Its arrays are added to `arrays`."""
        return value.item() if isinstance(value, np.generic) else value

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        return stored


class _Array(Schema):
    def encode(self, value: Any, arrays: Arrays) -> Any:
        arrays[name := f"a{len(arrays)}"] = value
        return name

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        return np.ascontiguousarray(arrays[stored])


class _Bytes(_Array):
    def encode(self, value: Any, arrays: Arrays) -> Any:
        return super().encode(np.frombuffer(value, np.uint8), arrays)

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        return arrays[stored].tobytes()


VALUE, ARRAY, BYTES = Schema(), _Array(), _Bytes()


@dataclass(frozen=True)
class ListOf(Schema):
    item: Schema
    container: Callable[..., Any] = list

    def encode(self, value: Any, arrays: Arrays) -> Any:
        return [_encode(self.item, item, arrays) for item in value]

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        return self.container(_decode(self.item, item, arrays) for item in stored)


@dataclass(frozen=True)
class DictOf(Schema):
    item: Schema

    def encode(self, value: Any, arrays: Arrays) -> Any:
        return {key: _encode(self.item, item, arrays) for key, item in value.items()}

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        return {key: _decode(self.item, item, arrays) for key, item in stored.items()}


class Field(NamedTuple):
    """A record's field whose attribute has another name, or that older files lack."""

    attribute: str
    schema: Schema
    is_optional: bool = False
    """If the file lacks it, the class's default applies."""


class Record(Schema):
    """An instance of `cls`. The keywords are the stored names of its fields."""

    def __init__(self, cls: Callable[..., Any], /, **fields: Schema | Field) -> None:
        self._cls = cls
        self._fields = {
            name: field if isinstance(field, Field) else Field(name, field)
            for name, field in fields.items()
        }

    def encode(self, value: Any, arrays: Arrays) -> Any:
        return {
            name: _encode(field.schema, getattr(value, field.attribute), arrays)
            for name, field in self._fields.items()
        }

    def decode(self, stored: Any, arrays: Arrays) -> Any:
        values = {
            field.attribute: _decode(field.schema, stored[name], arrays)
            for name, field in self._fields.items()
            if name in stored or not field.is_optional
        }
        return self._cls(**values)


def flatten(value: object, schema: Schema) -> Arrays:
    """The arrays of the file."""
    arrays: Arrays = {}
    tree = json.dumps(schema.encode(value, arrays), allow_nan=False).encode()
    return arrays | {_TREE: np.frombuffer(tree, np.uint8)}


def load(path: Path, schema: Schema) -> Any:
    with np.load(path, allow_pickle=False) as arrays:
        return schema.decode(json.loads(arrays[_TREE].tobytes()), arrays)


def digest(arrays: Mapping[str, Any]) -> str:
    content = hashlib.sha256()
    for array in arrays.values():
        content.update(array.tobytes())
    return content.hexdigest()[:12]


def _encode(schema: Schema, value: Any, arrays: Arrays) -> Any:
    return None if value is None else schema.encode(value, arrays)


def _decode(schema: Schema, stored: Any, arrays: Arrays) -> Any:
    return None if stored is None else schema.decode(stored, arrays)
