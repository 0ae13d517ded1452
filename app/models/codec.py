"""Nested dataclasses of arrays, to and from one `.npz` file. Type hints drive the reading."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")

_TREE = "tree"
_hints = cache(get_type_hints)


def flatten(value: object) -> dict[str, Any]:
    """The arrays by name, with one more that holds all else as JSON."""
    arrays: dict[str, Any] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray | bytes):
            arrays[name := f"a{len(arrays)}"] = (
                np.frombuffer(item, np.uint8) if isinstance(item, bytes) else item
            )
            return name
        if is_dataclass(item):
            return {field.name: encode(getattr(item, field.name)) for field in fields(item)}
        if isinstance(item, dict):
            return {key: encode(member) for key, member in item.items()}
        if isinstance(item, list | tuple):
            return [encode(member) for member in item]
        return item.item() if isinstance(item, np.generic) else item

    tree = json.dumps(encode(value), allow_nan=False).encode()
    return arrays | {_TREE: np.frombuffer(tree, np.uint8)}


def digest(arrays: Mapping[str, Any]) -> str:
    content = hashlib.sha256()
    for array in arrays.values():
        content.update(array.tobytes())
    return content.hexdigest()[:12]


def load(path: Path, kind: type[T]) -> T:
    with np.load(path, allow_pickle=False) as arrays:
        return cast(T, _decode(json.loads(arrays[_TREE].tobytes()), kind, arrays))


def _decode(item: Any, hint: Any, arrays: Mapping[str, Any]) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if item is None:
        return None
    if origin in (Union, UnionType):
        return _decode(item, arguments[0], arrays)
    if hint is bytes:
        return arrays[item].tobytes()
    if np.ndarray in (origin, get_origin(getattr(origin, "__value__", None))):
        # From NumPy 2.5, NDArray is a type alias whose value is the array type.
        return np.ascontiguousarray(arrays[item])
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(
            **{f.name: _decode(item[f.name], _hints(hint)[f.name], arrays) for f in fields(hint)}
        )
    if origin is dict:
        return {key: _decode(member, arguments[1], arrays) for key, member in item.items()}
    if origin in (list, tuple):
        return origin(_decode(member, arguments[0], arrays) for member in item)
    return item
